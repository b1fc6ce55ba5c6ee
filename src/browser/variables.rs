//! A replay's variables: the data row, and what the script has stored.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;
use serde_json::{Map, Value};

use super::page::text_of;
use crate::{
    data::{Pool, Row},
    recording::{EntryPiece, Provider},
    script::{Code, ENVIRONMENT_PREFIX, Piece, Style, Template},
};

/// JavaScript that makes up a value, as opposed to reading one from the page.
static MAKES_UP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Math\.random|\bDate\b|crypto\.").expect("valid"));

/// Selenese code reaches the page through these names.
const SELENESE: &str = "const [code, storedVars] = arguments;
    const browserbot = {getCurrentWindow: () => window, getUserWindow: () => window, getDocument: () => document};
    const selenium = {browserbot, page: () => browserbot};
    return [(function () { return eval(code) }).call(selenium) ?? null, storedVars]";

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
        self.store(name, value, Provider::Page);
    }

    pub fn store_result(&mut self, name: &str, value: Value, code: &Code) {
        let makes_up = code.source.0.iter().any(|piece| matches!(piece, Piece::Text(text) if MAKES_UP.is_match(text)));
        self.store(name, value, if makes_up { Provider::Script } else { Provider::Page });
    }

    fn store(&mut self, name: &str, value: Value, from: Provider) {
        let pieces = vec![EntryPiece { text: text_of(&value), from }];
        self.stored.insert(name.to_owned(), Stored { value, pieces });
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
                (None, None) => match self.value(name) {
                    Some(value) if name.starts_with(ENVIRONMENT_PREFIX) => from_script(text_of(&value)),
                    Some(member) => vec![EntryPiece { text: text_of(&member), from: Provider::Page }],
                    None => from_script(format!("${{{name}}}")),
                },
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

    /// JavaScript and its arguments. [`Self::result`] reads what it returns.
    pub fn script(&self, code: &Code) -> (String, Vec<Value>) {
        if code.style == Style::Selenese {
            let stored = self.stored.iter().map(|(name, stored)| (name.clone(), stored.value.clone()));
            let all: Map<_, _> =
                self.row.iter().map(|(name, cell)| (name.clone(), cell.as_str().into())).chain(stored).collect();
            return (SELENESE.to_owned(), vec![self.text(&code.source).into(), all.into()]);
        }
        let (source, arguments) = self.with_arguments(&code.source);
        match code.style {
            Style::Expression => (format!("return ({}\n)", source.trim_end_matches([';', ' '])), arguments),
            _ => (source, arguments),
        }
    }

    /// Also keeps what Selenese code put into `storedVars`.
    pub fn result(&mut self, code: &Code, mut returned: Value) -> Value {
        let (Style::Selenese, Some([result, Value::Object(all)])) =
            (code.style, returned.as_array_mut().map(Vec::as_mut_slice))
        else {
            return returned;
        };
        for (name, value) in std::mem::take(all) {
            if self.value(&name).as_ref() != Some(&value) {
                self.store_result(&name, value, code);
            }
        }
        result.take()
    }

    /// Values are passed, never pasted, so that they stay data.
    fn with_arguments(&self, code: &Template) -> (String, Vec<Value>) {
        let (mut source, mut arguments) = (String::new(), Vec::new());
        let mut open_quote = None;
        for (index, piece) in code.0.iter().enumerate() {
            let value = if let Piece::Variable(name) = piece { self.value(name) } else { None };
            let Some(value) = value else {
                let text = self.text(&Template(vec![piece.clone()]));
                source += open_quote.take().and_then(|quote| text.strip_prefix(quote)).unwrap_or(&text);
                continue;
            };
            // Old files put quotes around a variable.
            let closes =
                |quote: &char| matches!(code.0.get(index + 1), Some(Piece::Text(next)) if next.starts_with(*quote));
            open_quote = source.chars().last().filter(|last| "'\"".contains(*last)).filter(closes);
            source.truncate(source.len() - usize::from(open_quote.is_some()));
            source += &format!("arguments[{}]", arguments.len());
            arguments.push(value);
        }
        (source, arguments)
    }

    /// A name can go on into an object or an array, as in `order.lines[0]`.
    pub fn value(&self, name: &str) -> Option<Value> {
        if let Some(name) = name.strip_prefix(ENVIRONMENT_PREFIX) {
            return std::env::var(name).ok().map(Value::from);
        }
        let stored = self.stored.get(name).map(|stored| stored.value.clone());
        stored.or_else(|| Some(self.row[self.pool.column(name)?].as_str().into())).or_else(|| {
            let (whole, path) = name.split_at(name.find(['.', '['])?);
            self.stored.get(whole)?.value.pointer(&path.replace(['.', '['], "/").replace(']', "")).cloned()
        })
    }
}
