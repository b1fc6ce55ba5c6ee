//! What the tester should know about a converted test.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Doubt, Evidence};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Notes {
    /// Where a virtual user does not do what the browser did.
    pub differences: Vec<Difference>,
    /// Assertions with no counterpart in HTTP.
    pub unchecked: Vec<String>,
    /// The places of values that differed between the replays and have no source.
    pub unexplained: Vec<String>,
    /// Requests that a virtual user would send wrongly.
    pub unsupported: Vec<String>,
    /// Other sites that the journey went through.
    pub needed_hosts: Vec<String>,
    pub notices: Vec<String>,
    /// Why each variable is one.
    #[serde(rename = "evidence")]
    pub reasons: Vec<Reason>,
    /// Choices of encoding for which another is left to try.
    #[serde(skip)]
    pub encodings: Vec<Doubt>,
    /// The places at which `loadsmith.toml` supplied a value.
    #[serde(skip)]
    pub supplied: Vec<String>,
    #[serde(skip)]
    pub(super) usage: super::supplied::Usage,
    /// By variable. It holds recorded values, so it is never written.
    #[serde(skip)]
    pub evidence: BTreeMap<String, Evidence>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub reason: &'static str,
    /// How often each request was affected, in the replay where that was most.
    pub requests: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub variable: String,
    /// The request that it is read from, or before which it is made.
    pub request: String,
    /// The extractor or generator, as in the session.
    pub source: serde_json::Value,
    pub transforms: Vec<crate::value::Transform>,
    pub differs_between_replays: bool,
    pub why: &'static str,
    pub used_by: Vec<String>,
}

impl Notes {
    pub(super) fn differs(&mut self, reason: &'static str, request: String, count: usize) {
        let at = self.differences.binary_search_by_key(&reason, |difference| difference.reason).unwrap_or_else(|at| {
            self.differences.insert(at, Difference { reason, requests: BTreeMap::new() });
            at
        });
        *self.differences[at].requests.entry(request).or_default() += count;
    }

    pub(super) fn notice(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }
}
