//! A command's argument: text with `${variables}` and keys.

use std::sync::LazyLock;

use regex::Regex;

use super::keys;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^{}]+)\}").expect("valid"));

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Variable(String),
    /// A key such as Enter, as WebDriver codes it.
    Key(char),
}

impl Template {
    pub fn text(text: &str) -> Self {
        Self(vec![Piece::Text(text.to_owned())])
    }

    pub fn variable(name: &str) -> Self {
        Self(vec![Piece::Variable(name.to_owned())])
    }

    pub fn parse(argument: &str) -> Self {
        let mut pieces = Vec::new();
        let mut end = 0;
        for reference in REFERENCE.captures_iter(argument) {
            let whole = reference.get_match();
            pieces.push(Piece::Text(argument[end..whole.start()].to_owned()));
            pieces.push(match &reference[1] {
                "nbsp" => Piece::Text("\u{a0}".to_owned()),
                name => Piece::Variable(name.to_owned()),
            });
            end = whole.end();
        }
        pieces.push(Piece::Text(argument[end..].to_owned()));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
        Self(pieces)
    }

    /// Like [`Self::parse`], and `${KEY_ENTER}` names a key.
    pub fn parse_with_keys(argument: &str) -> Result<Self, String> {
        let with_key = |piece| match &piece {
            Piece::Variable(name) => match name.strip_prefix("KEY_") {
                Some(key) => keys::code(key).map(Piece::Key).ok_or(format!("there is no key `{name}`")),
                None => Ok(piece),
            },
            _ => Ok(piece),
        };
        Self::parse(argument).0.into_iter().map(with_key).collect::<Result<_, _>>().map(Self)
    }

    /// The text, if that is all there is.
    pub fn as_literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn append(&mut self, other: Self) {
        for piece in other.0 {
            match (self.0.last_mut(), piece) {
                (Some(Piece::Text(text)), Piece::Text(more)) => text.push_str(&more),
                (_, piece) => self.0.push(piece),
            }
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The text, if that is all there is besides keys.
    pub fn literal_mut(&mut self) -> Option<&mut Piece> {
        let mut pieces = self.0.iter_mut().filter(|piece| !matches!(piece, Piece::Key(_)));
        pieces.next().filter(|piece| matches!(piece, Piece::Text(_)) && pieces.next().is_none())
    }
}
