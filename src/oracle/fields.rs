//! The values in a request or an answer, each under a name such as `body.items[].price`.

use std::sync::LazyLock;

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{
    tap::{Call, Message},
    value::content,
};

/// A list whose items have more keys than this between them is no table.
const MOST_COLUMNS: usize = 64;
/// Longer text is a page or a file, and no value.
const LONGEST_PLAIN_TEXT: usize = 256;
const DEEPEST_XML: usize = 32;

static UUID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$").expect("valid"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Number,
    Boolean,
    /// Any string but the empty one, so also the next two.
    Text,
    Digits,
    Uuid,
    Empty,
    Null,
    Absent,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: Type,
    pub text: String,
}

impl Type {
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Digits | Self::Uuid)
    }

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Field {
    pub fn absent(name: &str) -> Self {
        Self { name: name.to_owned(), kind: Type::Absent, text: String::new() }
    }

    fn of_text(name: String, text: &str) -> Self {
        let kind = match text {
            "" => Type::Empty,
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => Type::Digits,
            _ if UUID.is_match(text) => Type::Uuid,
            _ => Type::Text,
        };
        Self { name, kind, text: text.to_owned() }
    }

    pub fn has_value(&self) -> bool {
        !matches!(self.kind, Type::Absent | Type::Null)
    }

    pub fn number(&self) -> Option<f64> {
        self.text.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// The path's values are the segments that `pattern` has a `*` for.
pub fn of_request(call: &Call, pattern: &str) -> Option<Vec<Field>> {
    let segments = pattern.split('/').zip(call.path().split('/')).enumerate().filter(|(_, (known, _))| *known == "*");
    let mut fields = segments
        .map(|(at, (_, text))| Field::of_text(format!("path.{at}"), &percent_decode_str(text).decode_utf8_lossy()))
        .collect_vec();
    fields.extend(pairs("query", call.target.split_once('?').map_or("", |(_, query)| query)));
    fields.extend(of_message(call.request.as_ref()?)?);
    Some(fields)
}

/// `None` if the body cannot be decoded.
pub fn of_message(message: &Message) -> Option<Vec<Field>> {
    let media_type = message.headers.media_type();
    let mut fields = Vec::new();
    if message.body.is_empty() {
        return Some(fields);
    }
    fields.push(Field::of_text("content_type".to_owned(), &media_type));
    let text = || content::text(&message.headers, &message.body).ok();
    if media_type.ends_with("x-www-form-urlencoded") {
        fields.extend(pairs("body", &text()?));
    } else if media_type.ends_with("xml") && !media_type.contains("html") && !message.headers.is_media() {
        if let Ok(document) = roxmltree::Document::parse(&text()?) {
            add_xml("body", document.root_element(), 0, &mut fields);
        }
    } else if media_type.contains("json") || matches!(media_type.as_str(), "" | "text/plain") {
        let text = text()?;
        match serde_json::from_str(&text) {
            Ok(json) => add_json("body".to_owned(), &json, &mut fields),
            Err(_) if text.len() <= LONGEST_PLAIN_TEXT => fields.push(Field::of_text("body".to_owned(), text.trim())),
            Err(_) => {}
        }
    }
    Some(fields)
}

fn pairs(prefix: &str, encoded: &str) -> Vec<Field> {
    let pairs = url::form_urlencoded::parse(encoded.as_bytes());
    pairs.map(|(name, value)| Field::of_text(format!("{prefix}.{name}"), &value)).collect()
}

fn add_json(name: String, json: &Json, fields: &mut Vec<Field>) {
    match json {
        Json::Null => fields.push(Field { name, kind: Type::Null, text: String::new() }),
        Json::Bool(truth) => fields.push(Field { name, kind: Type::Boolean, text: truth.to_string() }),
        Json::Number(number) => fields.push(Field { name, kind: Type::Number, text: number.to_string() }),
        Json::String(text) => fields.push(Field::of_text(name, text)),
        Json::Object(object) => object.iter().for_each(|(key, inner)| add_json(format!("{name}.{key}"), inner, fields)),
        Json::Array(items) => {
            fields.push(Field { name: length_of(&name), kind: Type::Number, text: items.len().to_string() });
            let objects = || items.iter().filter_map(Json::as_object);
            let columns = objects().flat_map(|object| object.keys()).unique().take(MOST_COLUMNS).collect_vec();
            for (object, column) in objects().cartesian_product(&columns) {
                fields.extend((!object.contains_key(*column)).then(|| Field::absent(&format!("{name}[].{column}"))));
            }
            items.iter().for_each(|item| add_json(format!("{name}[]"), item, fields));
        }
    }
}

fn length_of(list: &str) -> String {
    format!("{list}.length")
}

/// Whether the field is missing only because a list that it would be in is empty.
pub fn is_in_empty_list(name: &str, fields: &[Field]) -> bool {
    let is_empty = |length: String| fields.iter().any(|field| field.name == length && field.text == "0");
    name.match_indices("[]").any(|(at, _)| is_empty(length_of(&name[..at])))
}

fn add_xml(parent: &str, element: roxmltree::Node, depth: usize, fields: &mut Vec<Field>) {
    let name = format!("{parent}.{}", element.tag_name().name());
    fields.extend(element.attributes().map(|pair| Field::of_text(format!("{name}.@{}", pair.name()), pair.value())));
    if element.first_element_child().is_none() {
        fields.push(Field::of_text(name, element.text().unwrap_or_default().trim()));
    } else if depth < DEEPEST_XML {
        element.children().filter(|node| node.is_element()).for_each(|child| add_xml(&name, child, depth + 1, fields));
    }
}
