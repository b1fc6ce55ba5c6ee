//! Phase 1: how much test cases and actions slow down from the low seed workload to the high one.

use std::cmp::Ordering;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::window::{Totals, Window};
use crate::results::Slowdown;

/// A running test case, with the labels of its actions.
pub struct Case {
    pub name: String,
    pub actions: IndexSet<String>,
}

/// A test case takes as long as its actions together, so a seed need not last for a whole iteration.
pub fn of_cases(cases: &[Case], low: &Window, high: &Window) -> Vec<Slowdown> {
    let slowdown = |(index, case): (usize, &Case)| {
        let times = low.0[index].iter().zip(&high.0[index]).filter_map(|(low, high)| low.mean_ms().zip(high.mean_ms()));
        between(&case.name, times.reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1)))
    };
    cases.iter().enumerate().map(slowdown).sorted_by(most_sensitive_first).collect()
}

/// The actions of a module count once, over all its callers.
pub fn of_actions(cases: &[Case], low: &Window, high: &Window) -> Vec<Slowdown> {
    let mut totals: IndexMap<&str, (Totals, Totals)> = IndexMap::new();
    let measured = low.0.iter().flatten().zip(high.0.iter().flatten());
    for (label, (low, high)) in cases.iter().flat_map(|case| &case.actions).zip(measured) {
        let both = totals.entry(label).or_default();
        both.0 += *low;
        both.1 += *high;
    }
    let slowdowns = totals.into_iter().map(|(label, (low, high))| between(label, low.mean_ms().zip(high.mean_ms())));
    slowdowns.sorted_by(most_sensitive_first).collect()
}

fn between(name: &str, times: Option<(f64, f64)>) -> Slowdown {
    let (low_ms, high_ms) = times.unzip();
    Slowdown { name: name.to_owned(), low_ms, high_ms, delta_ms: times.map(|(low, high)| high - low) }
}

/// What has no samples may be too slow to finish.
fn most_sensitive_first(a: &Slowdown, b: &Slowdown) -> Ordering {
    let falling = |a: Option<f64>, b: Option<f64>| b.unwrap_or(f64::INFINITY).total_cmp(&a.unwrap_or(f64::INFINITY));
    falling(a.delta_ms, b.delta_ms).then(falling(a.high_ms, b.high_ms))
}
