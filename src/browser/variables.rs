//! A replay's variables: the data row, and what the script has stored.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    data::{Pool, Row},
    recording::{EntryPiece, Provider},
    script::{Piece, Template},
};

pub struct Variables<'a> {
    pool: &'a Pool,
    row: Row,
    stored: HashMap<String, Stored>,
}

struct Stored {
    value: Value,
    /// The value as text, with where each piece came from.
    pieces: Vec<EntryPiece>,
}

impl<'a> Variables<'a> {
    pub fn new(pool: &'a Pool, row: usize) -> Self {
        Self { pool, row: pool.row(row), stored: HashMap::new() }
    }

    pub fn store_from_page(&mut self, name: &str, value: Value) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.stored.insert(name.to_owned(), Stored { value, pieces: vec![EntryPiece { text, from: Provider::Page }] });
    }

    pub fn store_text(&mut self, name: &str, template: &Template) {
        let stored = Stored { value: self.text(template).into(), pieces: self.pieces(template) };
        self.stored.insert(name.to_owned(), stored);
    }

    /// The text of a template without its keys, piece by piece.
    pub fn pieces(&self, template: &Template) -> Vec<EntryPiece> {
        template.0.iter().flat_map(|piece| self.expand(piece)).collect()
    }

    fn expand(&self, piece: &Piece) -> Vec<EntryPiece> {
        let from_script = |text| vec![EntryPiece { text, from: Provider::Script }];
        match piece {
            Piece::Key(_) => Vec::new(),
            Piece::Text(text) => from_script(text.clone()),
            Piece::Variable(name) => match (self.stored.get(name), self.pool.column(name)) {
                (Some(stored), _) => stored.pieces.clone(),
                (None, Some(column)) => {
                    vec![EntryPiece { text: self.row[column].clone(), from: Provider::Column(column.to_owned()) }]
                }
                (None, None) => from_script(format!("${{{name}}}")),
            },
        }
    }

    pub fn text(&self, template: &Template) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Key(key) => key.to_string(),
            _ => self.expand(piece).into_iter().map(|piece| piece.text).collect(),
        };
        template.0.iter().map(text).collect()
    }

    pub fn columns_in(&self, template: &Template) -> Vec<String> {
        let column = |piece: EntryPiece| match piece.from {
            Provider::Column(name) => Some(name),
            _ => None,
        };
        self.pieces(template).into_iter().filter_map(column).collect()
    }

    /// JavaScript and its arguments. Values are passed, never pasted, so that they stay data.
    pub fn script(&self, code: &Template) -> (String, Vec<Value>) {
        let mut arguments = Vec::new();
        let source = code.0.iter().map(|piece| {
            let Some(value) = self.value(piece) else { return self.text(&Template(vec![piece.clone()])) };
            arguments.push(value);
            format!("arguments[{}]", arguments.len() - 1)
        });
        (source.collect(), arguments)
    }

    fn value(&self, piece: &Piece) -> Option<Value> {
        let Piece::Variable(name) = piece else { return None };
        let stored = self.stored.get(name).map(|stored| stored.value.clone());
        stored.or_else(|| Some(self.row[self.pool.column(name)?].as_str().into()))
    }
}
