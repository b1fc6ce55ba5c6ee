//! The encoding of a place. Values are compared decoded, and the place decides how they go back in.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::Sink;
use crate::{
    correlate::{Correlator, shapes::is_number, variables::Definition},
    value::{Charset, Generator, Part, Text, Transform, Value},
};

static PERCENT_ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%[0-7][[:xdigit:]]|%[c-fC-F][[:xdigit:]](%[89abAB][[:xdigit:]])+|\+").expect("valid")
});
static JSON_ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\u[dD][89abAB]..\\u....|\\u....|\\.").expect("valid"));
static XML_ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"&#?\w+;").expect("valid"));

#[derive(Clone, Copy, Debug)]
pub enum Codec {
    Path,
    Form,
    FormIn(Charset),
    Json,
    Xml,
}

impl Codec {
    pub fn form(charset: Option<Charset>) -> Self {
        charset.map_or(Self::Form, Self::FormIn)
    }

    pub fn encoder(self) -> Transform {
        self.definition().1
    }

    /// The decoder, the encoder, and what one escape looks like.
    fn definition(self) -> (Transform, Transform, &'static Regex) {
        match self {
            Self::Path => (Transform::UrlDecode, Transform::UrlEncode, &PERCENT_ESCAPE),
            Self::Form => (Transform::FormDecode, Transform::FormEncode, &PERCENT_ESCAPE),
            Self::FormIn(charset) => (Transform::FormDecode, Transform::FormEncodeIn(charset), &PERCENT_ESCAPE),
            Self::Json => (Transform::JsonDecode, Transform::JsonEncode, &JSON_ESCAPE),
            Self::Xml => (Transform::HtmlDecode, Transform::XmlEncode, &XML_ESCAPE),
        }
    }

    /// `None` where the bytes are not of the charset.
    pub fn decode(self, raw: &str) -> Option<String> {
        if let Self::FormIn(charset) = self {
            return charset.decode(&percent_encoding::percent_decode_str(&raw.replace('+', " ")).collect::<Vec<_>>());
        }
        self.definition().0.apply(raw, None).filter(|text| !text.contains('\u{fffd}') || raw.contains('\u{fffd}'))
    }

    /// Writes each character of `literal` as `raw` does.
    fn respell(self, literal: &str, raw: &str) -> String {
        if matches!(self, Self::FormIn(_)) && !literal.is_ascii() {
            return self.encoder().apply(literal, None).unwrap_or_default();
        }
        let escapes = self.definition().2.find_iter(raw).map(|escape| escape.as_str());
        let spellings: HashMap<char, &str> =
            escapes.filter_map(|escape| Some((self.decode(escape)?.parse().ok()?, escape))).collect();
        literal
            .chars()
            .map(|c| spellings.get(&c).map_or_else(|| c.to_string(), |escape| (*escape).to_owned()))
            .collect()
    }
}

impl Correlator<'_> {
    pub(super) fn explain_encoded(&mut self, raws: &[String], codec: Codec, sink: &Sink) -> Text {
        match raws.iter().map(|raw| codec.decode(raw)).collect::<Option<Vec<_>>>() {
            Some(decoded) => {
                let text = self.explain(&decoded, sink);
                self.encode(&text, codec, &raws[0])
            }
            None => self.explain(raws, sink),
        }
    }

    /// Encodes the values of `text`. Its literals keep the bytes that they had in `raw`.
    pub(super) fn encode(&self, text: &Text, codec: Codec, raw: &str) -> Text {
        if text.as_literal().is_some_and(|literal| codec.decode(raw).as_deref() == Some(literal)) {
            return Text::literal(raw);
        }
        let encode = |part: &Part| match part {
            Part::Literal(literal) => Part::Literal(codec.respell(literal, raw)),
            Part::Value(value) if self.needs_no_escape(value) => part.clone(),
            Part::Value(Value { source, transforms }) => Part::Value(Value {
                source: source.clone(),
                transforms: transforms.iter().cloned().chain([codec.encoder()]).collect(),
            }),
        };
        text.parts().iter().map(encode).collect()
    }

    /// A number that the server made stays a number for every user. Data can be anything in the next row.
    fn needs_no_escape(&self, value: &Value) -> bool {
        let text = Text::value(value.source.clone(), Vec::new());
        let variable = self
            .variables
            .used_by(&text)
            .next()
            .filter(|_| value.transforms.is_empty() && value.source.name().is_some());
        variable.is_some_and(|variable| {
            let is_plain = match &variable.definition {
                Definition::Generated(_, Generator::Random { alphabet, .. }) => !alphabet.contains('+'),
                definition => {
                    matches!(definition, Definition::Generated(_, Generator::Uuid) | Definition::Counter { .. })
                }
            };
            is_plain || (variable.equals_column.is_none() && variable.values.iter().all(|value| is_number(value)))
        })
    }
}
