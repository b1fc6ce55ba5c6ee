//! Whether any transaction is slower, or fails more often, than in an earlier run.
//!
//! A regression must be too large to tolerate and too clear to be chance. Chance gets many tries, one for each
//! transaction, so each test's share of false alarms is divided among them.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{
    Tally,
    distribution::Distribution,
    inference::{Shift, chance_of_larger_share, chance_of_longer_tail, chance_of_slower},
    tally::Measured,
    workloads,
};

/// The shares of comparisons that may raise a false alarm. They add up to 4%.
const ALARMS_ON_MEDIANS: f64 = 0.02;
const ALARMS_ON_TAILS: f64 = 0.005;
const ALARMS_ON_ERRORS: f64 = 0.005;
const ALARMS_ON_ALL_ERRORS: f64 = 0.01;

/// One run.
pub struct Measurement {
    pub environment: Option<String>,
    pub tally: Tally,
    /// Whether every request is known to be in a transaction.
    pub has_only_transactions: bool,
}

/// A slowdown counts when it is beyond both.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tolerance {
    pub percent: f64,
    pub milliseconds: f64,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub passed: bool,
    pub tolerance: Tolerance,
    pub regressions: Vec<String>,
    /// Why the runs cannot be compared.
    pub workload_differences: Vec<String>,
    pub notices: Vec<String>,
    pub transactions: Vec<Compared>,
}

#[derive(Debug, Serialize)]
pub struct Compared {
    pub environment: Option<String>,
    pub label: String,
    pub conclusion: Conclusion,
    /// Each pair is the old and the new.
    pub samples: [u64; 2],
    pub errors: [u64; 2],
    /// Of the successful samples.
    pub median: Option<Shift>,
    pub p95: Option<Shift>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Vanished,
    MoreErrors,
    Slower,
    /// The samples allow both no change and a slowdown beyond the tolerance.
    Unclear,
    Same,
    Faster,
    New,
}

struct Pair<'a> {
    environment: &'a Option<String>,
    label: &'a str,
    sides: [Option<&'a Measured>; 2],
}

pub fn compare(old: &[Measurement], new: &[Measurement], tolerance: Tolerance) -> Comparison {
    let (mut pairs, mut workload_differences) = (Vec::new(), Vec::new());
    // One run is compared with one run, whatever they were called.
    let is_one_each = old.len() == 1 && new.len() == 1;
    for environment in old.iter().chain(new.iter().filter(|_| !is_one_each)).map(|run| &run.environment).unique() {
        let runs = [old, new].map(|runs| runs.iter().find(|run| is_one_each || run.environment == *environment));
        pairs.extend(paired(environment, runs));
        if let [Some(old), Some(new)] = runs {
            workload_differences.extend(
                workloads::differences(&old.tally, &new.tally).into_iter().map(|text| placed(environment, &text)),
            );
        }
    }
    let tries = pairs.iter().filter(|pair| pair.sides.iter().all(Option::is_some)).count().max(1) as f64;
    let transactions = pairs.iter().map(|pair| pair.compare(tolerance, tries)).collect_vec();
    let mut regressions = transactions.iter().filter_map(Compared::regression).collect_vec();
    let mut notices = Vec::new();
    let all = |side: usize| {
        transactions.iter().fold((0, 0), |all, one| (all.0 + one.errors[side], all.1 + one.samples[side]))
    };
    let (before, after) = (all(0), all(1));
    if share(after) > share(before) && transactions.iter().all(|one| one.conclusion != Conclusion::MoreErrors) {
        let text = format!("{} of {} samples failed, and {} of {} before", after.0, after.1, before.0, before.1);
        match chance_of_errors(&transactions) < ALARMS_ON_ALL_ERRORS {
            true => regressions.push(format!("more errors over all: {text}")),
            false => notices.push(format!("{text}, which chance can explain")),
        }
    }
    let passed = regressions.is_empty() && workload_differences.is_empty();
    Comparison { passed, tolerance, regressions, workload_differences, notices, transactions }
}

/// One failure shows in its action and in its test case, and must not weigh as two.
fn chance_of_errors(transactions: &[Compared]) -> f64 {
    const LABELS_OF_A_FAILURE: u64 = 2;
    let side = |side: usize| {
        let (errors, samples) =
            transactions.iter().fold((0, 0), |all, one| (all.0 + one.errors[side], all.1 + one.samples[side]));
        let most = transactions.iter().map(|one| one.errors[side]).max().unwrap_or_default();
        (most.max(errors / LABELS_OF_A_FAILURE), samples)
    };
    chance_of_larger_share(side(0), side(1))
}

fn share((errors, samples): (u64, u64)) -> f64 {
    errors as f64 / samples.max(1) as f64
}

fn placed(environment: &Option<String>, text: &str) -> String {
    environment.iter().map(String::as_str).chain([text]).join(": ")
}

fn paired<'a>(environment: &'a Option<String>, runs: [Option<&'a Measurement>; 2]) -> Vec<Pair<'a>> {
    let [old, new] = runs.map(|run| run.map(labels).unwrap_or_default());
    let has_transactions = old.values().any(|(_, is_transaction)| *is_transaction);
    let knows_transactions = has_transactions && runs.iter().flatten().any(|run| run.has_only_transactions);
    // A request's address may change with the app. It is transactions that must stay.
    let is_compared = |label: &&&str| match (old.get(*label), new.get(*label)) {
        (Some((_, true)), _) | (_, Some((_, true))) => true,
        (Some(_), Some(_)) => !knows_transactions,
        _ => !has_transactions,
    };
    let pair = |&label: &&'a str| Pair {
        environment,
        label,
        sides: [&old, &new].map(|side| side.get(label).map(|(measured, _)| *measured)),
    };
    old.keys().chain(new.keys()).unique().filter(is_compared).map(pair).collect()
}

/// Without the redirects and static files of a request, which JMeter calls `LABEL-0`, `LABEL-1`.
fn labels(run: &Measurement) -> IndexMap<&str, (&Measured, bool)> {
    let all =
        run.tally.by_label().filter(|(_, measured, _)| measured.times.count() > 0).unique_by(|(label, ..)| *label);
    let all: IndexMap<_, _> =
        all.map(|(label, measured, is_transaction)| (label, (measured, is_transaction))).collect();
    let is_part = |label: &str| {
        label.rsplit_once('-').is_some_and(|(whole, number)| number.parse::<u32>().is_ok() && all.contains_key(whole))
    };
    all.iter()
        .filter(|(label, (_, is_transaction))| *is_transaction || !is_part(label))
        .map(|(label, row)| (*label, *row))
        .collect()
}

impl Pair<'_> {
    fn compare(&self, tolerance: Tolerance, tries: f64) -> Compared {
        let samples = self.sides.map(|side| side.map_or(0, |side| side.times.count()));
        let errors = self.sides.map(|side| side.map_or(0, |side| side.errors));
        let [old, new]: [Distribution; 2] = self.sides.map(|side| side.map(Measured::successes).unwrap_or_default());
        let [median, p95] = [50.0, 95.0].map(|percent| Shift::of(percent, &old, &new));
        let has_more_errors = || {
            (new.count() == 0 && errors[0] == 0)
                || chance_of_larger_share((errors[0], samples[0]), (errors[1], samples[1])) < ALARMS_ON_ERRORS / tries
        };
        let is_slower = |median: Shift, p95: Shift| {
            (tolerance.is_exceeded(median.old_ms, median.new_ms)
                && chance_of_slower(&old, &new) < ALARMS_ON_MEDIANS / tries)
                || (tolerance.is_exceeded(p95.old_ms, p95.new_ms)
                    && chance_of_longer_tail(95.0, &old, &new) < ALARMS_ON_TAILS / tries)
        };
        let is_faster = |median: Shift| {
            tolerance.is_exceeded(median.new_ms, median.old_ms)
                && chance_of_slower(&new, &old) < ALARMS_ON_MEDIANS / tries
        };
        let is_tolerable = |median: Shift| {
            median
                .interval_percent
                .is_some_and(|[_, most]| !tolerance.is_exceeded(median.old_ms, median.old_ms * (1.0 + most / 100.0)))
        };
        let conclusion = match median.zip(p95) {
            _ if samples[1] == 0 => Conclusion::Vanished,
            _ if samples[0] == 0 => Conclusion::New,
            _ if has_more_errors() => Conclusion::MoreErrors,
            Some((median, p95)) if is_slower(median, p95) => Conclusion::Slower,
            Some((median, _)) if is_faster(median) => Conclusion::Faster,
            Some((median, _)) if is_tolerable(median) => Conclusion::Same,
            _ => Conclusion::Unclear,
        };
        let (environment, label) = (self.environment.clone(), self.label.to_owned());
        Compared { environment, label, conclusion, samples, errors, median, p95 }
    }
}

impl Tolerance {
    fn is_exceeded(self, old_ms: f64, new_ms: f64) -> bool {
        new_ms - old_ms > self.milliseconds.max(old_ms * self.percent / 100.0)
    }
}

impl Compared {
    pub fn title(&self) -> String {
        placed(&self.environment, &self.label)
    }

    fn regression(&self) -> Option<String> {
        let Self { samples, errors, .. } = self;
        let what = match self.conclusion {
            Conclusion::Vanished => "has vanished".to_owned(),
            Conclusion::MoreErrors => {
                format!("failed {} times in {}, and {} in {} before", errors[1], samples[1], errors[0], samples[0])
            }
            Conclusion::Slower => {
                format!(
                    "is slower: median {:+.0}%, 95th percentile {:+.0}%",
                    self.median?.change_percent, self.p95?.change_percent
                )
            }
            _ => return None,
        };
        Some(placed(&self.environment, &format!("\"{}\" {what}", self.label)))
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;
    use crate::results::Sample;

    const TRANSACTIONS: usize = 30;
    const TOLERANCE: Tolerance = Tolerance { percent: 10.0, milliseconds: 1.0 };

    /// Log-normal times with medians from 40 ms to 1.2 s. One sample in a hundred fails, and does so at once.
    fn simulated(
        random: &mut fastrand::Rng,
        samples: usize,
        spread: f64,
        factor: impl Fn(usize, f64) -> f64,
    ) -> [Measurement; 1] {
        let mut tally = Tally::default();
        for transaction in 0..TRANSACTIONS {
            let label = format!("T{transaction}");
            for _ in 0..samples {
                let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
                let time =
                    40.0 * (transaction + 1) as f64 * (spread * normal).exp() * factor(transaction, random.f64());
                let success = random.u8(..100) > 0;
                let elapsed = if success { time.round() as u32 } else { 1 };
                tally.add(&Sample {
                    elapsed,
                    success,
                    label: label.as_str().into(),
                    is_transaction: true,
                    ..Sample::default()
                });
            }
        }
        [Measurement { environment: None, tally, has_only_transactions: true }]
    }

    #[test]
    fn a_slowdown_of_a_fifth_is_flagged_and_no_change_is_not() {
        const TRIALS: usize = 200;
        let (mut flagged, mut false_alarms, mut covered) = (0, 0, 0);
        for seed in 0..TRIALS {
            let (mut random, slow) = (fastrand::Rng::with_seed(seed as u64), seed % TRANSACTIONS);
            let mut run = |factor: f64| simulated(&mut random, 200, 0.3, |at, _| if at == slow { factor } else { 1.0 });
            let (old, same, slower) = (run(1.0), run(1.0), run(1.2));
            false_alarms += usize::from(!compare(&old, &same, TOLERANCE).passed);
            let found = &compare(&old, &slower, TOLERANCE).transactions[slow];
            flagged += usize::from(found.conclusion == Conclusion::Slower);
            covered += usize::from(
                found.median.unwrap().interval_percent.is_some_and(|[low, high]| low < 20.0 && 20.0 < high),
            );
        }
        let percent = [flagged, false_alarms, covered].map(|count| count * 100 / TRIALS);
        assert!(percent[0] >= 95 && false_alarms * 20 <= TRIALS && percent[2] >= 92, "{percent:?}");
    }

    #[test]
    fn a_longer_tail_is_slower_and_a_small_shift_is_tolerated() {
        let mut random = fastrand::Rng::with_seed(1);
        let old = simulated(&mut random, 1500, 0.2, |_, _| 1.0);
        let new = simulated(&mut random, 1500, 0.2, |at, chance| match at {
            0 if chance < 0.08 => 4.0,
            1 => 1.05,
            2 => 0.7,
            _ => 1.0,
        });
        let conclusions =
            compare(&old, &new, TOLERANCE).transactions.iter().map(|one| one.conclusion).take(4).collect_vec();
        assert_eq!(conclusions, [Conclusion::Slower, Conclusion::Same, Conclusion::Faster, Conclusion::Same]);
    }
}
