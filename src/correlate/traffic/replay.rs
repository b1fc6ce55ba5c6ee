//! One replay's exchanges as samples: what each request was for, which step and page sent it, and what is left out.

use std::collections::HashMap;

use url::Url;

use super::{ClosedReply, Replies, Sample, messages::opens_stream, name_of, polls};
use crate::{
    correlate::{Notes, origins::Origins, shapes::same_url},
    recording::{Exchange, Recording, Response},
    session::Role,
    value::{Reply, html},
};

const OTHER_SITE: &str = "left out: another site (--allow-host includes it)";
const STREAM: &str = "left out: a response that never ends";
const CHALLENGED: &str = "left out: the app asked for Basic credentials, which a virtual user sends at once";
const UNANSWERED: &str = "left out: cancelled, or never answered";
const SUPERSEDED: &str = "left out: the page asked for the same document again at once";

const FILE_EXTENSIONS: &str = "js mjs css map ico png jpg jpeg gif svg webp avif woff woff2 ttf otf eot webmanifest";

pub fn samples<'a>(
    replay: &'a Recording,
    replies: &'a Replies<'a>,
    origins: &Origins,
    left_out: &mut Vec<(&'static str, String)>,
    notes: &mut Notes,
) -> Vec<Sample<'a>> {
    let mut samples: Vec<Sample> = Vec::new();
    let mut document: Option<usize> = None;
    let mut full_responses: HashMap<&str, &Response> = HashMap::new();
    for (index, exchange) in replay.exchanges.iter().enumerate() {
        let Ok(url) = Url::parse(&exchange.url) else { continue };
        let name = || name_of(&exchange.method, &[url.path()]);
        let role = role(exchange, &url, document.map(|at| &samples[at].reply));
        if !origins.allows(&url) {
            let host = url.host_str().unwrap_or_default().to_owned();
            if role == Role::Document && !notes.needed_hosts.contains(&host) {
                notes.needed_hosts.push(host);
            }
            left_out.push((OTHER_SITE, url.origin().ascii_serialization()));
            continue;
        }
        let Some(response) = &exchange.response else {
            left_out.push((UNANSWERED, name()));
            continue;
        };
        let is_endless = exchange.ended.is_none() || (response.headers.is_stream() && exchange.method == "GET");
        // A stream that answers a write is no subscription, and has to be read to its end.
        let is_replayable = opens_stream(exchange) || !is_endless;
        if !is_replayable {
            left_out.push((STREAM, name()));
            continue;
        }
        if is_challenge_that_was_met(replay, index) {
            left_out.push((CHALLENGED, name()));
            continue;
        }
        let content = match full_responses.get(exchange.url.as_str()) {
            Some(&full) if response.status == 304 => full,
            _ => response,
        };
        if response.status == 200 && exchange.method == "GET" {
            full_responses.insert(&exchange.url, response);
        }
        let reply = replies.closed(url, content);
        if role == Role::Document {
            document = Some(samples.len());
        }
        let (body, step) = (replies.bodies.get(exchange.body.as_ref()), step(replay, exchange));
        samples.push(Sample { exchange, body, response, reply, role, step, page: 0, polls: Vec::new() });
    }
    on_their_pages(polls::fold(samples), left_out)
}

fn on_their_pages<'a>(all: Vec<Sample<'a>>, left_out: &mut Vec<(&'static str, String)>) -> Vec<Sample<'a>> {
    let mut samples: Vec<Sample> = Vec::new();
    // Indexes into `samples`.
    let mut documents: Vec<usize> = Vec::new();
    for mut sample in all {
        if sample.role != Role::Document {
            sample.page = sending_page(sample.exchange, &samples, &documents);
        } else if let Some(&previous) = documents.last().filter(|&&previous| supersedes(&sample, &samples[previous])) {
            left_out.push((SUPERSEDED, sample.name()));
            sample.page = documents.len();
            samples[previous] = sample;
            continue;
        } else {
            documents.push(samples.len());
            sample.page = documents.len();
        }
        samples.push(sample);
    }
    samples
}

fn is_challenge_that_was_met(replay: &Recording, index: usize) -> bool {
    let asked = &replay.exchanges[index];
    let is_basic = |value: Option<&str>| value.is_some_and(|value| value.starts_with("Basic "));
    let meets = |later: &Exchange| {
        (&later.method, &later.url) == (&asked.method, &asked.url) && is_basic(later.headers.get("authorization"))
    };
    asked.response.as_ref().is_some_and(|response| response.status == 401)
        && asked.headers.get("authorization").is_none()
        && replay.exchanges[index + 1..].iter().take(64).any(meets)
}

fn step(replay: &Recording, exchange: &Exchange) -> usize {
    let begun = replay.steps.partition_point(|step| step.started <= exchange.started);
    replay.steps[..begun].iter().rposition(|step| step.interacts).unwrap_or_default()
}

/// A page that navigates twice cancels the first request, sometimes too late to be noticed.
fn supersedes(next: &Sample, previous: &Sample) -> bool {
    let asked =
        |sample: &Sample<'_>| (sample.exchange.method == "GET").then(|| (sample.exchange.url.clone(), sample.step));
    let referrers = [next, previous].map(|sample| sample.exchange.headers.get("referer"));
    previous.is_page() && asked(next).is_some() && asked(next) == asked(previous) && referrers[0] == referrers[1]
}

fn sending_page(exchange: &Exchange, samples: &[Sample], documents: &[usize]) -> usize {
    let mut shown = documents
        .iter()
        .rev()
        .map(|&at| &samples[at])
        .filter(|page| page.is_page() && page.response.began <= exchange.started);
    let is_referrer = |page: &Sample| exchange.headers.get("referer") == Some(&page.exchange.url);
    match (shown.next(), shown.next()) {
        // A page that is being left can still send.
        (Some(current), Some(previous)) if !is_referrer(current) && is_referrer(previous) => previous.page,
        (current, _) => current.map_or(0, |page| page.page),
    }
}

fn role(exchange: &Exchange, url: &Url, page: Option<&ClosedReply>) -> Role {
    let headers = &exchange.headers;
    match headers.get("sec-fetch-dest") {
        Some("document") => Role::Document,
        Some("iframe" | "frame") => Role::Frame,
        Some("empty") => Role::Call,
        _ if opens_stream(exchange) => Role::Call,
        _ if exchange.method != "GET" && !headers.is_navigation() => Role::Call,
        Some(_) => Role::Resource,
        // Over plain HTTP to another machine, browsers do not say what a request is for.
        None if headers.is_navigation() => {
            if page.is_some_and(|page| frames(&page.open(), url)) {
                Role::Frame
            } else {
                Role::Document
            }
        }
        None => {
            if is_for_a_file(exchange, url) {
                Role::Resource
            } else {
                Role::Call
            }
        }
    }
}

fn frames(page: &Reply, url: &Url) -> bool {
    let is_frame = |element: &scraper::ElementRef| matches!(element.value().name(), "iframe" | "frame");
    let sources =
        html::elements(page.html()).filter(is_frame).filter_map(|frame| page.url.join(frame.attr("src")?).ok());
    sources.into_iter().any(|source| same_url(&source, url))
}

fn is_for_a_file(exchange: &Exchange, url: &Url) -> bool {
    let accept = exchange.headers.get("accept").unwrap_or("*/*");
    if accept != "*/*" || exchange.headers.0.iter().any(|(name, _)| name.starts_with("x-")) {
        return accept.starts_with("text/css") || accept.starts_with("image/");
    }
    let extension = url.path().rsplit_once('.').map_or("", |(_, extension)| extension);
    FILE_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
        || exchange
            .response
            .as_ref()
            .is_some_and(|response| response.headers.is_media() || response.headers.media_type().ends_with("script"))
}
