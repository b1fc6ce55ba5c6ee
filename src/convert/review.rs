//! What lets a tester review a conversion: its changes, its report, where a proof diverged, and `--check`.

use serde::Serialize;
use serde_json::json;

use super::Summary;
use crate::{
    Result,
    correlate::Correlated,
    diff::{self, Change},
    environment,
    output::{Files, Folder, REPORT},
    recording::{Bodies, Recording},
    report::{Conversion, Divergence},
    session::Session,
};

#[derive(Debug, Default, Serialize)]
pub struct Review {
    /// Since the session that the folder held. Absent where it held none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// One for each proof that failed at a request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub divergences: Vec<Divergence>,
    /// Whether `report.html` was written.
    #[serde(skip)]
    pub has_report: bool,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub state: State,
    /// Those that converting would change.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Current,
    Stale,
    /// Converting fails, so there are no scripts to compare with.
    Broken,
}

impl Summary {
    /// With `is_check`, `session` also takes over from the folder's what must not make that stale.
    pub(super) fn compare_with(
        &mut self,
        folder: &Folder,
        session: &mut Session,
        tests: &[Vec<Recording>],
        is_check: bool,
    ) {
        // A damaged session is about to be replaced, and must not stand in the way.
        let Ok(old) = folder.session() else { return };
        let occasional = || diff::occasional(folder.recordings_if_any().iter().chain(tests));
        self.review.changes = Some(diff::changes_given(&old, &session.without_decisions(), occasional));
        if is_check {
            *session = session.without_decisions();
            diff::adopt_incidentals(&old, session);
        }
    }

    /// Ends `--check`, with the files that would have been written.
    pub(super) fn checked(mut self, folder: &Folder, files: &Files) -> Self {
        let files = if self.problems.is_empty() { folder.differences(files) } else { Vec::new() };
        let state = match (self.problems.is_empty(), files.is_empty()) {
            (false, _) => State::Broken,
            (true, false) => State::Stale,
            (true, true) => State::Current,
        };
        self.review.check = Some(Check { state, files });
        self.scripts.clear();
        self
    }

    /// Sets each failed proof beside its recording. `session` has the origins that were recorded.
    pub(super) fn show_divergences(&mut self, session: &Session, tests: &[Vec<Recording>], bodies: &Bodies) {
        let divergence = |summary: &super::CaseSummary| {
            let (at, played) = summary.proofs.last()?.failure.as_ref()?.played.as_deref()?;
            let case = session.test_cases.iter().find(|case| case.name == summary.name)?;
            let replay = tests.iter().flatten().find(|replay| replay.test == case.name);
            Divergence::new(session, case, *at, played, replay, bodies)
        };
        self.review.divergences = self.test_cases.iter().filter_map(divergence).collect();
    }

    /// The folder's recordings are read only if they are needed, and may be missing or damaged.
    pub(super) fn show_stored_divergences(&mut self, session: &Session, folder: &Folder) {
        if !self.problems.is_empty() {
            let mut bodies = crate::spool::bodies();
            let tests = folder.recordings(&mut bodies).unwrap_or_default();
            self.show_divergences(session, &tests, &bodies);
        }
    }

    pub(super) fn add_report(
        &mut self,
        correlated: &Correlated,
        tests: &[Vec<Recording>],
        bodies: &Bodies,
        files: &mut Files,
    ) -> Result<()> {
        let environments =
            files.get(environment::FILE).and_then(|text| serde_json::from_slice(text).ok()).unwrap_or_default();
        let Correlated { session, notes, .. } = correlated;
        let page = Conversion { summary: json!(self), environments, session, notes, tests, bodies }.html()?;
        files.insert(REPORT.to_owned(), page.into_bytes());
        self.review.has_report = true;
        Ok(())
    }
}
