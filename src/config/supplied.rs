//! The `[[value]]` tables: what the tester puts in a place of a request.

use serde::Deserialize;
use serde_json::json;

use super::Key;
use crate::value::{Extractor, Transform};

const LONGEST_RANDOM_TEXT: usize = 4096;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "SuppliedEntry")]
pub struct Supplied {
    pub place: Key,
    /// A test case or a module. Without it, any.
    pub test_case: Option<Key>,
    pub step: Option<Key>,
    pub supply: Supply,
}

#[derive(Clone, Debug)]
pub enum Supply {
    Text(String),
    Column(String),
    Random(usize),
    Extracted(Box<OwnExtractor>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "ExtractorEntry")]
pub struct OwnExtractor {
    /// The request whose response holds the value. Without it, the latest that does.
    pub from: Option<Key>,
    pub extractor: Extractor,
    pub transforms: Vec<Transform>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuppliedEntry {
    place: Key,
    test_case: Option<Key>,
    step: Option<Key>,
    text: Option<String>,
    column: Option<String>,
    random: Option<usize>,
    extract: Option<OwnExtractor>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExtractorEntry {
    from: Option<Key>,
    header: Option<String>,
    json: Option<String>,
    after: Option<String>,
    until: Option<String>,
    #[serde(default)]
    transforms: Vec<Transform>,
}

impl TryFrom<SuppliedEntry> for Supplied {
    type Error = String;

    fn try_from(entry: SuppliedEntry) -> Result<Self, String> {
        let supply = match (entry.text, entry.column, entry.random, entry.extract) {
            (Some(text), None, None, None) => Supply::Text(text),
            (None, Some(column), None, None) => Supply::Column(column),
            (None, None, Some(length @ 1..=LONGEST_RANDOM_TEXT), None) => Supply::Random(length),
            (None, None, None, Some(extractor)) => Supply::Extracted(extractor.into()),
            _ => {
                let choices = format!("`text`, `column`, `extract` and `random` (1 to {LONGEST_RANDOM_TEXT})");
                return Err(format!("give exactly one of {choices}"));
            }
        };
        Ok(Self { place: entry.place, test_case: entry.test_case, step: entry.step, supply })
    }
}

impl TryFrom<ExtractorEntry> for OwnExtractor {
    type Error = String;

    fn try_from(entry: ExtractorEntry) -> Result<Self, String> {
        let cut = match (entry.after, entry.until) {
            (None, None) => None,
            (Some(after), Some(until)) if !after.is_empty() && !until.is_empty() => {
                Some(json!({ "after": after, "until": { "text": until } }))
            }
            _ => return Err("`after` and `until` go together, and neither may be empty".to_owned()),
        };
        let is_header_name =
            |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        let (extractor, cut) = match (entry.header, entry.json, cut) {
            (Some(name), None, cut) if is_header_name(&name) => (json!({ "header": name }), cut),
            (None, Some(path), cut) => (json!({ "json": json_steps(&path)? }), cut),
            (None, None, Some(cut)) => (json!({ "body": cut }), None),
            _ => return Err("give the name of a `header`, a `json` path, or `after` and `until`".to_owned()),
        };
        let (extractor, cut): (Extractor, Option<Transform>) =
            serde_json::from_value(json!([extractor, cut.map(|cut| json!({ "cut": cut }))]))
                .map_err(|cause| cause.to_string())?;
        Ok(Self { from: entry.from, extractor, transforms: cut.into_iter().chain(entry.transforms).collect() })
    }
}

/// `$.items[0].id`, with or without the `$.`.
fn json_steps(path: &str) -> Result<Vec<serde_json::Value>, String> {
    let malformed = || format!("`{path}` is not a path of keys and indexes, like $.items[0].id");
    let plain = path.strip_prefix('$').unwrap_or(path).replace('[', ".[");
    let step = |step: &str| match step.strip_prefix('[') {
        Some(index) => Some(json!({ "index": index.strip_suffix(']')?.parse::<usize>().ok()? })),
        None => (!step.is_empty() && step != "*").then(|| json!({ "key": step })),
    };
    plain.strip_prefix('.').unwrap_or(&plain).split('.').map(step).collect::<Option<_>>().ok_or_else(malformed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{config::Config, session::words::describe};

    fn extractor(table: &str) -> Result<String, String> {
        let config = Config::from_toml("t", &format!("[[value]]\nplace = 'p'\nextract = {{ {table} }}"));
        let Supply::Extracted(own) = config.map_err(|error| error.message)?.values.remove(0).supply else { panic!() };
        Ok([describe(&own.extractor)]
            .into_iter()
            .chain(own.transforms.iter().map(describe))
            .collect::<Vec<_>>()
            .join(", "))
    }

    #[test]
    fn an_own_extractor_reads_a_header_a_json_path_or_text_between_marks() {
        assert_eq!(extractor("json = '$.a[1].b'").unwrap(), r#"json "a" index 1 "b""#);
        assert_eq!(
            extractor("after = '<', until = '>', transforms = ['html_decode']").unwrap(),
            r#"body after "<" until ">", html decode"#
        );
        assert_eq!(
            extractor("header = 'Link', after = '<', until = '>'").unwrap(),
            r#"header "Link", cut after "<" until ">""#
        );
        for wrong in ["json = '$..a'", "json = 'a[*]'", "after = 'x'", "header = 'a', json = 'b'", "header = '(a'", ""]
        {
            assert!(extractor(wrong).unwrap_err().starts_with("t, line "), "{wrong}");
        }
    }
}
