//! URLs, paths and queries, piece by piece.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Sink, Site, codec::Codec};
use crate::{
    correlate::{
        Correlator,
        shapes::{is_number, is_token, may_hold_a_value, same},
        variables,
    },
    value::{Source, Text},
};

static URL_START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(https?://[^/?#\s]+)?(/|\?\w|$)").expect("valid"));

impl Correlator<'_> {
    pub(super) fn nested_url(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        // A token in base64 may start with a slash, but a URL would not be escaped to hold a space.
        let is_url = |value: &String| URL_START.is_match(value) && !value.contains([' ', '+', '\n']) && value.len() > 1;
        if sink.site == Site::Path || !values.iter().all(is_url) {
            return None;
        }
        let origin_length =
            |value: &str| URL_START.captures(value).and_then(|found| found.get(1)).map_or(0, |origin| origin.len());
        let origins = Self::each(values, |value| &value[..origin_length(value)]);
        let mut text =
            same(&origins).then(|| self.around_origin(&origins, sink).unwrap_or_else(|| Text::literal(&origins[0])))?;
        let rest = Self::each(values, |value| &value[origin_length(value)..]);
        let [target, fragment] = split_before(&rest, '#');
        text.append(self.path_and_query(&target, sink));
        text.append(if fragment == values {
            Text::literal(&fragment[0])
        } else {
            self.explain_piece(&fragment, sink)?
        });
        Some(text)
    }

    pub(super) fn path_and_query(&mut self, targets: &[String], sink: &Sink) -> Text {
        let [paths, queries] = split_before(targets, '?');
        let mut text = self.path(&paths, sink);
        if queries.iter().any(|query| !query.is_empty()) {
            text.push_str("?");
            text.append(self.query(&Self::each(&queries, |query| query.get(1..).unwrap_or_default()), "query", sink));
        }
        text
    }

    pub(super) fn path(&mut self, paths: &[String], sink: &Sink) -> Text {
        let segments = paths.iter().map(|path| path.split('/').collect_vec()).collect_vec();
        if !segments.iter().map(Vec::len).all_equal() {
            return self.explain(paths, &sink.inner(Site::Path, "path", ""));
        }
        let (mut key, mut is_below_data) = ("", false);
        let explained = (0..segments[0].len()).map(|index| {
            let raws = segments.iter().map(|segments| segments[index].to_owned()).collect_vec();
            let inner = Sink { key: format!("{key} id"), ..sink.inner(Site::Path, "segment", &index.to_string()) };
            if same(&raws) && !is_number(&raws[0]) && !is_token(&raws[0]) {
                key = segments[0][index];
            }
            let segment = self.segment(&raws, &inner);
            // Below the user's own name, two users may well have objects that are called alike.
            for index in variables::indexes(&segment).filter(|_| is_below_data) {
                self.variables.all[index].own_object = false;
            }
            is_below_data |= !same(&raws) && segment.sources().iter().any(|source| matches!(source, Source::Column(_)));
            segment
        });
        Itertools::intersperse(explained, Text::literal("/")).collect()
    }

    /// `name;a=1;b=2`
    fn segment(&mut self, raws: &[String], sink: &Sink) -> Text {
        let items = raws.iter().map(|raw| raw.split(';').collect_vec()).collect_vec();
        let names = |items: &Vec<&str>| items[1..].iter().map(|item| name_and_value(item).0.to_owned()).collect_vec();
        let Ok(names) = items.iter().map(names).all_equal_value() else {
            return self.explain_encoded(raws, Codec::Path, sink);
        };
        let mut text =
            self.explain_encoded(&items.iter().map(|items| items[0].to_owned()).collect_vec(), Codec::Path, sink);
        for (name, index) in names.iter().zip(1..) {
            let values = items.iter().map(|items| items[index][name.len()..].to_owned()).collect_vec();
            text.push_str(&format!(";{name}"));
            text.append(self.explain_encoded(
                &values,
                Codec::Path,
                &sink.inner(Site::Field, "parameter", name.trim_end_matches('=')),
            ));
        }
        text
    }

    /// `a=1&b=2`, keeping the recorded bytes of all that is constant.
    pub(super) fn query(&mut self, queries: &[String], kind: &str, sink: &Sink) -> Text {
        let items = queries.iter().map(|query| query.split('&').map(name_and_value).collect_vec()).collect_vec();
        let lists = items
            .iter()
            .map(|items| items.iter().map(|(name, value)| (*name, value.as_bytes())).collect())
            .collect_vec();
        // Browsers write a form's fields in its charset, and all else in UTF-8.
        let codec = Codec::form(self.form_charset(sink.at).filter(|_| kind == "field"));
        let explained = self.pair_up(&lists, sink).into_iter().map(|indexes| {
            let (names, values): (Vec<_>, Vec<_>) = items
                .iter()
                .zip(indexes)
                .map(|(items, index)| (items[index].0.to_owned(), items[index].1.to_owned()))
                .unzip();
            let key = codec.decode(names[0].trim_end_matches('=')).filter(|_| same(&names)).unwrap_or_default();
            let mut text = match same(&names) && !may_hold_a_value(&key) {
                true => Text::literal(&names[0]),
                false => {
                    let bare = Self::each(&names, |name| name.trim_end_matches('='));
                    [self.explain_encoded(&bare, codec, &sink.inner(Site::Field, kind, "name")), Text::literal("=")]
                        .into_iter()
                        .collect()
                }
            };
            text.append(self.explain_encoded(&values, codec, &sink.inner(Site::Field, kind, &key)));
            text
        });
        Itertools::intersperse(explained, Text::literal("&")).collect()
    }
}

/// The name keeps its `=`. An item without one is a value with no name.
fn name_and_value(item: &str) -> (&str, &str) {
    item.split_at(item.find('=').map_or(0, |at| at + 1))
}

fn split_before(values: &[String], mark: char) -> [Vec<String>; 2] {
    let halves = values.iter().map(|value| value.split_at(value.find(mark).unwrap_or(value.len())));
    let (heads, tails) = halves.map(|(head, tail)| (head.to_owned(), tail.to_owned())).unzip();
    [heads, tails]
}
