//! Pairs the test cases of the runs, by name or by content and never by order.

use itertools::Itertools;

use super::{Run, cases::Case};
use crate::{
    Error,
    infer::{Recorded, align_steps, likeness},
    names::{Namespace, masked_path},
    recording::Recording,
};

/// Two sessions that are less alike are different tests.
const LEAST_LIKENESS: f64 = 0.7;
/// An unsure name only decides between sessions that are about as alike.
const NAME_WORTH: f64 = 0.01;

pub fn pair(program: &str, runs: Vec<Run>) -> Recorded {
    let count = runs.len();
    let mut recorded = Recorded::default();
    let failed =
        runs.iter().zip(1..).flat_map(|(run, number)| run.failed.iter().map(move |name| (name.clone(), number)));
    let failed = failed.unique_by(|(name, _)| name.clone()).collect_vec();
    let failure = |(name, number): &(String, i32)| Error::failed(format!("test \"{name}\" failed in run {number}"));
    recorded.failures.extend(failed.iter().map(failure));
    let has_unexplained_failure =
        |run: &&Run| !run.status.success() && run.cases.iter().any(|case| !case.has_passed) && run.failed.is_empty();
    if let Some(run) = runs.iter().find(has_unexplained_failure) {
        let help =
            "make the suite pass, or let it write JUnit XML (--junit), so that the tests that pass can be told apart";
        recorded.failures.push(Error::failed(format!("{program} ended with {}", run.status)).help(help));
        return recorded;
    }
    if runs.iter().all(|run| run.cases.is_empty()) {
        recorded.failures.push(Error::failed(format!("the browsers that {program} started sent no request")));
    }
    recorded.notices = runs.iter().flat_map(|run| run.notices.clone()).unique().collect();
    let mut groups: Vec<Vec<Case>> = Vec::new();
    for (before, run) in runs.into_iter().enumerate() {
        join(&mut groups, run.cases, before);
    }
    let mut named = groups.into_iter().map(|group| (name_of(&group[0]), group)).collect_vec();
    named.sort_by_cached_key(|(name, group)| {
        (name.clone(), group[0].recording.steps.iter().map(|step| &step.label).join("\n"))
    });
    let mut names = Namespace::default();
    for (name, group) in named {
        let is_listed = group.iter().any(|case| failed.iter().any(|(failed, _)| Some(failed) == case.name.as_ref()));
        let name = names.claim_label(&name);
        if group.len() == count && group.iter().all(|case| case.has_passed) {
            recorded.tests.push(replays(&name, group));
        } else if !is_listed {
            let problem = if group.len() == count { "is of no test that passed" } else { "was not in every run" };
            recorded.failures.push(Error::failed(format!("test \"{name}\" {problem}")));
        }
    }
    recorded
}

/// Adds each case to the group that it is likest, among those that have a case of all `before` earlier runs.
fn join(groups: &mut Vec<Vec<Case>>, cases: Vec<Case>, before: usize) {
    let open = groups.iter().enumerate().filter(|(_, group)| group.len() == before);
    let scored = open
        .cartesian_product(cases.iter().enumerate())
        .filter_map(|((group, cases), (index, case))| Some((score(&cases[0], case)?, group, index)));
    let best_first = scored.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
    let mut cases = cases.into_iter().map(Some).collect_vec();
    for (_, group, index) in best_first {
        if groups[group].len() == before {
            groups[group].extend(cases[index].take());
        }
    }
    groups.extend(cases.into_iter().flatten().map(|case| vec![case]));
}

fn score(a: &Case, b: &Case) -> Option<f64> {
    let is_sure = |case: &Case| case.is_name_sure && case.name.is_some();
    if is_sure(a) && is_sure(b) {
        return (a.name == b.name).then(|| 1.0 + likeness(&a.recording, &b.recording));
    }
    let likeness = Some(likeness(&a.recording, &b.recording)).filter(|likeness| *likeness >= LEAST_LIKENESS)?;
    Some(likeness + if a.name == b.name { NAME_WORTH } else { 0.0 })
}

/// A session with no name is called after the deepest page that it went to, the last of them.
fn name_of(case: &Case) -> String {
    case.name.clone().unwrap_or_else(|| {
        let exchanges = &case.recording.exchanges;
        let has_pages = exchanges.iter().any(|sent| sent.headers.is_navigation());
        let pages = exchanges.iter().filter(|sent| sent.headers.is_navigation() || !has_pages);
        let paths = pages.filter_map(|sent| Some(masked_path(url::Url::parse(&sent.url).ok()?.path())));
        let deepest = paths.max_by_key(|path| path.split('/').filter(|segment| !segment.is_empty()).count());
        format!("Journey to {}", deepest.unwrap_or_default())
    })
}

fn replays(name: &str, group: Vec<Case>) -> Vec<Recording> {
    let mut recordings =
        group.into_iter().map(|case| Recording { test: name.to_owned(), ..case.recording }).collect_vec();
    align_steps(&mut recordings);
    for recording in &mut recordings {
        recording.steps.iter_mut().zip(1..).for_each(|(step, number)| step.number = number);
    }
    recordings
}
