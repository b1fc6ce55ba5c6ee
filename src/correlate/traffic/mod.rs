//! Lines up the requests of the replays, in an order that does not depend on races.

mod matching;
mod messages;
mod polls;
mod races;
mod replay;
mod replies;

use std::{collections::HashMap, rc::Rc};

use bytes::Bytes;
use itertools::Itertools;

pub use self::{
    messages::{BINARY, with_messages_as_exchanges},
    polls::{Done, polling},
    replies::{ClosedReply, Replies},
};
use super::{
    Notes,
    origins::Origins,
    shapes::{is_token, same_url},
};
use crate::{
    Error, Result,
    recording::{Exchange, Recording, Response, Time},
    session::Role,
    value::Reply,
};

const ONE_REPLAY: &str = "left out: not every replay sent it";
const CACHED: &str = "not repeated: the browser asked again for a file that it may keep";

/// One answered request of one replay.
pub struct Sample<'a> {
    pub exchange: &'a Exchange,
    pub body: Bytes,
    pub response: &'a Response,
    pub reply: ClosedReply<'a>,
    role: Role,
    /// The index of the step that caused it.
    step: usize,
    /// How many documents had been asked for when the page that sent it was loaded.
    page: usize,
    /// The same request, for as long as its job was not done.
    pub polls: Vec<Sample<'a>>,
}

/// The same request in every replay.
pub struct Aligned<'a> {
    pub samples: Vec<Sample<'a>>,
    pub role: Role,
    pub step: usize,
    /// The document that was showing when it was sent.
    pub page: Option<usize>,
    pub redirected_from: Option<usize>,
}

impl<'a> Aligned<'a> {
    pub fn first(&self) -> &Sample<'a> {
        &self.samples[0]
    }

    pub fn replies(&self) -> impl Iterator<Item = &ClosedReply<'a>> {
        self.samples.iter().map(|sample| &sample.reply)
    }

    /// With their bodies.
    pub fn opened(&self) -> impl Iterator<Item = Rc<Reply>> {
        self.replies().map(ClosedReply::open)
    }

    pub fn is_primary(&self) -> bool {
        self.role != Role::Resource
    }

    pub fn is_page(&self) -> bool {
        self.role == Role::Document && self.first().is_page()
    }

    pub fn writes(&self) -> bool {
        self.first().writes()
    }

    /// A write, or a message that the page sent.
    pub fn is_by_user(&self) -> bool {
        self.writes() && !self.first().is_received()
    }

    /// Whether, in every replay, the browser had the response before it sent `later`.
    pub fn precedes(&self, later: &Self) -> bool {
        self.samples.iter().zip(&later.samples).all(|(a, b)| a.response.began <= b.exchange.started)
    }

    /// The method and path, with `*` for each segment that varies or could be a secret.
    pub fn name(&self) -> String {
        name_of(&self.first().exchange.method, &self.replies().map(|reply| reply.url.path()).collect_vec())
    }

    fn redirects_to(&self, next: &Self) -> bool {
        self.samples.iter().zip(next.replies()).all(|(sample, next)| {
            let target = sample.reply.headers.get("location").and_then(|location| sample.reply.url.join(location).ok());
            target.is_some_and(|target| same_url(&target, &next.url))
        })
    }
}

impl Sample<'_> {
    /// Whether the browser shows the response, as opposed to following or ignoring it.
    fn is_page(&self) -> bool {
        let is_download =
            self.reply.headers.get("content-disposition").is_some_and(|value| value.starts_with("attachment"));
        !self.response.is_redirect() && ![204, Response::UNANSWERED].contains(&self.reply.status) && !is_download
    }

    fn writes(&self) -> bool {
        crate::value::writes(&self.exchange.method)
    }

    /// The URL, the headers and the body, a line each, for searching.
    pub fn sent_text(&self) -> String {
        let headers = self.exchange.headers.0.iter().map(|(name, value)| format!("{name}: {value}")).join("\n");
        format!("{}\n{headers}\n{}", self.exchange.url, String::from_utf8_lossy(&self.body))
    }

    fn started(&self) -> Time {
        self.exchange.started
    }

    fn name(&self) -> String {
        name_of(&self.exchange.method, &[self.reply.url.path()])
    }

    /// Whether the response tells the browser to ask again each time.
    fn must_ask_again(&self) -> bool {
        let headers = &self.reply.headers;
        let control = headers.all("cache-control").join(",").to_ascii_lowercase();
        let says = |directive: &str| control.split(',').any(|given| given.trim() == directive);
        let may_keep =
            control.contains("max-age") || ["expires", "last-modified"].iter().any(|name| headers.get(name).is_some());
        self.reply.status < 400 && (says("no-store") || says("no-cache") || says("max-age=0") || !may_keep)
    }
}

fn name_of(method: &str, paths: &[&str]) -> String {
    let others = paths[1..].iter().map(|path| path.split('/').collect_vec()).collect_vec();
    let segments = paths[0].split('/').enumerate().map(|(index, segment)| {
        let varies = others.iter().any(|other| other.get(index) != Some(&segment));
        if varies || segment.split([';', '=']).any(is_token) { "*" } else { segment }
    });
    format!("{method} {}", segments.format("/"))
}

pub fn align<'a>(
    replays: &'a [Recording],
    replies: &'a Replies<'a>,
    origins: &Origins,
    notes: &mut Notes,
) -> Result<Vec<Aligned<'a>>> {
    let mut left_out = vec![Vec::new(); replays.len()];
    let samples = replays
        .iter()
        .zip(&mut left_out)
        .map(|(replay, left_out)| replay::samples(replay, replies, origins, left_out, notes))
        .collect_vec();
    let (matched, unmatched) = matching::match_up(samples).map_err(|sample| different_paths(&replays[0], &sample))?;
    if matched.is_empty() {
        return Err(Error::failed(format!("test \"{}\" sent no request to the app", replays[0].test))
            .help("a test must `open` a page; leave out one that only others run, with --test or --suite"));
    }
    let mut traffic = in_fixed_order(matched);
    let repeats = drop_cached_repeats(&mut traffic);
    let kept: std::collections::HashSet<_> =
        traffic.iter().flat_map(|aligned| &aligned.samples).map(|sample| &sample.exchange.url).collect();
    for (left_out, unmatched) in left_out.iter_mut().zip(&unmatched) {
        let reason = |sample: &Sample| {
            if sample.role == Role::Resource && kept.contains(&sample.exchange.url) { CACHED } else { ONE_REPLAY }
        };
        left_out.extend(
            unmatched.iter().filter(|sample| !sample.is_received()).map(|sample| (reason(sample), sample.name())),
        );
        left_out.extend(repeats.iter().map(|name| (CACHED, name.clone())));
    }
    let counts = left_out.into_iter().flat_map(|replay| replay.into_iter().counts());
    for ((reason, request), count) in counts.into_grouping_map().max() {
        notes.differs(reason, request, count);
    }
    drop_messages_without_stream(&mut traffic);
    link(&mut traffic);
    Ok(traffic)
}

fn different_paths(replay: &Recording, sample: &Sample) -> Error {
    let step = replay
        .steps
        .get(sample.step)
        .map(|step| format!(", step {} ({})", step.number, step.label))
        .unwrap_or_default();
    Error::failed(format!("test \"{}\"{step}: the replays took different paths, at {}", replay.test, sample.name()))
        .help("use data rows for which the app behaves alike, and a journey that can be repeated")
}

fn in_fixed_order(matched: Vec<Vec<Sample>>) -> Vec<Aligned> {
    let mut traffic = matched
        .into_iter()
        .map(|samples| {
            let step = samples.iter().map(|sample| sample.step).min().unwrap_or_default();
            Aligned { role: samples[0].role, step, samples, page: None, redirected_from: None }
        })
        .collect_vec();
    traffic.sort_by_key(|aligned| {
        (aligned.first().page, aligned.role != Role::Document, aligned.step, aligned.first().started())
    });
    let mut step = 0;
    for aligned in traffic.iter_mut().filter(|aligned| aligned.is_primary()) {
        step = step.max(aligned.step);
        aligned.step = step;
    }
    let groups =
        traffic.into_iter().chunk_by(|aligned| (aligned.first().page, aligned.role == Role::Document, aligned.step));
    groups.into_iter().flat_map(|(_, group)| races::settle(group.collect())).collect()
}

/// How often a browser asks again for a file that it may keep depends on the file's age, so such a file is modelled once.
fn drop_cached_repeats(traffic: &mut Vec<Aligned>) -> Vec<String> {
    let mut asks_again = HashMap::new();
    let mut dropped = Vec::new();
    traffic.retain(|aligned| {
        let urls = aligned.samples.iter().map(|sample| &sample.exchange.url).collect_vec();
        let keep = aligned.is_primary() || asks_again.insert(urls, aligned.first().must_ask_again()).unwrap_or(true);
        if !keep {
            dropped.push(aligned.first().name());
        }
        keep
    });
    dropped
}

fn drop_messages_without_stream(traffic: &mut Vec<Aligned>) {
    let mut open = std::collections::HashSet::new();
    traffic.retain(|aligned| {
        let connections = aligned.samples.iter().map(|sample| sample.exchange.connection).collect_vec();
        if aligned.is_page() {
            open.clear();
        } else if aligned.first().opens_stream() {
            open.insert(connections.clone());
        }
        !aligned.first().is_message() || open.contains(&connections)
    });
}

fn link(traffic: &mut [Aligned]) {
    let mut page = None;
    let mut open_redirects: Vec<usize> = Vec::new();
    for at in 0..traffic.len() {
        let from = open_redirects.iter().rposition(|&from| traffic[from].redirects_to(&traffic[at]));
        traffic[at].redirected_from = from.map(|position| open_redirects.remove(position));
        traffic[at].page = page;
        if traffic[at].is_page() {
            page = Some(at);
            open_redirects.clear();
        } else if traffic[at].samples.iter().all(|sample| sample.response.is_redirect()) {
            open_redirects.push(at);
        }
    }
}
