//! `loadsmith.toml`: the tester's decisions.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    Error, Result,
    environment::Target,
    precondition::Precondition,
    workload::{CaseSettings, Workload},
};

pub const FILE: &str = "loadsmith.toml";

/// Written once, into a new output folder.
pub const STARTER: &str = r#"# Your decisions. loadsmith reads this file and never changes it.

# [workload]
# users = 50
# duration = "10m"    # or a number of loops
# rampup = "1m"
# think = "5s"        # the mean pause after each action; it varies by half of that
# rate = "10000/h"    # iterations, over all users
# pool = "cycle"      # or "per-user", or "once"

# To sign in once and repeat the steps between:
# [[test_case]]
# name = "Order a kettle"
# weight = 1
# loop_from = "Search"
# end_from = "Sign out"

# [[requirement]]
# object = "Search"
# users = 50
# p95 = "2s"

# To supply a value that loadsmith could not explain, copy its place from the summary:
# [[value]]
# place = "POST /orders, field signature"
# column = "signature"    # or text = "fixed", or random = 32 (that many hex digits)
"#;

const LONGEST_RANDOM_TEXT: usize = 4096;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub workload: Workload,
    #[serde(rename = "value")]
    pub values: Vec<Supplied>,
    #[serde(rename = "test_case")]
    pub test_cases: Vec<CaseSettings>,
    #[serde(rename = "requirement")]
    pub requirements: Vec<Target>,
    /// A requirement's object, and the test case or action that it is.
    pub objects: BTreeMap<String, String>,
    #[serde(rename = "precondition")]
    pub preconditions: Vec<Precondition>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "SuppliedEntry")]
pub struct Supplied {
    pub place: String,
    pub supply: Supply,
}

#[derive(Clone, Debug)]
pub enum Supply {
    Text(String),
    Column(String),
    Random(usize),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppliedEntry {
    place: String,
    text: Option<String>,
    column: Option<String>,
    random: Option<usize>,
}

impl TryFrom<SuppliedEntry> for Supplied {
    type Error = String;

    fn try_from(entry: SuppliedEntry) -> Result<Self, String> {
        let supply = match (entry.text, entry.column, entry.random) {
            (Some(text), None, None) => Supply::Text(text),
            (None, Some(column), None) => Supply::Column(column),
            (None, None, Some(length @ 1..=LONGEST_RANDOM_TEXT)) => Supply::Random(length),
            _ => return Err(format!("give exactly one of `text`, `column` and `random` (1 to {LONGEST_RANDOM_TEXT})")),
        };
        Ok(Self { place: entry.place, supply })
    }
}

impl Config {
    pub fn from_toml(file: &str, text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|cause| Error::toml(file, text, &cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starters_examples_are_valid() {
        let uncommented = STARTER.lines().filter(|line| line.contains(['[', '='])).map(|line| &line[2..]);
        let config = Config::from_toml(FILE, &uncommented.collect::<Vec<_>>().join("\n")).unwrap();
        assert_eq!((config.workload.think, config.values.len()), (std::time::Duration::from_secs(5), 1));
    }

    #[test]
    fn a_misspelt_key_is_named_with_its_line() {
        let message = Config::from_toml(FILE, "[workload]\nthnk = \"1s\"").unwrap_err().message;
        assert!(
            message.starts_with("loadsmith.toml, line 2: unknown field `thnk`, expected one of `users`"),
            "{message}"
        );
    }
}
