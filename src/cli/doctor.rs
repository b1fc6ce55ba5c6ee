use super::Output;
use crate::doctor::{self, Finding};

pub fn run(out: Output) -> u8 {
    let findings = doctor::examine();
    out.result(&serde_json::json!({ "programs": findings }), || findings.iter().map(line).collect());
    if findings.iter().any(|finding| finding.problem.is_some()) { 2 } else { 0 }
}

fn line(finding: &Finding) -> String {
    let version = finding.version.as_ref().map(|version| format!("{version}, ")).unwrap_or_default();
    match (&finding.problem, &finding.path) {
        (None, Some(path)) => format!("ok       {:<13}{version}{}\n", finding.program, path.display()),
        (problem, _) => format!(
            "missing  {:<13}needed to {}: {}\n",
            finding.program,
            finding.needed_to,
            problem.as_deref().unwrap_or_default()
        ),
    }
}
