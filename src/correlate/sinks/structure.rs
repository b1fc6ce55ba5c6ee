//! Values with a structure of their own: URLs, queries, JSON, XML and base64.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Sink, Site, codec::Codec};
use crate::{
    correlate::{
        Correlator,
        shapes::{base64_text, is_number, is_token, may_hold_a_value, same},
        variables,
    },
    value::{
        Source, Text, Transform,
        json::{Kind, Node},
    },
};

/// Text between tags, or an attribute's value.
static XML_LEAF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"<([\w:.-]+)>([^<]*)|([\w:.-]+)="([^"]*)"|>([^<]+)"#).expect("valid"));
static STRING_IN_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[:(,\[{]\s*"((?:[^"\\\n]|\\.)*)""#).expect("valid"));
static URL_START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(https?://[^/?#\s]+)?(/|\?\w|$)").expect("valid"));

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

    fn nested_url(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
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

    pub(super) fn json(&mut self, sources: &[String], sink: &Sink) -> Option<Text> {
        let roots: Vec<_> = sources.iter().map(|source| Node::parse(source)).collect::<Option<_>>()?;
        let (source, span) = (&sources[0], &roots[0].span);
        let inner = self.json_node(
            sources,
            &roots.iter().collect_vec(),
            &Sink {
                key: sink.key.clone(),
                echo: self.echoed_object(&roots, sink),
                ..sink.inner(Site::Body, "json", "$")
            },
        );
        Some([Text::literal(&source[..span.start]), inner, Text::literal(&source[span.end..])].into_iter().collect())
    }

    fn json_node(&mut self, sources: &[String], nodes: &[&Node], sink: &Sink) -> Text {
        let raws =
            || nodes.iter().zip(sources).map(|(node, source)| source[node.span.clone()].to_owned()).collect_vec();
        match nodes[0].kind {
            _ if !nodes.iter().map(|node| std::mem::discriminant(&node.kind)).all_equal() => {
                Source::Unexplained(sink.place.clone()).into()
            }
            Kind::Null => Text::literal("null"),
            Kind::Bare(_) => self.explain(&raws(), sink),
            Kind::String(_) => {
                let inside =
                    self.explain_encoded(&Self::each(&raws(), |raw| &raw[1..raw.len() - 1]), Codec::Json, sink);
                [Text::literal("\""), inside, Text::literal("\"")].into_iter().collect()
            }
            Kind::Array(_) | Kind::Object(_) => self.json_container(sources, nodes, sink),
        }
    }

    fn json_container(&mut self, sources: &[String], nodes: &[&Node], sink: &Sink) -> Text {
        let children = nodes.iter().map(|node| children(node)).collect_vec();
        let lists = children.iter().zip(sources).map(|(children, source)| {
            children
                .iter()
                .map(|(key, value)| {
                    (key.and_then(Node::scalar).unwrap_or_default(), source[value.span.clone()].as_bytes())
                })
                .collect()
        });
        let paired = self.pair_up(&lists.collect_vec(), sink);
        let (source, span, own) = (&sources[0], &nodes[0].span, &children[0]);
        let start_of = |index: usize| own[index].0.unwrap_or(own[index].1).span.start;
        let Some((_, last)) = own.last() else { return Text::literal(&source[span.clone()]) };
        let mut text = Text::literal(&source[span.start..start_of(0)]);
        for (position, indexes) in paired.iter().enumerate() {
            let index = indexes[0];
            let (keys, values): (Vec<_>, Vec<_>) =
                children.iter().zip(indexes).map(|(children, &index)| children[index]).unzip();
            if position > 0 {
                text.push_str(&source[own[index - 1].1.span.end..start_of(index)]);
            }
            let mut inner = Sink { place: format!("{}[{index}]", sink.place), echo: None, ..sink.clone() };
            let mut copied_from = start_of(index);
            if let Some(keys) = keys.into_iter().collect::<Option<Vec<_>>>() {
                let name = keys.iter().map(|key| key.scalar()).all_equal_value().ok().flatten();
                inner = Sink {
                    place: format!("{}.{}", sink.place, name.unwrap_or("*")),
                    key: name.unwrap_or(&sink.key).to_owned(),
                    echo: sink.echo.as_ref().zip(name).and_then(|(echo, name)| echo.member(name)),
                    ..inner
                };
                if name.is_none_or(may_hold_a_value) {
                    text.append(self.json_node(
                        sources,
                        &keys,
                        &Sink { place: format!("{} name", inner.place), ..inner.clone() },
                    ));
                    copied_from = keys[0].span.end;
                }
            }
            text.push_str(&source[copied_from..values[0].span.start]);
            text.append(self.json_node(sources, &values, &inner));
        }
        text.push_str(&source[last.span.end..span.end]);
        text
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

/// The name keeps its `=`. An item without one is a value with no name.
fn name_and_value(item: &str) -> (&str, &str) {
    item.split_at(item.find('=').map_or(0, |at| at + 1))
}

fn split_before(values: &[String], mark: char) -> [Vec<String>; 2] {
    let halves = values.iter().map(|value| value.split_at(value.find(mark).unwrap_or(value.len())));
    let (heads, tails) = halves.map(|(head, tail)| (head.to_owned(), tail.to_owned())).unzip();
    [heads, tails]
}

fn children(node: &Node) -> Vec<(Option<&Node>, &Node)> {
    match &node.kind {
        Kind::Object(members) => members.iter().map(|(key, value)| (Some(key), value)).collect(),
        _ => node.items().iter().map(|item| (None, item)).collect(),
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
