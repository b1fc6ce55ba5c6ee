//! Takes a request apart into sinks, the places where a value can go, and explains each.

mod codec;
mod cookies;
mod explain;
mod headers;
mod json;
mod pairing;
mod payload;
mod split;
mod structure;
mod target;
mod url;

use std::collections::HashMap;

use itertools::Itertools;

pub use self::cookies::Jar;
pub(super) use self::headers::title_case;
use super::{
    Correlator,
    shapes::{key_words, names_an_identity, stems},
    sources::Echo,
};
use crate::{recording::Response, session::Request, value::Text};

#[derive(Clone, Debug)]
pub struct Sink {
    /// The request's position in the aligned traffic.
    pub at: usize,
    /// For the tester, and for `loadsmith.toml`.
    pub place: String,
    /// What the place is called: a field's name, or the path segment before.
    pub key: String,
    pub site: Site,
    pub echo: Option<Echo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Path,
    /// A query or form field.
    Field,
    Header,
    Body,
    /// The expected text of a check.
    Check,
}

impl Sink {
    pub fn inner(&self, site: Site, kind: &str, key: &str) -> Self {
        Self {
            at: self.at,
            place: format!("{}, {kind} {key}", self.place).trim_end().to_owned(),
            key: key.to_owned(),
            site,
            echo: None,
        }
    }

    /// What the key is about. A bare `id` is that of the object around it, or else of the request's path.
    pub fn subject(&self) -> Vec<String> {
        let telling = |text: &str| key_words(stems(text)).into_iter().filter(|word| word != "id").collect_vec();
        let around =
            self.place.split(", ").filter_map(|part| part.split_once(' ')).filter(|(kind, _)| *kind != "segment");
        match telling(&self.key) {
            own if own.is_empty() => around.filter_map(|(_, name)| telling(name).pop()).last().into_iter().collect(),
            own => own,
        }
    }

    /// Whether a value here says which object the request is about.
    pub fn identifies(&self) -> bool {
        self.site == Site::Path || (self.site != Site::Header && names_an_identity(&self.key))
    }
}

/// Any success will do for a request whose answer was not recorded.
fn expected(status: u16) -> Vec<u16> {
    if status == Response::UNANSWERED { vec![200, 201, 202, 204, 301, 302, 303, 304, 307, 308] } else { vec![status] }
}

impl Correlator<'_> {
    /// One request for each position of the aligned traffic.
    pub(super) fn requests(&mut self) -> Vec<Request> {
        let mut requests: Vec<Request> = Vec::new();
        let mut pages: HashMap<Vec<&str>, usize> = HashMap::new();
        for (at, aligned) in self.traffic.iter().enumerate() {
            let sink = Sink { at, place: aligned.name(), key: String::new(), site: Site::Body, echo: None };
            let is_message = aligned.first().is_message();
            let cookies = if aligned.is_primary() && !is_message { self.cookies_of_scripts(&sink) } else { Vec::new() };
            let (url, payload) = if is_message {
                ([self.origin(at), Text::literal("/")].into_iter().collect(), self.payload(&sink))
            } else {
                self.target_and_payload(&sink, &requests)
            };
            let mut request = Request {
                name: sink.place.clone(),
                role: aligned.role,
                connection: self.origins.number_of(&aligned.first().reply.url),
                method: aligned.first().exchange.method.clone(),
                url,
                charset: payload
                    .as_ref()
                    .filter(|payload| !payload.fields().is_empty())
                    .and_then(|_| self.form_charset(at)),
                payload,
                cookies,
                statuses: aligned.replies().flat_map(|reply| expected(reply.status)).sorted().dedup().collect(),
                ..Request::default()
            };
            if aligned.is_primary() && !is_message {
                let referrers: Option<Vec<_>> =
                    aligned.samples.iter().map(|sample| sample.exchange.headers.get("referer")).collect();
                let referrer =
                    referrers.and_then(|urls| pages.get(&urls)).map(|&page| self.url_as_fetched(page, &requests[page]));
                request.headers = self.headers(&sink, referrer, request.payload.as_ref());
                pages.insert(aligned.samples.iter().map(|sample| sample.exchange.url.as_str()).collect(), at);
            }
            requests.push(request);
        }
        requests
    }

    /// The pieces of `values` that `part` picks, one for each replay.
    pub(super) fn each(values: &[String], part: impl Fn(&str) -> &str) -> Vec<String> {
        values.iter().map(|value| part(value).to_owned()).collect()
    }

    pub(super) fn is_explained(text: &Text) -> bool {
        text.unexplained().next().is_none()
    }
}
