//! The ways in which one response could give a value.

use std::collections::HashSet;

use itertools::Itertools;
use scraper::ElementRef;

use super::{
    boundaries::{Boundary, GENERAL_WORDS, spellings},
    echoes::is_read_exactly,
    layers::Language,
    locate::Wanted,
};
use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, is_token, key_words, stems, whole_occurrences},
        variables::Explanation,
    },
    value::{
        Cut, Extractor, Text, Transform, Until, html,
        json::{Node, Step},
    },
};

/// How many places in one response are tried, for each kind of extractor.
const MOST_PLACES: usize = 24;

/// These describe the message. Cookies are read from the jar.
const NOT_SOURCES: [&str; 8] =
    ["date", "expires", "last-modified", "content-length", "age", "set-cookie", "cache-control", "keep-alive"];

pub struct Candidate {
    pub explanation: Explanation,
    /// The words that name the place.
    pub context: Vec<String>,
    /// It takes the first of several different values, or the item at some index.
    pub positional: bool,
    pub by_row: bool,
    /// It is part of a sentence for people, as in "5 of 7".
    pub is_in_prose: bool,
}

impl Candidate {
    /// `<meta content="` says nothing about which element is meant.
    pub fn is_named(&self) -> bool {
        self.context.iter().any(|word| !GENERAL_WORDS.contains(&word.as_str()))
    }

    /// What it costs a load generator, roughly.
    pub fn cost(&self) -> u8 {
        match self.explanation.extractor {
            Extractor::Header(_) | Extractor::Headers(_) | Extractor::Url => 0,
            Extractor::Json(_) => 1,
            Extractor::Body(_) => 2,
            Extractor::Element { .. } | Extractor::Field { .. } => 3,
        }
    }
}

/// A place that holds the value, perhaps inside a longer text.
struct Leaf {
    extractor: Extractor,
    name: String,
    positional: bool,
}

impl Correlator<'_> {
    /// Places in running text that lack one of the words of `key` are passed over, as a short value has very many.
    pub(super) fn search(&self, at: usize, values: &[String], key: &[String]) -> Vec<Candidate> {
        let reply = self.traffic[at].first().reply.open();
        // What an app answers to `POST /orders` is about an order.
        let subject = if self.traffic[at].writes() { stems(reply.url.path()) } else { Vec::new() };
        let needles = spellings(&values[0]);
        let holds = |text: &str| needles.iter().any(|needle| whole_occurrences(text, needle).next().is_some());
        let headers = reply.headers.iter().filter(|(name, value)| !NOT_SOURCES.contains(name) && holds(value));
        let mut leaves = headers
            .map(|(name, _)| {
                let is_repeated = self.traffic[at].replies().any(|reply| reply.headers.all(name).nth(1).is_some());
                let extractor =
                    if is_repeated { Extractor::Headers(name.to_owned()) } else { Extractor::Header(name.to_owned()) };
                Leaf { extractor, name: name.to_owned(), positional: false }
            })
            .collect_vec();
        if let Some(root) = reply.json() {
            self.json_leaves(root, &mut Vec::new(), &holds, &mut leaves);
        }
        let mut found = leaves.into_iter().flat_map(|leaf| self.within_leaf(at, &leaf, values)).collect_vec();
        if reply.json().is_none() || found.iter().all(|candidate| candidate.positional) {
            let beside = key.iter().filter(|word| *word != "id" && !subject.contains(word)).cloned().collect_vec();
            found.extend(self.in_text(at, values, &beside));
        }
        // A token that a safe boundary finds is worth no parsing. A short value needs all the evidence there is.
        let settled =
            is_token(&values[0]) && found.iter().any(|candidate| !candidate.positional && candidate.is_named());
        if reply.is_html() && !settled {
            found.extend(self.in_elements(at, values, &holds));
        } else if reply.headers.media_type().ends_with("xml") && values[0].contains(' ') {
            // The tools read XML as HTML, which keeps its attributes.
            let is_attribute = |found: &Candidate| {
                matches!(found.explanation.extractor, Extractor::Element { attribute: Some(_), .. })
            };
            found.extend(self.in_elements(at, values, &holds).into_iter().filter(is_attribute));
        }
        for candidate in &mut found {
            candidate.context = key_words(candidate.context.iter().chain(&subject).cloned());
        }
        found
    }

    fn in_text(&self, at: usize, values: &[String], beside: &[String]) -> Vec<Candidate> {
        let replies = self.traffic[at].opened().collect_vec();
        let texts = replies.iter().map(|reply| reply.text()).collect_vec();
        let boundaries = self.boundaries(&texts, values, Language::of(&replies[0]), beside);
        let candidate = |boundary: Boundary| Candidate {
            context: boundary.context,
            // In JSON, a boundary that reaches into the item before depends on the order.
            positional: !boundary.agrees || (replies[0].json().is_some() && boundary.cut.after.contains('}')),
            by_row: false,
            is_in_prose: boundary.is_in_prose,
            explanation: Explanation { at, extractor: Extractor::Body(boundary.cut), transforms: boundary.decode },
        };
        boundaries
            .into_iter()
            .filter(|boundary| !boundary.cut.after.is_empty() || texts[0].len() < 4096)
            .map(candidate)
            .collect()
    }

    fn within_leaf(&self, at: usize, leaf: &Leaf, values: &[String]) -> Vec<Candidate> {
        let replies = self.traffic[at].opened().enumerate();
        let texts: Option<Vec<_>> =
            replies.map(|(replay, reply)| leaf.extractor.extract(&reply, &self.entries.row(replay)).ok()).collect();
        let candidate = |(transforms, mut context): (Vec<Transform>, Vec<String>)| {
            let is_first_of_several = texts.iter().flatten().any(|text| match transforms.first() {
                Some(Transform::Cut(cut)) => context.is_empty() && !cut.matches(text).all_equal(),
                _ => false,
            });
            context.extend(stems(&leaf.name));
            let by_row = leaf.extractor.texts().iter().any(|text| text.as_literal().is_none());
            Candidate {
                explanation: Explanation { at, extractor: leaf.extractor.clone(), transforms },
                context,
                positional: leaf.positional || is_first_of_several,
                by_row,
                is_in_prose: false,
            }
        };
        texts
            .as_ref()
            .map(|texts| self.ways_within(texts, values))
            .unwrap_or_default()
            .into_iter()
            .map(candidate)
            .collect()
    }

    /// The transforms that lead from each text to its value, with the words beside the value.
    pub(super) fn ways_within(&self, texts: &[String], values: &[String]) -> Vec<(Vec<Transform>, Vec<String>)> {
        if texts == values {
            return vec![(Vec::new(), Vec::new())];
        }
        let language = Language::of_text(&texts[0]);
        let boundaries = self.boundaries(&texts.iter().map(String::as_str).collect_vec(), values, language, &[]);
        let way = |boundary: Boundary| {
            let mut context = boundary.context;
            if boundary.cut.after.ends_with('/') {
                context.push("id".to_owned());
            }
            (std::iter::once(Transform::Cut(boundary.cut)).chain(boundary.decode).collect(), context)
        };
        let ways = boundaries
            .into_iter()
            .filter(|boundary| boundary.agrees || language == Language::Plain)
            .map(way)
            .collect_vec();
        if ways.is_empty() && language == Language::Plain { self.after_a_separator(texts, values) } else { ways }
    }

    /// For the third of `A.B.C`, which has no stable text of its own before it.
    fn after_a_separator(&self, texts: &[String], values: &[String]) -> Vec<(Vec<Transform>, Vec<String>)> {
        const MOST_SEPARATORS: usize = 8;
        let before = &texts[0][..whole_occurrences(&texts[0], &values[0]).next().unwrap_or_default()];
        let Some(separator) = before
            .chars()
            .next_back()
            .filter(|&c| ".:|,;/-_ ~".contains(c) && (2..=MOST_SEPARATORS).contains(&before.matches(c).count()))
        else {
            return Vec::new();
        };
        let last = Transform::AfterLast(separator.to_string());
        let decode = (separator == '/' && texts[0].starts_with(['/', 'h'])).then_some(Transform::UrlDecode);
        let to_end = std::iter::once(last).chain(decode).collect_vec();
        if texts
            .iter()
            .zip(values)
            .all(|(text, value)| Transform::apply_all(&to_end, text, None).as_ref() == Some(value))
        {
            return vec![(to_end, Vec::new())];
        }
        let skip = Transform::Cut(Cut { after: separator.to_string(), until: Until::AnyOf(String::new()) });
        let rests: Option<Vec<_>> = texts.iter().map(|text| skip.apply(text, None)).collect();
        let ways = rests.map(|rests| self.ways_within(&rests, values)).unwrap_or_default();
        ways.into_iter().map(|(cuts, context)| (std::iter::once(skip.clone()).chain(cuts).collect(), context)).collect()
    }

    fn json_leaves(&self, node: &Node, path: &mut Vec<Step>, holds: &dyn Fn(&str) -> bool, leaves: &mut Vec<Leaf>) {
        if leaves.len() >= MOST_PLACES || !holds_anywhere(node, holds) {
            return;
        }
        if node.scalar().is_some() && is_read_exactly(node) {
            let keys = path.iter().rev().filter_map(|step| if let Step::Key(key) = step { Some(key) } else { None });
            let positional = path.iter().any(|step| matches!(step, Step::Index(_)));
            leaves.push(Leaf { extractor: Extractor::Json(path.clone()), name: keys.take(2).join(" "), positional });
        }
        let members =
            node.members().filter(|(key, _)| is_plain_key(key)).map(|(key, value)| (Step::Key(key.to_owned()), value));
        let holders = node.items().iter().enumerate().filter(|(_, item)| holds_anywhere(item, holds)).take(MOST_PLACES);
        let items = holders.flat_map(|(index, item)| {
            self.steps_to(item, node).into_iter().chain([Step::Index(index)]).map(move |step| (step, item))
        });
        for (step, child) in members.chain(items).collect_vec() {
            path.push(step);
            self.json_leaves(child, path, holds, leaves);
            path.pop();
        }
    }

    /// Ways to pick an item whatever its position: by the user's data, or else by a name that no other item has.
    fn steps_to(&self, item: &Node, list: &Node) -> Vec<Step> {
        let texts = || {
            item.members().filter(|(key, _)| is_plain_key(key)).filter_map(|(key, value)| Some((key, value.scalar()?)))
        };
        let by_data = texts().find_map(|(key, text)| {
            let column = self.entries.used().find(|column| column.values[0] == text && is_distinctive(text))?;
            Some(Step::Where { key: key.to_owned(), equals: column.text() })
        });
        let is_a_name = |(key, text): &(&str, &str)| {
            let others = list.items().iter().filter(|other| other.get(key).and_then(Node::scalar) == Some(text));
            let is_secret = is_token(text) || self.entries.columns.iter().any(|column| column.values[0] == *text);
            list.items().len() > 1
                && others.count() == 1
                && text.len() <= 80
                && text.starts_with(char::is_alphabetic)
                && !is_secret
                && !text.contains(char::is_numeric)
        };
        let by_name = texts()
            .filter(is_a_name)
            .take(2)
            .map(|(key, text)| Step::Where { key: key.to_owned(), equals: Text::literal(text) });
        by_data.map_or_else(|| by_name.collect(), |step| vec![step])
    }

    fn in_elements(&self, at: usize, values: &[String], holds: &dyn Fn(&str) -> bool) -> Vec<Candidate> {
        let replies = self.traffic[at].opened().collect_vec();
        let mut kinds = HashSet::new();
        let places = html::elements(replies[0].html())
            .flat_map(|element| places_in(element, holds).map(move |attribute| (element, attribute)));
        let places = places.filter(|(element, attribute)| {
            kinds.insert((element.value().name(), *attribute, element.attr("name"), element.attr("class")))
        });
        let mut found = Vec::new();
        for (element, attribute) in places.take(MOST_PLACES) {
            let Some(text) = html::read(element, attribute) else { continue };
            let is_in_prose = attribute.is_none() && text != values[0];
            for (transforms, mut context) in self.ways_within(&[text], &values[..1]).into_iter().take(1) {
                let is_right = |replay: usize, element: ElementRef| {
                    html::read(element, attribute)
                        .and_then(|text| Transform::apply_all(&transforms, &text, None))
                        .as_ref()
                        == Some(&values[replay])
                };
                let Some(located) =
                    self.locate(&replies, &Wanted { element, attribute, is_right: &is_right, step: None })
                else {
                    continue;
                };
                let select = element.parent().and_then(ElementRef::wrap).filter(|_| element.value().name() == "option");
                let names = ["name", "id"].iter().filter_map(|name| select.unwrap_or(element).attr(name));
                context.extend(names.chain(attribute).flat_map(stems));
                let by_row = located.locator.row.is_some();
                let extractor =
                    Extractor::Element { locator: located.locator, attribute: attribute.map(str::to_owned) };
                found.push(Candidate {
                    explanation: Explanation { at, extractor, transforms },
                    context,
                    positional: located.positional,
                    by_row,
                    is_in_prose,
                });
            }
        }
        found
    }
}

fn holds_anywhere(node: &Node, holds: &dyn Fn(&str) -> bool) -> bool {
    let mut children = node.items().iter().chain(node.members().map(|(_, value)| value));
    node.scalar().is_some_and(holds) || children.any(|child| holds_anywhere(child, holds))
}

/// Whether every target's JSON path can hold it, and it is no value itself.
pub fn is_plain_key(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-@:. ".contains(c)) && !is_token(key)
}

/// The attributes of an element that hold the value, and `None` for its text.
fn places_in<'a>(
    element: ElementRef<'a>,
    holds: &dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
    let attributes = element
        .value()
        .attrs()
        .filter(|(name, value)| !matches!(*name, "class" | "style") && holds(value))
        .map(|(name, _)| Some(name));
    let is_leaf = element.child_elements().next().is_none() && !matches!(element.value().name(), "script" | "style");
    let in_text = is_leaf && element.text().any(holds);
    attributes.sorted().chain(in_text.then_some(None))
}
