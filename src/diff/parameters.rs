//! Takes each request of a test case apart into the parameters that a tester would name.

use std::{collections::HashMap, sync::LazyLock};

use itertools::Itertools;
use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use crate::{
    correlate::is_token,
    session::{Action, Header, Request, TestCase, mentions, words::describe},
    value::{Part, Source, Text, json as document},
};

/// Stands for a value while a text is parsed. Digits are legal anywhere in a URL or in JSON.
const MARK: &str = "918273645091827";
static MARKED: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!(r"{MARK}(\d{{7}})")).expect("valid"));
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9_+%-]{8,}").expect("valid"));

/// A time stamp has this many digits, and a shorter number is a constant.
const DIGITS_OF_A_STAMP: usize = 9;

/// They follow from the browser or from the request before, and say nothing about the app.
const BROWSER_HEADERS: [&str; 8] =
    ["referer", "origin", "accept", "priority", "cache-control", "pragma", "upgrade-insecure-requests", "dnt"];

pub struct Sent<'a> {
    pub action: &'a Action,
    /// The position of its action in the test case.
    pub action_at: usize,
    pub request: &'a Request,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    Path,
    Query,
    Form,
    Json,
    Body,
    Header,
    Check,
}

#[derive(Debug)]
pub struct Parameter {
    pub site: Site,
    pub name: String,
    /// Its literals, with `*` for each value.
    pub outline: String,
    pub values: Vec<Provenance>,
}

/// Where a value comes from.
#[derive(Clone, Debug)]
pub struct Provenance {
    /// The position and name of the request whose response holds it.
    pub request: Option<(usize, String)>,
    pub how: String,
}

impl<'a> Sent<'a> {
    pub fn all(case: &'a TestCase) -> Vec<Self> {
        let mut known = HashMap::new();
        let requests = case
            .actions()
            .enumerate()
            .flat_map(|(at, action)| action.requests.iter().map(move |request| (at, action, request)));
        let sent = |(position, (action_at, action, request)): (usize, (usize, &'a Action, &'a Request))| {
            for made in &request.generate {
                known.insert(made.variable.as_str(), Provenance { request: None, how: describe(&made.generator) });
            }
            for found in &request.extract {
                let steps = [mentions::nameless(&found.extractor)]
                    .into_iter()
                    .chain(found.transforms.iter().map(|step| json!(step)));
                let how = without_tokens(&steps.map(|step| describe(&step)).join(", "));
                known.insert(&found.variable, Provenance { request: Some((position, request.name.clone())), how });
            }
            let mut splitter = Splitter { known: &known, marked: Vec::new(), parameters: Vec::new() };
            splitter.split(request);
            Self { action, action_at, request, parameters: splitter.parameters }
        };
        requests.enumerate().map(sent).collect()
    }
}

struct Splitter<'a> {
    known: &'a HashMap<&'a str, Provenance>,
    marked: Vec<Provenance>,
    parameters: Vec<Parameter>,
}

impl Splitter<'_> {
    fn split(&mut self, request: &Request) {
        let url = self.flat(&request.url);
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        for (segment, number) in path.split('/').filter(|segment| MARKED.is_match(segment)).zip(1..) {
            self.add(Site::Path, &number.to_string(), segment);
        }
        self.pairs(Site::Query, query);
        if let Some(payload) = &request.payload {
            let stored = json!(payload);
            let site = if stored.get("query").is_some() { Site::Query } else { Site::Form };
            for field in payload.fields() {
                let (name, value) = (self.flat(&field.name), self.flat(&field.value));
                self.add(site, &name, &value);
            }
            let text = stored
                .as_object()
                .and_then(|stored| serde_json::from_value::<Text>(stored.values().next()?.clone()).ok());
            if let Some(body) = text.filter(|_| payload.fields().is_empty()).map(|text| self.flat(&text)) {
                self.body(
                    &body,
                    request.header("content-type").is_some_and(|kind| kind.outline().contains("urlencoded")),
                );
            }
        }
        for header in request.headers.iter().filter(|header| !follows_from_browser(header)) {
            let value = self.flat(&header.value);
            self.add(Site::Header, &header.name, &value);
        }
        for check in &request.checks {
            let text = self.flat(&check.text);
            self.add(Site::Check, if check.absent { "lacks" } else { "holds" }, &text);
        }
    }

    fn body(&mut self, body: &str, is_form: bool) {
        match document::Node::parse(body) {
            Some(root) => self.leaves(&root, "$"),
            None if is_form => self.pairs(Site::Form, body),
            None => self.add(Site::Body, "", body),
        }
    }

    fn leaves(&mut self, node: &document::Node, path: &str) {
        node.scalar().into_iter().for_each(|value| self.add(Site::Json, path, value));
        node.items().iter().for_each(|item| self.leaves(item, &format!("{path}[]")));
        node.members().for_each(|(key, member)| self.leaves(member, &format!("{path}.{key}")));
    }

    fn pairs(&mut self, site: Site, text: &str) {
        url::form_urlencoded::parse(text.as_bytes()).for_each(|(name, value)| self.add(site, &name, &value));
    }

    fn add(&mut self, site: Site, name: &str, value: &str) {
        let marks = MARKED.captures_iter(name).chain(MARKED.captures_iter(value));
        let values = marks.filter_map(|mark| self.marked.get(mark[1].parse::<usize>().ok()?).cloned()).collect();
        let [name, outline] = [name, value].map(|text| without_tokens(&MARKED.replace_all(text, "*")));
        self.parameters.push(Parameter { site, name, outline, values });
    }

    /// The text with a mark for each value, and without its origins.
    fn flat(&mut self, text: &Text) -> String {
        let part = |part: &Part| {
            let source = match part {
                Part::Literal(literal) => return literal.clone(),
                Part::Value(value) => &value.source,
            };
            let provenance = match source {
                Source::Origin(_) => return String::new(),
                Source::Text(inner) => return self.flat(inner),
                Source::Variable(name) if self.known.contains_key(name.as_str()) => self.known[name.as_str()].clone(),
                other => Provenance { request: None, how: describe(other) },
            };
            self.marked.push(provenance);
            format!("{MARK}{:07}", self.marked.len() - 1)
        };
        text.parts().iter().map(part).collect()
    }
}

fn follows_from_browser(header: &Header) -> bool {
    let name = header.name.to_ascii_lowercase();
    header.describes_browser() || name.starts_with("sec-") || BROWSER_HEADERS.contains(&name.as_str())
}

/// With `…` for each token and time stamp.
pub fn without_tokens(text: &str) -> String {
    let masked = |word: &Captures| {
        let is_stamp = word[0].len() >= DIGITS_OF_A_STAMP && word[0].bytes().all(|b| b.is_ascii_digit());
        if is_stamp || is_token(&word[0].replace('%', "")) { "…".to_owned() } else { word[0].to_owned() }
    };
    WORD.replace_all(text, masked).into_owned()
}

/// What a request has beyond its parameters, such as how it is polled. Each is a key and its value in words.
pub fn traits(request: &Request) -> HashMap<String, String> {
    const COMPARED_ELSEWHERE: [&str; 13] = [
        "name",
        "role",
        "connection",
        "generate",
        "method",
        "url",
        "headers",
        "payload",
        "statuses",
        "extract",
        "checks",
        "resources",
        "deep",
    ];
    let Json::Object(stored) = mentions::nameless(request) else { return HashMap::new() };
    let own = stored.into_iter().filter(|(key, _)| !COMPARED_ELSEWHERE.contains(&key.as_str()));
    let without_timing = |(key, mut value): (String, Json)| {
        value.as_object_mut().into_iter().for_each(|members| members.retain(|key, _| !key.ends_with("_ms")));
        (key.replace('_', " "), without_tokens(&describe(&value)))
    };
    own.map(without_timing).chain([("status".to_owned(), request.statuses.iter().join(" or "))]).collect()
}

impl Site {
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "the path",
            Self::Query => "the query",
            Self::Form => "the form",
            Self::Json => "the JSON body",
            Self::Body => "the body",
            Self::Header => "the headers",
            Self::Check => "the checks",
        }
    }
}

impl Parameter {
    pub fn title(&self) -> String {
        let name = &self.name;
        match self.site {
            Site::Path => "the value in the path".to_owned(),
            Site::Query => format!("query parameter `{name}`"),
            Site::Form => format!("form field `{name}`"),
            Site::Json => format!("JSON value `{name}`"),
            Site::Body => "the body".to_owned(),
            Site::Header => format!("header `{name}`"),
            Site::Check => format!("the check that the response {name}"),
        }
    }

    /// Its value, with the source of each varying part in angle brackets.
    pub fn described(&self) -> String {
        const LONGEST: usize = 200;
        let source = |value: &Provenance| match &value.request {
            Some((_, request)) => format!("<{} of {request}>", value.how),
            None => format!("<{}>", value.how),
        };
        let outline = if self.outline.chars().count() > LONGEST {
            format!("{:.LONGEST$}…", self.outline)
        } else {
            self.outline.clone()
        };
        match self.values.as_slice() {
            [only] if outline == "*" => source(only),
            [] => format!("\"{outline}\""),
            several => format!("\"{outline}\" with {}", several.iter().map(source).join(", ")),
        }
    }
}
