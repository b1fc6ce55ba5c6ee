//! The `[[test_case]]` tables: weights, and the parts `init`, `loop` and `end`.

use super::{Misses, no_test_case};
use crate::{
    Result,
    config::{CaseSettings, Config, Key},
    session::{Action, Phase, Session, TestCase},
};

pub(super) fn apply(config: &Config, session: &mut Session, misses: &mut Misses) -> Result<()> {
    for entry in &config.test_cases {
        match session.test_cases.iter_mut().find(|case| case.name == *entry.name.get_ref()) {
            Some(case) => apply_to(case, entry, config)?,
            None => misses.add(no_test_case(config, &entry.name, session))?,
        }
    }
    Ok(())
}

fn apply_to(case: &mut TestCase, entry: &CaseSettings, config: &Config) -> Result<()> {
    let position = |name: &Key| {
        let is_named =
            |action: &Action| [Some(&action.name), action.script_name.as_ref()].contains(&Some(name.get_ref()));
        case.actions().position(is_named).ok_or_else(|| {
            let known = case.actions().map(|action| &action.name);
            config.mismatch(name, format!("test case \"{}\" has no action \"{name}\"", case.name), known)
        })
    };
    let loop_start = entry.loop_from.as_ref().map_or(Ok(0), position)?;
    let end_start = entry.end_from.as_ref().map_or(Ok(case.steps.len()), position)?;
    if end_start <= loop_start {
        let problem =
            format!("test case \"{}\" has nothing to repeat: `end_from` must come after `loop_from`", case.name);
        return Err(config.fault(entry.end_from.as_ref().unwrap_or(&entry.name), problem));
    }
    case.weight = entry.weight.map_or(case.weight, u32::from);
    if entry.loop_from.is_some() || entry.end_from.is_some() {
        for (index, action) in case.actions_mut().enumerate() {
            action.phase = match index {
                _ if index < loop_start => Phase::Init,
                _ if index < end_start => Phase::Loop,
                _ => Phase::End,
            };
        }
    }
    Ok(())
}
