//! Draws the components side by side, with an arrow for each connection, and lists the calls and times.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::render;
use crate::{
    Result,
    results::{CallTimes, TapFigures},
    tap::Sight,
};

const COLUMN_WIDTH: usize = 190;
const ROW_HEIGHT: usize = 40;
const FIRST_ROW: usize = 76;
const LONGEST_NAME: usize = 18;

/// The page of `observe learn` and `observe check`.
pub fn observation(observation: &impl Serialize, taps: &[TapFigures], suspects: &[String]) -> Result<String> {
    let context = json!({ "observation": observation, "components": components(taps, suspects)? });
    render(include_str!("observation.html.tera"), context)
}

/// A piece of a page. It is empty without taps.
pub fn components(taps: &[TapFigures], suspects: &[String]) -> Result<String> {
    if taps.is_empty() {
        return Ok(String::new());
    }
    let names = taps.iter().flat_map(|tap| [&tap.from, &tap.to]).unique().collect_vec();
    let middle = |name: &String| {
        names.iter().position(|known| *known == name).unwrap_or_default() * COLUMN_WIDTH + COLUMN_WIDTH / 2
    };
    let component = |name: &&String| {
        let more = if name.chars().count() > LONGEST_NAME { "…" } else { "" };
        let short = name.chars().take(LONGEST_NAME).join("") + more;
        json!({ "name": name, "short": short, "x": middle(name), "is_suspect": suspects.contains(name) })
    };
    let arrow = |(row, tap): (usize, &TapFigures)| {
        let (from, to, is_watched) = (middle(&tap.from), middle(&tap.to), tap.sees != Sight::Nothing);
        let CallTimes { calls, errors, mean_ms, .. } = tap.all;
        let label = match errors {
            _ if !is_watched => "no tap".to_owned(),
            0 => format!("{calls} × {mean_ms:.1} ms"),
            _ => format!("{calls} × {mean_ms:.1} ms, {errors} failed"),
        };
        json!({
            "from": from, "to": to, "y": FIRST_ROW + row * ROW_HEIGHT, "back": if from < to { -9 } else { 9 },
            "label": label, "label_x": from.min(to) + COLUMN_WIDTH / 2, "is_watched": is_watched,
        })
    };
    let rows = |tap: &TapFigures| {
        let actions = tap.actions.iter().map(|row| json!({ "label": row.action, "cells": row.times.cells() }));
        json!({ "from": tap.from, "to": tap.to, "cells": tap.all.cells(), "actions": actions.collect::<Json>() })
    };
    let context = json!({
        "width": names.len() * COLUMN_WIDTH,
        "height": FIRST_ROW + taps.len() * ROW_HEIGHT - ROW_HEIGHT / 2,
        "components": names.iter().map(component).collect::<Json>(),
        "arrows": taps.iter().enumerate().map(arrow).collect::<Json>(),
        "columns": CallTimes::COLUMNS,
        "taps": taps.iter().filter(|tap| tap.sees != Sight::Nothing).map(rows).collect::<Json>(),
    });
    render(include_str!("components.html.tera"), context)
}
