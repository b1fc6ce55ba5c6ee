//! The variables of a test, before they have names. Only those that end up being used are kept.

use std::collections::HashMap;

use crate::value::{Extractor, Generator, Source, Text, Transform};

/// A way to read a value from the response at a position in the aligned traffic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Explanation {
    pub(super) at: usize,
    pub(super) extractor: Extractor,
    pub(super) transforms: Vec<Transform>,
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub explanation: Explanation,
    /// What it gave in each replay.
    pub values: Vec<String>,
}

impl Evidence {
    /// Whether another explanation is worth a try. What the browser itself followed is doubted only when it alone is `accused`.
    pub fn is_doubtful(&self, accused: bool) -> bool {
        let is_followed = self.explanation.transforms == [Transform::Resolve]
            || matches!(self.explanation.extractor, Extractor::Field { .. } | Extractor::Url);
        let differs = self.values.iter().any(|value| *value != self.values[0]);
        // Without its source a constant would be sent as recorded, which proves nothing about a token.
        (accused || !is_followed) && (differs || !super::shapes::is_token(&self.values[0]))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Extracted(Explanation),
    /// Made just before the request at this position.
    Generated(usize, Generator),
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
    pub equals_column: Option<String>,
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
            equals_column: None,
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
