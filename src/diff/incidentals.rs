//! What differs between two conversions of one app without making its scripts stale.

use std::collections::HashSet;

use itertools::Itertools;

use super::{changes, without_tokens};
use crate::session::{Action, Request, Resource, Session, TestCase, mentions};

/// Gives `new` the app's address that `old` has. A test case becomes the old one if they differ only in the browser's
/// version, in the order of requests that race, or in the queries of static files.
pub fn adopt_incidentals(old: &Session, new: &mut Session) {
    for origin in &mut new.origins {
        old.origins
            .iter()
            .filter(|known| known.name == origin.name)
            .for_each(|known| origin.url.clone_from(&known.url));
    }
    if changes(old, new).is_empty() {
        for (known, case) in old.test_cases.iter().zip(&mut new.test_cases) {
            if known.name == case.name
                && files(known) == files(case)
                && known.actions().map(sent).eq(case.actions().map(sent))
            {
                case.clone_from(known);
            }
        }
    }
}

/// Unlike a diff, this sees every literal: a script with an old build's hash in a call is stale.
fn sent(action: &Action) -> (Action, Vec<String>) {
    let literals = |request: &Request| {
        let headers = request.headers.iter().filter(|header| !header.describes_browser()).collect_vec();
        mentions::nameless(&(&request.method, &request.url, &request.payload, headers)).to_string()
    };
    (Action { requests: Vec::new(), ..action.clone() }, action.requests.iter().map(literals).sorted().collect())
}

/// A stamp in a query only defeats caches, so the old URL still gives the file. One in a path may not.
fn files(case: &TestCase) -> HashSet<(String, String, u16)> {
    let file = |file: &Resource| {
        let url = file.url.outline();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        (
            path.to_owned(),
            without_tokens(query).replace(|c: char| c.is_ascii_digit() || ".…".contains(c), ""),
            file.status,
        )
    };
    case.requests().flat_map(|request| &request.resources).map(file).collect()
}
