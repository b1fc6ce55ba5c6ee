//! Lays out the plots over time. The page's template draws them as SVG.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::results::{Interval, Point, Run};

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 150.0;
const MOST_TICKS: f64 = 6.0;
const TIME_STEPS: [u64; 13] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

type Line = (&'static str, fn(&Point) -> Option<f64>);

pub fn plots(run: &Run) -> Vec<Json> {
    if run.statistics.series.is_empty() {
        return Vec::new();
    }
    vec![
        plot(run, "Response time of requests, ms", &[("median", |at| at.median_ms), ("p95", |at| at.p95_ms)]),
        plot(run, "Throughput, requests a second", &[("requests", |at| Some(at.requests_per_s))]),
        plot(run, "Users", &[("users", |at| at.users.map(f64::from))]),
        plot(run, "Errors a second", &[("errors", |at| Some(at.errors_per_s))]),
    ]
}

fn plot(run: &Run, title: &str, lines: &[Line]) -> Json {
    let statistics = &run.statistics;
    let points = &statistics.series;
    let last_second = points.last().map_or(0, |point| point.second).max(1);
    let highest = lines.iter().flat_map(|(_, value)| points.iter().filter_map(value)).fold(1.0, f64::max);
    let step = round_step(highest);
    let steps = (highest / step).ceil();
    let x = |second: u64| tenths(second.min(last_second) as f64 / last_second as f64 * WIDTH);
    let y = |value: f64| tenths(HEIGHT - value / (steps * step) * HEIGHT);
    let line = |(name, value): &Line| {
        let places = points.iter().filter_map(|point| Some(format!("{},{}", x(point.second), y(value(point)?))));
        // A first step of no length shows as a dot where there is only one point.
        let mut places = places.peekable();
        let path = places.peek().cloned().map(|first| format!("M{first} L{}", places.join(" ")));
        json!({ "name": name, "path": path })
    };
    let level =
        |index: u32| json!({ "at": y(f64::from(index) * step), "text": tenths(f64::from(index) * step).to_string() });
    let time = |second: u64| json!({ "at": x(second), "text": clock(second) });
    let mark = |turn: &Interval| json!({ "at": x(turn.second.round() as u64), "kind": turn.decision, "text": turn.to_string() });
    json!({
        "marks": run.adaptation.iter().flat_map(|it| it.adaptive.turns()).map(mark).collect_vec(),
        "title": title,
        "width": WIDTH,
        "height": HEIGHT,
        "rampup_width": x(statistics.left_out_seconds),
        "lines": lines.iter().map(line).collect_vec(),
        "levels": (0..=steps as u32).map(level).collect_vec(),
        "times": (0..=last_second).step_by(time_step(last_second) as usize).map(time).collect_vec(),
    })
}

/// 1, 2 or 5 times a power of ten, and no less than 1.
fn round_step(span: f64) -> f64 {
    let least = (span / MOST_TICKS).max(1.0);
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| *step >= least).unwrap_or(10.0 * power)
}

fn time_step(seconds: u64) -> u64 {
    let fitting = TIME_STEPS.into_iter().find(|step| (step * MOST_TICKS as u64) >= seconds);
    fitting.unwrap_or_else(|| round_step(seconds as f64 / 3600.0) as u64 * 3600)
}

fn clock(second: u64) -> String {
    match (second / 3600, second / 60 % 60, second % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
