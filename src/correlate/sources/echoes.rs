//! Provenance of JSON: a page that fetches an object and sends it back is filling in a form.

use itertools::Itertools;

use crate::{
    correlate::{
        Correlator,
        sinks::Sink,
        variables::{self, Definition, Explanation},
    },
    value::{
        Extractor, Text,
        json::{Kind, Node, Step},
    },
};

const MOST_RESPONSES: usize = 8;

/// The place in an earlier response that corresponds to a place in the JSON being sent.
#[derive(Clone, Debug)]
pub struct Echo {
    at: usize,
    path: Vec<Step>,
}

impl Echo {
    pub fn member(&self, key: &str) -> Option<Self> {
        let path = self.path.iter().cloned().chain([Step::Key(key.to_owned())]).collect();
        super::candidates::is_plain_key(key).then_some(Self { at: self.at, path })
    }
}

impl Correlator<'_> {
    /// The latest fetched object, at the top of its response or just below, that most of `sent` repeats.
    pub(in crate::correlate) fn echoed_object(&self, sent: &[Node], sink: &Sink) -> Option<Echo> {
        let user = Some(&self.traffic[sink.at]).filter(|user| user.writes())?;
        let on_page = (user.page.unwrap_or_default()..sink.at).rev().take(256);
        let calls = on_page.filter(|&at| self.traffic[at].is_primary() && self.traffic[at].precedes(user));
        let replies = calls.map(|at| (at, self.traffic[at].first().reply.open()));
        replies.filter(|(_, reply)| reply.json().is_some()).take(MOST_RESPONSES).find_map(|(at, reply)| {
            let top = Echo { at, path: Vec::new() };
            let below = reply.json()?.members().filter_map(|(key, _)| top.member(key)).collect_vec();
            std::iter::once(top).chain(below).find(|echo| {
                let is_repeated = |key: &&str| {
                    let values: Option<Vec<_>> =
                        sent.iter().map(|object| object.get(key)?.scalar().map(str::to_owned)).collect();
                    values.is_some_and(|values| echo.member(key).is_some_and(|member| self.holds_at(&member, &values)))
                };
                let scalars = || sent[0].members().filter(|(_, value)| value.scalar().is_some()).map(|(key, _)| key);
                let repeated = scalars().filter(is_repeated).count();
                repeated >= 2 && repeated * 2 >= scalars().count()
            })
        })
    }

    fn holds_at(&self, echo: &Echo, values: &[String]) -> bool {
        self.traffic[echo.at].opened().zip(values).all(|(reply, value)| {
            let node = reply.json().and_then(|root| root.follow(&echo.path, &|_| None));
            node.is_some_and(|node| node.scalar() == Some(value) && is_read_exactly(node))
        })
    }

    pub(in crate::correlate) fn echoed(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let echo = sink.echo.as_ref().filter(|echo| self.holds_at(echo, values))?;
        let explanation =
            Explanation { at: echo.at, extractor: Extractor::Json(echo.path.clone()), transforms: Vec::new() };
        let is_trusted = !self.sources.rejected.contains(&explanation);
        is_trusted
            .then(|| variables::reference(self.variables.define(Definition::Extracted(explanation), values, &sink.key)))
    }
}

/// JMeter reads 1.10 as 1.1.
pub fn is_read_exactly(node: &Node) -> bool {
    !matches!(&node.kind, Kind::Bare(number) if number.contains('.'))
}
