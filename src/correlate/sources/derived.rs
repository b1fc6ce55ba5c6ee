//! Values that a script changed, or took out of a larger one, before it sent them.

use itertools::Itertools;

use super::contents::Content;
use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, whole_occurrences},
        sinks::Sink,
    },
    value::{Text, Transform},
};

const LONGEST_VALUE: usize = 4096;

impl Correlator<'_> {
    pub(in crate::correlate) fn derived(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if values[0].len() > LONGEST_VALUE {
            return None;
        }
        self.changed_data(values)
            .or_else(|| self.in_contents(values, sink))
            .or_else(|| self.in_other_case(values, sink))
    }

    fn changed_data(&self, values: &[String]) -> Option<Text> {
        let changes = [Transform::Lower, Transform::Upper, Transform::Slug];
        self.entries.used().cartesian_product(changes).find_map(|(column, change)| {
            let fits =
                column.values.iter().zip(values).all(|(cell, value)| change.apply(cell, None).as_ref() == Some(value));
            (fits && is_distinctive(&values[0])).then(|| column.text().transformed([change]))
        })
    }

    fn in_other_case(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let change = [Transform::Lower, Transform::Upper]
            .into_iter()
            .find(|change| values.iter().all(|value| change.apply(value, None).as_ref() == Some(value)))?;
        if !is_distinctive(&values[0]) || !values[0].contains(char::is_alphabetic) {
            return None;
        }
        self.recent_before(sink.at).into_iter().find_map(|at| {
            let spelled = |(contents, value): (&Vec<Content>, &String)| {
                let wanted = value.to_ascii_lowercase();
                contents.iter().rev().find_map(|Content { text, .. }| {
                    let start = text.to_ascii_lowercase().find(&wanted)?;
                    Some(text[start..start + value.len()].to_owned())
                })
            };
            let originals: Vec<_> = self.contents(at).iter().zip(values).map(spelled).collect::<Option<_>>()?;
            let original = (originals != values)
                .then(|| self.plainly(&originals, sink).or_else(|| self.in_contents(&originals, sink)))??;
            Some(original.transformed([change.clone()]))
        })
    }

    /// The value is part of a larger one that can be read: in base64, or after something that changes too.
    pub(in crate::correlate) fn in_contents(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        self.recent_before(sink.at).into_iter().find_map(|at| {
            let contents = self.contents(at);
            let innermost = |(contents, value): (&Vec<Content>, &String)| {
                let holds = |content: &Content| {
                    is_distinctive(value) && whole_occurrences(&content.text, value).next().is_some()
                };
                contents.iter().rposition(|content| content.text == *value).or_else(|| contents.iter().rposition(holds))
            };
            let mut places: Vec<_> = contents.iter().zip(values).map(innermost).collect::<Option<_>>()?;
            let (mut inner, mut steps) = (values.to_vec(), Vec::new());
            loop {
                let here = contents.iter().zip(&places).map(|(contents, &place)| &contents[place]).collect_vec();
                let texts = here.iter().map(|content| content.text.clone()).collect_vec();
                // Where no way leads from this content, one may from the next around it.
                if let Some((cuts, _)) = self.ways_within(&texts, &inner).into_iter().next() {
                    let wrapped: Option<Vec<_>> = here.iter().map(|content| content.wrapped_as.clone()).collect();
                    steps.splice(0..0, wrapped.iter().map(|_| Transform::Base64Decode).chain(cuts));
                    inner = wrapped.unwrap_or(texts);
                    if let Some(whole) = (inner != values).then(|| self.read_as_it_is(&inner, sink)).flatten() {
                        return Some(whole.transformed(steps));
                    }
                }
                places = here.iter().map(|content| content.parent).collect::<Option<_>>()?;
            }
        })
    }

    fn read_as_it_is(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        self.find(values, sink, super::Demand::Unambiguous).or_else(|| self.cookie(values, sink))
    }
}
