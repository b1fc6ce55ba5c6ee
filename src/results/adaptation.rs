//! What an adaptive run decided and found.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

pub type UsersByCase = IndexMap<String, u32>;

#[derive(Clone, Debug, Serialize)]
pub struct Adaptation {
    /// The names of test cases, the most sensitive first.
    pub sensitive: Vec<String>,
    /// Empty unless the run found its load.
    pub stable_users: UsersByCase,
    pub adaptive: Course,
}

#[derive(Clone, Debug, Serialize)]
pub struct Course {
    pub strategy: String,
    pub finding: Finding,
    pub interval_seconds: f64,
    /// The last load that was healthy, whatever the finding.
    pub held_users: UsersByCase,
    /// Counts the intervals of phase 2.
    pub stable_after_intervals: Option<usize>,
    /// With phase 1.
    pub stable_after_seconds: Option<f64>,
    pub test_cases: Vec<Slowdown>,
    pub actions: Vec<Slowdown>,
    pub intervals: Vec<Interval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    Stable,
    Capped,
    GeneratorSaturated,
    NotConverged,
    NoStableLoad,
}

/// Mean times under the two seed workloads. They are missing where either has no samples.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Slowdown {
    pub name: String,
    pub low_ms: Option<f64>,
    pub high_ms: Option<f64>,
    pub delta_ms: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Interval {
    pub phase: u8,
    /// Its end, from the start of the run.
    pub second: f64,
    pub users: UsersByCase,
    pub error_percent: Option<f64>,
    pub mean_ms: Option<f64>,
    /// Why it counts as saturated.
    pub saturation: Option<String>,
    pub decision: Decision,
    pub next_users: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Raise,
    RollBack,
    /// The load stays, to see whether the app recovers.
    Wait,
    /// The highest healthy users of each test case are tried together.
    Confirm,
    Hold,
    GiveUp,
}

impl Finding {
    pub fn has_load(self) -> bool {
        matches!(self, Self::Stable | Self::Capped)
    }
}

impl Adaptation {
    /// A run that went wrong has found no load.
    pub fn withdraw(&mut self) {
        self.stable_users.clear();
        if self.adaptive.finding.has_load() {
            self.adaptive.finding = Finding::NotConverged;
        }
    }
}

impl Course {
    /// The intervals without those that only went on holding.
    pub fn turns(&self) -> impl Iterator<Item = &Interval> {
        self.intervals.iter().dedup_by(|a, b| a.decision == Decision::Hold && b.decision == Decision::Hold)
    }

    /// A user who was stopped does not come back, so each raise starts new ones.
    pub fn users_started(&self) -> u32 {
        let added = |(before, after): (&Interval, &Interval)| -> u32 {
            after.users.values().zip(before.users.values()).map(|(after, before)| after.saturating_sub(*before)).sum()
        };
        let first = self.intervals.iter().take(1).flat_map(|interval| interval.users.values().copied());
        first.chain(self.intervals.iter().tuple_windows().map(added)).fold(0, u32::saturating_add)
    }

    pub fn conclusion(&self) -> String {
        let users: u32 = self.held_users.values().sum();
        match self.finding {
            Finding::Stable => format!("the stable load is {users} users"),
            Finding::Capped => format!("{users} users are stable; the ceiling on users kept the app's limit unseen"),
            Finding::GeneratorSaturated => {
                format!("the load generator was saturated, so the app's limit is unknown; {users} users were healthy")
            }
            Finding::NotConverged => {
                format!("the run ended before a load was shown stable; {users} users were healthy")
            }
            Finding::NoStableLoad => "there is no stable load: even the lowest one saturates the app".to_owned(),
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Raise => "raise to",
            Self::RollBack => "roll back to",
            Self::Wait => "wait at",
            Self::Confirm => "confirm",
            Self::Hold => "hold",
            Self::GiveUp => "give up at",
        })
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.0} s, phase {}: {} users", self.second, self.phase, self.users.values().sum::<u32>())?;
        if let (Some(mean), Some(errors)) = (self.mean_ms, self.error_percent) {
            write!(out, ", {mean:.0} ms, {errors:.1}% failed")?;
        }
        if let Some(reason) = &self.saturation {
            write!(out, ", saturated ({reason})")?;
        }
        write!(out, "; {} {}", self.decision, self.next_users)
    }
}
