//! Reads that ask whether a response has changed.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::{
    correlate::{
        Correlator,
        sinks::title_case,
        traffic::Aligned,
        variables::{self, Definition, Explanation},
    },
    session::{Header, Request, Role},
    value::Extractor,
};

const UNCONDITIONAL: &str = "sent without its condition: the browser got 304, and a virtual user needs the content";
const VALIDATORS: [(&str, &str); 2] = [("etag", "if-none-match"), ("last-modified", "if-modified-since")];

impl Correlator<'_> {
    /// A read is conditional as the browser's was, unless the user needs what a 304 would lack.
    pub(super) fn add_conditions(&mut self, requests: &mut [Request], read: &HashSet<usize>) {
        let mut fetched: HashMap<Vec<&str>, usize> = HashMap::new();
        for (at, aligned) in
            self.traffic.iter().enumerate().filter(|(_, aligned)| aligned.is_primary() && !aligned.writes())
        {
            let urls = aligned.samples.iter().map(|sample| sample.exchange.url.as_str()).collect_vec();
            let unchanged = aligned.samples.iter().filter(|sample| sample.response.status == 304).count();
            let has_changed = unchanged == 0 && aligned.role == Role::Call && requests[at].poll.is_none();
            let may_ask = has_changed || (unchanged == aligned.samples.len() && !read.contains(&at));
            let conditions = fetched
                .get(&urls)
                .filter(|_| may_ask)
                .map(|&earlier| self.conditions(earlier, aligned))
                .unwrap_or_default();
            if conditions.is_empty() && unchanged > 0 {
                self.notes.differs(UNCONDITIONAL, aligned.name(), 1);
            } else if !conditions.is_empty() && !read.contains(&at) {
                requests[at].statuses =
                    [requests[at].statuses.as_slice(), &[304]].concat().into_iter().sorted().dedup().collect();
            }
            requests[at].headers.extend(conditions);
            if unchanged == 0 {
                fetched.insert(urls, at);
            }
        }
    }

    fn conditions(&mut self, earlier: usize, asking: &Aligned) -> Vec<Header> {
        let condition = |(validator, condition): (&str, &str)| {
            let sent = asking.samples.iter().map(|sample| sample.exchange.headers.get(condition));
            let values: Vec<_> = sent.clone().map(|value| value.map(str::to_owned)).collect::<Option<_>>()?;
            let explanation =
                Explanation { at: earlier, extractor: Extractor::Header(validator.to_owned()), transforms: Vec::new() };
            sent.eq(self.traffic[earlier].replies().map(|reply| reply.headers.get(validator))).then(|| Header {
                name: title_case(condition),
                value: variables::reference(self.variables.define(
                    Definition::Extracted(explanation),
                    &values,
                    validator,
                )),
            })
        };
        VALIDATORS.into_iter().filter_map(condition).collect()
    }
}
