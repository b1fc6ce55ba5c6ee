//! What goes beyond one request and its response: polling, streams, and asking whether a response has changed.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use itertools::Itertools;
use regex::Regex;

use super::{
    Correlator,
    shapes::{is_distinctive, is_token, same},
    sinks::title_case,
    traffic::{Aligned, BINARY, Done, polling},
    variables::{self, Definition, Explanation},
};
use crate::{
    session::{Header, Poll, Request, Role, Stream, StreamAct},
    value::{Extractor, Generator, Text},
};

const UNCONDITIONAL: &str = "sent without its condition: the browser got 304, and a virtual user needs the content";
const VALIDATORS: [(&str, &str); 2] = [("etag", "if-none-match"), ("last-modified", "if-modified-since")];
const MOST_KIND_MARKS: usize = 3;
const MOST_RIVALS: usize = 256;

/// A JSON member with a plain word for its value, or such a word at the start of a message.
static KIND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""[\w-]+": ?"[A-Za-z_.:/-]{1,40}"|^\d*\[?"?[A-Za-z_-]{2,40}|^\d{1,2}\b"#).expect("valid")
});

impl Correlator<'_> {
    /// Returns the positions of received messages that nothing waits for.
    pub(super) fn add_flows(&mut self, requests: &mut [Request]) -> HashSet<usize> {
        for (at, request) in requests.iter_mut().enumerate() {
            request.poll = self.poll(at);
        }
        let texts = requests.iter().flat_map(|request| request.texts_sent().into_iter().chain(request.texts_after()));
        let definitions = texts.flat_map(|text| self.variables.used_by(text)).map(|variable| &variable.definition);
        let mut read: HashSet<_> = definitions.filter_map(Definition::response).collect();
        read.extend(
            requests
                .iter()
                .positions(|request| request.poll.is_some() || request.checks.iter().any(|check| !check.absent)),
        );
        self.add_conditions(requests, &read);
        self.add_streams(requests, &read)
    }

    fn poll(&mut self, at: usize) -> Option<Poll> {
        let aligned = &self.traffic[at];
        let (Some(done), pause_ms) = polling(&aligned.samples)? else {
            self.notes.notice(format!(
                "{}: the page asked repeatedly, with no common sign of an end; it is sent once",
                aligned.name()
            ));
            return None;
        };
        let statuses = aligned.samples.iter().flat_map(|sample| &sample.polls).map(|poll| poll.reply.status);
        let waiting = statuses.filter(|status| *status != aligned.first().reply.status).sorted().dedup().collect();
        let Done::Value(extractor, equals) = done else {
            return Some(Poll { pause_ms, waiting, variable: None, equals: None });
        };
        let states =
            aligned.replies().map(|reply| extractor.extract(reply, &|_| None).unwrap_or_default()).collect_vec();
        let state = Definition::Extracted(Explanation { at, extractor, transforms: Vec::new() });
        Some(Poll {
            pause_ms,
            waiting,
            variable: Some(self.variables.define(state, &states, "job state").to_string()),
            equals,
        })
    }

    /// A read is conditional as the browser's was, unless the user needs what a 304 would lack.
    fn add_conditions(&mut self, requests: &mut [Request], read: &HashSet<usize>) {
        let mut fetched: HashMap<Vec<&str>, usize> = HashMap::new();
        for (at, aligned) in
            self.traffic.iter().enumerate().filter(|(_, aligned)| aligned.is_primary() && !aligned.writes())
        {
            let urls = aligned.samples.iter().map(|sample| sample.exchange.url.as_str()).collect_vec();
            let unchanged = aligned.samples.iter().filter(|sample| sample.response.status == 304).count();
            let has_changed = unchanged == 0 && aligned.role == Role::Call && requests[at].poll.is_none();
            let may_ask = has_changed || (unchanged == aligned.samples.len() && !read.contains(&at));
            let conditions = fetched
                .get(&urls)
                .filter(|_| may_ask)
                .map(|&earlier| self.conditions(earlier, aligned))
                .unwrap_or_default();
            if conditions.is_empty() && unchanged > 0 {
                self.notes.differs(UNCONDITIONAL, aligned.name(), 1);
            } else if !conditions.is_empty() && !read.contains(&at) {
                requests[at].statuses =
                    [requests[at].statuses.as_slice(), &[304]].concat().into_iter().sorted().dedup().collect();
            }
            requests[at].headers.extend(conditions);
            if unchanged == 0 {
                fetched.insert(urls, at);
            }
        }
    }

    fn conditions(&mut self, earlier: usize, asking: &Aligned) -> Vec<Header> {
        let condition = |(validator, condition): (&str, &str)| {
            let sent = asking.samples.iter().map(|sample| sample.exchange.headers.get(condition));
            let values: Vec<_> = sent.clone().map(|value| value.map(str::to_owned)).collect::<Option<_>>()?;
            let explanation =
                Explanation { at: earlier, extractor: Extractor::Header(validator.to_owned()), transforms: Vec::new() };
            sent.eq(self.traffic[earlier].replies().map(|reply| reply.headers.get(validator))).then(|| Header {
                name: title_case(condition),
                value: variables::reference(self.variables.define(
                    Definition::Extracted(explanation),
                    &values,
                    validator,
                )),
            })
        };
        VALIDATORS.into_iter().filter_map(condition).collect()
    }

    fn add_streams(&mut self, requests: &mut [Request], read: &HashSet<usize>) -> HashSet<usize> {
        let mut numbers: HashMap<usize, usize> = HashMap::new();
        let mut unread: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut unanswered = HashSet::new();
        let (mut idle, mut is_open) = (HashSet::new(), false);
        for (at, aligned) in self.traffic.iter().enumerate() {
            let (sample, next) = (aligned.first(), numbers.len() + 1);
            if aligned.role == Role::Document {
                requests[at].ends_streams = std::mem::take(&mut is_open);
            }
            if !sample.opens_stream() && !sample.is_message() {
                continue;
            }
            let number = *numbers.entry(sample.exchange.connection).or_insert(next);
            let act = if sample.opens_stream() {
                is_open = true;
                if sample.reply.status == 101 { StreamAct::OpenSocket } else { StreamAct::OpenEvents }
            } else if !sample.is_received() {
                unanswered.insert(number);
                StreamAct::Send { binary: sample.exchange.headers.media_type() == BINARY }
            } else {
                let rivals = unread.entry(number).or_default();
                let own = self.own_marks(at);
                // The app's answer is waited for: the first message after a send, and the last that concerns this user.
                let is_last_of_step = self.traffic[at + 1..]
                    .iter()
                    .take_while(|later| later.step == aligned.step)
                    .take(MOST_RIVALS)
                    .all(|later| !later.first().is_received());
                let answers = self.traffic[..at]
                    .iter()
                    .rev()
                    .take_while(|earlier| earlier.step == aligned.step)
                    .take(MOST_RIVALS)
                    .any(Aligned::is_by_user);
                let is_awaited = read.contains(&at)
                    || (answers && (unanswered.remove(&number) || (is_last_of_step && !own.is_empty())));
                if !is_awaited {
                    rivals.push(at);
                    idle.insert(at);
                    continue;
                }
                StreamAct::Receive { marks: self.kind_marks(at, rivals).into_iter().chain(own).collect() }
            };
            requests[at].stream = Some(Stream { number, act });
            requests[at].checks.retain(|check| !check.absent);
        }
        // The next iteration is a new visit.
        if let Some(first) = requests.first_mut() {
            first.ends_streams |= !numbers.is_empty();
        }
        idle
    }

    /// The user's own data and ids that a message holds, which tell it from those about other users.
    fn own_marks(&self, at: usize) -> Vec<Text> {
        let holds = |values: &[String]| {
            let mut messages = self.traffic[at].replies().zip(values);
            !same(values)
                && messages.all(|(reply, value)| {
                    is_distinctive(value) && StreamAct::fits(reply.text(), std::slice::from_ref(value))
                })
        };
        let is_earlier = |definition: &Definition| match definition {
            Definition::Generated(made, Generator::Uuid | Generator::Random { .. }) => *made < at,
            definition => definition.response().is_some_and(|from| from < at),
        };
        let variables = self.variables.all.iter().enumerate().rev().take(4096);
        let mut ids = variables
            .filter(|(_, variable)| is_earlier(&variable.definition) && !variable.droppable && holds(&variable.values));
        let id = ids.find(|(_, variable)| variable.own_object || variable.values.iter().any(|value| is_token(value)));
        // A cell may come back as HTML, so an id is the safer mark.
        let cell = || self.entries.used().find(|column| holds(&column.values)).map(|column| column.text());
        id.map(|(index, _)| variables::reference(index)).or_else(cell).into_iter().collect()
    }

    /// Constant pieces of a message that tell it from the unread ones before it.
    fn kind_marks(&self, at: usize, rivals: &[usize]) -> Vec<Text> {
        let aligned = &self.traffic[at];
        let pieces = KIND.find_iter(aligned.first().reply.text()).map(|found| found.as_str()).take(64);
        let is_constant = |piece: &&str| {
            aligned.replies().all(|reply| reply.text().contains(piece))
                && !super::shapes::tokens(piece).any(|word| is_token(word) || self.entries.is_data(word))
        };
        let pieces = pieces.filter(is_constant).collect_vec();
        let mut rivals =
            rivals.iter().rev().take(MOST_RIVALS).map(|&rival| self.traffic[rival].first().reply.text()).collect_vec();
        let mut marks = Vec::new();
        while let Some(best) =
            pieces.iter().min_by_key(|piece| rivals.iter().filter(|rival| rival.contains(**piece)).count())
        {
            let before = rivals.len();
            rivals.retain(|rival| rival.contains(best));
            if marks.len() == MOST_KIND_MARKS || (rivals.len() == before && !marks.is_empty()) {
                break;
            }
            marks.push(Text::literal(best));
        }
        marks
    }
}
