//! The workload: how many users do what, how often, and with which data.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use crate::rate::Rate;

pub const LONGEST_DURATION: Duration = Duration::from_hours(720);
pub const DEFAULT_THINK: Duration = Duration::from_secs(5);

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
    /// If it is set, it also replaces the pauses that a person made.
    #[serde(deserialize_with = "some_duration")]
    pub think: Option<Duration>,
    pub rate: Option<Rate>,
    pub pool: PoolUse,
    /// Each request is answered once before other users send it, as apps set themselves up on first use.
    pub first_use_alone: bool,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            users: None,
            loops: None,
            duration: None,
            rampup: None,
            steps: 0,
            think: None,
            rate: None,
            pool: PoolUse::Cycle,
            first_use_alone: true,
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

/// A time with its unit, such as `800ms` or `5m`, up to 720 hours.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let signed: jiff::SignedDuration = text.to_lowercase().parse().ok()?;
    signed.try_into().ok().filter(|duration| *duration <= LONGEST_DURATION)
}

pub(crate) fn some_duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(input)?;
    let malformed = || D::Error::custom(format!("`{text}` is not a duration like \"5s\" or \"800ms\", up to 720h"));
    parse_duration(&text).map(Some).ok_or_else(malformed)
}
