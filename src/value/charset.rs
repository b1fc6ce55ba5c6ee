//! Charsets, as browsers use them.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

static CHARACTER_NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"&#(\d{3,7});").expect("valid"));

/// Any but UTF-8, by its name in the Encoding Standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Charset(&'static str);

impl Charset {
    pub fn of(encoding: &'static Encoding) -> Option<Self> {
        Some(encoding.output_encoding()).filter(|encoding| *encoding != UTF_8).map(|encoding| Self(encoding.name()))
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    fn encoding(self) -> &'static Encoding {
        Encoding::for_label(self.0.as_bytes()).unwrap_or(UTF_8)
    }

    /// As a form does: a character that the charset lacks becomes `&#NUMBER;`.
    pub fn encode(self, text: &str) -> Vec<u8> {
        self.encoding().encode(text).0.into_owned()
    }

    /// In UTF-8 where there is no other charset.
    pub fn bytes(charset: Option<Self>, text: &str) -> Vec<u8> {
        charset.map_or_else(|| text.into(), |charset| charset.encode(text))
    }

    /// Undoes [`Self::encode`].
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let text = self.encoding().decode_without_bom_handling_and_without_replacement(bytes)?;
        let restore = |found: &Captures| {
            let character = found[1].parse().ok().and_then(char::from_u32).map(String::from);
            character.filter(|text| self.encode(text) == found[0].as_bytes()).unwrap_or_else(|| found[0].to_owned())
        };
        Some(CHARACTER_NUMBER.replace_all(&text, restore).into_owned())
    }
}

impl Serialize for Charset {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.0)
    }
}

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let label = String::deserialize(input)?;
        let charset = Encoding::for_label(label.as_bytes()).and_then(Self::of);
        charset.ok_or_else(|| serde::de::Error::custom(format!("`{label}` is UTF-8, or no charset")))
    }
}
