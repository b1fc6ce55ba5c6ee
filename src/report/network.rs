//! Lays out the plot of predicted against measured experience.

use serde_json::{Value as Json, json};

use super::render;
use crate::{
    Result,
    results::{Experience, Forecast},
};

const SIDE: f64 = 280.0;

/// HTML for a run's page. Both axes are logarithmic, as actions differ a hundredfold.
pub fn section(experience: &Experience) -> Result<String> {
    let exponent = |ms: f64| ms.max(1.0).log10();
    let exponents = || experience.transactions.iter().flat_map(|one| [one.predicted_ms, one.measured_ms]).map(exponent);
    let lowest = exponents().reduce(f64::min).unwrap_or_default().floor();
    let highest = exponents().fold(lowest + 1.0, f64::max).ceil();
    let place = |ms: f64| ((exponent(ms) - lowest) / (highest - lowest) * SIDE).clamp(0.0, SIDE).round();
    let aim = experience.network.timed();
    let point = |Forecast { label, predicted_ms, measured_ms }: &Forecast| {
        json!({
            "label": label,
            "is_aimed_at": aim.is_some_and(|aim| aim.subject == *label),
            "x": place(*predicted_ms),
            "y": SIDE - place(*measured_ms),
            "predicted": format!("{predicted_ms:.0}"),
            "measured": format!("{measured_ms:.0}"),
            "difference": format!("{:+.0}%", 100.0 * (measured_ms / predicted_ms - 1.0)),
        })
    };
    let tick = |power: i32| json!({ "at": place(10_f64.powi(power)), "text": format!("{:.0}", 10_f64.powi(power)) });
    let band = aim.map(|aim| [aim.class.from, aim.class.below].map(|seconds| place(seconds * 1000.0)));
    let context = json!({
        "summary": experience.summary(),
        "side": SIDE,
        "band": band.map(|[from, below]| json!({ "top": SIDE - below, "height": below - from })),
        "ticks": (lowest as i32..=highest as i32).map(tick).collect::<Json>(),
        "points": experience.transactions.iter().map(point).collect::<Json>(),
    });
    render(include_str!("network.html.tera"), context)
}
