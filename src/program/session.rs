//! Passes one browser's WebDriver commands on, and notes them as steps.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use bytes::Bytes;
use hyper::Method;
use regex::Regex;
use serde_json::{Value, json};
use url::Url;

use super::{
    http::{self, Answer},
    observed::{Marker, Observed},
};
use crate::{
    browser::{self, Control, DESCRIBE, ELEMENT_KEY, Kind, Picture, read_upload, upload_name},
    names::masked_path,
    proxy::{self, Proxy, Upstream},
    recording::{Bodies, Entry, EntryKind, EntryPiece, Finding, Provider, Query, Seen, Step},
    script::Strategy,
};

/// The bindings write `By.id` and `By.name` as CSS.
static BY_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^\*?\[(id|name) ?= ?["']([^"'\\]*)["']\]$"#).expect("valid"));
static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s*// *(test|action): *(.+)$").expect("valid"));
/// Suites also run scripts that only look, often again and again while they wait.
static ACTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"click\(|(?i:submit)|dispatchEvent|fetch\(|XMLHttpRequest|\bopen\(|location(\.href)? *=[^=]|location\.(assign|replace|reload)|history\.").expect("valid")
});

/// The bindings' own scripts for reading from an element are longer.
const LONGEST_OWN_SCRIPT: usize = 2000;
/// How many of the latest texts that the test read are searched for what it types.
const RECENT_TEXTS: usize = 50;

pub struct Session {
    upstream: Upstream,
    /// The session's URL at the driver.
    url: Url,
    pub proxy: Proxy,
    /// The browser, if pictures are wanted.
    pictures: Option<Kind>,
    observed: Observed,
    bodies: Bodies,
    /// How each element was found, and whether it was sought by itself.
    elements: HashMap<String, (Query, bool)>,
    texts: Vec<String>,
    /// The element that the last step typed into.
    typing_into: Option<String>,
    has_ended: bool,
}

impl Session {
    pub fn new(upstream: Upstream, url: Url, proxy: Proxy, pictures: Option<Kind>, observed: Observed) -> Self {
        let (bodies, elements, texts) = Default::default();
        Self { upstream, url, proxy, pictures, observed, bodies, elements, texts, typing_into: None, has_ended: false }
    }

    async fn ask(&self, method: &Method, command: &str, body: Bytes) -> Answer {
        let mut url = self.url.clone();
        url.set_path(format!("{}/{command}", self.url.path()).trim_end_matches('/'));
        http::ask(&self.upstream, method.clone(), &url, body, &[]).await
    }

    pub async fn relay(&mut self, method: &Method, command: &[&str], body: Bytes) -> Answer {
        let given: Value = serde_json::from_slice(&body).unwrap_or_default();
        let name = (method == Method::POST).then(|| interaction(command, &given)).flatten();
        let mut step = None;
        if let Some(name) = name {
            // So that each request falls to the step that caused it.
            self.proxy.traffic.settle().await;
            if !matches!(command, ["alert" | "execute" | "actions", ..]) {
                self.take_picture().await;
            }
            step = Some(self.step(name, command, &given).await);
        }
        let answer = self.ask(method, &command.join("/"), body).await;
        match step {
            _ if !answer.status.is_success() => {}
            Some(step) => self.add_interaction(step, command, given["text"].as_str().unwrap_or_default()),
            None => self.note(method, command, &given, &answer),
        }
        answer
    }

    pub async fn quit(&mut self) -> Answer {
        self.proxy.traffic.settle().await;
        self.take_picture().await;
        self.observed.exchanges = browser::exchanges(self.proxy.traffic.since(0), &mut self.bodies);
        let answer = self.ask(&Method::DELETE, "", Bytes::new()).await;
        (self.observed.ended, self.has_ended) = (proxy::now(), true);
        answer
    }

    /// Ends a browser that the suite left open.
    pub async fn observed(&mut self, bodies: &mut Bodies) -> Observed {
        if !self.has_ended {
            self.pictures = None;
            self.quit().await;
            // When the suite was done with it is not known.
            self.observed.ended = self.observed.steps.last().map_or(self.observed.began, |step| step.started + 1);
        }
        bodies.add_all(&self.bodies);
        std::mem::take(&mut self.observed)
    }

    async fn take_picture(&mut self) {
        let latest = self.observed.steps.iter().rposition(|step| step.interacts);
        let due = latest.filter(|&at| Picture::is_due(&self.observed.steps[at], &self.proxy.traffic));
        let Some((at, kind)) = due.zip(self.pictures) else { return };
        let command = Picture(kind).command();
        let (method, body) = command.body.map_or((Method::GET, String::new()), |body| (Method::POST, body.to_string()));
        let taken = self.ask(&method, command.path, body.into()).await.value();
        self.observed.steps[at].screenshot = Picture::decode(&taken).map(|image| self.bodies.add(image));
    }

    async fn step(&mut self, name: &str, command: &[&str], given: &Value) -> Step {
        let id = if let ["element", id, _] = command { Some(*id) } else { None };
        let element = id.and_then(|id| self.elements.get(id)).map(|(query, _)| query.clone());
        let mut subject = element.as_ref().map(|query| query.text.clone()).unwrap_or_default();
        let entry = match (name, id) {
            ("sendKeys", Some(id)) => {
                self.typed(json!({ ELEMENT_KEY: id }), given["text"].as_str().unwrap_or_default()).await
            }
            ("click", Some(id)) if subject.contains("option") => self.chosen(id).await,
            ("actions", _) => self.typed(Value::Null, &keys_in(given)).await,
            ("answerPrompt", _) => {
                let pieces = self.pieces(given["text"].as_str().unwrap_or_default());
                Some(Entry { field: "prompt".to_owned(), pieces, ..Entry::default() })
            }
            _ => None,
        };
        let address = given["url"].as_str().and_then(|url| Url::parse(url).ok()).filter(Url::has_host);
        if let Some(url) = address.filter(|_| name == "open") {
            subject = masked_path(url.path());
            self.observed.opened.push((proxy::now(), url));
        }
        let (command, label) = (name.to_owned(), format!("{name} {subject}").trim_end().to_owned());
        Step { command, label, started: proxy::now(), interacts: true, element, entry, ..Step::default() }
    }

    /// With no element, the one that has the focus.
    async fn describe(&self, element: Value) -> Option<Control> {
        let script = format!("const element = arguments[0] ?? document.activeElement; {DESCRIBE}");
        let body = json!({ "script": script, "args": [element] }).to_string();
        serde_json::from_value(self.ask(&Method::POST, "execute/sync", body.into()).await.value()).ok()
    }

    async fn typed(&mut self, element: Value, keys: &str) -> Option<Entry> {
        let text = Some(keys.replace(is_special_key, "")).filter(|text| !text.is_empty())?;
        let control = self.describe(element).await?;
        // In a field of one line, a line end is the Enter key.
        let text = if control.kind == "textarea" { text } else { text.trim_end_matches(['\r', '\n']).to_owned() };
        if control.kind != "file" {
            return Some(control.entry(self.pieces(&text)));
        }
        let content = self.bodies.add(read_upload(Path::new(&text)).ok()?.into());
        Some(Entry { kind: EntryKind::File(content), ..control.entry(self.pieces(upload_name(&text))) })
    }

    async fn chosen(&self, option: &str) -> Option<Entry> {
        let control =
            self.describe(json!({ ELEMENT_KEY: option })).await.filter(|control| !control.option.is_empty())?;
        let pieces =
            control.option.iter().map(|text| EntryPiece { text: text.clone(), from: Provider::Script }).collect();
        Some(control.entry(pieces))
    }

    fn pieces(&self, text: &str) -> Vec<EntryPiece> {
        let is_copy = |read: &String| {
            read == text || (text.len() >= 3 && text.contains(|c: char| c.is_ascii_digit()) && read.contains(text))
        };
        let was_read = self.texts.iter().rev().take(RECENT_TEXTS).any(is_copy);
        vec![EntryPiece { text: text.to_owned(), from: if was_read { Provider::Page } else { Provider::Script } }]
    }

    /// Text that is typed a few keys at a time is one entry, up to a key such as Enter.
    fn add_interaction(&mut self, step: Step, command: &[&str], keys: &str) {
        self.forget_finding_of(step.element.as_ref());
        let typed_into = (step.entry.is_some() && step.command == "sendKeys").then(|| command[1].to_owned());
        let goes_on = typed_into.is_some() && typed_into == self.typing_into;
        self.typing_into = typed_into.filter(|_| !keys.contains(is_special_key) && !keys.ends_with('\n'));
        let before = self.observed.steps.last_mut().and_then(|before| before.entry.as_mut()).filter(|_| goes_on);
        match before.zip(step.entry.as_ref()).filter(|(before, _)| !matches!(before.kind, EntryKind::File(_))) {
            Some((before, more)) => before.pieces[0].text += &more.text(),
            None => self.observed.steps.push(step),
        }
        if self.typing_into.is_none() {
            self.proxy.traffic.expect_activity();
        }
    }

    /// What a command that is no interaction tells.
    fn note(&mut self, method: &Method, command: &[&str], given: &Value, answer: &Answer) {
        match (method.as_str(), command) {
            ("POST", [.., sought @ ("element" | "elements")]) => {
                self.note_found(given, &answer.value(), command == ["element"], *sought == "element")
            }
            ("POST", ["element", _, "clear"]) => self.typing_into = None,
            ("POST", ["cookie"]) => {
                self.observed.added_cookies.extend(given["cookie"]["name"].as_str().map(str::to_owned))
            }
            ("POST", ["execute", _]) => {
                let marked = MARKER.captures(given["script"].as_str().unwrap_or_default());
                self.observed.markers.extend(marked.and_then(|found| Marker::new(&found[1], &found[2])));
                self.texts
                    .extend(answer.value().as_str().filter(|text| text.len() < LONGEST_OWN_SCRIPT).map(str::to_owned));
            }
            ("GET", ["title"] | ["element", _, "text" | "attribute" | "property", ..] | ["url"]) => {
                let Value::String(text) = answer.value() else { return };
                match command {
                    ["title"] => self.add_finding("readTitle", None, Seen::Text(text.clone())),
                    // The texts of a list's items change with what other users do.
                    [_, id, "text"] if let Some((query, true)) = self.elements.get(*id).cloned() => {
                        self.add_finding("readText", Some(query), Seen::Text(text.clone()));
                    }
                    _ => {}
                }
                self.texts.push(text);
            }
            _ => {}
        }
    }

    fn note_found(&mut self, given: &Value, found: &Value, is_in_page: bool, is_single: bool) {
        let text = given["value"].as_str().unwrap_or_default();
        let (strategy, text) = match (given["using"].as_str().unwrap_or_default(), BY_ATTRIBUTE.captures(text)) {
            ("xpath", _) => (Strategy::Xpath, text.to_owned()),
            ("link text", _) => (Strategy::LinkText, text.to_owned()),
            ("partial link text", _) => (Strategy::PartialLinkText, text.to_owned()),
            (_, Some(found)) => (if &found[1] == "id" { Strategy::Id } else { Strategy::Name }, found[2].to_owned()),
            (_, None) => (Strategy::Css, text.to_owned()),
        };
        let query = Query { strategy, text };
        let elements = found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice);
        for id in elements.iter().filter_map(|element| element[ELEMENT_KEY].as_str()) {
            self.elements.insert(id.to_owned(), (query.clone(), is_single || elements.len() == 1));
        }
        if is_in_page {
            self.add_finding("find", Some(query), Seen::Element);
        }
    }

    /// Whether the test asserts what it sees is not known, so it counts as a wait.
    fn add_finding(&mut self, name: &str, element: Option<Query>, seen: Seen) {
        self.forget_finding_of(element.as_ref());
        let label = format!("{name} {}", element.as_ref().map_or("", |query| &query.text)).trim_end().to_owned();
        let finding = Some(Finding { asserted: false, seen });
        self.observed.steps.push(Step {
            command: name.to_owned(),
            label,
            started: proxy::now(),
            element,
            finding,
            ..Step::default()
        });
    }

    /// A wait looks many times, and only its last look counts. Nor is it a check to find what is then used.
    fn forget_finding_of(&mut self, element: Option<&Query>) {
        let steps = &mut self.observed.steps;
        let since = steps.iter().rposition(|step| step.interacts).map_or(0, |at| at + 1);
        let is_same = |step: &Step| step.element.as_ref().map(|query| &query.text) == element.map(|query| &query.text);
        if let Some(at) = steps[since..].iter().rposition(is_same) {
            steps.remove(since + at);
        }
    }
}

/// The step's name, if a POST of this is something that a user does.
fn interaction(command: &[&str], given: &Value) -> Option<&'static str> {
    Some(match command {
        ["url"] => "open",
        ["back"] => "back",
        ["forward"] => "forward",
        ["refresh"] => "refresh",
        ["element", _, "click"] => "click",
        ["element", _, "value"] => "sendKeys",
        ["actions"] => "actions",
        ["alert", "accept"] => "acceptAlert",
        ["alert", "dismiss"] => "dismissAlert",
        ["alert", "text"] => "answerPrompt",
        ["execute", _] => {
            let script = given["script"].as_str()?;
            (script.len() < LONGEST_OWN_SCRIPT && ACTS.is_match(script) && !MARKER.is_match(script))
                .then_some("executeScript")?
        }
        _ => return None,
    })
}

/// WebDriver codes keys such as Enter in the private use area.
fn is_special_key(key: char) -> bool {
    matches!(key, '\u{e000}'..='\u{e05d}')
}

fn keys_in(actions: &Value) -> String {
    let all =
        actions["actions"].as_array().into_iter().flatten().filter_map(|source| source["actions"].as_array()).flatten();
    all.filter(|action| action["type"] == "keyDown").filter_map(|action| action["value"].as_str()).collect()
}
