//! Provenance of URLs: the address that the app returned for what the user has just made.

use crate::{
    correlate::{
        Correlator,
        shapes::same_url,
        sinks::Sink,
        variables::{Definition, Explanation},
    },
    value::{Extractor, Transform, json::Step},
};

const MOST_REQUESTS: usize = 256;
const DEEPEST_KEY: usize = 3;

impl Correlator<'_> {
    /// The variable that holds the path and query of the request, read from the JSON that answered a write.
    pub(in crate::correlate) fn returned_link(&mut self, targets: &[String], sink: &Sink) -> Option<usize> {
        let user = &self.traffic[sink.at];
        let earlier = (0..sink.at).rev().take(MOST_REQUESTS);
        let mut writes = earlier.filter(|&at| self.traffic[at].writes() && self.traffic[at].precedes(user));
        let explanation = writes.find_map(|at| self.link_in_json(at, sink))?;
        Some(self.variables.define(Definition::Extracted(explanation), targets, "link"))
    }

    /// The member nearest to the top. An item of a list could be someone else's.
    fn link_in_json(&self, at: usize, sink: &Sink) -> Option<Explanation> {
        let leads_there = |path: &[Step]| {
            self.traffic[at].opened().zip(self.traffic[sink.at].replies()).all(|(reply, asked)| {
                let link = reply.json().and_then(|root| root.follow(path, &|_| None)?.scalar());
                link.and_then(|link| reply.url.join(link).ok()).is_some_and(|url| same_url(&url, &asked.url))
            })
        };
        let reply = self.traffic[at].first().reply.open();
        let mut level = vec![(Vec::new(), reply.json()?)];
        for _ in 0..DEEPEST_KEY {
            let members = level.iter().flat_map(|(path, node)| {
                let plain = node.members().filter(|(key, _)| super::candidates::is_plain_key(key));
                plain.map(|(key, value)| ([path.as_slice(), &[Step::Key(key.to_owned())]].concat(), value))
            });
            level = members.collect();
            let holders = level.iter().filter(|(path, node)| {
                node.scalar().is_some_and(|link| link.contains('/') && !link.contains([' ', '<'])) && leads_there(path)
            });
            let mut found = holders.map(|(path, _)| Explanation {
                at,
                extractor: Extractor::Json(path.clone()),
                transforms: vec![Transform::Resolve],
            });
            if let Some(explanation) = found.find(|explanation| !self.sources.rejected.contains(explanation)) {
                return Some(explanation);
            }
        }
        None
    }
}
