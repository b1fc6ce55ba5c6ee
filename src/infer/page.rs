//! What a page offered the user: its controls, and its links.

use std::collections::{HashMap, HashSet};

use scraper::ElementRef;
use url::Url;

use super::fields::Field;
use crate::{
    names::suggests_password,
    recording::{Entry, EntryKind, EntryPiece, Provider},
    value::{Reply, Transform, html},
};

/// How many of a page's latest responses are searched for a value that the user may have copied.
const MOST_TEXTS: usize = 8;

#[derive(Default)]
pub struct Page {
    /// By name, or else by id.
    controls: HashMap<String, EntryKind>,
    /// The label of each option, by its list's name and its value.
    labels: HashMap<(String, String), String>,
    /// What its forms submit untouched.
    prefilled: HashSet<(String, String)>,
    /// The text of a link to each address.
    links: HashMap<String, String>,
    /// The addresses of its frames.
    frames: HashSet<String>,
    texts: Vec<String>,
}

/// A value that the user may have entered.
pub struct Candidate {
    pub entry: Entry,
    /// Whether more shows it than that the data holds it.
    pub is_sure: bool,
}

fn address(url: &Url) -> String {
    Transform::UrlDecode.apply(&url[..url::Position::AfterQuery], None).unwrap_or_default()
}

impl Page {
    /// Adds the page's own markup, or what it loaded later.
    pub fn add(&mut self, reply: &Reply) {
        self.texts.push(reply.text().to_owned());
        self.texts.drain(..self.texts.len().saturating_sub(MOST_TEXTS));
        if !reply.is_html() {
            return;
        }
        let fields = html::form_fields(reply.html().root_element());
        self.prefilled.extend(fields.map(|(name, value)| (name.to_owned(), value.replace("\r\n", "\n"))));
        for element in html::elements(reply.html()) {
            let target = |attribute| Some(address(&reply.url.join(element.attr(attribute)?).ok()?));
            match element.value().name() {
                "a" => {
                    if let Some(target) = target("href") {
                        self.links.entry(target).or_insert_with(|| html::read(element, None).unwrap_or_default());
                    }
                }
                "iframe" | "frame" => self.frames.extend(target("src")),
                _ => self.add_control(element),
            }
        }
    }

    fn add_control(&mut self, control: ElementRef) {
        let Some(name) = control.attr("name").or(control.attr("id")) else { return };
        let kind = match (control.value().name(), &*control.attr("type").unwrap_or("text").to_ascii_lowercase()) {
            _ if control.attr("readonly").is_some() => return,
            ("input", "password") => EntryKind::Password,
            ("input", "hidden" | "submit" | "button" | "image" | "reset" | "file") => return,
            ("input", "checkbox" | "radio") | ("select", _) => EntryKind::Choice,
            ("input" | "textarea", _) => EntryKind::Text,
            _ => return,
        };
        let options = control.descendent_elements().filter(|option| option.value().name() == "option");
        let label =
            |option: ElementRef| Some(((name.to_owned(), option.attr("value")?.to_owned()), html::read(option, None)?));
        self.labels.extend(options.filter_map(label));
        self.controls.insert(name.to_owned(), kind);
    }

    pub fn link_to(&self, url: &Url) -> Option<&str> {
        self.links.get(&address(url)).map(String::as_str)
    }

    pub fn frames(&self, url: &Url) -> bool {
        self.frames.contains(&address(url))
    }

    /// Nothing for what the page itself had filled in.
    pub fn candidate(&self, Field { name, text, .. }: Field, writes: bool) -> Option<Candidate> {
        let key = (name, text);
        if self.prefilled.contains(&key) {
            return None;
        }
        let label = self.labels.get(&key).cloned();
        let (field, text) = key;
        // A page that draws its own form shows no control, and its password must stay out of the scripts all the same.
        let is_secret = writes && suggests_password(&field) && !matches!(text.as_str(), "true" | "false");
        let kind = self.controls.get(&field).cloned().or(is_secret.then_some(EntryKind::Password));
        let was_copied = kind == Some(EntryKind::Text)
            && text.len() >= 4
            && text.contains(|c: char| c.is_ascii_digit())
            && self.texts.iter().any(|shown| shown.contains(&text));
        let from = if was_copied { Provider::Page } else { Provider::Script };
        // The data may name an option by its value or by its label.
        let pieces = std::iter::once(text).chain(label).map(|text| EntryPiece { text, from: from.clone() }).collect();
        Some(Candidate { is_sure: kind.is_some(), entry: Entry { field, kind: kind.unwrap_or_default(), pieces } })
    }
}
