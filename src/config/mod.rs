//! `loadsmith.toml`: the tester's decisions, as they are written.

mod supplied;

use std::{collections::BTreeMap, time::Duration};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

pub use self::supplied::{OwnExtractor, Supplied, Supply};
use crate::{
    Error, Result,
    environment::Target,
    error::nearest,
    precondition::Precondition,
    tap::{self, Control, Tap},
    workload::{Workload, some_duration},
};

pub const FILE: &str = "loadsmith.toml";

/// Written once, into a new output folder.
pub const STARTER: &str = include_str!("starter.toml");

/// Text that refers to something in the session, with its place in the file.
pub type Key = Spanned<String>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub workload: Workload,
    #[serde(rename = "value")]
    pub values: Vec<Supplied>,
    #[serde(rename = "test_case")]
    pub test_cases: Vec<CaseSettings>,
    #[serde(rename = "step")]
    pub steps: Vec<StepSettings>,
    /// For every request but static files.
    pub headers: IndexMap<String, Key>,
    pub hosts: Choice,
    pub urls: Choice,
    #[serde(rename = "requirement")]
    pub requirements: Vec<Target>,
    /// A requirement's object, and the test case or action that it is.
    pub objects: BTreeMap<String, String>,
    #[serde(rename = "precondition")]
    pub preconditions: Vec<Precondition>,
    #[serde(rename = "tap")]
    pub taps: Vec<Tap>,
    #[serde(rename = "control")]
    pub controls: Vec<Control>,
    /// The file's path and text, for messages.
    #[serde(skip)]
    source: (String, String),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Choice {
    pub keep: Vec<Key>,
    pub drop: Vec<Key>,
}

/// One `[[test_case]]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseSettings {
    pub name: Key,
    pub weight: Option<u16>,
    /// The first action that repeats. Those before it are `init`.
    pub loop_from: Option<Key>,
    /// The first action of `end`.
    pub end_from: Option<Key>,
}

/// One `[[step]]` table. It finds its step by names, and never by position.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepSettings {
    /// A test case or a module. Without it, any.
    pub test_case: Option<Key>,
    pub step: Key,
    /// Chooses among namesakes: the first after this step.
    pub after: Option<Key>,
    /// Chooses among namesakes, and limits `drop`, `headers` and the checks to this request.
    pub request: Option<Key>,
    pub name: Option<Key>,
    #[serde(default, deserialize_with = "some_duration")]
    pub think: Option<Duration>,
    #[serde(default)]
    pub drop: bool,
    #[serde(default)]
    pub headers: IndexMap<String, Key>,
    #[serde(default)]
    pub contains: Vec<Key>,
    #[serde(default)]
    pub lacks: Vec<Key>,
}

impl Config {
    pub fn from_toml(file: &str, text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|cause| {
            let error = Error::toml(file, text, &cause);
            match meant(cause.message()) {
                Some(word) => error.help(format!("did you mean `{word}`?")),
                None => error,
            }
        })?;
        let config = Self { source: (file.to_owned(), text.to_owned()), ..config };
        tap::check(&config.taps, &config.controls).map_err(|(key, problem)| config.fault(key, problem))?;
        Ok(config)
    }

    /// An error with a caret under `key`.
    pub fn fault(&self, key: &Key, problem: impl std::fmt::Display) -> Error {
        let (file, text) = &self.source;
        let line = text[..key.span().start].matches('\n').count() + 1;
        Error::input(format!("{file}, line {line}: {problem}")).quoting(file, text, key.span())
    }

    /// As [`Self::fault`], with whichever of the `known` names is most like `key`.
    pub fn mismatch(&self, key: &Key, problem: String, known: impl IntoIterator<Item = impl AsRef<str>>) -> Error {
        let wanted = key.get_ref().to_lowercase();
        let likeness = |name: &str| {
            let name = name.to_lowercase();
            strsim::sorensen_dice(&wanted, &name) + strsim::jaro_winkler(&wanted, &name)
        };
        let scored = known.into_iter().map(|name| (likeness(name.as_ref()), name));
        match scored.reduce(|best, next| if next.0 > best.0 { next } else { best }) {
            Some((_, name)) => self.fault(key, problem).help(format!("did you mean \"{}\"?", name.as_ref())),
            None => self.fault(key, problem),
        }
    }

    /// The hosts of other sites that may get load.
    pub fn kept_hosts(&self) -> impl Iterator<Item = String> {
        self.hosts.keep.iter().map(|host| host.get_ref().clone())
    }
}

/// serde says "unknown field `a`, expected one of `b`, `c`".
fn meant(message: &str) -> Option<&str> {
    let words = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2).collect_vec();
    let (wrong, known) = words.split_first()?;
    let is_a_slip = |word: &&str| strsim::damerau_levenshtein(wrong, word) <= 2;
    nearest(wrong, known.iter().copied()).or_else(|| known.iter().copied().find(is_a_slip))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starters_examples_are_valid() {
        let uncommented = STARTER.lines().filter(|line| line.contains(['[', '='])).map(|line| &line[2..]);
        let config = Config::from_toml(FILE, &uncommented.collect::<Vec<_>>().join("\n")).unwrap();
        assert_eq!((config.workload.think, config.values.len()), (Some(Duration::from_secs(5)), 1));
    }

    #[test]
    fn a_misspelt_key_is_named_with_its_line_and_the_key_that_was_meant() {
        for (text, start, help) in [
            ("[workload]\nthnk = \"1s\"", "line 2: unknown field `thnk`", "`think`"),
            ("[[steps]]", "line 1: unknown field `steps`", "`step`"),
            ("[urls]\n\ndorp = []", "line 3: unknown field `dorp`", "`drop`"),
            ("[workload]\npool = \"per_user\"", "line 2: unknown variant `per_user`", "`per-user`"),
        ] {
            let error = Config::from_toml(FILE, text).unwrap_err();
            assert!(error.message.starts_with(&format!("loadsmith.toml, {start}")), "{error}");
            assert_eq!(error.help, Some(format!("did you mean {help}?")));
        }
    }
}
