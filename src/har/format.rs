//! The parts of HAR 1.2 that are read. Producers leave out or null nearly anything, so little is required.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

#[derive(Deserialize)]
pub struct Page {
    pub id: Option<serde_json::Value>,
    pub title: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub pageref: Option<serde_json::Value>,
    pub started_date_time: Option<String>,
    #[serde(default, deserialize_with = "number")]
    pub time: Option<f64>,
    pub timings: Option<Timings>,
    pub request: Request,
    pub response: Option<Response>,
    pub connection: Option<serde_json::Value>,
    #[serde(rename = "_fromCache")]
    pub from_cache: Option<serde_json::Value>,
    #[serde(rename = "_fetchType")]
    pub fetch_type: Option<String>,
    #[serde(rename = "_webSocketMessages")]
    pub messages: Option<Vec<Message>>,
}

/// In milliseconds; -1 where one does not apply.
#[derive(Default, Deserialize)]
pub struct Timings {
    #[serde(default, deserialize_with = "number")]
    pub blocked: Option<f64>,
    #[serde(default, deserialize_with = "number")]
    pub receive: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub method: Option<String>,
    pub url: String,
    pub headers: Option<Vec<Pair>>,
    pub post_data: Option<Content>,
    #[serde(default, deserialize_with = "number")]
    pub body_size: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    #[serde(default, deserialize_with = "number")]
    pub status: Option<f64>,
    pub http_version: Option<String>,
    pub headers: Option<Vec<Pair>>,
    pub content: Option<Content>,
    #[serde(rename = "redirectURL")]
    pub redirect_url: Option<String>,
}

/// A response's `content`, or a request's `postData`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub mime_type: Option<String>,
    pub text: Option<Text>,
    pub encoding: Option<String>,
    #[serde(default, deserialize_with = "number")]
    pub size: Option<f64>,
    pub params: Option<Vec<Pair>>,
}

/// A header, or a parameter of a form.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pair {
    pub name: Option<String>,
    pub value: Option<serde_json::Value>,
    pub file_name: Option<String>,
    pub content_type: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    #[serde(rename = "type")]
    pub direction: String,
    /// Seconds since 1970.
    #[serde(default, deserialize_with = "number")]
    pub time: Option<f64>,
    #[serde(default, deserialize_with = "number")]
    pub opcode: Option<f64>,
    pub data: Text,
}

impl Pair {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    pub fn text(&self) -> String {
        match &self.value {
            None => String::new(),
            Some(serde_json::Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }
}

/// Also one that is written as text.
fn number<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    let value = serde_json::Value::deserialize(input)?;
    Ok(value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite()))
}

/// The bytes of a JSON string. Producers write a byte that is not text as a lone surrogate, which `String` refuses.
pub struct Text(pub Vec<u8>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_bytes(TextVisitor)
    }
}

struct TextVisitor;

impl de::Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, mut rest: &[u8]) -> Result<Text, E> {
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some(at) = memchr::memchr(0xED, rest) {
            bytes.extend_from_slice(&rest[..at]);
            let (byte, length) = match rest[at..] {
                // U+DC80 to U+DCFF stand for the bytes 0x80 to 0xFF.
                [_, high @ (0xB2 | 0xB3), low, ..] => ((high << 6) | (low & 0x3F), 3),
                _ => (0xED, 1),
            };
            bytes.push(byte);
            rest = &rest[at + length..];
        }
        bytes.extend_from_slice(rest);
        Ok(Text(bytes))
    }
}
