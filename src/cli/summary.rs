//! A summary as text.

use itertools::Itertools;

use super::{Output, report, review};
use crate::{
    Error,
    convert::{CaseSummary, Summary},
    output::Standing,
};

const LISTED_VARIABLES: usize = 8;

/// Shows the summary and its problems, and returns the exit code.
pub fn show(summary: &Summary, out: Output) -> u8 {
    out.result(summary, || text(summary) + &review::text(summary));
    for problem in &summary.problems {
        let mut error = Error::failed(&problem.message);
        error.help.clone_from(&problem.help);
        report(error);
    }
    u8::from(!summary.problems.is_empty() || review::is_stale(summary))
}

fn text(summary: &Summary) -> String {
    let standing = match summary.standing {
        Standing::Proven => "proven",
        Standing::NotProven => "not proven",
        Standing::Failed => "not proven, and marked as failed",
    };
    let scripts = summary.scripts.iter().map(|script| {
        format!(
            "Wrote {} ({})",
            script.path.display(),
            if script.is_complete { standing } else { "incomplete, and marked" }
        )
    });
    let environments =
        (!summary.environments.is_empty()).then(|| format!("Environments: {}", summary.environments.join(", ")));
    let notices = summary.notices.iter().map(|notice| format!("Notice: {notice}"));
    summary
        .test_cases
        .iter()
        .flat_map(case)
        .chain(environments)
        .chain(notices)
        .chain(scripts)
        .map(|line| line + "\n")
        .collect()
}

fn case(case: &CaseSummary) -> Vec<String> {
    let mut lines = vec![
        case.name.clone(),
        format!(
            "  {} actions, {} primary and {} secondary requests, {} checks",
            case.actions, case.primary_requests, case.secondary_requests, case.checks
        ),
    ];
    if !case.variables.is_empty() {
        let more = if case.variables.len() > LISTED_VARIABLES { ", ..." } else { "" };
        lines.push(format!(
            "  {} variables: {}{more}",
            case.variables.len(),
            case.variables.iter().take(LISTED_VARIABLES).join(", ")
        ));
    }
    lines.push(format!(
        "  Writes: {}",
        if case.writes.is_empty() { "nothing".to_owned() } else { case.writes.join(", ") }
    ));
    if !case.replay_rows.is_empty() {
        lines.push(format!("  Replays: {}", rows(&case.replay_rows)));
    }
    for proof in &case.proofs {
        let verdict = if proof.failure.is_some() { "failed" } else { "passed" };
        lines.push(format!("  Proof: {verdict}, 2 users, {} requests, {}", proof.requests, rows(&proof.rows)));
    }
    for difference in &case.notes.differences {
        lines.push(format!("  Unlike the browser, {}", difference.reason));
        let counted = |(request, &count): (&String, &usize)| {
            if count > 1 { format!("    {request} ({count} times)") } else { format!("    {request}") }
        };
        lines.extend(difference.requests.iter().map(counted));
    }
    lines.extend(case.notes.unchecked.iter().map(|assertion| format!("  Not checked: {assertion}")));
    lines.extend(case.notes.notices.iter().map(|notice| format!("  Notice: {notice}")));
    lines.push(String::new());
    lines
}

fn rows(rows: &[usize]) -> String {
    match rows.iter().unique().collect_vec().as_slice() {
        [] => "no data".to_owned(),
        [row] => format!("data row {row}"),
        rows => format!("data rows {}", rows.iter().join(", ")),
    }
}
