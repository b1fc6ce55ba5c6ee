//! A request's headers.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Sink, Site};
use crate::{
    correlate::{Correlator, shapes::same},
    session::{Header, Payload},
    value::{Source, Text, multipart},
};

/// The engine makes these, or they concern only the hop to the proxy or the browser's cache.
const NOT_REPLAYED: &str = "host connection keep-alive proxy-connection proxy-authorization te trailer transfer-encoding \
    upgrade expect priority content-length cookie if-none-match if-modified-since if-range range";

/// The codings that every target can read.
const READABLE_CODINGS: [&str; 4] = ["gzip", "deflate", "br", "identity"];

impl Correlator<'_> {
    pub(super) fn headers(
        &mut self,
        request: &Sink,
        mut referrer: Option<Text>,
        payload: Option<&Payload>,
    ) -> Vec<Header> {
        let samples = &self.traffic[request.at].samples;
        let names = samples[0].exchange.headers.0.iter().map(|(name, _)| name.as_str()).unique();
        let mut headers = Vec::new();
        // Browsers shuffle some of their headers.
        for name in names.filter(|name| NOT_REPLAYED.split_whitespace().all(|skipped| skipped != *name)).sorted() {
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
                _ if header.describes_browser() || name.starts_with("sec-") => header.value,
                _ => self.explain(&values, &sink),
            };
            headers.push(header);
        }
        headers
    }

    /// A page's script can change the URL without loading anything.
    fn referrer_of_no_page(&mut self, values: &[String], sink: &Sink) -> Text {
        let explained = self.nested(values, sink).filter(Self::is_explained);
        let origin = self.origins.name_of(&self.traffic[sink.at].first().reply.url);
        explained
            .unwrap_or_else(|| [Source::Origin(origin.to_owned()).into(), Text::literal("/")].into_iter().collect())
    }

    pub(super) fn note_cookies_of_scripts(&mut self) {
        let exchanges = &self.replays[0].exchanges;
        let set = exchanges
            .iter()
            .flat_map(|exchange| &exchange.response)
            .flat_map(|response| response.headers.all("set-cookie"));
        let set: HashSet<_> = set.filter_map(|cookie| cookie.split_once('=')).map(|(name, _)| name.trim()).collect();
        let sent = self.traffic.iter().flat_map(|aligned| aligned.first().exchange.headers.cookies());
        for name in sent.map(|(name, _)| name).unique().filter(|name| !set.contains(name)) {
            self.notes.notice(format!("the cookie `{name}` was set by a page's script, and is not sent"));
        }
    }
}

fn title_case(name: &str) -> String {
    name.split_inclusive('-').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
