//! What a tester can set. The paper's names are in brackets.

use std::time::Duration;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Bisect,
    Min,
    Max,
    Random,
}

#[derive(Clone, Debug)]
pub struct Parameters {
    /// (T)
    pub duration: Duration,
    /// The share of phase 1 (ratio).
    pub seed_percent: u32,
    /// The users of each test case in phase 1 (WK1, WK2).
    pub seed_users: (u32, u32),
    /// (%WKS)
    pub sensitive_percent: u32,
    /// (SI)
    pub interval: Option<Duration>,
    /// (ERT)
    pub error_percent: Option<f64>,
    /// (ADS)
    pub strategy: Strategy,
    /// (WKINC)
    pub increment: u32,
    /// (%WKINC)
    pub raised_percent: u32,
    pub random_seed: u64,
    pub most_users: u32,
    /// A slower action counts as failed.
    pub time_limit: Option<Duration>,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            duration: Duration::from_mins(10),
            seed_percent: 20,
            seed_users: (1, 10),
            sensitive_percent: 50,
            interval: None,
            error_percent: None,
            strategy: Strategy::Bisect,
            increment: 20,
            raised_percent: 30,
            random_seed: 1,
            most_users: 1000,
            time_limit: None,
        }
    }
}

impl Parameters {
    pub fn check(&self, cases: usize) -> Result<()> {
        let seeded = u64::from(self.seed_users.1) * cases as u64;
        if seeded > self.most_users.into() {
            let message = format!("phase 1 needs {seeded} users, and the ceiling is {}", self.most_users);
            return Err(Error::input(message).help("raise --max-users, or lower --seed-users"));
        }
        let second_phase = self.duration.saturating_sub(self.seed_time() * 2);
        if self.interval_for(Duration::ZERO) > second_phase {
            let message = format!("phase 2 lasts {:.1} s, which is less than one interval", second_phase.as_secs_f64());
            return Err(Error::input(message).help("raise --duration, or lower --interval"));
        }
        Ok(())
    }

    pub(super) fn seed_time(&self) -> Duration {
        self.duration * self.seed_percent / 200
    }

    /// Bisecting needs few intervals and trusts each, so by default they cover an iteration where the time allows.
    pub(super) fn interval_for(&self, iteration: Duration) -> Duration {
        let of_paper = (self.duration / 500).max(Duration::from_secs(1));
        self.interval.unwrap_or(match self.strategy {
            Strategy::Bisect => of_paper.max((iteration * 3 / 2).min(self.duration / 30)),
            _ => of_paper,
        })
    }
}

/// This share of `count`, rounded up, and at least one.
pub(super) fn share_of(count: usize, percent: u32) -> usize {
    (count * percent as usize).div_ceil(100).max(1)
}
