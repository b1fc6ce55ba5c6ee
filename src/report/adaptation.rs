//! An adaptive run's part of the report.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::results::{Adaptation, Interval, Slowdown};

pub const SLOWDOWN_COLUMNS: [&str; 5] = ["Low seed, ms", "High seed, ms", "Slowdown", "Sensitive", "Healthy users"];

/// An action has only the first three of [`SLOWDOWN_COLUMNS`].
pub fn slowdown_cells(slowdown: &Slowdown, of_test_case: Option<&Adaptation>) -> Vec<String> {
    let times = [slowdown.low_ms, slowdown.high_ms, slowdown.delta_ms].map(whole);
    let standing = of_test_case.into_iter().flat_map(|adaptation| {
        let label = if adaptation.sensitive.contains(&slowdown.name) { "yes" } else { "no" };
        [label.to_owned(), whole(adaptation.adaptive.held_users.get(&slowdown.name).copied().map(f64::from))]
    });
    times.into_iter().chain(standing).collect()
}

fn whole(number: Option<f64>) -> String {
    number.map_or_else(|| "-".to_owned(), |number| (number.round() as i64).to_string())
}

pub fn view(adaptation: &Adaptation) -> Json {
    let course = &adaptation.adaptive;
    let table = |title, slowdowns: &[Slowdown], of_test_case: Option<&Adaptation>| {
        let row =
            |slowdown: &Slowdown| json!({ "name": slowdown.name, "cells": slowdown_cells(slowdown, of_test_case) });
        let columns = &SLOWDOWN_COLUMNS[..if of_test_case.is_some() { 5 } else { 3 }];
        json!({ "title": title, "columns": columns, "rows": slowdowns.iter().map(row).collect_vec() })
    };
    let decision = |interval: &Interval| {
        let users = interval.users.iter().map(|(name, users)| format!("{name}: {users}")).join(", ");
        json!({ "text": interval.to_string(), "users": users, "is_saturated": interval.saturation.is_some() })
    };
    json!({
        "conclusion": course.conclusion(),
        "strategy": course.strategy,
        "tables": [table("Test case", &course.test_cases, Some(adaptation)), table("Action", &course.actions, None)],
        "decisions": course.turns().map(decision).collect_vec(),
    })
}
