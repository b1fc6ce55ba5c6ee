//! Requests over time, in steps that widen as the run gets longer.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Sample, distribution::Distribution};

const MOST_STEPS: u64 = 240;
const FIRST_STEP_MS: u64 = 1000;
/// Times are plotted to within 1%, which bounds the memory of a step.
const PLOTTED_BITS: u32 = 8;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// The start of the step, from the start of the run.
    pub second: u64,
    pub requests_per_s: f64,
    pub errors_per_s: f64,
    pub users: Option<u32>,
    pub median_ms: Option<f64>,
    pub p95_ms: Option<f64>,
}

#[derive(Debug, Default)]
pub struct Series {
    doublings: u32,
    steps: BTreeMap<u64, Step>,
}

#[derive(Debug, Default)]
struct Step {
    times: Distribution,
    errors: u64,
    users: u32,
}

impl Series {
    pub fn add(&mut self, offset_ms: u64, sample: &Sample) {
        while offset_ms / self.step_ms() >= MOST_STEPS {
            self.widen();
        }
        let step = self.steps.entry(offset_ms / self.step_ms()).or_default();
        let dropped_bits = (u32::BITS - sample.elapsed.leading_zeros()).saturating_sub(PLOTTED_BITS);
        step.times.add(sample.elapsed >> dropped_bits << dropped_bits);
        step.errors += u64::from(!sample.success);
        step.users = step.users.max(sample.users);
    }

    pub fn points(&self) -> Vec<Point> {
        let (seconds, silent) = (self.step_ms() / 1000, Step::default());
        let point = |index: u64| {
            let step = self.steps.get(&index).unwrap_or(&silent);
            Point {
                second: index * seconds,
                requests_per_s: step.times.count() as f64 / seconds as f64,
                errors_per_s: step.errors as f64 / seconds as f64,
                users: Some(step.users).filter(|users| *users > 0),
                median_ms: step.times.percentile(50.0),
                p95_ms: step.times.percentile(95.0),
            }
        };
        (0..self.steps.last_key_value().map_or(0, |(last, _)| last + 1)).map(point).collect()
    }

    fn step_ms(&self) -> u64 {
        FIRST_STEP_MS << self.doublings
    }

    fn widen(&mut self) {
        self.doublings += 1;
        for (index, narrow) in std::mem::take(&mut self.steps) {
            let wide = self.steps.entry(index / 2).or_default();
            wide.times.merge(&narrow.times);
            wide.errors += narrow.errors;
            wide.users = wide.users.max(narrow.users);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_loses_no_request() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut series, span) = (Series::default(), 10_u64.pow(random.u32(4..10)));
            for index in 0..500 {
                series.add(random.u64(..span), &Sample { success: index % 5 > 0, ..Sample::default() });
            }
            let points = series.points();
            let total = |rate: fn(&Point) -> f64| points.iter().map(rate).sum::<f64>() * points[1].second as f64;
            assert!(points.len() as u64 <= MOST_STEPS);
            assert_eq!((total(|point| point.requests_per_s), total(|point| point.errors_per_s)), (500.0, 100.0));
        }
    }
}
