//! JSON with the place of every value, and numbers kept as they were written.

use std::ops::Range;

use jsonc_parser::{ast, common::Ranged};
use serde::{Deserialize, Serialize};

use super::{Lookup, Text};

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    /// A number or a boolean.
    Bare(String),
    String(String),
    Array(Vec<Node>),
    /// Each key is a string node.
    Object(Vec<(Node, Node)>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Key(String),
    Index(usize),
    /// The first item of an array whose `key` has this value.
    Where {
        key: String,
        equals: Text,
    },
}

impl Step {
    pub fn text(&self) -> Option<&Text> {
        match self {
            Self::Where { equals, .. } => Some(equals),
            _ => None,
        }
    }
}

impl Node {
    /// `None` unless the text is one JSON object or array.
    pub fn parse(text: &str) -> Option<Self> {
        if !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        // The parser that knows places is lenient, so a strict one goes first.
        serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
        Some(Self::from_ast(parsed.value?))
    }

    fn from_ast(value: ast::Value) -> Self {
        let span = value.start()..value.end();
        let member = |member: ast::ObjectProp| {
            let key =
                Self { span: member.name.start()..member.name.end(), kind: Kind::String(member.name.into_string()) };
            (key, Self::from_ast(member.value))
        };
        let kind = match value {
            ast::Value::NullKeyword(_) => Kind::Null,
            ast::Value::BooleanLit(boolean) => Kind::Bare(boolean.value.to_string()),
            ast::Value::NumberLit(number) => Kind::Bare(number.value.to_owned()),
            ast::Value::StringLit(string) => Kind::String(string.value.into_owned()),
            ast::Value::Array(array) => Kind::Array(array.elements.into_iter().map(Self::from_ast).collect()),
            ast::Value::Object(object) => Kind::Object(object.properties.into_iter().map(member).collect()),
        };
        Self { span, kind }
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.kind {
            Kind::Bare(text) | Kind::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        match &self.kind {
            Kind::Array(items) => items,
            _ => &[],
        }
    }

    pub fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let members = match &self.kind {
            Kind::Object(members) => members.as_slice(),
            _ => &[],
        };
        members.iter().map(|(key, value)| (key.scalar().unwrap_or_default(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().rfind(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn follow(&self, path: &[Step], lookup: Lookup) -> Option<&Self> {
        path.iter().try_fold(self, |node, step| match step {
            Step::Key(key) => node.get(key),
            Step::Index(index) => node.items().get(*index),
            Step::Where { key, equals } => {
                let wanted = equals.evaluate(lookup)?;
                node.items().iter().find(|item| item.get(key).and_then(Self::scalar) == Some(&wanted))
            }
        })
    }
}
