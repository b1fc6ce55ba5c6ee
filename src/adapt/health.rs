//! What counts as saturation.

use super::{
    Parameters, Strategy,
    window::{Totals, Window},
};

const USUAL_ERROR_PERCENT: f64 = 10.0;
/// What a verdict on a capacity allows, so that the stable load passes when it is repeated.
const STRICT_ERROR_PERCENT: f64 = 1.0;
const DEVIATIONS_OF_CHANCE: f64 = 4.0;
const COLLAPSE_FACTOR: f64 = 5.0;
/// A page that goes from 2 ms to 20 ms has not collapsed.
const SMALLEST_COLLAPSE_MS: f64 = 500.0;
const FEWEST_SLOW_SAMPLES: u64 = 3;

pub struct Health {
    error_percent: f64,
    /// The share of actions that fail at any load. A threshold from the tester makes no allowance for it.
    background: Option<f64>,
    /// The times that a collapse is measured against.
    usual: Window,
}

impl Health {
    pub fn new(parameters: &Parameters, low: &Window, high: &Window) -> Self {
        let mut usual = high.clone();
        // Behind a single worker the time grows in step with the users, which is no collapse yet.
        let growth = 2.0 * f64::from(parameters.seed_users.1) / f64::from(parameters.seed_users.0);
        for (usual, low) in usual.0.iter_mut().flatten().zip(low.0.iter().flatten()) {
            let outgrew_users = usual.mean_ms() > low.mean_ms().map(|low| low * growth);
            if usual.count == 0 || (outgrew_users && has_collapsed(*usual, *low)) {
                *usual = *low;
            }
        }
        let (error_percent, background) = match (parameters.error_percent, parameters.strategy) {
            (None, Strategy::Bisect) => {
                // An app that always fails a little is not saturated by that.
                let is_sound = |seed: &Totals| seed.error_percent() < Some(USUAL_ERROR_PERCENT);
                let seeds = (0..low.0.len()).flat_map(|case| [low.of_case(case), high.of_case(case)]);
                let background = seeds.filter(is_sound).sum::<Totals>().error_percent().unwrap_or_default();
                ((STRICT_ERROR_PERCENT + 3.0 * background).min(USUAL_ERROR_PERCENT), Some(background / 100.0))
            }
            (given, _) => (given.unwrap_or(USUAL_ERROR_PERCENT), None),
        };
        Self { error_percent, background, usual }
    }

    /// An action that phase 1 did not reach is measured against its first times.
    pub fn learn(&mut self, window: &Window) {
        self.usual.fill_from(window);
    }

    pub fn failures(&self, totals: Totals) -> Option<String> {
        let Some(percent) = totals.error_percent() else { return Some("nothing finished".to_owned()) };
        let expected = self.background.map(|share| share * totals.count as f64);
        let by_chance = expected.map_or(0.0, |expected| 1.0 + expected + DEVIATIONS_OF_CHANCE * expected.sqrt());
        (percent >= self.error_percent && (totals.failed as f64 > by_chance || totals.failed == totals.count))
            .then(|| format!("{percent:.0}% failed"))
    }

    pub fn collapse(&self, window: &Window, case: usize) -> Option<String> {
        let (now, usual) =
            window.0[case].iter().zip(&self.usual.0[case]).find(|(now, usual)| has_collapsed(**now, **usual))?;
        Some(format!("an action took {:.0} ms, up from {:.0}", now.mean_ms()?, usual.mean_ms()?))
    }

    /// An answer that takes longer than this shows a collapse, whichever action it is for.
    pub fn longest_healthy_ms(&self) -> u64 {
        collapse_ms(self.usual.0.iter().flatten().filter_map(|usual| usual.mean_ms()).fold(0.0, f64::max)) as u64
    }
}

fn collapse_ms(usual_ms: f64) -> f64 {
    (usual_ms * COLLAPSE_FACTOR).max(usual_ms + SMALLEST_COLLAPSE_MS)
}

fn has_collapsed(now: Totals, usual: Totals) -> bool {
    let times = now.mean_ms().zip(usual.mean_ms());
    now.count >= FEWEST_SLOW_SAMPLES && times.is_some_and(|(now, usual)| now > collapse_ms(usual))
}
