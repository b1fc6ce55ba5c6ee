//! The calls and times behind each tap, in memory that does not grow with the length of a run.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Serialize;

use super::distribution::Distribution;
use crate::tap::{Architecture, Call, Sight, trace};

#[derive(Clone, Debug, Serialize)]
pub struct TapFigures {
    pub from: String,
    pub to: String,
    pub sees: Sight,
    #[serde(flatten)]
    pub all: CallTimes,
    /// The calls that could be tied to an action.
    pub actions: Vec<ActionTimes>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ActionTimes {
    pub action: String,
    #[serde(flatten)]
    pub times: CallTimes,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallTimes {
    pub calls: u64,
    pub errors: u64,
    pub mean_ms: f64,
    pub p50_ms: f64,
    pub p95_ms: f64,
    pub max_ms: f64,
    pub total_s: f64,
}

#[derive(Default)]
struct Sum {
    micros: Distribution,
    total: u64,
    errors: u64,
}

#[derive(Default)]
pub struct TapTally {
    actions: Vec<String>,
    by_mark: HashMap<u64, usize>,
    /// By link and action. No action stands for all calls.
    sums: BTreeMap<(usize, Option<usize>), Sum>,
}

impl TapTally {
    pub fn new(actions: Vec<String>) -> Self {
        let actions = actions.into_iter().unique().collect_vec();
        let by_mark = actions.iter().map(|label| trace::mark_of(label)).zip(0..).collect();
        Self { actions, by_mark, sums: BTreeMap::new() }
    }

    pub fn add(&mut self, call: &Call) {
        let action = call.mark.and_then(|mark| self.by_mark.get(&mark).copied());
        for action in std::iter::once(None).chain(action.map(Some)) {
            let sum = self.sums.entry((call.link, action)).or_default();
            sum.micros.add(three_digits(call.time().try_into().unwrap_or(u32::MAX)));
            sum.total += call.time();
            sum.errors += u64::from(call.failed());
        }
    }

    /// The script's links come first.
    pub fn figures(&self, architecture: &Architecture) -> Vec<TapFigures> {
        let links = architecture.links.iter().enumerate().sorted_by_key(|(_, link)| !link.is_scripts);
        let figures = links.map(|(index, link)| {
            let all = self.sums.get(&(index, None));
            let is_unused_entrance = architecture.entrance_is_implied && link.is_scripts && all.is_none();
            let of_action = |((_, action), sum): (&(usize, Option<usize>), &Sum)| {
                Some(ActionTimes { action: self.actions[(*action)?].clone(), times: sum.times() })
            };
            TapFigures {
                from: link.from.clone(),
                to: link.to.clone(),
                sees: if is_unused_entrance { Sight::Nothing } else { link.sight },
                all: all.unwrap_or(&Sum::default()).times(),
                actions: self.sums.range((index, None)..(index + 1, None)).filter_map(of_action).collect(),
            }
        });
        figures.collect()
    }
}

/// Keeps the number of different values small.
fn three_digits(value: u32) -> u32 {
    let unit = 10_u32.pow(value.checked_ilog10().unwrap_or_default().saturating_sub(2));
    value / unit * unit
}

impl Sum {
    fn times(&self) -> CallTimes {
        let calls = self.micros.count();
        let at = |percent| self.micros.percentile(percent).unwrap_or_default() / 1e3;
        CallTimes {
            calls,
            errors: self.errors,
            mean_ms: self.total as f64 / calls.max(1) as f64 / 1e3,
            p50_ms: at(50.0),
            p95_ms: at(95.0),
            max_ms: at(100.0),
            total_s: self.total as f64 / 1e6,
        }
    }
}

impl CallTimes {
    pub const COLUMNS: [&str; 7] = ["Calls", "Errors", "Mean", "p50", "p95", "Max", "Total s"];

    pub fn cells(&self) -> Vec<String> {
        let times = [self.mean_ms, self.p50_ms, self.p95_ms, self.max_ms].map(|ms| format!("{ms:.1}"));
        let counts = [self.calls, self.errors].map(|count| count.to_string());
        counts.into_iter().chain(times).chain([format!("{:.2}", self.total_s)]).collect()
    }
}
