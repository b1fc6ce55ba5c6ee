//! Adds samples up by label, with the ramp-up kept apart.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Point, Sample, distribution::Distribution, series::Series};

/// A plan that puts ids into its labels would otherwise need memory for every sample.
const MOST_LABELS: usize = 10_000;
const OTHER_LABELS: &str = "(other labels)";

#[derive(Debug, Default)]
pub struct Tally {
    rampup_ms: u64,
    /// The start of the first row, which stands for the start of the run.
    origin: Option<u64>,
    last_end: u64,
    transactions: IndexMap<String, Label>,
    requests: IndexMap<String, Label>,
    users_after_rampup: Distribution,
    series: Series,
    pub request_count: u64,
    pub failed_requests: u64,
    pub latest_users: u32,
}

#[derive(Debug, Default)]
struct Label {
    in_rampup: Measured,
    after_rampup: Measured,
    first_end: Option<u64>,
    /// The successes that ended after the ramp-up, wherever they began.
    completions: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Measured {
    pub times: Distribution,
    pub errors: u64,
    times_of_errors: Distribution,
    /// The first start and the last end, without pauses.
    span: Option<(u64, u64)>,
}

/// How many successes ended in how long.
pub(super) struct Completions {
    pub count: u64,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Statistics {
    pub seconds: f64,
    /// The time at the start that the rows leave out.
    pub left_out_seconds: u64,
    /// With the ramp-up, like the next.
    pub samples: u64,
    pub failed_samples: u64,
    pub transactions: Vec<Row>,
    pub requests: Vec<Row>,
    /// Of the requests.
    pub total: Option<Row>,
    pub series: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub label: String,
    pub count: u64,
    pub errors: u64,
    pub mean_ms: f64,
    pub min_ms: f64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    pub per_s: f64,
}

impl Tally {
    pub fn new(rampup: Duration) -> Self {
        Self { rampup_ms: rampup.as_millis().min(u32::MAX.into()) as u64, ..Self::default() }
    }

    pub fn add(&mut self, sample: &Sample) {
        let origin = *self.origin.get_or_insert(sample.start);
        let offset = sample.start.saturating_sub(origin);
        let is_after_rampup = offset >= self.rampup_ms;
        self.last_end = self.last_end.max(sample.end());

        let label =
            entry(if sample.is_transaction { &mut self.transactions } else { &mut self.requests }, &sample.label);
        if is_after_rampup { &mut label.after_rampup } else { &mut label.in_rampup }.add(sample);
        label.first_end = Some(label.first_end.unwrap_or(u64::MAX).min(sample.end()));
        label.completions += u64::from(sample.success && sample.end() > origin + self.rampup_ms);

        if !sample.is_transaction {
            self.request_count += 1;
            self.failed_requests += u64::from(!sample.success);
            self.series.add(offset, sample);
        }
        if sample.users > 0 {
            self.latest_users = sample.users;
            if is_after_rampup {
                self.users_after_rampup.add(sample.users);
            }
        }
    }

    /// From the first sample's start to the last one's end.
    pub fn elapsed(&self) -> Duration {
        Duration::from_millis(self.last_end.saturating_sub(self.origin.unwrap_or_default()))
    }

    /// Leaves out the ramp-up, unless the run ended within it.
    pub fn statistics(&self) -> Statistics {
        let labels = || self.transactions.values().chain(self.requests.values());
        let (is_all_rampup, shown) = (self.is_all_rampup(), self.shown());
        let rows = |labels: &IndexMap<String, Label>| {
            labels.iter().filter_map(|(name, label)| shown(label).row(name)).collect()
        };
        let parts = || labels().flat_map(|label| [&label.in_rampup, &label.after_rampup]);
        Statistics {
            seconds: self.elapsed().as_secs_f64(),
            left_out_seconds: if is_all_rampup { 0 } else { self.rampup_ms / 1000 },
            samples: parts().map(|part| part.times.count()).sum(),
            failed_samples: parts().map(|part| part.errors).sum(),
            transactions: rows(&self.transactions),
            requests: rows(&self.requests),
            total: Measured::of(self.requests.values().map(shown)).row("Total"),
            series: self.series.points(),
        }
    }

    fn is_all_rampup(&self) -> bool {
        self.transactions.values().chain(self.requests.values()).all(|label| label.after_rampup.times.count() == 0)
    }

    fn shown(&self) -> fn(&Label) -> &Measured {
        if self.is_all_rampup() { |label| &label.in_rampup } else { |label| &label.after_rampup }
    }

    /// The transactions and then the requests, as the statistics show them, and whether each is a transaction.
    pub(super) fn by_label(&self) -> impl Iterator<Item = (&str, &Measured, bool)> {
        let shown = self.shown();
        [(&self.transactions, true), (&self.requests, false)].into_iter().flat_map(move |(labels, is_transaction)| {
            labels.iter().map(move |(name, label)| (name.trim(), shown(label), is_transaction))
        })
    }

    pub(super) fn most_users(&self) -> Option<f64> {
        self.users_after_rampup.percentile(100.0)
    }

    pub(super) fn of_transactions(&self, labels: &[String]) -> Measured {
        Measured::of(labels.iter().filter_map(|label| Some(&self.transactions.get(label)?.after_rampup)))
    }

    pub(super) fn of_requests(&self) -> Measured {
        Measured::of(self.requests.values().map(|label| &label.after_rampup))
    }

    /// How many users were active for at least half of the samples.
    pub(super) fn users_held(&self) -> Option<f64> {
        self.users_after_rampup.percentile(50.0).map(f64::floor)
    }

    /// Counts from the end of the ramp-up, or from when the first user got through this transaction if that is
    /// later, so that a long journey does not lower the rate. `None` if that leaves under half of the time.
    pub(super) fn completions(&self, transaction: &str) -> Option<Completions> {
        let label = self.transactions.get(transaction)?;
        let (rampup_end, first_end) = (self.origin? + self.rampup_ms, label.first_end?);
        let counted_ms = self.last_end.checked_sub(rampup_end.max(first_end)).filter(|time| *time > 0)?;
        (counted_ms * 2 >= self.last_end - rampup_end).then(|| Completions {
            count: label.completions.saturating_sub((first_end > rampup_end).into()),
            seconds: counted_ms as f64 / 1000.0,
        })
    }
}

fn entry<'a>(labels: &'a mut IndexMap<String, Label>, name: &str) -> &'a mut Label {
    match labels.get_index_of(name) {
        Some(index) => &mut labels[index],
        None => {
            let name = if labels.len() < MOST_LABELS { name } else { OTHER_LABELS };
            labels.entry(name.to_owned()).or_default()
        }
    }
}

impl Measured {
    fn of<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.times.merge(&part.times);
            all.errors += part.errors;
            all.times_of_errors.merge(&part.times_of_errors);
            part.span.into_iter().for_each(|span| all.cover(span));
        }
        all
    }

    fn add(&mut self, sample: &Sample) {
        self.times.add(sample.elapsed);
        if !sample.success {
            self.errors += 1;
            self.times_of_errors.add(sample.elapsed);
        }
        self.cover((sample.start, sample.start + u64::from(sample.elapsed)));
    }

    fn cover(&mut self, (start, end): (u64, u64)) {
        self.span = Some(self.span.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
    }

    pub fn successes(&self) -> Distribution {
        self.times.without(&self.times_of_errors)
    }

    pub fn error_percent(&self) -> Option<f64> {
        (self.times.count() > 0).then(|| self.errors as f64 * 100.0 / self.times.count() as f64)
    }

    fn row(&self, label: &str) -> Option<Row> {
        let (first, last) = self.span?;
        Some(Row {
            label: label.to_owned(),
            count: self.times.count(),
            errors: self.errors,
            mean_ms: self.times.mean()?,
            min_ms: self.times.percentile(0.0)?,
            p50_ms: self.times.percentile(50.0)?,
            p90_ms: self.times.percentile(90.0)?,
            p95_ms: self.times.percentile(95.0)?,
            p99_ms: self.times.percentile(99.0)?,
            max_ms: self.times.percentile(100.0)?,
            per_s: self.times.count() as f64 * 1000.0 / (last - first).max(1) as f64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statistics(rampup: u64) -> Statistics {
        let mut tally = Tally::new(Duration::from_secs(rampup));
        for second in 0..10 {
            let elapsed = if second < 2 { 900 } else { 100 };
            tally.add(&Sample { start: 5000 + second * 1000, elapsed, success: second > 0, ..Sample::default() });
        }
        tally.statistics()
    }

    #[test]
    fn the_rampup_is_left_out_of_the_rows_but_its_failures_count() {
        let Statistics { total, samples, failed_samples, .. } = statistics(2);
        let total = total.unwrap();
        assert_eq!((total.count, total.errors, total.max_ms, samples, failed_samples), (8, 0, 100.0, 10, 1));
    }

    #[test]
    fn a_run_that_ends_within_its_rampup_is_shown_whole() {
        let statistics = statistics(60);
        assert_eq!((statistics.total.unwrap().count, statistics.left_out_seconds), (10, 0));
    }
}
