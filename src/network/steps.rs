//! Reads off a session what each transaction asks of the network.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::Step;
use crate::{
    recording::{Bodies, BodyId, Exchange, Recording},
    scope::action_label,
    session::{Action, Payload, Phase, Request, Session, StreamAct, TestCase},
    value::{Headers, Part, Source as ValueSource, Text, Value},
    workload::{DEFAULT_THINK, Workload},
};

/// The first lines of a request and its response, without the URL.
const START_LINES_BYTES: usize = 32;
/// About what a TLS handshake with a short chain of certificates sends.
const HANDSHAKE_BYTES: f64 = 3000.0;

/// By label, a transaction's seconds and bytes in a run without shaping.
pub type Baseline = HashMap<String, (f64, f64)>;

/// Where sizes and times come from. The session has neither.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Recordings(&'a [Vec<Recording>], &'a Bodies),
    Baseline(&'a Baseline),
}

/// A step for each label that `source` knows all of. An action that comes several times has their mean.
pub fn steps(session: &Session, workload: &Workload, source: Source) -> Vec<Step> {
    let mut by_label: IndexMap<String, Vec<Step>> = IndexMap::new();
    for case in session.running_cases() {
        let Some(mut visit) = Visit::of(session, case, source) else { continue };
        let mut whole = Step { label: case.name.clone(), is_test_case: true, ..Step::default() };
        let mut is_complete = true;
        for action in case.actions() {
            let think_s = action.think.or(workload.think).unwrap_or(DEFAULT_THINK).as_secs_f64();
            let Some(step) = visit.step(action_label(session, case, action), action) else {
                is_complete &= action.phase != Phase::Loop;
                continue;
            };
            let step = Step { think_s, ..step };
            if action.phase == Phase::Loop {
                whole.add(&step, 1.0);
            }
            by_label.entry(step.label.clone()).or_default().push(step);
        }
        if is_complete && whole.exchanges > 0.0 {
            by_label.entry(whole.label.clone()).or_insert(vec![whole]);
        }
    }
    let mean = |(label, all): (String, Vec<Step>)| {
        let mut mean = Step { label, is_test_case: all[0].is_test_case, ..Step::default() };
        all.iter().for_each(|step| mean.add(step, 1.0 / all.len() as f64));
        mean
    };
    by_label.into_iter().map(mean).filter(|step| step.exchanges > 0.0).collect()
}

impl Step {
    fn add(&mut self, other: &Self, share: f64) {
        self.unshaped_s += share * other.unshaped_s;
        self.exchanges += share * other.exchanges;
        self.bytes += share * other.bytes;
        self.objects += share * other.objects;
        self.think_s += share * other.think_s;
    }
}

/// One user's way through a test case.
struct Visit<'a> {
    session: &'a Session,
    source: Source<'a>,
    exchanges: &'a [Exchange],
    unmatched: BTreeSet<usize>,
    /// The exchange of the latest primary request.
    position: usize,
    /// The origin, and for static files the number, of each connection that has had its TLS handshake.
    secured: HashSet<(String, Option<usize>)>,
    awaits_answer: bool,
}

impl<'a> Visit<'a> {
    fn of(session: &'a Session, case: &TestCase, source: Source<'a>) -> Option<Self> {
        let exchanges = match source {
            Source::Recordings(tests, _) => {
                tests.iter().flatten().find(|replay| replay.test == case.name)?.exchanges.as_slice()
            }
            Source::Baseline(_) => &[],
        };
        let unmatched = (0..exchanges.len()).collect();
        Some(Self { session, source, exchanges, unmatched, position: 0, secured: HashSet::new(), awaits_answer: false })
    }

    fn step(&mut self, label: String, action: &Action) -> Option<Step> {
        let mut step = Step { label, ..Step::default() };
        for request in &action.requests {
            self.add_request(request, &mut step);
            self.add_static_files(request, &mut step);
        }
        if let Source::Baseline(baseline) = self.source {
            let (seconds, bytes) = baseline.get(&step.label)?;
            step.unshaped_s = *seconds;
            step.bytes += bytes;
        }
        Some(step)
    }

    fn add_request(&mut self, request: &Request, step: &mut Step) {
        match request.stream.as_ref().map(|stream| &stream.act) {
            Some(StreamAct::Send { .. }) => self.awaits_answer = true,
            Some(StreamAct::Receive { .. }) => step.exchanges += f64::from(std::mem::take(&mut self.awaits_answer)),
            _ => {
                step.objects += 1.0;
                step.exchanges += 1.0 + f64::from(self.shakes_hands(&request.url, None, step));
                let mut pieces = self.pieces(&request.url);
                pieces.extend(matches!(request.payload, Some(Payload::Query(_))).then(String::new));
                if let Some(found) = self.take(&request.method, &pieces, &request.statuses) {
                    self.position = found;
                    self.add_exchange(found, 1, step);
                }
            }
        }
    }

    /// They share the bandwidth, so that all waits but the first pass while other files arrive.
    fn add_static_files(&mut self, page: &Request, step: &mut Step) {
        let connections = page.resources.iter().map(|file| file.connection).collect::<HashSet<_>>().len();
        let mut has_handshake = false;
        for file in &page.resources {
            step.objects += 1.0;
            has_handshake |= self.shakes_hands(&file.url, Some(file.connection), step);
            if let Some(found) = self.take("GET", &self.pieces(&file.url), &[file.status, 200, 304]) {
                self.add_exchange(found, connections, step);
            }
        }
        step.exchanges += f64::from(connections > 0) + f64::from(has_handshake);
    }

    fn shakes_hands(&mut self, url: &Text, connection: Option<usize>, step: &mut Step) -> bool {
        let origin = self.origin(url.origin().unwrap_or_default());
        let is_new = origin.starts_with("https:") && self.secured.insert((origin.to_owned(), connection));
        step.bytes += f64::from(is_new) * HANDSHAKE_BYTES;
        is_new
    }

    fn origin(&self, name: &str) -> &'a str {
        let origins = self.session.undecided.as_ref().map_or(&self.session.origins, |(recorded, _)| recorded);
        origins.iter().find(|origin| origin.name == name).map_or("", |origin| &origin.url)
    }

    /// The known text of a URL, between its values.
    fn pieces(&self, url: &Text) -> Vec<String> {
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        for part in url.parts() {
            match part {
                Part::Literal(text) => piece += text,
                Part::Value(Value { source: ValueSource::Origin(name), transforms }) if transforms.is_empty() => {
                    piece += self.origin(name);
                }
                Part::Value(_) => pieces.push(std::mem::take(&mut piece)),
            }
        }
        pieces.push(piece);
        pieces
    }

    /// The next exchange that fits, or else an earlier one, as requests race.
    fn take(&mut self, method: &str, pieces: &[String], statuses: &[u16]) -> Option<usize> {
        let fits = |index: &usize| {
            let exchange = &self.exchanges[*index];
            let has_status = exchange.response.as_ref().is_some_and(|response| statuses.contains(&response.status));
            has_status && exchange.method == method && spells(pieces, &exchange.url)
        };
        let (later, earlier) = (self.unmatched.range(self.position..), self.unmatched.range(..self.position));
        let found = later.chain(earlier.rev()).copied().find(fits)?;
        self.unmatched.take(&found)
    }

    fn add_exchange(&self, index: usize, side_by_side: usize, step: &mut Step) {
        let exchange = &self.exchanges[index];
        let (Source::Recordings(_, bodies), Some(response)) = (self.source, &exchange.response) else { return };
        let size = |headers: &Headers, body: &Option<BodyId>| {
            let head: usize = headers.0.iter().map(|(name, value)| name.len() + value.len() + ": \r\n".len()).sum();
            let declared = headers.get("content-length").and_then(|length| length.parse::<u32>().ok());
            let declared = declared.filter(|_| exchange.method != "HEAD" && response.status != 304);
            head as f64 + declared.map_or_else(|| bodies.get(body.as_ref()).len() as f64, f64::from)
        };
        step.bytes += (START_LINES_BYTES + exchange.url.len()) as f64;
        step.bytes += size(&exchange.headers, &exchange.body) + size(&response.headers, &response.body);
        let ended = exchange.ended.filter(|_| !response.headers.is_stream()).unwrap_or(response.began);
        step.unshaped_s += ended.saturating_sub(exchange.started).max(0) as f64 / 1e6 / side_by_side as f64;
    }
}

/// Whether `text` is the pieces, with anything between them.
fn spells(pieces: &[String], text: &str) -> bool {
    match pieces {
        [first, middle @ .., last] => {
            let inner = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
            let after = |rest, piece: &String| Some(str::split_once(rest, piece.as_str())?.1);
            inner.and_then(|inner| middle.iter().try_fold(inner, after)).is_some()
        }
        _ => pieces.concat() == text,
    }
}
