//! How a command finds its element.

use std::sync::LazyLock;

use regex::Regex;

use super::{Code, Matching, Pattern, Style, Syntax, Template};

static FILTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\S+) (?:index=(\d{1,6})|value=(.*))$").expect("valid"));

#[derive(Clone, Debug, PartialEq)]
pub struct Locator {
    pub strategy: Strategy,
    pub query: Template,
    /// For what WebDriver cannot find by itself. The strategy and the query then only describe the element.
    pub search: Option<Search>,
    /// Other ways to the same element, for when this one finds nothing.
    pub fallbacks: Vec<Locator>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Id,
    Name,
    Css,
    Xpath,
    LinkText,
    PartialLinkText,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Search {
    /// The query is an id, or else a name.
    Identifier,
    Script(Code),
    /// Each stage looks inside the first element that the one before found.
    Path(Vec<Stage>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// A CSS selector for the kind of element.
    pub kind: String,
    pub constraint: Constraint,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    Any,
    /// An attribute, or one of `text`, `label` and `url`.
    Is(String, Pattern),
    Selector(Template),
    /// Counts the elements that get as far as this test, from 0.
    Index(usize),
    And(Box<[Constraint; 2]>),
    Or(Box<[Constraint; 2]>),
    Not(Box<Constraint>),
}

impl Constraint {
    /// How many tests it makes.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::And(both) | Self::Or(both) => both.iter().map(Self::size).sum(),
            Self::Not(inner) => inner.size(),
            _ => 1,
        }
    }

    /// The test that says most of the element, as an attribute and its text.
    pub(super) fn telling(&self) -> Option<(&str, &Template)> {
        match self {
            Self::Is(attribute, pattern) => Some((attribute, &pattern.text)),
            Self::Selector(selector) => Some(("css", selector)),
            Self::And(both) | Self::Or(both) => both.iter().find_map(Self::telling),
            _ => None,
        }
    }
}

impl Locator {
    pub fn new(strategy: Strategy, query: Template) -> Self {
        Self { strategy, query, search: None, fallbacks: Vec::new() }
    }

    pub(super) fn along(path: Vec<Stage>) -> Self {
        let described = path.last().and_then(|Stage { kind, constraint }| {
            let (attribute, text) = constraint.telling()?;
            let is_exact = matches!(constraint, Constraint::Is(_, pattern) if pattern.matching == Matching::EXACT);
            let strategy = match (attribute, is_exact) {
                ("id", true) => Strategy::Id,
                ("name", true) => Strategy::Name,
                ("text", true) if kind == "a" => Strategy::LinkText,
                ("css", _) => Strategy::Css,
                _ => Strategy::Xpath,
            };
            Some(Self::new(strategy, text.clone()))
        });
        let by_kind = || Self::new(Strategy::Xpath, Template::text(path.last().map_or("", |stage| &stage.kind)));
        let described = described.unwrap_or_else(by_kind);
        Self { search: Some(Search::Path(path)), ..described }
    }

    /// As Selenium IDE 3 and 4 write it.
    pub(super) fn of_ide(target: &str) -> Result<Self, String> {
        let (strategy, query) = match target.split_once('=') {
            Some(("id", query)) => (Strategy::Id, query),
            Some(("name", query)) => (Strategy::Name, query),
            Some(("css", query)) => (Strategy::Css, query),
            Some(("xpath", query)) => (Strategy::Xpath, query),
            Some(("linkText" | "link", query)) => (Strategy::LinkText, query),
            Some(("partialLinkText", query)) => (Strategy::PartialLinkText, query),
            _ if target.contains("//") => (Strategy::Xpath, target),
            Some((prefix, _)) => {
                return Err(format!("`{prefix}=` is not one of id=, name=, css=, xpath=, linkText=, partialLinkText="));
            }
            None => (Strategy::Id, target),
        };
        if query.is_empty() {
            return Err("the target is empty".to_owned());
        }
        Ok(Self::new(strategy, Template::parse(query)))
    }

    pub(super) fn of_selenese(target: &str) -> Result<Self, String> {
        let searching = |strategy, query: &str, search| Self {
            search: Some(search),
            ..Self::new(strategy, Template::parse(query))
        };
        let by_script = |code: &str| {
            searching(
                Strategy::Xpath,
                code,
                Search::Script(Code { source: Template::parse(code), style: Style::Selenese }),
            )
        };
        let is = |attribute: &str, text: &str| {
            Constraint::Is(attribute.to_owned(), Pattern::with_prefix(text, Syntax::Glob))
        };
        let among = |kind: &str, constraint| Self::along(vec![Stage { kind: kind.to_owned(), constraint }]);
        let prefixed = target.split_once('=').filter(|(prefix, _)| prefix.chars().all(|c| c.is_ascii_alphabetic()));
        Ok(match prefixed {
            Some(("identifier", name)) => searching(Strategy::Id, name, Search::Identifier),
            Some(("dom", code)) => by_script(code),
            Some(("link", text)) => among("a", is("text", text)),
            Some((attribute @ ("class" | "alt"), text)) => among("*", is(attribute, text)),
            Some(("name", name)) if let Some(found) = FILTER.captures(name) => {
                let by_index = found.get(2).and_then(|index| index.as_str().parse().ok()).map(Constraint::Index);
                let filter = by_index.unwrap_or_else(|| is("value", found.get(3).map_or("", |value| value.as_str())));
                among("*", Constraint::And(Box::new([is("name", &found[1]), filter])))
            }
            Some(_) => Self::of_ide(target)?,
            None if target.starts_with("document.") => by_script(target),
            None if target.starts_with("//") => Self::new(Strategy::Xpath, Template::parse(target)),
            None => searching(Strategy::Id, target, Search::Identifier),
        })
    }

    /// Makes one that looks for the text `literal` look for `other`.
    pub(super) fn replace_text(&mut self, literal: &str, other: &Template) {
        let is_by_text = match &mut self.search {
            Some(Search::Path(path)) => match path.last_mut().map(|stage| &mut stage.constraint) {
                Some(Constraint::Is(attribute, pattern))
                    if attribute == "text" && pattern.text.as_literal() == Some(literal) =>
                {
                    pattern.text = other.clone();
                    true
                }
                _ => false,
            },
            _ => matches!(self.strategy, Strategy::LinkText | Strategy::PartialLinkText),
        };
        if is_by_text && self.query.as_literal() == Some(literal) {
            self.query = other.clone();
            // They lead to the recorded row's element.
            self.fallbacks.clear();
        }
    }
}
