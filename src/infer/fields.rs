//! The named values that a request carries.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use url::{Url, form_urlencoded};

use crate::{
    recording::Exchange,
    value::{json::Node, multipart},
};

/// Only the leaves matter, and finding them this way takes no longer for being deep.
static XML_LEAF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<(?:[\w.-]+:)?([\w.-]+)[^<>]*>([^<]+)</").expect("valid"));

pub struct Field {
    pub name: String,
    /// For a file, its name.
    pub text: String,
    pub file: Option<Vec<u8>>,
}

pub fn of(exchange: &Exchange, url: &Url, body: &[u8]) -> Vec<Field> {
    let mut fields: Vec<_> = url.query_pairs().map(|(name, text)| field(&name, &text)).collect();
    let headers = &exchange.headers;
    fields.extend(headers.get("authorization").and_then(credentials).into_iter().flatten());
    let text = str::from_utf8(body).unwrap_or_default();
    if let Some(parts) = headers.type_parameter("boundary").and_then(|boundary| multipart::parse(body, &boundary)) {
        fields.extend(parts.into_iter().map(|part| match part.file {
            Some((name, _)) => Field { name: part.name, text: name, file: Some(part.content) },
            None => field(&part.name, &String::from_utf8_lossy(&part.content)),
        }));
    } else if let Some(json) = Node::parse(text) {
        add_leaves(&json, "", &mut fields);
    } else if headers.media_type() == "application/x-www-form-urlencoded" {
        fields.extend(form_urlencoded::parse(body).map(|(name, text)| field(&name, &text)));
    } else if headers.media_type().ends_with("xml") {
        fields.extend(XML_LEAF.captures_iter(text).map(|leaf| field(&leaf[1], &htmlize::unescape(&leaf[2]))));
    }
    fields.retain(|field| !field.text.is_empty());
    fields
}

fn field(name: &str, text: &str) -> Field {
    Field { name: name.to_owned(), text: text.replace("\r\n", "\n"), file: None }
}

fn credentials(authorization: &str) -> Option<[Field; 2]> {
    let decoded = String::from_utf8(BASE64_STANDARD.decode(authorization.strip_prefix("Basic ")?).ok()?).ok()?;
    decoded.split_once(':').map(|(name, password)| [field("username", name), field("password", password)])
}

fn add_leaves(node: &Node, key: &str, fields: &mut Vec<Field>) {
    fields.extend(node.scalar().map(|text| field(key, text)));
    node.items().iter().for_each(|item| add_leaves(item, key, fields));
    node.members().for_each(|(key, value)| add_leaves(value, key, fields));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_leaves_of_xml_are_fields() {
        let sent = serde_json::json!({"started": 0, "connection": 1, "method": "POST", "url": "", "headers": [["content-type", "text/xml"]]});
        let body = format!("{}<s:who a='b'>Q&amp;A</s:who><none/></div>", "<div>".repeat(50_000));
        let fields =
            of(&serde_json::from_value(sent).unwrap(), &"http://a.test/?n=1".parse().unwrap(), body.as_bytes());
        assert_eq!(
            fields.iter().map(|field| format!("{}={}", field.name, field.text)).collect::<Vec<_>>(),
            ["n=1", "who=Q&A"]
        );
    }
}
