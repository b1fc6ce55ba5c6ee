//! The `[[step]]` tables.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Misses, Position, additions::Additions, no_test_case};
use crate::{
    Result,
    config::{Config, Key, StepSettings},
    session::{Action, Request, Role, Session, Step, TestCase},
};

pub(super) fn apply(
    config: &Config,
    session: &mut Session,
    dropped: &mut HashSet<Position>,
    misses: &mut Misses,
) -> Result<()> {
    // All are found first, so that one entry's new name cannot mislead another.
    let found: Vec<_> = config.steps.iter().map(|entry| find(entry, config, session, misses)).try_collect()?;
    // Those that drop go first, so that no check is put on a request that goes.
    for (entry, actions) in config.steps.iter().zip(found).sorted_by_key(|(entry, _)| !entry.drop) {
        let is_unfit = |name: &&Key| {
            name.get_ref().trim().is_empty() || session.test_cases.iter().any(|case| case.name == *name.get_ref())
        };
        if let Some(name) = entry.name.as_ref().filter(is_unfit) {
            return Err(config.fault(name, "a step's name must not be empty, or that of a test case"));
        }
        let mut has_effect = entry.drop || actions.is_empty();
        for (case, at) in actions {
            let additions = Additions::for_action(config, session, case, at);
            let Step::Action(action) = &mut session.test_cases[case].steps[at];
            let mut requests = action.requests.iter().positions(|request| is_meant(entry, request)).collect_vec();
            dropped.extend(requests.iter().filter(|_| entry.drop).map(|request| (case, at, *request)));
            requests.retain(|request| !dropped.contains(&(case, at, *request)));
            has_effect |= !requests.is_empty();
            change(action, &requests, entry, &additions)?;
        }
        if !has_effect {
            return Err(config.fault(&entry.step, "this entry would have no effect, because its requests are dropped"));
        }
    }
    Ok(())
}

fn is_meant(entry: &StepSettings, request: &Request) -> bool {
    entry.request.as_ref().is_none_or(|name| request.name == *name.get_ref())
}

fn change(action: &mut Action, requests: &[usize], entry: &StepSettings, additions: &Additions) -> Result<()> {
    if let Some(name) = &entry.name {
        let former = std::mem::replace(&mut action.name, name.get_ref().clone());
        action.script_name.get_or_insert(former);
    }
    action.think = entry.think.or(action.think);
    for &request in requests {
        additions.set_headers(&entry.headers, &mut action.requests[request])?;
    }
    // What the user sees after the step is its last page, or else the answer to its last call.
    let rank = |request: &usize| [Role::Document, Role::Call].map(|role| action.requests[*request].role == role);
    let Some(checked) = requests.iter().copied().max_by_key(rank) else { return Ok(()) };
    for (texts, absent) in [(&entry.contains, false), (&entry.lacks, true)] {
        texts.iter().try_for_each(|text| additions.add_check(text, absent, &mut action.requests[checked]))?;
    }
    Ok(())
}

/// The positions of the test case and of each action that the entry is for.
fn find(entry: &StepSettings, config: &Config, session: &Session, misses: &mut Misses) -> Result<Vec<(usize, usize)>> {
    let is_in_scope = |case: &TestCase, action: &Action| {
        let owners = [Some(case.name.as_str()), action.module_name()];
        entry.test_case.as_ref().is_none_or(|name| owners.contains(&Some(name.get_ref())))
    };
    let in_scope = session.test_cases.iter().enumerate().flat_map(|(index, case)| {
        let actions = case.actions().enumerate().filter(move |(_, action)| is_in_scope(case, action));
        actions.map(move |(at, action)| Candidate { case: index, at, action })
    });
    let in_scope = in_scope.collect_vec();
    if let Some(name) = entry.test_case.as_ref().filter(|_| in_scope.is_empty()) {
        return misses.add(no_test_case(config, name, session)).map(|()| Vec::new());
    }
    match narrow(entry, config, session, in_scope) {
        Ok(found) => {
            refuse_namesakes(entry, config, &found).map(|()| found.iter().map(|one| (one.case, one.at)).collect())
        }
        Err(error) if entry.test_case.is_some() => Err(error),
        Err(error) => misses.add(error).map(|()| Vec::new()),
    }
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    case: usize,
    at: usize,
    action: &'a Action,
}

/// `click` is each of `click` and `click (2)`, and `click (1)` is the first alone.
fn is_called(action: &Action, name: &Key) -> bool {
    let name = name.get_ref().as_str();
    [Some(name), name.strip_suffix(" (1)")].contains(&Some(&action.name)) || action.plain_name() == name
}

fn narrow<'a>(
    entry: &StepSettings,
    config: &Config,
    session: &Session,
    all: Vec<Candidate<'a>>,
) -> Result<Vec<Candidate<'a>>> {
    let step = &entry.step;
    let owner = entry.test_case.as_ref().map_or_else(|| "the session".to_owned(), |name| format!("\"{name}\""));
    let mut found = all.iter().copied().filter(|one| is_called(one.action, step)).collect_vec();
    if found.is_empty() {
        let known = all.iter().map(|one| &one.action.name);
        return Err(config.mismatch(step, format!("{owner} has no step \"{step}\" that sends a request"), known));
    }
    if let Some(name) = &entry.request {
        let known = found.iter().flat_map(|one| &one.action.requests).map(|request| &request.name).collect_vec();
        found.retain(|one| one.action.requests.iter().any(|request| is_meant(entry, request)));
        if found.is_empty() {
            return Err(config.mismatch(name, format!("step \"{step}\" has no request \"{name}\""), known));
        }
    }
    if let Some(name) = &entry.after {
        let anchor = |case: usize| session.test_cases[case].actions().position(|action| is_called(action, name));
        let following = found.iter().filter(|one| anchor(one.case).is_some_and(|anchor| anchor < one.at));
        let firsts = following.unique_by(|one| one.case).map(|one| (one.case, &one.action.name)).collect_vec();
        found.retain(|one| firsts.contains(&(one.case, &one.action.name)));
        if found.is_empty() {
            let known = all.iter().map(|one| &one.action.name).filter(|known| *known != name.get_ref());
            return Err(config.mismatch(name, format!("{owner} has no step \"{step}\" after \"{name}\""), known));
        }
    }
    Ok(found)
}

/// Taking the first would silently choose another step once a namesake is inserted before it.
fn refuse_namesakes(entry: &StepSettings, config: &Config, found: &[Candidate]) -> Result<()> {
    let distinct = found.iter().map(|one| (one.case, one.action.module_name(), &one.action.name)).unique();
    if distinct.map(|(case, module, _)| (case, module)).all_unique() {
        return Ok(());
    }
    let step = &entry.step;
    Err(config.fault(step, format!("several steps are called \"{step}\"")).help(format!(
        "add `after` with the step before it or `request` with one that it sends, or count them: \"{step} (1)\", \"{step} (2)\""
    )))
}
