//! Network conditions: the model against published values and a simulation, generation, and runs with real JMeter.

#[path = "network/generation.rs"]
mod generation;
#[path = "network/model.rs"]
mod model;
#[path = "network/runs.rs"]
mod runs;
#[allow(dead_code)]
#[path = "product/support/mod.rs"]
mod support;

use serde_json::{Value as Json, json};
use support::Work;

fn request(path: &str) -> Json {
    json!({
        "name": format!("GET {path}"), "role": "document", "connection": 1, "method": "GET",
        "url": [{ "origin": "base_url" }, path], "headers": [], "statuses": [200],
    })
}

/// A rendered folder `out`, whose one test case has these actions and requests.
fn project(url: &str, actions: &[(&str, Vec<Json>)]) -> Work {
    let step = |(name, requests): &(&str, Vec<Json>)| json!({ "action": { "name": name, "command": "open", "step": 1, "requests": requests } });
    let session = json!({
        "version": 1, "name": "Site", "trust": "any", "origins": [{ "name": "base_url", "url": url }], "pools": [],
        "test_cases": [{ "name": "Visit", "steps": actions.iter().map(step).collect::<Json>() }],
    });
    let work = Work::new();
    work.write("out/session.json", session.to_string());
    work.loadsmith(&["render", "out"]).exits(0);
    work
}

fn call(work: &Work, arguments: &str) -> support::Ran {
    work.loadsmith(&arguments.split(' ').collect::<Vec<_>>())
}

fn number(value: &Json) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn list(value: &Json) -> &[Json] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// Returns the difference in percent.
#[track_caller]
fn assert_within(percent: f64, value: f64, expected: f64) -> f64 {
    let difference = (value / expected - 1.0).abs() * 100.0;
    assert!(difference <= percent, "{value} is not within {percent}% of {expected}");
    difference
}
