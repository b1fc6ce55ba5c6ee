//! A mixture of two Erlang distributions that has a given mean and variance.

use fastrand::Rng;
use serde::Serialize;

/// A product of this many uniform numbers cannot underflow.
const PHASES_PER_LOGARITHM: u32 = 16;

/// The sum of `k - 1` exponential phases with chance `q`, and else of `k`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HyperErlang {
    pub k: u32,
    pub q: f64,
    /// The rate of each phase.
    pub mu_per_us: f64,
}

impl HyperErlang {
    /// The deviation is below the mean, as it is for every wait in the model's range.
    pub(super) fn matching(mean_us: f64, variance: f64) -> Self {
        let spread = variance / (mean_us * mean_us);
        let k = (1.0 / spread).ceil();
        let q = (k * spread - (k * (1.0 + spread) - k * k * spread).max(0.0).sqrt()) / (1.0 + spread);
        Self { k: k as u32, q, mu_per_us: (k - q) / mean_us }
    }

    pub fn draw_us(&self, random: &mut Rng) -> f64 {
        let phases = self.k - u32::from(random.f64() < self.q);
        let group = |first: u32| {
            let product: f64 = (first..phases.min(first + PHASES_PER_LOGARITHM)).map(|_| 1.0 - random.f64()).product();
            -product.ln()
        };
        (0..phases).step_by(PHASES_PER_LOGARITHM as usize).map(group).sum::<f64>() / self.mu_per_us
    }
}
