//! Finds what became of each recorded exchange in the session.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde::Serialize;
use url::Url;

use crate::{
    correlate::causes,
    recording::{Exchange, Recording},
    session::{Role, Session, TestCase},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Primary,
    Secondary,
    LeftOut,
}

pub struct Traced<'a> {
    pub exchange: &'a Exchange,
    /// The position of its action in the test case.
    pub action: usize,
    pub fate: Fate,
    /// Its method and path as the session has them, with `*` for what varies.
    pub name: Option<String>,
}

/// The session's requests by path. A `*` stands for its whole segment here.
#[derive(Default)]
struct Known {
    by_path: HashMap<String, Vec<(String, Fate)>>,
    /// For each number of segments, which of them vary in some path. The most exact come first.
    patterns: HashMap<usize, BTreeSet<Vec<bool>>>,
}

impl Known {
    fn add(&mut self, name: &str, fate: Fate) {
        let path = name.split_once(' ').map_or(name, |(_, path)| path);
        let varies = path.split('/').map(|segment| segment.contains('*')).collect_vec();
        let names = self.by_path.entry(starred(path, &varies)).or_default();
        if names.iter().all(|(known, _)| known != name) {
            names.push((name.to_owned(), fate));
        }
        self.patterns.entry(varies.len()).or_default().insert(varies);
    }

    fn find(&self, exchange: &Exchange, path: &str) -> Option<&(String, Fate)> {
        let is_stream = exchange.response.as_ref()?.headers.is_stream();
        let patterns = self.patterns.get(&path.split('/').count())?;
        let mut fitting = patterns.iter().filter_map(|varies| self.by_path.get(&starred(path, varies))).flatten();
        fitting.find(|(name, _)| is_stream || name.split(' ').next() == Some(&exchange.method))
    }
}

fn starred(path: &str, varies: &[bool]) -> String {
    path.split('/').zip(varies).map(|(segment, varies)| if *varies { "*" } else { segment }).join("/")
}

pub fn trace<'a>(session: &Session, case: &TestCase, replay: &'a Recording) -> Vec<Traced<'a>> {
    let mut known = Known::default();
    let mut has_unnamed_files = false;
    for request in case.requests() {
        known.add(&request.name, if request.role == Role::Resource { Fate::Secondary } else { Fate::Primary });
        for url in request.resources.iter().map(|file| file.url.outline()) {
            has_unnamed_files |= !url.starts_with('/');
            known.add(&format!("GET {}", url.split('?').next().unwrap_or_default()), Fate::Secondary);
        }
    }
    let starts = causes(case, &replay.steps).into_iter().enumerate();
    let starts = starts.filter_map(|(action, step)| Some((replay.steps[step?].started, action))).collect_vec();
    let traced = |exchange: &'a Exchange| {
        let is_loaded =
            |url: &Url| session.origins.iter().any(|origin| origin.url == url.origin().ascii_serialization());
        let url = Url::parse(&exchange.url).ok().filter(is_loaded);
        let found = url.as_ref().and_then(|url| known.find(exchange, url.path()));
        let may_be_a_file =
            url.is_some() && has_unnamed_files && exchange.method == "GET" && exchange.response.is_some();
        let begun = starts.partition_point(|(started, _)| *started <= exchange.started);
        Traced {
            exchange,
            action: begun.checked_sub(1).map_or(0, |last| starts[last].1),
            fate: found.map_or(if may_be_a_file { Fate::Secondary } else { Fate::LeftOut }, |(_, fate)| *fate),
            name: found.map(|(name, _)| name.clone()),
        }
    };
    replay.exchanges.iter().map(traced).collect()
}
