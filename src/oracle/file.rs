//! `saved/oracles.toml`, which the tester may edit.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::{Spanned, Value as Toml};

use super::{
    rule::Rule,
    sorting::{COLUMN, Place, Side},
};
use crate::{Error, Result, recording::BodyId};

pub const FILE: &str = "saved/oracles.toml";
const VERSION: u32 = 1;
const STAMP: &str = "# learned ";
const PREFACE: &str =
    "# What `loadsmith observe check` expects at each tap. Edit freely: a key that is left out allows anything.\n";

#[derive(Debug, Default)]
pub struct Oracles {
    /// The data rows that they were learned with, from 1.
    pub rows: Vec<usize>,
    /// The taps and actions that they were learned for.
    pub taps: Vec<String>,
    pub actions: Vec<String>,
    /// In the order in which the calls are made.
    pub calls: Vec<Oracle>,
}

/// The calls of one kind that one action causes at one tap.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oracle {
    pub action: String,
    pub tap: String,
    pub call: String,
    /// The least and the most.
    pub count: Option<[usize; 2]>,
    #[serde(default)]
    pub statuses: Vec<u16>,
    /// Both are of the callee's own time, added up over the calls.
    pub usual_ms: Option<f64>,
    pub longest_ms: Option<f64>,
    #[serde(default)]
    pub request: IndexMap<String, Rule>,
    #[serde(default)]
    pub answer: IndexMap<String, Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    rows: Vec<usize>,
    taps: Vec<String>,
    actions: Vec<String>,
    #[serde(default)]
    oracle: Vec<Spanned<Oracle>>,
}

impl Oracle {
    /// The status of a call that got none.
    pub const NO_ANSWER: u16 = 0;

    pub(super) fn place(&self) -> Place {
        Place { action: self.action.clone(), tap: self.tap.clone(), call: self.call.clone() }
    }

    pub(super) fn rules(&self, side: Side) -> &IndexMap<String, Rule> {
        if side == Side::Request { &self.request } else { &self.answer }
    }

    fn to_toml(&self) -> String {
        let mut lines = vec!["\n[[oracle]]\n".to_owned()];
        lines.extend([line("action", &self.action), line("tap", &self.tap), line("call", &self.call)]);
        lines.extend([line("count", self.count), line("statuses", Some(&self.statuses).filter(|all| !all.is_empty()))]);
        lines.extend([line("usual_ms", self.usual_ms), line("longest_ms", self.longest_ms)]);
        for side in Side::BOTH {
            let key =
                |name: &str| format!("{}.{}", side.word(), serde_json::Value::from(name)).replace('\u{7f}', r"\u007f");
            lines.extend(self.rules(side).iter().map(|(name, rule)| line(&key(name), rule)));
        }
        lines.concat()
    }
}

/// Nothing for `None`.
fn line(key: &str, value: impl Serialize) -> String {
    Toml::try_from(value).map(|value| format!("{key} = {value}\n")).unwrap_or_default()
}

impl Oracles {
    pub fn to_toml(&self) -> String {
        let head = [line("version", VERSION), line("rows", &self.rows), line("taps", &self.taps)].concat();
        let calls = self.calls.iter().map(Oracle::to_toml).join("");
        let text = format!("{PREFACE}{head}{}{calls}", line("actions", &self.actions));
        format!("{}\n{text}", stamp(&text))
    }

    /// Whether the text is no longer what [`Self::to_toml`] gave.
    pub fn is_edited(text: &str) -> bool {
        text.replace('\r', "").split_once('\n').is_none_or(|(first, rest)| first != stamp(rest))
    }

    pub fn from_toml(file: &str, text: &str, columns: &[&str]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let malformed = |cause| Error::toml(file, text, &cause);
        let Versioned { version } = toml::from_str(text).map_err(malformed)?;
        if version > VERSION {
            let message = format!("{file} has format version {version}; this loadsmith reads up to {VERSION}");
            return Err(Error::input(message).help("update loadsmith"));
        }
        let Written { rows, taps, actions, oracle: tables, .. } = toml::from_str(text).map_err(malformed)?;
        let prefixes: HashSet<_> = tables.iter().map(|table| table.get_ref().place().prefix()).collect();
        let is_known = |source: &&String| match source.strip_prefix(COLUMN) {
            Some(column) => columns.contains(&column),
            None => source.match_indices(" | ").any(|(at, bar)| prefixes.contains(&source[..at + bar.len()])),
        };
        let (known_actions, mut places): (HashSet<_>, _) = (actions.iter().collect(), HashSet::new());
        for table in &tables {
            let oracle = table.get_ref();
            let mut sources = oracle.request.values().chain(oracle.answer.values()).flat_map(|rule| &rule.same_as);
            let problem = if !known_actions.contains(&oracle.action) {
                format!("`{}` is not among the `actions`", oracle.action)
            } else if !taps.contains(&oracle.tap) {
                format!("`{}` is not among the `taps`", oracle.tap)
            } else if !places.insert(oracle.place()) {
                "an earlier oracle has the same action, tap and call".to_owned()
            } else if oracle.count.is_some_and(|[least, most]| least > most) {
                "`count` is the least and then the most".to_owned()
            } else if let Some(source) = sources.find(|source| !is_known(source)) {
                format!("`{source}` is neither a data column nor a field of an oracle's call")
            } else {
                continue;
            };
            let line = text[..table.span().start].matches('\n').count() + 1;
            return Err(Error::input(format!("{file}, the oracle at line {line}: {problem}")));
        }
        Ok(Self { rows, taps, actions, calls: tables.into_iter().map(Spanned::into_inner).collect() })
    }
}

fn stamp(text: &str) -> String {
    format!("{STAMP}{}", BodyId::of(text.as_bytes()).as_str())
}
