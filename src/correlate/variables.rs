//! The variables of a test, before they have names. Only those that end up being used are kept.

use std::collections::HashMap;

use serde_json::json;

use super::{
    Reason,
    shapes::{is_token, same},
};
use crate::value::{Extractor, Generator, Source, Text, Transform};

/// A way to read a value from the response at a position in the aligned traffic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Explanation {
    pub(super) at: usize,
    pub(super) extractor: Extractor,
    pub(super) transforms: Vec<Transform>,
}

/// A choice that fits the replays and may yet fail the proof.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    Source(Explanation),
    /// The encoding of a place whose samples fit several.
    Encoding(String, Vec<Transform>),
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub(super) explanation: Explanation,
    /// What it gave in each replay.
    pub values: Vec<String>,
}

impl Evidence {
    /// `None` unless another explanation is worth a try. What the browser itself followed is doubted only when it alone is `accused`.
    pub fn doubt(&self, accused: bool) -> Option<Doubt> {
        let is_followed = self.explanation.transforms == [Transform::Resolve]
            || matches!(self.explanation.extractor, Extractor::Field { .. } | Extractor::Url);
        let differs = self.values.iter().any(|value| *value != self.values[0]);
        // Without its source a constant would be sent as recorded, which proves nothing about a token.
        let is_doubtful = (accused || !is_followed) && (differs || !is_token(&self.values[0]));
        is_doubtful.then(|| Doubt::Source(self.explanation.clone()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Extracted(Explanation),
    /// Made just before the request at this position.
    Generated(usize, Generator),
    /// Set to `start` less one before the request at `first`, and counted up by each request that sends it.
    Counter {
        first: usize,
        start: i64,
    },
}

impl Definition {
    /// The position of the response that it reads.
    pub fn response(&self) -> Option<usize> {
        if let Self::Extracted(explanation) = self { Some(explanation.at) } else { None }
    }
}

#[derive(Debug)]
pub struct Variable {
    pub definition: Definition,
    pub values: Vec<String>,
    /// What to name it after.
    pub key: String,
    /// A form field that a browser would leave out when the form lacks it.
    pub droppable: bool,
    pub own_object: bool,
    /// Whether, where it was last used, it came from the user's own write about the same thing.
    pub is_sure: bool,
    /// It is the first or last of several different values.
    pub is_by_position: bool,
    pub equals_column: Option<String>,
    /// The place of a value that only looks random.
    pub guessed_at: Option<String>,
}

/// Until they are named, variables go by their index.
#[derive(Debug, Default)]
pub struct Variables {
    pub all: Vec<Variable>,
    by_values: HashMap<Vec<String>, Vec<usize>>,
}

impl Variables {
    pub fn define(&mut self, definition: Definition, values: &[String], key: &str) -> usize {
        let alike = self.by_values.entry(values.to_vec()).or_default();
        // A variable can only be met again while its response is recent, so a few are enough to look at.
        if let Some(&index) = alike.iter().rev().take(256).find(|&&index| self.all[index].definition == definition) {
            return index;
        }
        alike.push(self.all.len());
        self.all.push(Variable {
            definition,
            values: values.to_vec(),
            key: key.to_owned(),
            droppable: false,
            own_object: false,
            is_sure: false,
            is_by_position: false,
            equals_column: None,
            guessed_at: None,
        });
        self.all.len() - 1
    }

    /// The variables that had these values, the latest first.
    pub fn with_values(&self, values: &[String]) -> impl Iterator<Item = (usize, &Definition)> {
        self.by_values.get(values).into_iter().flatten().rev().map(|&index| (index, &self.all[index].definition))
    }

    pub fn used_by<'a>(&'a self, text: &'a Text) -> impl Iterator<Item = &'a Variable> {
        indexes(text).map(|index| &self.all[index])
    }
}

pub fn reference(index: usize) -> Text {
    Source::Variable(index.to_string()).into()
}

pub fn indexes(text: &Text) -> impl Iterator<Item = usize> {
    text.variables().filter_map(|name| name.parse().ok())
}

impl Variable {
    /// Holds no recorded value. `request` names the request at a position.
    pub fn reason(&self, name: &str, used_by: Vec<String>, request: &dyn Fn(usize) -> String) -> Reason {
        let differs = !same(&self.values);
        let (at, source, transforms, why) = match &self.definition {
            Definition::Extracted(Explanation { at, extractor, transforms }) => {
                let why = match extractor {
                    _ if used_by.is_empty() => "it changed when the job that the page polled for was done",
                    Extractor::Field { .. } => "provenance: the browser sends this field as its form has it",
                    _ if *transforms == [Transform::Resolve] => {
                        "provenance: the browser followed this link or redirect"
                    }
                    Extractor::Url => "provenance: it is the URL of the page",
                    _ if differs => "difference: this place gave each replay's own value",
                    _ if is_token(&self.values[0]) => "provenance: the app handed out this token before it was sent",
                    _ => "provenance: the page sent back what the app gave under the same key",
                };
                (*at, json!(extractor), transforms.clone(), why)
            }
            Definition::Generated(at, generator) => {
                let why = match generator {
                    Generator::Cookie(_) => "provenance: it equalled this cookie in every replay",
                    Generator::Time(_) | Generator::Date(_) => "provenance: it equalled the clock in every replay",
                    _ => "difference: it looks random, and no earlier response held it",
                };
                (*at, json!(generator), Vec::new(), why)
            }
            Definition::Counter { first, start } => {
                (*first, json!({ "counter": start }), Vec::new(), "difference: it rose by one with each request")
            }
        };
        Reason {
            variable: name.to_owned(),
            request: request(at),
            source,
            transforms,
            differs_between_replays: differs,
            why,
            used_by,
        }
    }
}
