//! Provenance of URLs: the link, form or tag that the browser followed.

use itertools::Itertools;
use scraper::ElementRef;

use super::locate::{Wanted, hints};
use crate::{
    correlate::{
        Correlator,
        shapes::{same, same_url},
        sinks::Sink,
        variables::{Definition, Explanation},
    },
    session::Role,
    value::{Extractor, Transform, html},
};

const MOST_LINKS: usize = 6;

impl Correlator<'_> {
    /// The variable that holds the path and query of the request, read from the element that named them.
    pub(in crate::correlate) fn followed_link(&mut self, targets: &[String], sink: &Sink) -> Option<usize> {
        let (explanation, key) =
            self.markup_before(sink.at).into_iter().find_map(|at| self.link_in(at, targets, sink))?;
        Some(self.variables.define(Definition::Extracted(explanation), targets, key))
    }

    fn link_in(&self, at: usize, targets: &[String], sink: &Sink) -> Option<(Explanation, &'static str)> {
        let aligned = &self.traffic[sink.at];
        let (attribute, key) = match aligned.role {
            _ if aligned.writes() => ("action", "form action"),
            Role::Document | Role::Call => ("href", "link"),
            Role::Frame | Role::Resource => ("src", "source"),
        };
        let pages = self.traffic[at].opened().collect_vec();
        let is_right = |replay: usize, element: ElementRef| {
            let link = element.attr(attribute).filter(|link| !link.is_empty() && !link.starts_with('#'));
            link.and_then(|link| pages[replay].url.join(link).ok())
                .is_some_and(|url| same_url(&url, &aligned.samples[replay].reply.url))
        };
        let step = self.replays[0].steps.get(aligned.step).filter(|step| step.element.is_some());
        if step.is_none() && aligned.role == Role::Document {
            return None;
        }
        let hints = hints(step);
        let likeness_to_the_clicked = |link: &ElementRef| {
            let names = html::ancestors(*link)
                .chain([*link])
                .flat_map(|element| element.value().classes().chain(element.attr("id")));
            let same_text = step
                .and_then(|step| step.element.as_ref())
                .is_some_and(|query| html::read(*link, None).as_ref() == Some(&query.text));
            std::cmp::Reverse((same_text, names.filter(|name| hints.contains(name)).count()))
        };
        let links = html::elements(pages[0].html())
            .filter(|element| is_right(0, *element))
            .sorted_by_key(likeness_to_the_clicked);
        links.take(MOST_LINKS).find_map(|element| {
            let located =
                self.locate(&pages, &Wanted { element, attribute: Some(attribute), is_right: &is_right, step })?;
            // A constant URL is replaced only where the data picks the link, or something in it is dynamic.
            let is_pointless = same(targets)
                && step.is_some_and(|step| !step.columns.is_empty())
                && located.locator.row.is_none()
                && self.replays.len() > 1;
            let extractor = Extractor::Element { locator: located.locator, attribute: Some(attribute.to_owned()) };
            let explanation = Explanation { at, extractor, transforms: vec![Transform::Resolve] };
            (!located.positional && !is_pointless && !self.sources.rejected.contains(&explanation))
                .then_some((explanation, key))
        })
    }
}
