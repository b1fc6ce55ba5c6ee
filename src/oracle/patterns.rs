//! Names calls like `GET /orders/*`, so that those of different plays can be compared.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Play, secrets::Secrets};
use crate::{names::masked_path, tap::Call};

/// The name of every call of which only the time is known.
pub const ANY: &str = "*";

/// With a `*` for each segment that looks like an id, or is data or a secret.
pub fn guess(call: &Call, play: &Play, secrets: &Secrets) -> String {
    if call.method.is_empty() {
        return ANY.to_owned();
    }
    let varies = |text: &str| {
        text.contains(['%', '@'])
            || (!text.is_empty() && play.cells.values().any(|cell| cell == text))
            || !secrets.is_open(text)
    };
    format!(
        "{} {}",
        call.method,
        masked_path(call.path()).split('/').map(|text| if varies(text) { "*" } else { text }).join("/")
    )
}

/// From each play's guesses for one action and tap. Those that not all plays have, such as slugs, are merged.
pub fn learn(plays: &[HashSet<String>]) -> Vec<String> {
    let (mut patterns, rare): (Vec<_>, Vec<_>) = (plays.iter().flatten().unique().sorted().cloned())
        .partition(|pattern| plays.iter().all(|play| play.contains(pattern)));
    let mut merged: IndexMap<_, Vec<&str>> = IndexMap::new();
    for pattern in &rare {
        let segments = pattern.split('/').collect_vec();
        let family = (segments[0], segments.len(), segments.get(1).copied().filter(|_| segments.len() > 2));
        let known = merged.entry(family).or_insert_with(|| segments.clone());
        known.iter_mut().zip(segments).filter(|(known, new)| *known != new).for_each(|(known, _)| *known = "*");
    }
    patterns.extend(merged.values().map(|segments| segments.join("/")));
    patterns
}

/// The one that fits with the fewest stars.
pub fn choose<'a>(call: &Call, patterns: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let actual = format!("{} {}", call.method, call.path());
    let fits = |pattern: &&str| {
        let fits = |pair: itertools::EitherOrBoth<_>| pair.both().is_some_and(|(a, b)| a == "*" || a == b);
        *pattern == ANY || pattern.split('/').zip_longest(actual.split('/')).all(fits)
    };
    patterns.filter(fits).min_by_key(|pattern| (*pattern == ANY, pattern.matches('*').count()))
}
