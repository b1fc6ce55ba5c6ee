//! Exact statistics of whole numbers, in memory that grows only with how many of them differ.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    occurrences: BTreeMap<u32, u64>,
    count: u64,
    sum: u128,
}

impl Distribution {
    pub fn add(&mut self, value: u32) {
        *self.occurrences.entry(value).or_default() += 1;
        self.count += 1;
        self.sum += u128::from(value);
    }

    pub fn merge(&mut self, other: &Self) {
        for (&value, times) in &other.occurrences {
            *self.occurrences.entry(value).or_default() += times;
        }
        self.count += other.count;
        self.sum += other.sum;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }

    /// As in JMeter's report, which uses the default of Commons Math: the value at rank `p (n + 1)`, interpolated.
    pub fn percentile(&self, percent: f64) -> Option<f64> {
        let rank = (percent / 100.0 * (self.count + 1) as f64).min(self.count as f64).max(1.0);
        let (below, above) = (self.at_rank(rank.floor() as u64)?, self.at_rank(rank.ceil() as u64)?);
        Some(below + rank.fract() * (above - below))
    }

    /// Each value that occurs, rising, with how often it does.
    pub fn occurrences(&self) -> impl Iterator<Item = (u32, u64)> {
        self.occurrences.iter().map(|(value, times)| (*value, *times))
    }

    /// What is left when `part`, which was added to this too, is taken out.
    pub fn without(&self, part: &Self) -> Self {
        let left = self.occurrences().map(|(value, times)| (value, times - part.occurrences.get(&value).unwrap_or(&0)));
        let occurrences = left.filter(|(_, times)| *times > 0).collect();
        Self { occurrences, count: self.count - part.count, sum: self.sum - part.sum }
    }

    /// Counts from 1.
    pub fn at_rank(&self, rank: u64) -> Option<f64> {
        let mut seen = 0;
        self.occurrences.iter().find_map(|(&value, times)| {
            seen += times;
            (seen >= rank).then_some(value.into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_parts_give_the_statistics_of_the_sorted_whole() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let largest = random.choice([3, 1000, u32::MAX]).unwrap();
            let mut values: Vec<_> = (0..99).map(|_| random.u32(..=largest)).collect();
            let mut parts = [Distribution::default(), Distribution::default()];
            values.iter().for_each(|&value| parts[random.usize(..2)].add(value));
            let [mut whole, rest] = parts;
            whole.merge(&rest);
            values.sort_unstable();
            assert_eq!(whole.mean(), Some(values.iter().map(|&value| f64::from(value)).sum::<f64>() / 99.0));
            // Of 99 values, the nth percentile is the nth value.
            for percent in 0..=100_usize {
                let expected = f64::from(values[percent.clamp(1, 99) - 1]);
                assert!((whole.percentile(percent as f64).unwrap() - expected).abs() < 1e-3, "seed {seed}, p{percent}");
            }
        }
    }

    #[test]
    fn a_percentile_lies_between_its_neighbours_and_needs_a_value() {
        let mut times = Distribution::default();
        assert_eq!((times.percentile(50.0), times.mean()), (None, None));
        [10, 20, 40].into_iter().for_each(|time| times.add(time));
        assert_eq!(times.percentile(62.5), Some(30.0));
    }
}
