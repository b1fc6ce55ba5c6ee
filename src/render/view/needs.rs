//! The variables and files that a script must declare for its actions.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::{
    session::{Action, Payload, mentions},
    value::Text,
};

#[derive(Default)]
pub struct Needs {
    /// Whether each may be long.
    variables: IndexMap<String, bool>,
    /// The names of the files to upload.
    files: HashSet<Text>,
}

impl Needs {
    /// Each action comes with the names of its transformed values.
    pub fn of<'a>(actions: impl Iterator<Item = (&'a Action, &'a Vec<String>)>) -> Self {
        let mut needs = Self::default();
        for (action, derived) in actions {
            for request in &action.requests {
                mentions::names(request).iter().for_each(|name| needs.declare(name, false));
                request.extract.iter().for_each(|found| needs.declare(&found.variable, found.long));
                needs.files.extend(request.payload.iter().flat_map(file_names).cloned());
            }
            derived.iter().for_each(|name| needs.declare(name, true));
        }
        needs
    }

    pub fn add(&mut self, other: &Self) {
        other.variables.iter().for_each(|(name, is_long)| self.declare(name, *is_long));
        self.files.extend(other.files.iter().cloned());
    }

    fn declare(&mut self, name: &str, is_long: bool) {
        *self.variables.entry(name.to_owned()).or_default() |= is_long;
    }

    pub fn variables(&self) -> Json {
        self.variables.iter().map(|(name, long)| json!({ "name": name, "long": long })).collect()
    }

    /// Those of `all` that may be uploaded.
    pub fn files<'a>(&self, all: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
        let any_may_be = self.files.iter().any(|name| name.as_literal().is_none());
        all.filter(|file| any_may_be || self.files.contains(&Text::literal(file))).collect()
    }
}

fn file_names(payload: &Payload) -> Vec<&Text> {
    if let Payload::File(name) = payload {
        return vec![name];
    }
    let uploads = payload.fields().iter().filter(|field| field.upload.as_ref().is_some_and(|upload| upload.from_file));
    uploads.map(|field| &field.value).collect()
}
