//! The variables that a piece of the session mentions, read from its stored form so that no kind of piece is missed.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Request;

const KEY: &str = "variable";

fn visit(json: &mut Json, on_name: &mut dyn FnMut(&mut String)) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| visit(item, on_name)),
        Json::Object(members) => members.iter_mut().for_each(|(key, member)| match member {
            Json::String(name) if key == KEY => on_name(name),
            other => visit(other, on_name),
        }),
        _ => {}
    }
}

/// Each place that sets or reads a variable gives its name once.
pub fn names(piece: &impl Serialize) -> Vec<String> {
    let mut names = Vec::new();
    visit(&mut json!(piece), &mut |name| names.push(std::mem::take(name)));
    names
}

/// The piece with the names of its variables left out.
pub fn nameless(piece: &impl Serialize) -> Json {
    let mut json = json!(piece);
    visit(&mut json, &mut String::clear);
    json
}

impl Request {
    /// The variables that it reads, once for each place.
    pub fn variables_read(&self) -> Vec<String> {
        let mut read = names(self);
        for set in self.variables() {
            read.iter().position(|name| name == set).map(|at| read.remove(at));
        }
        read
    }

    pub fn rename_variables(&mut self, new_name: &dyn Fn(&str) -> Option<String>) {
        let mut rename = |name: &mut String| new_name(name).into_iter().for_each(|new| *name = new);
        let mut json = json!(self);
        visit(&mut json, &mut rename);
        *self = serde_json::from_value(json).expect("only names have changed");
        self.deep.iter_mut().for_each(rename);
    }
}
