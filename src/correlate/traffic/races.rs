//! Gives the requests of one action an order that does not depend on which of them won a race.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Aligned, Sample};
use crate::{
    correlate::shapes::{is_number, is_token, names_an_identity},
    session::Role,
};

/// More calls than this in one action keep the order of the first replay.
const MOST_CALLS_TO_ORDER: usize = 200;

/// Requests that may have waited for one another keep their order. The others are sorted by name.
pub fn settle(group: Vec<Aligned>) -> Vec<Aligned> {
    let (mut primary, files): (Vec<_>, Vec<_>) = group.into_iter().partition(Aligned::is_primary);
    if (2..=MOST_CALLS_TO_ORDER).contains(&primary.len()) {
        let key = |aligned: &Aligned| {
            let exchange = aligned.first().exchange;
            // A message may answer a request whose own response is still on its way.
            (aligned.first().is_received(), exchange.url.replace(|c: char| c.is_ascii_digit(), "") + &exchange.method)
        };
        primary.sort_by_cached_key(key);
        // Calls that all follow one another are a chain, whose order may matter to the app in ways that do not show.
        let has_race = primary.iter().array_combinations().any(|[a, b]| !a.precedes(b) && !b.precedes(a));
        let with_values = |aligned| (has_race.then(|| values_of_plain_read(&aligned)).flatten(), aligned);
        let mut calls = primary.into_iter().map(with_values).collect_vec();
        for next in 0..calls.len() {
            let waiting = &calls[next..];
            let is_ready = |&index: &usize| {
                waiting
                    .iter()
                    .enumerate()
                    .all(|(other, earlier)| other == index || !waits_for(&waiting[index], earlier))
            };
            let ready = (0..waiting.len()).find(is_ready).unwrap_or_default();
            calls[next..=next + ready].rotate_right(1);
        }
        primary = calls.into_iter().map(|(_, aligned)| aligned).collect();
    }
    // A file goes before the first request that followed it, as it may be a script that supplies a value.
    primary.into_iter().merge_by(files, |call, file| !file.precedes(call)).collect()
}

type Call<'a> = (Option<HashSet<String>>, Aligned<'a>);

/// A read can have nothing from an earlier one that already sent all of its values, however the two were timed.
fn waits_for((needs, later): &Call, (had, earlier): &Call) -> bool {
    earlier.precedes(later) && !needs.as_ref().zip(had.as_ref()).is_some_and(|(needs, had)| needs.is_subset(had))
}

/// What a call sent that it could have got from the app. `None` unless all that it does is to read.
fn values_of_plain_read(aligned: &Aligned) -> Option<HashSet<String>> {
    let is_plain = |sample: &Sample| {
        let has_effects = sample.writes() || sample.reply.headers.get("set-cookie").is_some() || sample.opens_stream();
        !has_effects && sample.polls.is_empty() && sample.reply.status / 100 == 2
    };
    // One recording has no races: it gives the same order each time.
    if aligned.role != Role::Call || aligned.samples.len() < 2 || !aligned.samples.iter().all(is_plain) {
        return None;
    }
    let sent = aligned.samples.iter().map(pieces).collect_vec();
    let could_be_given = |piece: &&(String, String)| {
        let (key, value) = piece;
        let is_id = is_number(value) && (key.is_empty() || names_an_identity(key));
        is_id || value.split(' ').any(is_token) || sent[1..].iter().any(|other| !other.contains(piece))
    };
    // A short number may mean something else in each request.
    let described = |(key, value): &(String, String)| match is_number(value) {
        true => format!("{} {key} {value}", aligned.first().reply.url.path()),
        false => value.clone(),
    };
    Some(sent[0].iter().filter(could_be_given).map(described).collect())
}

/// Path segments, query fields, headers and cookies, with their names.
fn pieces(sample: &Sample) -> HashSet<(String, String)> {
    let url = &sample.reply.url;
    let segments = url.path().split('/').map(|segment| (String::new(), segment.to_owned()));
    let headers = sample.exchange.headers.iter().filter(|(name, _)| !["cookie", "referer"].contains(name));
    let headers = headers.chain(sample.exchange.headers.cookies());
    let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned()));
    segments.chain(url.query_pairs().into_owned()).chain(headers).collect()
}
