//! What two sets of samples show about each other. Response times are skewed, so nothing here assumes a shape.

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, DiscreteCDF, Hypergeometric, Normal};

use super::distribution::Distribution;

const CONFIDENCE: f64 = 0.95;

/// A time of 0 ms is one of under a millisecond, and has no logarithm.
const SHORTEST_MS: f64 = 0.5;

/// How a percentile changed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shift {
    pub old_ms: f64,
    pub new_ms: f64,
    pub change_percent: f64,
    /// The 95% confidence interval of the change. `None` where there are too few samples for one.
    pub interval_percent: Option<[f64; 2]>,
}

impl Shift {
    /// Each percentile's interval lies between two order statistics. They are combined on a logarithmic scale, by
    /// the method of variance estimates recovery.
    pub(super) fn of(percent: f64, old: &Distribution, new: &Distribution) -> Option<Self> {
        let (old_ms, new_ms) = (old.percentile(percent)?, new.percentile(percent)?);
        let change = logarithm(new_ms) - logarithm(old_ms);
        let as_percent = |change: f64| change.exp_m1() * 100.0;
        let interval =
            margins(old, percent).zip(margins(new, percent)).map(|([old_below, old_above], [new_below, new_above])| {
                [change - new_below.hypot(old_above), change + new_above.hypot(old_below)].map(as_percent)
            });
        Some(Self { old_ms, new_ms, change_percent: as_percent(change), interval_percent: interval })
    }
}

fn logarithm(milliseconds: f64) -> f64 {
    milliseconds.max(SHORTEST_MS).ln()
}

/// How far a percentile's interval reaches below and above it.
fn margins(times: &Distribution, percent: f64) -> Option<[f64; 2]> {
    let (count, share) = (times.count() as f64, percent / 100.0);
    let reach = Normal::standard().inverse_cdf(0.5 + CONFIDENCE / 2.0) * (count * share * (1.0 - share)).sqrt();
    let (lowest, highest) = ((count * share + 0.5 - reach).floor(), (count * share + 0.5 + reach).ceil());
    let estimate = logarithm(times.percentile(percent)?);
    let distance = |rank: f64| Some((logarithm(times.at_rank(rank as u64).filter(|_| rank >= 1.0)?) - estimate).abs());
    Some([distance(lowest)?, distance(highest)?])
}

/// The chance that `new` would look this much slower than `old` if nothing had changed: the Mann-Whitney test, with
/// its corrections for ties and continuity.
pub(super) fn chance_of_slower(old: &Distribution, new: &Distribution) -> f64 {
    let (mut wins, mut old_below, mut ties) = (0.0, 0.0, 0.0);
    for value in old.occurrences().merge_join_by(new.occurrences(), |a, b| a.0.cmp(&b.0)) {
        let counted: EitherOrBoth<f64> = value.map_any(|(_, times)| times as f64, |(_, times)| times as f64);
        let (in_old, in_new) = counted.or_default();
        wins += in_new * (old_below + in_old / 2.0);
        old_below += in_old;
        ties += (in_old + in_new).powi(3) - (in_old + in_new);
    }
    let (pairs, all) = (old.count() as f64 * new.count() as f64, (old.count() + new.count()) as f64);
    let variance = pairs / 12.0 * (all + 1.0 - ties / (all * (all - 1.0)));
    if variance > 0.0 { Normal::standard().sf((wins - pairs / 2.0 - 0.5) / variance.sqrt()) } else { 1.0 }
}

/// The same chance for the samples beyond a percentile of both sets together.
pub(super) fn chance_of_longer_tail(percent: f64, old: &Distribution, new: &Distribution) -> f64 {
    let mut both = old.clone();
    both.merge(new);
    let limit = both.percentile(percent).unwrap_or_default();
    // Many samples may equal the limit, as with a time-out, and they belong to the tail.
    let beyond = |times: &Distribution| {
        (
            times.occurrences().filter(|(value, _)| f64::from(*value) >= limit).map(|(_, times)| times).sum(),
            times.count(),
        )
    };
    chance_of_larger_share(beyond(old), beyond(new))
}

/// Fisher's exact test, one-sided. Each side is a count and its total.
pub(super) fn chance_of_larger_share((old, old_total): (u64, u64), (new, new_total): (u64, u64)) -> f64 {
    let draws = Hypergeometric::new(old_total + new_total, old + new, new_total);
    draws.ok().zip(new.checked_sub(1)).map_or(1.0, |(draws, fewer)| draws.sf(fewer))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(values: impl IntoIterator<Item = u32>) -> Distribution {
        let mut times = Distribution::default();
        values.into_iter().for_each(|value| times.add(value));
        times
    }

    /// The expected values are those of SciPy's `mannwhitneyu` (asymptotic) and `fisher_exact`.
    #[test]
    fn the_tests_agree_with_scipy() {
        let (old, new) = (times([10, 12, 12, 15, 18, 20, 20, 21]), times([12, 19, 20, 22, 25, 25, 30]));
        assert!((chance_of_slower(&old, &new) - 0.027_112_449).abs() < 1e-6);
        assert!((chance_of_larger_share((2, 200), (9, 180)) - 0.020_372_035).abs() < 1e-6);
        assert_eq!(chance_of_slower(&times([5; 9]), &times([5; 9])), 1.0);
    }

    #[test]
    fn an_interval_needs_samples_on_both_sides_of_its_percentile() {
        let interval =
            |percent, count| Shift::of(percent, &times(1..=count), &times(1..=count)).unwrap().interval_percent;
        assert!(interval(50.0, 4).is_none() && interval(95.0, 50).is_none());
        assert!(interval(95.0, 100).is_some_and(|[low, high]| low < 0.0 && high > 0.0));
    }
}
