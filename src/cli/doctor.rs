use super::Output;
use crate::doctor::{self, Finding};

pub fn run(out: Output) -> u8 {
    let findings = doctor::examine();
    out.result(&serde_json::json!({ "programs": findings }), || findings.iter().map(line).collect());
    if findings.iter().any(|finding| finding.problem.is_some()) { 2 } else { 0 }
}

fn line(finding: &Finding) -> String {
    match (&finding.problem, &finding.version, &finding.path) {
        (None, Some(version), Some(path)) => format!("ok       {:<13}{version}, {}\n", finding.program, path.display()),
        (problem, ..) => format!(
            "missing  {:<13}needed to {}: {}\n",
            finding.program,
            finding.needed_to,
            problem.as_deref().unwrap_or_default()
        ),
    }
}
