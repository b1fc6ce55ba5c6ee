//! Whether two runs put a like load on the app. Times under different loads say nothing about the app.

use std::collections::HashMap;

use super::Tally;

const MOST_USER_FACTOR: f64 = 1.25;
const MOST_PACE_FACTOR: f64 = 2.0;
/// The share of the transactions that may have gone to other ones.
const MOST_MIX_SHIFT: f64 = 0.25;
/// A shorter or smaller run has no steady pace or mix.
const FEWEST_SECONDS: f64 = 10.0;
const FEWEST_SAMPLES: u64 = 100;

pub(super) fn differences(old: &Tally, new: &Tally) -> Vec<String> {
    [users(old, new).or_else(|| pace(old, new)), mix(old, new)].into_iter().flatten().collect()
}

fn users(old: &Tally, new: &Tally) -> Option<String> {
    let (old, new) = (old.most_users()?, new.most_users()?);
    (old.max(new) / old.min(new) > MOST_USER_FACTOR)
        .then(|| format!("the old run had {old} users, and the new one {new}"))
}

/// A slower app lowers the pace by itself, and is then as busy as before or busier. Other think times change both.
fn pace(old: &Tally, new: &Tally) -> Option<String> {
    let measure = |tally: &Tally| {
        let statistics = tally.statistics();
        let total =
            statistics.total.filter(|total| statistics.seconds >= FEWEST_SECONDS && total.count >= FEWEST_SAMPLES)?;
        Some((total.per_s, total.per_s * total.mean_ms.max(1.0)))
    };
    let (old, new) = (measure(old)?, measure(new)?);
    let factors = [new.0 / old.0, new.1 / old.1];
    let differs = factors.iter().all(|factor| *factor > MOST_PACE_FACTOR)
        || factors.iter().all(|factor| *factor < 1.0 / MOST_PACE_FACTOR);
    differs.then(|| {
        format!(
            "the old run sent {:.1} requests a second and the new one {:.1}, which their times do not explain",
            old.0, new.0
        )
    })
}

fn mix(old: &Tally, new: &Tally) -> Option<String> {
    let has_transactions = old.by_label().any(|(.., is_transaction)| is_transaction);
    let [old, new]: [HashMap<_, _>; 2] = [old, new].map(|tally| {
        let counted = tally.by_label().filter(|(.., is_transaction)| *is_transaction == has_transactions);
        counted.map(|(label, measured, _)| (label, measured.times.count())).collect()
    });
    let common: Vec<_> = old.iter().filter_map(|(label, count)| Some([*count, *new.get(label)?])).collect();
    let totals = [0, 1].map(|side| common.iter().map(|counts| counts[side]).sum::<u64>());
    let moved = |counts: &[u64; 2]| (counts[0] as f64 / totals[0] as f64 - counts[1] as f64 / totals[1] as f64).abs();
    let shift = common.iter().map(moved).sum::<f64>() / 2.0;
    (totals[0].min(totals[1]) >= FEWEST_SAMPLES && shift > MOST_MIX_SHIFT)
        .then(|| format!("the mix differs: {:.0}% of the samples went to other transactions", shift * 100.0))
}
