//! Cookies that a page's script set. All others belong to the engine's jar.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::{Sink, Site, codec::Codec};
use crate::{
    correlate::{Correlator, shapes::is_token},
    recording::Recording,
    session::Header,
};

pub struct Jar<'a> {
    /// In each replay, the names and values that responses set.
    from_app: Vec<HashSet<(&'a str, &'a str)>>,
    /// By host and name, what the session has put there.
    from_scripts: HashMap<(String, &'a str), Vec<String>>,
}

impl<'a> Jar<'a> {
    pub fn new(replays: &'a [Recording]) -> Self {
        let set_in = |replay: &'a Recording| {
            let responses = replay.exchanges.iter().flat_map(|exchange| &exchange.response);
            let pairs = responses.flat_map(|response| response.headers.all("set-cookie"));
            let pairs = pairs.filter_map(|cookie| cookie.split(';').next()?.split_once('='));
            pairs.map(|(name, value)| (name.trim(), value.trim())).collect()
        };
        Self { from_app: replays.iter().map(set_in).collect(), from_scripts: HashMap::new() }
    }

    pub fn was_set_by_app(&self, name: &str, values: &[String]) -> bool {
        self.from_app.iter().zip(values).any(|(set, value)| set.contains(&(name, value)))
    }
}

impl Correlator<'_> {
    pub(super) fn cookies_of_scripts(&mut self, request: &Sink) -> Vec<Header> {
        let samples = &self.traffic[request.at].samples;
        let host = samples[0].reply.url.host_str().unwrap_or_default();
        let mut cookies = Vec::new();
        for (name, own) in samples[0].exchange.headers.cookies().unique_by(|(name, _)| *name).sorted() {
            let sent = samples.iter().map(|sample| sample.exchange.headers.cookies().find(|(other, _)| *other == name));
            let Some(values) = sent.map(|cookie| Some(cookie?.1.to_owned())).collect::<Option<Vec<_>>>() else {
                if !self.jar.was_set_by_app(name, &[own.to_owned()]) && !name.split(['_', '-', '.']).any(is_token) {
                    self.notes.notice(format!("the cookie `{name}` is not sent, as not every replay had it"));
                }
                continue;
            };
            if self.jar.was_set_by_app(name, &values) {
                self.jar.from_scripts.remove(&(host.to_owned(), name));
                continue;
            }
            if self.jar.from_scripts.insert((host.to_owned(), name), values.clone()).as_ref() == Some(&values) {
                continue;
            }
            // No script has run before the first page. Such a cookie is from an earlier visit, and may be a person's session.
            if self.traffic[request.at].page.is_none() {
                self.notes.notice(format!("the cookie `{name}` is from before the recording, and is not sent"));
                continue;
            }
            let sink = Sink { place: format!("cookie {name}"), ..request.inner(Site::Header, "cookie", name) };
            let value = self.explain_encoded(&values, Codec::Path, &sink);
            if Self::is_explained(&value) {
                cookies.push(Header { name: name.to_owned(), value });
            } else {
                self.notes.notice(format!(
                    "nothing explains the value at \"{}\", which a script set; it is not sent",
                    sink.place
                ));
            }
        }
        cookies
    }
}
