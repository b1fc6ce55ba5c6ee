//! Notices that nearly everything keeps failing.

use std::collections::HashMap;

use itertools::Itertools;

use super::Sample;
use crate::{environment::Scope, session::Session};

const SHORTEST_WINDOW_MS: u64 = 10_000;
const FEWEST_FAILURES: u64 = 10;
const HOPELESS_SHARE: f64 = 0.9;

/// A failure ends its iteration, so one action that always fails is enough to ruin a test case. The share of failed
/// requests would miss that, and the share of failed iterations is inflated at first, as failures end sooner.
pub struct FailureWatch {
    actions: HashMap<String, Attempts>,
    window_start: Option<u64>,
    failures: u64,
    is_hopeless: bool,
}

struct Attempts {
    case: usize,
    count: u64,
    failed: u64,
}

impl FailureWatch {
    pub fn new(session: &Session) -> Self {
        let actions = Scope::System.counted(session, "transactions").into_iter();
        let actions = actions.map(|action| (action.label, Attempts { case: action.case, count: 0, failed: 0 }));
        Self { actions: actions.collect(), window_start: None, failures: 0, is_hopeless: false }
    }

    pub fn add(&mut self, sample: &Sample) {
        let Some(attempts) = self.actions.get_mut(&*sample.label).filter(|_| sample.is_transaction) else { return };
        attempts.count += 1;
        attempts.failed += u64::from(!sample.success);
        self.failures += u64::from(!sample.success);
        let window_start = *self.window_start.get_or_insert(sample.end());
        if self.failures >= FEWEST_FAILURES && sample.end() >= window_start + SHORTEST_WINDOW_MS {
            self.close_window();
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.is_hopeless
    }

    fn close_window(&mut self) {
        let is_ruined =
            |action: &&Attempts| action.failed > 1 && action.failed as f64 >= HOPELESS_SHARE * action.count as f64;
        let cases = self.actions.values().filter(|action| action.count > 0).into_group_map_by(|action| action.case);
        self.is_hopeless |= cases.values().all(|actions| actions.iter().any(is_ruined));
        self.actions.values_mut().for_each(|action| (action.count, action.failed) = (0, 0));
        (self.window_start, self.failures) = (None, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scope::examples::session;

    fn is_hopeless(seconds: u64, fails: impl Fn(&str, u64) -> bool) -> bool {
        let mut watch = FailureWatch::new(&session(&["A", "B"]));
        for (second, label) in (0..seconds).cartesian_product(["A: Open", "A: Pay", "B: Open", "B: Pay"]) {
            let (start, success) = (second * 1000, !fails(label, second));
            watch.add(&Sample { start, label: label.into(), success, is_transaction: true, ..Sample::default() });
        }
        watch.is_hopeless()
    }

    #[test]
    fn only_lasting_failure_of_every_test_case_is_hopeless() {
        assert!(is_hopeless(15, |label, _| label.ends_with("Pay")));
        assert!(is_hopeless(300, |_, second| second > 270));
        assert!(!is_hopeless(60, |label, _| label == "A: Pay"));
        assert!(!is_hopeless(60, |_, second| second < 5));
        assert!(!is_hopeless(60, |_, second| second % 2 == 0));
    }
}
