//! Extractors, generators and transforms in a tester's words. They are read from their stored form, so a new kind
//! needs no code here.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::value::{Text, html::Pattern};

/// Keys whose value speaks for itself.
const SILENT_KEYS: [&str; 5] = ["path", "locator", "form", "key", "text"];

/// Such as `header "Location"`, or `field form[id="login"] name "token"`.
pub fn describe(piece: &impl Serialize) -> String {
    match json!(piece) {
        Json::String(kind) => kind.replace('_', " "),
        other => words(&other),
    }
}

fn words(json: &Json) -> String {
    match json {
        Json::Object(members) if members.contains_key("tag") => {
            serde_json::from_value::<Pattern>(json.clone()).map_or_else(|_| json.to_string(), |css| css.to_string())
        }
        Json::Object(members) => {
            let is_set = |value: &Json| !(value.is_null() || *value == 0 || *value == false);
            let member = |(key, value): (&String, &Json)| match SILENT_KEYS.contains(&key.as_str()) {
                true => words(value),
                false if *value == true => key.replace('_', " "),
                false => format!("{} {}", key.replace('_', " "), words(value)),
            };
            members.iter().filter(|(_, value)| is_set(value)).map(member).join(" ")
        }
        Json::Array(items) => match serde_json::from_value::<Text>(json.clone()) {
            Ok(text) if !text.sources().is_empty() => text.described(),
            _ => items.iter().map(words).join(" "),
        },
        Json::String(text) if text.contains('"') && !text.contains('\'') => format!("'{}'", text.replace('\n', r"\n")),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_forms_become_words() {
        let form = json!({"path": [{"tag": "form", "tests": [{"equals": ["id", "login"]}]}]});
        for (stored, expected) in [
            (json!("url_decode"), "url decode"),
            (json!({"json": [{"key": "cart"}, {"index": 2}]}), r#"json "cart" index 2"#),
            (json!({"field": {"form": form, "name": "t", "position": 0}}), r#"field form[id="login"] name "t""#),
            (json!({"body": {"after": "a=\"", "until": {"text": "\""}}}), r#"body after 'a="' until '"'"#),
            (json!({"where": {"equals": [{"column": "title"}]}}), "where equals <title>"),
        ] {
            assert_eq!(describe(&stored), expected);
        }
    }
}
