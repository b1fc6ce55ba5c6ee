//! The tables `[hosts]` and `[urls]`: which requests stay.

use std::collections::HashSet;

use indexmap::IndexSet;
use regex::Regex;

use super::{Misses, Position};
use crate::{
    Result,
    config::{Config, Key},
    session::{Origin, Request, Session, Step, TestCase},
    value::{Source, Text},
};

/// What a pattern can see of a request. Values are `*`.
struct Address<'a> {
    method: &'a str,
    origin: &'a str,
    /// The path and query.
    target: String,
}

struct Rule<'a> {
    key: &'a Key,
    is_host: bool,
    keeps: Option<bool>,
    pattern: Regex,
    has_matched: bool,
}

/// Drops static files, and returns the requests to drop.
pub(super) fn apply(config: &Config, session: &mut Session, misses: &mut Misses) -> Result<HashSet<Position>> {
    // Correlation has used the hosts to keep. They are here to be checked.
    let lists = [(&config.hosts.keep, true, None), (&config.hosts.drop, true, Some(false))];
    let lists =
        lists.into_iter().chain([(&config.urls.keep, false, Some(true)), (&config.urls.drop, false, Some(false))]);
    let mut rules = Vec::new();
    for (keys, is_host, keeps) in lists {
        for key in keys {
            rules.push(Rule { key, is_host, keeps, pattern: pattern(config, key)?, has_matched: false });
        }
    }
    let (mut dropped, mut targets) = (HashSet::new(), IndexSet::new());
    let origins = session.origins.clone();
    let mut stays = |address: Address| {
        let verdicts = rules.iter_mut().filter(|rule| rule.matches(&address)).filter_map(|rule| {
            rule.has_matched = true;
            rule.keeps
        });
        let stays = verdicts.max().unwrap_or(true);
        targets.insert(address.target);
        stays
    };
    for (index, case) in session.test_cases.iter_mut().enumerate() {
        for (at, action) in case.actions_mut().enumerate() {
            for (position, request) in action.requests.iter_mut().enumerate() {
                request.resources.retain(|file| stays(Address::of("GET", &file.url, &origins)));
                dropped.extend((!stays(Address::of_request(request, &origins))).then_some((index, at, position)));
            }
        }
    }
    for Rule { key, is_host, .. } in rules.iter().filter(|rule| !rule.has_matched) {
        misses.add(if *is_host {
            let problem =
                format!("no request goes to \"{key}\" (another site comes in with the next conversion, if it is kept)");
            config.mismatch(key, problem, origins.iter().map(|origin| host_and_port(&origin.url)))
        } else {
            config.mismatch(key, format!("no request has a URL like \"{key}\""), &targets)
        })?;
    }
    Ok(dropped)
}

pub(super) fn remove(session: &mut Session, dropped: &HashSet<Position>) {
    for (index, case) in session.test_cases.iter_mut().enumerate() {
        for (at, action) in case.actions_mut().enumerate() {
            let mut positions = 0..;
            action
                .requests
                .retain(|_| positions.next().is_some_and(|position| !dropped.contains(&(index, at, position))));
        }
        case.steps.retain(|Step::Action(action)| !action.requests.is_empty());
    }
}

/// `*` is any text, and all else is itself.
fn pattern(config: &Config, key: &Key) -> Result<Regex> {
    let pattern = key.get_ref().trim().split('*').map(regex::escape).collect::<Vec<_>>().join(".*");
    Regex::new(&format!("(?is)^{pattern}$")).map_err(|_| config.fault(key, "this pattern is too long"))
}

fn host_and_port(origin: &str) -> &str {
    origin.split_once("://").map_or(origin, |(_, rest)| rest)
}

impl<'a> Address<'a> {
    fn of(method: &'a str, url: &Text, origins: &'a [Origin]) -> Self {
        let origin = origins.iter().find(|origin| Some(origin.name.as_str()) == url.origin());
        Self { method, origin: origin.map_or("", |origin| &origin.url), target: url.outline() }
    }

    /// A request that follows a link or a redirect has its path in its name alone.
    fn of_request(request: &'a Request, origins: &'a [Origin]) -> Self {
        let address = Self::of(&request.method, &request.url, origins);
        match request.name.split_once(' ') {
            Some((_, path)) if !address.target.starts_with('/') => Self { target: path.to_owned(), ..address },
            _ => address,
        }
    }
}

impl Rule<'_> {
    fn matches(&self, Address { method, origin, target }: &Address) -> bool {
        let with_port = host_and_port(origin);
        let host =
            with_port.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(with_port, |(host, _)| host);
        if self.is_host {
            return [host, with_port, origin].iter().any(|spelling| self.pattern.is_match(spelling));
        }
        let path = target.split('?').next().unwrap_or_default();
        // Only a pattern that names a host is tried on one, so that `*cart*` does not take all of cart.example.com.
        let written = self.key.get_ref().trim();
        let written = written.strip_prefix(&format!("{method} ")).unwrap_or(written);
        let names_host = written.split_once('/').is_some_and(|(start, _)| !start.trim_matches('*').is_empty());
        let starts = if names_host { vec!["", host, with_port, origin] } else { vec![""] };
        itertools::iproduct!([String::new(), format!("{method} ")], starts, [path, target])
            .any(|(method, start, end)| self.pattern.is_match(&format!("{method}{start}{end}")))
    }
}

/// `run` announces the origins, so one that gets no load must go.
pub(super) fn forget_unused_origins(session: &mut Session) {
    let requests = session.test_cases.iter().flat_map(TestCase::requests);
    let texts = requests.flat_map(|request| request.texts_sent().into_iter().chain(request.texts_after()));
    let used: HashSet<_> = texts.flat_map(Text::sources).collect();
    let is_used = |origin: &Origin| used.contains(&Source::Origin(origin.name.clone()));
    session.origins.retain(|origin| origin.name == crate::session::MAIN_ORIGIN || is_used(origin));
}
