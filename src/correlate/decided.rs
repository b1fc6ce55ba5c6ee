//! Brings the tester's decisions into what correlation found.

use std::collections::HashSet;

use super::{Correlated, supplied};
use crate::{Result, config::Config, decisions, session::Request, value::Text};

impl Correlated {
    /// Returns notices. An entry that matches nothing is an error, unless it may be for a test that is missing.
    pub fn decide(&mut self, config: &Config, tests_are_missing: bool) -> Result<Vec<String>> {
        self.session.partial |= tests_are_missing || !self.failures.is_empty();
        supplied::check_usage(config, &mut self.notes, self.session.partial)?;
        let notices = decisions::apply(config, &mut self.session)?;
        // A request that is dropped needs no explanation.
        for (case, notes) in self.session.test_cases.iter().zip(&mut self.notes) {
            let places: HashSet<_> =
                case.requests().flat_map(Request::texts_sent).flat_map(Text::unexplained).collect();
            notes.unexplained.retain(|place| places.contains(place.as_str()));
        }
        Ok(notices)
    }
}
