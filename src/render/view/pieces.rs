//! Text as templates and escapers see it.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// A text as templates see it. Escapers also take a plain string.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "PiecesOrString")]
pub struct Pieces(pub(super) Vec<Piece>);

#[derive(Deserialize)]
#[serde(untagged)]
enum PiecesOrString {
    Pieces(Vec<Piece>),
    String(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub literal: Option<String>,
    pub value: Option<Named>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    /// The variable that holds the value after its transforms.
    pub name: String,
    /// The variable that holds it before them. Empty where that is a text of several pieces.
    pub source: String,
    pub from: Pieces,
    pub transforms: Vec<Json>,
}

impl From<PiecesOrString> for Pieces {
    fn from(text: PiecesOrString) -> Self {
        match text {
            PiecesOrString::Pieces(pieces) => Self(pieces),
            PiecesOrString::String(text) => Self(vec![Piece::literal(text)]),
        }
    }
}

impl Pieces {
    pub fn iter(&self) -> std::slice::Iter<'_, Piece> {
        self.0.iter()
    }

    pub fn map_literals(&self, change: impl Fn(&str) -> String) -> Self {
        Self(
            self.iter()
                .map(|piece| Piece { literal: piece.literal.as_deref().map(&change), value: piece.value.clone() })
                .collect(),
        )
    }
}

impl Piece {
    pub(super) fn literal(text: String) -> Self {
        Self { literal: Some(text), value: None }
    }
}

impl Named {
    pub fn is_form_encoded_only(&self) -> bool {
        !self.source.is_empty() && matches!(self.transforms.as_slice(), [only] if only["kind"] == "form_encode")
    }
}
