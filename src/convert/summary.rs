//! What a command did, for the tester and for programs.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::Review;
use crate::{
    Error, config,
    correlate::Notes,
    environment::Environments,
    output::Standing,
    player::Proof,
    render::Rendered,
    session::{Request, Role, TestCase},
};

#[derive(Debug, Serialize)]
pub struct Summary {
    pub standing: Standing,
    pub problems: Vec<Problem>,
    pub test_cases: Vec<CaseSummary>,
    /// Absent where nothing was written.
    pub folder: Option<PathBuf>,
    pub scripts: Vec<Script>,
    /// The ids of the test environments.
    pub environments: Vec<String>,
    pub notices: Vec<String>,
    #[serde(flatten)]
    pub review: Review,
}

#[derive(Debug, Serialize)]
pub struct Script {
    pub path: PathBuf,
    /// Whether its target can express all of the session.
    pub is_complete: bool,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub message: String,
    pub help: Option<String>,
    /// The message without anything that the app or the data said, for marking the scripts.
    #[serde(skip)]
    pub place: String,
}

#[derive(Debug, Serialize)]
pub struct CaseSummary {
    pub name: String,
    pub actions: usize,
    pub primary_requests: usize,
    pub secondary_requests: usize,
    pub variables: Vec<String>,
    pub checks: usize,
    /// The requests that change the app.
    pub writes: Vec<String>,
    /// Why the recording cannot show where some values came from.
    #[serde(skip)]
    pub missing_sources: Option<String>,
    /// The data rows that changed the app, from 1.
    pub replay_rows: Vec<usize>,
    /// The last one is of the session; any before it tried other explanations.
    pub proofs: Vec<Proof>,
    #[serde(flatten)]
    pub notes: Notes,
}

impl Summary {
    pub(super) fn empty(standing: Standing) -> Self {
        Self {
            standing,
            problems: Vec::new(),
            test_cases: Vec::new(),
            folder: None,
            scripts: Vec::new(),
            environments: Vec::new(),
            notices: Vec::new(),
            review: Review::default(),
        }
    }

    pub(super) fn of_cases(test_cases: Vec<CaseSummary>, failures: &[Error]) -> Self {
        let failed = failures.iter().map(|error| Problem {
            message: error.message.clone(),
            help: error.help.clone(),
            place: "a test failed, and is left out".to_owned(),
        });
        let problems = failed.chain(test_cases.iter().flat_map(CaseSummary::problems)).collect_vec();
        let standing = match problems.is_empty() {
            false => Standing::Failed,
            true if test_cases.iter().all(|case| !case.proofs.is_empty()) => Standing::Proven,
            true => Standing::NotProven,
        };
        Self { problems, test_cases, ..Self::empty(standing) }
    }

    pub(super) fn add_scripts(&mut self, rendered: &Rendered) {
        let is_complete = |path: &Path| rendered.unsupported.iter().all(|(target, _)| !path.starts_with(target));
        self.scripts = rendered
            .scripts
            .iter()
            .map(PathBuf::from)
            .map(|path| Script { is_complete: is_complete(&path), path })
            .collect();
        self.notices.extend_from_slice(&rendered.notices);
        for (target, what) in &rendered.unsupported {
            let message = format!("{target} cannot express {what}");
            let help = format!(
                "its script fails there; to do without it, leave it out of --target and delete the folder {target}"
            );
            self.problems.push(Problem { place: message.clone(), message, help: Some(help) });
        }
    }

    pub(super) fn add_environments(&mut self, environments: &Environments) {
        self.environments = environments.environments.iter().map(|environment| environment.id.clone()).collect();
        if let count @ 1.. = environments.errors.len() {
            let findings = if count == 1 { "a finding".to_owned() } else { format!("{count} findings") };
            self.notices.push(format!("the requirements have {findings}; see `loadsmith requirements check`"));
        }
    }

    pub(super) fn written_to(&mut self, folder: &Path) {
        self.scripts.iter_mut().for_each(|script| script.path = folder.iter().chain(&script.path).collect());
        self.folder = Some(folder.to_owned());
    }
}

impl CaseSummary {
    pub(super) fn new(case: &TestCase, notes: Notes, rows: &[usize], proofs: Vec<Proof>) -> Self {
        let (secondary, primary): (Vec<_>, Vec<_>) =
            case.requests().partition(|request| request.role == Role::Resource);
        Self {
            name: case.name.clone(),
            actions: case.actions().count(),
            primary_requests: primary.len(),
            secondary_requests: secondary.len() + case.requests().map(|request| request.resources.len()).sum::<usize>(),
            variables: case.requests().flat_map(Request::variables).unique().map(str::to_owned).collect(),
            checks: case.requests().flat_map(|request| &request.checks).filter(|check| !check.absent).count(),
            writes: case
                .requests()
                .filter(|request| request.writes())
                .map(|request| request.name.clone())
                .unique()
                .collect(),
            missing_sources: None,
            replay_rows: rows.iter().map(|row| row + 1).collect(),
            proofs,
            notes,
        }
    }

    fn problems(&self) -> Vec<Problem> {
        let problem = |what: String, help: String| {
            let message = format!("test \"{}\": {what}", self.name);
            let help = self.missing_sources.iter().chain([&help]).join("\n");
            Problem { place: message.clone(), message, help: Some(help) }
        };
        let hosts = self.notes.needed_hosts.iter().map(|host| {
            problem(
                format!("the journey goes through {host}, which is another site"),
                format!("if it may be put under load, pass --allow-host {host}"),
            )
        });
        let supply = |place: &String| {
            let entry = format!(
                "[[value]]\nplace = {}\ncolumn = \"NAME\"  # or text = \"...\", or random = 32",
                toml::Value::from(place.as_str())
            );
            format!("supply it in {}:\n{entry}", config::FILE)
        };
        let values = self.notes.unexplained.iter();
        let values = values.map(|place| problem(format!("nothing explains the value at {place}"), supply(place)));
        let guessed = |place| format!("the value at {place} was taken for random; if it is not, {}", supply(place));
        let proof = self.proofs.last().and_then(|proof| proof.failure.as_ref()).map(|failure| Problem {
            message: format!("test \"{}\": the proof failed at {}", self.name, failure.message),
            help: failure
                .advice
                .map(str::to_owned)
                .or_else(|| failure.guesses.iter().map(guessed).reduce(|a, b| a + "\n" + &b)),
            place: format!("test \"{}\": the proof failed", self.name),
        });
        let unsupported = self.notes.unsupported.iter().map(|what| {
            problem(what.clone(), "test against an instance that takes a form or Basic authentication".to_owned())
        });
        hosts.chain(values).chain(unsupported).chain(proof).collect()
    }
}
