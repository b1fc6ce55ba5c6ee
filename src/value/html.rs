//! Finding elements and reading forms. The selectors are a subset of CSS that every target can follow.

use std::fmt;

use html5ever::tendril::TendrilSink;
use itertools::Itertools;
use scraper::{ElementRef, Html, HtmlTreeSink};
use serde::{Deserialize, Serialize};

use super::{Lookup, Text, Transform, collapse_spaces};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Locator {
    /// Limits the search to the user's own row of a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<Row>,
    /// Each pattern is for an element inside the one before. In a row, the row itself may match.
    pub path: Vec<Pattern>,
    /// Whether the last match is meant, as in a list that grows at its end.
    #[serde(default, skip_serializing_if = "crate::stored::is_default")]
    pub last: bool,
}

/// An element that has, or holds an element that has, exactly this text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    pub path: Vec<Pattern>,
    pub text: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    pub tag: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Test>,
    /// An element that must be inside this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has: Option<Box<Pattern>>,
}

/// Letter case is ignored, as JMeter's selectors ignore it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Class(String),
    Has(String),
    Equals(String, String),
    Contains(String, String),
}

/// The parser's time grows with the square of the depth. Browsers nest no deeper either.
pub const DEEPEST: usize = 512;
/// A tree takes many times the memory of its text.
const LONGEST_PARSED: usize = 16 << 20;
const PARSED_AT_ONCE: usize = 8 << 10;

/// As much of a response as the limits allow.
pub fn parse(text: &str) -> Html {
    // Load tools run no scripts, so to them the inside of <noscript> is markup.
    let text =
        text[..text.floor_char_boundary(LONGEST_PARSED)].replace("<noscript", "<ins").replace("</noscript", "</ins");
    parse_while_shallow(&text).0
}

/// Also whether that was all of the text.
pub fn parse_while_shallow(mut text: &str) -> (Html, bool) {
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    let mut is_shallow = true;
    while is_shallow && !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(PARSED_AT_ONCE));
        parser.process(piece.into());
        let so_far = parser.tokenizer.sink.sink.0.borrow();
        is_shallow = so_far.tree.nodes().next_back().is_none_or(|last| last.ancestors().nth(DEEPEST).is_none());
    }
    (parser.finish(), is_shallow)
}

pub fn elements(html: &Html) -> impl Iterator<Item = ElementRef<'_>> {
    html.root_element().descendent_elements()
}

pub fn ancestors(element: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    element.ancestors().filter_map(ElementRef::wrap)
}

/// The text directly inside an element, without that of its children.
pub fn own_text(element: ElementRef) -> String {
    collapse_spaces(&element.children().filter_map(|child| child.value().as_text().map(|text| &**text)).join(""))
}

pub fn read(element: ElementRef, attribute: Option<&str>) -> Option<String> {
    match attribute {
        Some(name) => element.attr(name).map(str::to_owned),
        None => Some(collapse_spaces(&element.text().join(""))),
    }
}

impl Locator {
    /// The matches, the one that is meant first.
    pub fn find<'a>(&'a self, html: &'a Html, lookup: Lookup) -> Box<dyn Iterator<Item = ElementRef<'a>> + 'a> {
        let matches = self.in_order(html, lookup);
        if self.last { Box::new(matches.collect_vec().into_iter().rev()) } else { matches }
    }

    fn in_order<'a>(&'a self, html: &'a Html, lookup: Lookup) -> Box<dyn Iterator<Item = ElementRef<'a>> + 'a> {
        let Some(row) = &self.row else {
            return Box::new(elements(html).filter(|element| follows(*element, &self.path)));
        };
        let wanted = row.text.evaluate(lookup).map(|text| collapse_spaces(&text));
        let holds_text =
            move |row: &ElementRef| row.descendent_elements().any(|element| Some(own_text(element)) == wanted);
        let rows = elements(html).filter(|element| follows(*element, &row.path)).filter(holds_text);
        Box::new(rows.flat_map(|row| row.descendent_elements()).filter(|element| follows(*element, &self.path)))
    }
}

fn follows(element: ElementRef, path: &[Pattern]) -> bool {
    let Some((last, outer)) = path.split_last() else { return false };
    let mut above = ancestors(element);
    last.matches(element) && outer.iter().rev().all(|pattern| above.any(|ancestor| pattern.matches(ancestor)))
}

impl Pattern {
    pub fn matches(&self, element: ElementRef) -> bool {
        element.value().name() == self.tag
            && self.tests.iter().all(|test| test.passes(element))
            && self
                .has
                .as_ref()
                .is_none_or(|inner| element.descendent_elements().skip(1).any(|child| inner.matches(child)))
    }
}

impl Test {
    fn passes(&self, element: ElementRef) -> bool {
        match self {
            Self::Class(class) => element.value().classes().any(|name| name.eq_ignore_ascii_case(class)),
            Self::Has(name) => element.attr(name).is_some(),
            Self::Equals(name, value) => element.attr(name).is_some_and(|actual| actual.eq_ignore_ascii_case(value)),
            Self::Contains(name, value) => element
                .attr(name)
                .is_some_and(|actual| actual.to_ascii_lowercase().contains(&value.to_ascii_lowercase())),
        }
    }
}

/// As CSS.
impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.tag)?;
        for test in &self.tests {
            match test {
                Test::Class(class) => write!(out, ".{class}"),
                Test::Has(name) => write!(out, "[{name}]"),
                Test::Equals(name, value) => write!(out, "[{name}=\"{value}\"]"),
                Test::Contains(name, value) => write!(out, "[{name}*=\"{value}\"]"),
            }?;
        }
        self.has.iter().try_for_each(|inner| write!(out, ":has({inner})"))
    }
}

/// The names and values that a browser submits for an untouched form, without buttons and files.
pub fn form_fields(form: ElementRef<'_>) -> impl Iterator<Item = (&str, String)> {
    let controls = form.descendent_elements().filter(|control| control.attr("disabled").is_none());
    let named = controls.filter_map(|control| Some((control.attr("name")?, control)));
    named.flat_map(|(name, control)| {
        control_values(control).into_iter().filter_map(move |value| Some((name, Transform::Crlf.apply(&value, None)?)))
    })
}

fn control_values(control: ElementRef) -> Vec<String> {
    let value = |default: &str| vec![control.attr("value").unwrap_or(default).to_owned()];
    match (control.value().name(), control.attr("type").unwrap_or_default().to_ascii_lowercase().as_str()) {
        ("input", "submit" | "button" | "image" | "reset" | "file") => Vec::new(),
        ("input", "checkbox" | "radio") => control.attr("checked").map(|_| value("on")).unwrap_or_default(),
        ("input", _) => value(""),
        ("textarea", _) => vec![control.text().join("")],
        ("select", _) => chosen_options(control)
            .into_iter()
            .filter_map(|option| read(option, Some("value")).or_else(|| read(option, None)))
            .collect(),
        _ => Vec::new(),
    }
}

fn chosen_options(select: ElementRef<'_>) -> Vec<ElementRef<'_>> {
    let options = || select.descendent_elements().filter(|element| element.value().name() == "option");
    let selected = options().filter(|option| option.attr("selected").is_some());
    if select.attr("multiple").is_some() {
        return selected.collect();
    }
    selected.last().or_else(|| options().find(|option| option.attr("disabled").is_none())).into_iter().collect()
}
