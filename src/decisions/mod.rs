//! Applies the tester's decisions in `loadsmith.toml` to a session. An entry that matches nothing is an error.
//!
//! Correlation applies the `[[value]]` tables, as they need the recordings.

mod additions;
mod parts;
mod selection;
mod steps;

use std::{collections::HashSet, time::Duration};

use itertools::Itertools;

use crate::{
    Error, Result,
    config::{self, Config, Key},
    session::{Phase, Session, TestCase},
    workload::LONGEST_DURATION,
};

/// Returns a notice for each entry that may be for a test that is not in the session this time.
pub fn apply(config: &Config, session: &mut Session) -> Result<Vec<String>> {
    *session = session.without_decisions();
    session.undecided = Some((session.origins.clone(), session.test_cases.clone()));
    let mut misses = Misses { are_excused: session.partial, notices: Vec::new() };

    for action in session.test_cases.iter_mut().flat_map(TestCase::actions_mut) {
        let pause = action.pause_ms.map(|pause| Duration::from_millis(pause).min(LONGEST_DURATION));
        action.think = pause.filter(|_| config.workload.think.is_none());
    }
    additions::add_common_headers(config, session)?;
    let mut dropped = selection::apply(config, session, &mut misses)?;
    steps::apply(config, session, &mut dropped, &mut misses)?;
    parts::apply(config, session, &mut misses)?;
    if !(dropped.is_empty() && config.hosts.drop.is_empty() && config.urls.drop.is_empty()) {
        selection::remove(session, &dropped);
        selection::forget_unused_origins(session);
        session.test_cases.iter().try_for_each(check_nothing_is_lost)?;
    }
    if session.test_cases.iter().map(|case| case.weight).all_equal_value() == Ok(0) {
        return Err(Error::input(format!("{}: every test case has the weight 0", config::FILE)));
    }
    crate::tap::trace::add_headers(&config.taps, session);
    Ok(misses.notices)
}

/// Entries that match nothing.
struct Misses {
    /// Whether they may be for tests that failed or were not chosen.
    are_excused: bool,
    notices: Vec<String>,
}

impl Misses {
    fn add(&mut self, error: Error) -> Result<()> {
        if !self.are_excused {
            return Err(error);
        }
        self.notices.push([error.message].into_iter().chain(error.help).join("; "));
        Ok(())
    }
}

/// A request, by the positions of its test case, its action and itself.
type Position = (usize, usize, usize);

fn no_test_case(config: &Config, name: &Key, session: &Session) -> Error {
    let known = session.test_cases.iter().map(|case| &case.name);
    config.mismatch(name, format!("there is no test case \"{name}\""), known)
}

fn check_nothing_is_lost(case: &TestCase) -> Result<()> {
    let fault = |problem: String| Error::input(format!("{}: test case \"{}\" {problem}", config::FILE, case.name));
    if case.actions().all(|action| action.phase != Phase::Loop) {
        return Err(fault("has no request left to repeat".into()).help("to leave it out, give it `weight = 0`"));
    }
    let mut known = HashSet::new();
    for request in case.requests() {
        known.extend(request.variables());
        if let Some(name) = request.variables_read().into_iter().find(|name| !known.contains(name.as_str())) {
            let problem = format!("drops the request that supplies `{name}`, which {} needs", request.name);
            return Err(fault(problem).help("keep that request, or drop this one too"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
