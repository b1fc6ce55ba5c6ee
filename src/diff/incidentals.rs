//! What differs between two conversions of one app without making its scripts stale.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::without_tokens;
use crate::session::{Header, Request, Resource, Session, TestCase};

/// Gives `new` the app's address, the browser's version and the static files' queries and order that `old` has.
pub fn adopt_incidentals(old: &Session, new: &mut Session) {
    for origin in &mut new.origins {
        old.origins
            .iter()
            .filter(|known| known.name == origin.name)
            .for_each(|known| origin.url.clone_from(&known.url));
    }
    let headers = old.test_cases.iter().flat_map(TestCase::requests).flat_map(|request| &request.headers);
    let browser: HashMap<_, _> =
        headers.filter(|header| names_browser(header)).map(|header| (&header.name, &header.value)).collect();
    for case in &mut new.test_cases {
        let same = old.test_cases.iter().find(|known| known.name == case.name && fetch_alike(known, case));
        let mut known_requests = same.into_iter().flat_map(TestCase::requests);
        for request in case.actions_mut().flat_map(|action| &mut action.requests) {
            known_requests.next().into_iter().for_each(|known| request.resources.clone_from(&known.resources));
            for header in &mut request.headers {
                browser.get(&header.name).into_iter().for_each(|value| header.value.clone_from(value));
            }
        }
    }
}

fn names_browser(header: &Header) -> bool {
    let name = header.name.to_ascii_lowercase();
    name == "user-agent" || name.starts_with("sec-ch-")
}

/// A stamp in a query only defeats caches, so the old URL still gives the file. One in a path may not.
fn fetch_alike(old: &TestCase, new: &TestCase) -> bool {
    let file = |file: &Resource| {
        let url = file.url.described();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        (
            path.to_owned(),
            without_tokens(query).replace(|c: char| c.is_ascii_digit() || ".…".contains(c), ""),
            file.status,
        )
    };
    let files =
        |case: &TestCase| case.requests().flat_map(|request| &request.resources).map(file).collect::<HashSet<_>>();
    let outline = |request: &Request| (request.name.clone(), request.variables().map(str::to_owned).collect_vec());
    old.requests().map(outline).eq(new.requests().map(outline)) && files(old) == files(new)
}
