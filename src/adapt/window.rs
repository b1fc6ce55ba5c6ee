//! The actions that finished in a stretch of time.

use std::{iter::Sum, ops::AddAssign};

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub count: u64,
    pub failed: u64,
    pub time_ms: u64,
}

/// By test case, then by action.
#[derive(Clone, Debug, Default)]
pub struct Window(pub Vec<Vec<Totals>>);

impl Totals {
    pub fn mean_ms(self) -> Option<f64> {
        (self.count > 0).then(|| self.time_ms as f64 / self.count as f64)
    }

    pub fn error_percent(self) -> Option<f64> {
        (self.count > 0).then(|| self.failed as f64 * 100.0 / self.count as f64)
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.failed += other.failed;
        self.time_ms += other.time_ms;
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.for_each(|part| all += part);
        all
    }
}

impl Window {
    /// Leaves an empty one behind.
    pub fn take(&mut self) -> Self {
        let empty = self.0.iter().map(|actions| vec![Totals::default(); actions.len()]).collect();
        Self(std::mem::replace(&mut self.0, empty))
    }

    pub fn of_case(&self, case: usize) -> Totals {
        self.0[case].iter().copied().sum()
    }

    pub fn total(&self) -> Totals {
        self.0.iter().flatten().copied().sum()
    }

    /// Takes from `other` the actions that have no samples here.
    pub fn fill_from(&mut self, other: &Self) {
        let pairs = self.0.iter_mut().flatten().zip(other.0.iter().flatten());
        pairs.filter(|(own, _)| own.count == 0).for_each(|(own, other)| *own = *other);
    }
}
