//! What playing a script produced.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::RunError;

/// The results of all users. Lists hold the first user's entries in order, then the second's.
/// Script text is decoded as UTF-8, lossily.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// REPORT lines.
    pub reports: Vec<String>,
    /// LOG lines.
    pub logs: Vec<String>,
    /// The texts of the test cases that passed.
    pub passed: Vec<String>,
    /// The texts of the test cases that failed or were never ended.
    pub failed: Vec<String>,
    /// Run-time errors that nothing trapped.
    pub errors: Vec<RunError>,
    /// Run-time errors that ON ERROR trapped.
    pub trapped: Vec<RunError>,
    /// How often each timer ended, by its name as declared.
    pub timers: BTreeMap<String, usize>,
    /// The total that WAIT asked for, slept or not.
    pub waited: Duration,
    /// The requests, in the order of their commands.
    pub requests: Vec<Request>,
}

/// One GET, POST or HEAD command that ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// Absolute, without the HTTP version.
    pub url: String,
    pub primary: bool,
    pub connection: i32,
    /// The HTTP status, or `None` if no reply came.
    pub status: Option<u16>,
}

impl Outcome {
    /// One line for each failed test case and each untrapped error.
    pub fn failures(&self) -> Vec<String> {
        let failed = self.failed.iter().map(|text| format!("test case failed: {text}"));
        failed.chain(self.errors.iter().map(RunError::to_string)).collect()
    }

    pub(crate) fn absorb(&mut self, other: Outcome) {
        self.reports.extend(other.reports);
        self.logs.extend(other.logs);
        self.passed.extend(other.passed);
        self.failed.extend(other.failed);
        self.errors.extend(other.errors);
        self.trapped.extend(other.trapped);
        self.requests.extend(other.requests);
        self.waited += other.waited;
        for (name, count) in other.timers {
            *self.timers.entry(name).or_default() += count;
        }
    }
}
