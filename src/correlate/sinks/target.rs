//! A request's URL: where a redirect, a link or a form led, or else piece by piece.

use itertools::Itertools;

use super::{Sink, payload::decoded_fields};
use crate::{
    correlate::{
        Correlator,
        shapes::{is_number, is_token, same, tokens},
        variables::{self, Definition, Explanation},
    },
    session::{Payload, Request, Role},
    value::{Extractor, Source, Text, Transform, request_target},
};

impl Correlator<'_> {
    pub(super) fn target_and_payload(&mut self, sink: &Sink, earlier: &[Request]) -> (Text, Option<Payload>) {
        let aligned = &self.traffic[sink.at];
        let mut url = self.origin(sink.at);
        if !aligned.replies().map(|reply| reply.url.origin()).all_equal() {
            url.append(Source::Unexplained(format!("{}, host", sink.place)).into());
        }
        let targets = aligned.samples.iter().map(|sample| raw_target(&sample.exchange.url).to_owned()).collect_vec();
        if let Some(from) = aligned.redirected_from.filter(|_| aligned.is_primary() || !same(&targets)) {
            let location = Explanation {
                at: from,
                extractor: Extractor::Header("Location".to_owned()),
                transforms: vec![Transform::Resolve],
            };
            url.append(variables::reference(self.variables.define(
                Definition::Extracted(location),
                &targets,
                "location",
            )));
            return (url, self.payload(sink));
        }
        let is_the_pages_own = |page: &usize| {
            self.traffic[*page].replies().map(|reply| &reply.url).eq(aligned.replies().map(|reply| &reply.url))
        };
        if let Some(page) = aligned.page.filter(|page| !same(&targets) && is_the_pages_own(page)) {
            return (self.url_as_fetched(page, &earlier[page]), self.payload(sink));
        }
        let link = self.may_be_dynamic(&targets, sink).then(|| self.followed_link(&targets, sink)).flatten();
        // Where no difference shows which part of the URL is the user's own, all of it is taken.
        let is_undecided = same(&targets) && self.may_be_dynamic(&targets, sink);
        let link = link.or_else(|| is_undecided.then(|| self.returned_link(&targets, sink))?);
        if let Some(query) = link.is_none().then(|| self.query_form(&targets, sink)).flatten() {
            url.append(self.path(&Self::each(&targets, |target| target.split('?').next().unwrap_or_default()), sink));
            return (url, Some(query));
        }
        let pieces = self.path_and_query(&targets, sink);
        url.append(match link {
            Some(link) if !self.is_safest(&pieces, sink) => {
                let own_object = self.variables.used_by(&pieces).any(|variable| variable.own_object);
                self.variables.all[link].own_object |= own_object;
                variables::reference(link)
            }
            _ => pieces,
        });
        (url, self.payload(sink))
    }

    pub(super) fn origin(&self, at: usize) -> Text {
        Source::Origin(self.origins.name_of(&self.traffic[at].first().reply.url).to_owned()).into()
    }

    fn may_be_dynamic(&self, targets: &[String], sink: &Sink) -> bool {
        let aligned = &self.traffic[sink.at];
        let chosen_by_data = self.replays[0]
            .steps
            .get(aligned.step)
            .is_some_and(|step| step.element.is_some() && !step.columns.is_empty());
        let is_suspect = |token: &str| {
            is_token(token) || (self.replays.len() == 1 && (is_number(token) || self.entries.is_data(token)))
        };
        !same(targets) || (aligned.role == Role::Document && (chosen_by_data || tokens(&targets[0]).any(is_suspect)))
    }

    /// What the user's own write returned stays right whatever others do to the page. And for a file,
    /// any source saves parsing the page.
    fn is_safest(&self, pieces: &Text, sink: &Sink) -> bool {
        let from_own_write = |source: &Source| {
            self.variables.used_by(&source.clone().into()).next().is_some_and(|variable| variable.is_sure)
        };
        let sources = pieces.sources();
        Self::is_explained(pieces)
            && (!self.traffic[sink.at].is_primary() || (!sources.is_empty() && sources.into_iter().all(from_own_write)))
    }

    /// The fields of a form that was submitted with GET.
    fn query_form(&mut self, targets: &[String], sink: &Sink) -> Option<Payload> {
        let aligned = &self.traffic[sink.at];
        let is_submission = aligned.role == Role::Document && aligned.first().exchange.method == "GET";
        let queries: Vec<_> = targets
            .iter()
            .map(|target| Some(target.split_once('?')?.1.to_owned()))
            .collect::<Option<_>>()
            .filter(|_| is_submission)?;
        let parts = decoded_fields(&queries, self.form_charset(sink.at))?;
        let form = self.submitted_form(&parts, sink)?;
        Some(Payload::Query(self.fields(&parts, Some(&form), sink)))
    }

    /// For `Referer`.
    pub(super) fn url_as_fetched(&mut self, at: usize, request: &Request) -> Text {
        let targets = self.traffic[at].replies().map(|reply| request_target(&reply.url).to_owned()).collect_vec();
        let mut url = self.origin(at);
        if targets.iter().all(|target| target == "/") {
            // This is also what a page sends when it keeps its path to itself.
            url.push_str("/");
        } else if matches!(request.payload, Some(Payload::Query(_))) {
            let fetched = Explanation { at, extractor: Extractor::Url, transforms: Vec::new() };
            url.append(variables::reference(self.variables.define(Definition::Extracted(fetched), &targets, "page")));
        } else {
            return request.url.clone();
        }
        url
    }
}

/// The path and query, byte for byte as the browser sent them.
fn raw_target(url: &str) -> &str {
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    after_scheme.find('/').map_or("/", |at| &after_scheme[at..])
}
