//! What goes beyond one request and its response: polling, streams, and asking whether a response has changed.

mod conditions;
mod streams;

use std::collections::HashSet;

use itertools::Itertools;

use super::{
    Correlator,
    traffic::{Done, polling},
    variables::{Definition, Explanation},
};
use crate::session::{Poll, Request};

impl Correlator<'_> {
    /// Returns the positions of received messages that nothing waits for.
    pub(super) fn add_flows(&mut self, requests: &mut [Request]) -> HashSet<usize> {
        for (at, request) in requests.iter_mut().enumerate() {
            request.poll = self.poll(at);
        }
        let texts = requests.iter().flat_map(|request| request.texts_sent().into_iter().chain(request.texts_after()));
        let definitions = texts.flat_map(|text| self.variables.used_by(text)).map(|variable| &variable.definition);
        let mut read: HashSet<_> = definitions.filter_map(Definition::response).collect();
        read.extend(
            requests
                .iter()
                .positions(|request| request.poll.is_some() || request.checks.iter().any(|check| !check.absent)),
        );
        self.add_conditions(requests, &read);
        self.add_streams(requests, &read)
    }

    fn poll(&mut self, at: usize) -> Option<Poll> {
        let aligned = &self.traffic[at];
        let (Some(done), pause_ms) = polling(&aligned.samples)? else {
            self.notes.notice(format!(
                "{}: the page asked repeatedly, with no common sign of an end; it is sent once",
                aligned.name()
            ));
            return None;
        };
        let statuses = aligned.samples.iter().flat_map(|sample| &sample.polls).map(|poll| poll.reply.status);
        let waiting = statuses.filter(|status| *status != aligned.first().reply.status).sorted().dedup().collect();
        let Done::Value(extractor, equals) = done else {
            return Some(Poll { pause_ms, waiting, variable: None, equals: None });
        };
        let states =
            aligned.opened().map(|reply| extractor.extract(&reply, &|_| None).unwrap_or_default()).collect_vec();
        let state = Definition::Extracted(Explanation { at, extractor, transforms: Vec::new() });
        Some(Poll {
            pause_ms,
            waiting,
            variable: Some(self.variables.define(state, &states, "job state").to_string()),
            equals,
        })
    }
}
