//! A request's headers.

use itertools::Itertools;

use super::{Sink, Site};
use crate::{
    correlate::{Correlator, shapes::same},
    session::{Header, Payload},
    value::{Source, Text, multipart},
};

/// The engine makes these, or they concern only the hop to the proxy or the browser's cache.
const NOT_REPLAYED: &str = "host connection keep-alive proxy-connection proxy-authorization te trailer transfer-encoding \
    upgrade expect priority content-length cookie if-none-match if-modified-since if-range range \
    sec-websocket-key sec-websocket-version sec-websocket-extensions";

/// The codings that every target can read.
const READABLE_CODINGS: [&str; 4] = ["gzip", "deflate", "br", "identity"];

impl Correlator<'_> {
    pub(super) fn headers(
        &mut self,
        request: &Sink,
        mut referrer: Option<Text>,
        payload: Option<&Payload>,
    ) -> Vec<Header> {
        self.refuse_other_authentication(request.at);
        let samples = &self.traffic[request.at].samples;
        // On a write, a condition is the script's and not the cache's.
        let is_replayed = |name: &&str| {
            NOT_REPLAYED.split_whitespace().all(|skipped| skipped != *name)
                || (name.starts_with("if-") && self.traffic[request.at].writes())
        };
        let names = samples[0].exchange.headers.iter().map(|(name, _)| name).unique();
        let mut headers = Vec::new();
        // Browsers shuffle some of their headers.
        for name in names.filter(is_replayed).sorted() {
            let sink = request.inner(Site::Header, "header", name);
            let values = samples
                .iter()
                .map(|sample| sample.exchange.headers.get(name).map(|_| sample.exchange.headers.all(name).join(", ")));
            let Some(values) = values.collect::<Option<Vec<_>>>() else {
                self.notes.notice(format!("{}: left out, as not every replay sent it", sink.place));
                continue;
            };
            let mut header = Header { name: title_case(name), value: Text::literal(&values[0]) };
            header.value = match name {
                "content-type" if matches!(payload, Some(Payload::Multipart(_))) => {
                    Text::literal(&format!("multipart/form-data; boundary={}", multipart::BOUNDARY))
                }
                "accept-encoding" => Text::literal(
                    &values[0].split(',').map(str::trim).filter(|coding| READABLE_CODINGS.contains(coding)).join(", "),
                ),
                "referer" => referrer.take().unwrap_or_else(|| self.referrer_of_no_page(&values, &sink)),
                "accept" | "content-type" | "cache-control" if same(&values) => header.value,
                _ if header.describes_browser() || name.starts_with("sec-fetch") => header.value,
                "authorization" if !self.notes.unsupported.is_empty() => Text::default(),
                "authorization" => self.credentials(&values, &sink),
                _ => self.explain(&values, &sink),
            };
            headers.push(header);
        }
        headers
    }

    /// Whatever follows the scheme is a secret, so where it has no other source it goes into the pool.
    fn credentials(&mut self, values: &[String], sink: &Sink) -> Text {
        let explained = self.explain(values, sink);
        let Some(literal) = explained.as_literal().filter(|_| !self.notes.supplied.contains(&sink.place)) else {
            return explained;
        };
        let (scheme, secret) = literal.split_at(literal.find(' ').map_or(0, |at| at + 1));
        if ["", "null", "undefined"].contains(&secret) {
            return explained;
        }
        [Text::literal(scheme), self.secret(secret, sink)].into_iter().collect()
    }

    /// A page's script can change the URL without loading anything.
    fn referrer_of_no_page(&mut self, values: &[String], sink: &Sink) -> Text {
        let explained = self.nested(values, sink).filter(Self::is_explained);
        let origin = self.origins.name_of(&self.traffic[sink.at].first().reply.url);
        explained
            .unwrap_or_else(|| [Source::Origin(origin.to_owned()).into(), Text::literal("/")].into_iter().collect())
    }

    fn refuse_other_authentication(&mut self, at: usize) {
        let sample = self.traffic[at].first();
        let problem = sample
            .exchange
            .headers
            .unsupported_authentication()
            .or_else(|| sample.reply.headers.unsupported_authentication());
        self.notes.unsupported.extend(problem.filter(|problem| !self.notes.unsupported.contains(problem)));
    }
}

pub(in crate::correlate) fn title_case(name: &str) -> String {
    name.split_inclusive('-').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
