//! The workload: how many users do what, how often, and with which data.

use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use crate::{
    Error, Result, config,
    error::nearest,
    rate::Rate,
    session::{Phase, Session, Step, TestCase},
};

pub const LONGEST_DURATION: Duration = Duration::from_hours(720);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Workload {
    /// Over all test cases.
    pub users: Option<std::num::NonZeroU32>,
    pub loops: Option<std::num::NonZeroU32>,
    #[serde(deserialize_with = "some_duration")]
    pub duration: Option<Duration>,
    #[serde(deserialize_with = "some_duration")]
    pub rampup: Option<Duration>,
    /// The ramp-up starts the users in this many groups. With 0, one by one.
    pub steps: u32,
    #[serde(deserialize_with = "duration")]
    pub think: Duration,
    pub rate: Option<Rate>,
    pub pool: PoolUse,
    /// The run's first write is answered before other users send theirs, as apps set themselves up on first use.
    pub first_write_alone: bool,
}

impl Default for Workload {
    fn default() -> Self {
        let think = Duration::from_secs(5);
        Self {
            users: None,
            loops: None,
            duration: None,
            rampup: None,
            steps: 0,
            think,
            rate: None,
            pool: PoolUse::Cycle,
            first_write_alone: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PoolUse {
    /// The next row for each iteration, starting over after the last.
    Cycle,
    PerUser,
    /// No row is ever used again.
    Once,
}

/// One `[[test_case]]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseSettings {
    pub name: String,
    pub weight: Option<u16>,
    /// The first action that repeats. Those before it are `init`.
    pub loop_from: Option<String>,
    /// The first action of `end`.
    pub end_from: Option<String>,
}

/// A time with its unit, such as `800ms` or `5m`, up to 720 hours.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let signed: jiff::SignedDuration = text.to_lowercase().parse().ok()?;
    signed.try_into().ok().filter(|duration| *duration <= LONGEST_DURATION)
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(input)?;
    parse_duration(&text)
        .ok_or_else(|| D::Error::custom(format!("`{text}` is not a duration like \"5s\" or \"800ms\", up to 720h")))
}

fn some_duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    duration(input).map(Some)
}

/// Gives the session's test cases their weights and parts. Returns a notice for each entry that names none of them.
pub fn apply(settings: &[CaseSettings], session: &mut Session) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for entry in settings {
        match session.test_cases.iter_mut().find(|case| case.name == entry.name) {
            Some(case) => entry.apply(case)?,
            // It may have failed, or not been chosen, this time.
            None => {
                let hint = nearest(&entry.name, session.test_cases.iter().map(|case| case.name.as_str()));
                let hint = hint.map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default();
                notices.push(format!("{}: there is no test case \"{}\"{hint}", config::FILE, entry.name));
            }
        }
    }
    if session.test_cases.iter().map(|case| case.weight).all_equal_value() == Ok(0) {
        return Err(Error::input(format!("{}: every test case has the weight 0", config::FILE)));
    }
    Ok(notices)
}

impl CaseSettings {
    fn apply(&self, case: &mut TestCase) -> Result<()> {
        let place = format!("{}: test case \"{}\"", config::FILE, self.name);
        let position = |name: &String| {
            case.actions().position(|action| action.name == *name).ok_or_else(|| {
                let names = || case.actions().map(|action| action.name.as_str());
                let help = nearest(name, names()).map_or_else(
                    || format!("its actions are: {}", names().join(", ")),
                    |near| format!("did you mean \"{near}\"?"),
                );
                Error::input(format!("{place} has no action \"{name}\"")).help(help)
            })
        };
        let loop_start = self.loop_from.as_ref().map_or(Ok(0), position)?;
        let end_start = self.end_from.as_ref().map_or(Ok(case.steps.len()), position)?;
        if end_start <= loop_start {
            return Err(Error::input(format!("{place} has nothing to repeat: `end_from` must come after `loop_from`")));
        }
        case.weight = self.weight.map_or(1, u32::from);
        for (index, Step::Action(action)) in case.steps.iter_mut().enumerate() {
            action.phase = match index {
                _ if index < loop_start => Phase::Init,
                _ if index < end_start => Phase::Loop,
                _ => Phase::End,
            };
        }
        Ok(())
    }
}
