//! Values with a structure of their own: XML, code, base64 and further escaping, besides JSON and URLs.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Sink, Site, codec::Codec};
use crate::{
    correlate::{
        Correlator,
        shapes::{base64_text, same},
    },
    value::{Text, Transform},
};

/// Text between tags, or an attribute's value.
static XML_LEAF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"<([\w:.-]+)>([^<]*)|([\w:.-]+)="([^"]*)"|>([^<]+)"#).expect("valid"));
static STRING_IN_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[:(,\[{]\s*"((?:[^"\\\n]|\\.)*)""#).expect("valid"));

/// Places are named down to this many characters; deeper nesting is left as plain text.
const LONGEST_PLACE: usize = 400;

impl Correlator<'_> {
    pub(super) fn nested(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if sink.site == Site::Check || sink.place.len() > LONGEST_PLACE {
            return None;
        }
        self.json(values, sink)
            .or_else(|| self.nested_url(values, sink))
            .or_else(|| self.base64(values, sink))
            .or_else(|| self.escaped_again(values, sink))
            .or_else(|| self.strings_in_code(values, sink))
    }

    fn escaped_again(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let decoded: Vec<_> = values.iter().map(|value| Codec::Path.decode(value)).collect::<Option<_>>()?;
        if decoded == values || values.iter().any(|value| value.contains([' ', '"', '\n', '&', '|', '['])) {
            return None;
        }
        let inner = self
            .explain_piece(&decoded, sink)
            .filter(|text| text.as_literal().is_none() && Self::is_explained(text))?;
        Some(self.encode(&inner, Codec::Path, &values[0]))
    }

    /// Such as the arguments in a GraphQL query.
    fn strings_in_code(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let pieces = |value: &String| {
            let strings = STRING_IN_CODE.captures_iter(value).filter_map(|found| found.get(1));
            let edges =
                [0].into_iter().chain(strings.flat_map(|string| [string.start(), string.end()])).chain([value.len()]);
            edges.tuple_windows().map(|(start, end)| value[start..end].to_owned()).collect_vec()
        };
        let pieces = values.iter().map(pieces).collect_vec();
        let count = pieces
            .iter()
            .map(Vec::len)
            .all_equal_value()
            .ok()
            .filter(|count| *count > 1 && values[0].contains(['{', '(']))?;
        let mut text = Text::default();
        for index in 0..count {
            let raws = pieces.iter().map(|pieces| pieces[index].clone()).collect_vec();
            text.append(if index % 2 == 0 {
                if same(&raws) { Text::literal(&raws[0]) } else { self.explain_piece(&raws, sink)? }
            } else {
                let key = pieces[0][index - 1]
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .rfind(|word| !word.is_empty());
                self.explain_encoded(&raws, Codec::Json, &sink.inner(Site::Body, "string", key.unwrap_or_default()))
            });
        }
        (text.as_literal().is_none() && Self::is_explained(&text)).then_some(text)
    }

    /// `None` unless the replays agree on all the markup.
    pub(super) fn xml(&mut self, sources: &[String], sink: &Sink) -> Option<Text> {
        let leaves = sources.iter().map(|source| xml_leaves(source)).collect_vec();
        if !leaves.iter().map(|leaves| leaves.iter().map(|(markup, ..)| markup).collect_vec()).all_equal() {
            return None;
        }
        let mut text = Text::default();
        for (index, (markup, key, _)) in leaves[0].iter().enumerate() {
            let raws = leaves.iter().map(|leaves| leaves[index].2.to_owned()).collect_vec();
            text.push_str(markup);
            text.append(self.explain_encoded(&raws, Codec::Xml, &sink.inner(Site::Body, "xml", key)));
        }
        Some(text)
    }

    fn base64(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let decoded: Vec<_> = values.iter().map(|value| base64_text(value)).collect::<Option<_>>()?;
        let inner = match decoded
            .iter()
            .map(|text| text.split_once(':').map(|(user, secret)| (user.to_owned(), secret.to_owned())))
            .collect()
        {
            // Basic authentication, where the name is too short to be recognised inside a longer text.
            Some(pairs) if sink.key.ends_with(" Basic") => {
                let (users, secrets): (Vec<_>, Vec<_>) = Vec::into_iter(pairs).unzip();
                [self.explain_piece(&users, sink)?, Text::literal(":"), self.explain_piece(&secrets, sink)?]
                    .into_iter()
                    .collect()
            }
            _ => self.explain_piece(&decoded, sink)?,
        };
        if inner.as_literal().is_some() {
            return None;
        }
        let dialect = self.base64_dialect(values, sink);
        Some(inner.transformed(std::iter::once(Transform::Base64Encode).chain(dialect)))
    }
}

/// Each leaf's markup before it, its name, and its raw text.
fn xml_leaves(source: &str) -> Vec<(&str, &str, &str)> {
    let mut end = 0;
    let mut leaves = Vec::new();
    for found in XML_LEAF.captures_iter(source) {
        let Some(leaf) = found.get(2).or(found.get(4)).or(found.get(5)) else { continue };
        let name = found.get(1).or(found.get(3)).map_or("", |name| name.as_str());
        leaves.push((&source[end..leaf.start()], name, leaf.as_str()));
        end = leaf.end();
    }
    leaves.push((&source[end..], "", ""));
    leaves
}
