//! Numbers that the page counts up.

use itertools::Itertools;
use regex::Regex;

use super::Demand;
use crate::{
    correlate::{
        Correlator,
        shapes::{is_number, same},
        sinks::{Sink, Site},
        traffic::{Aligned, Sample},
        variables::{self, Definition},
    },
    value::{Text, Transform},
};

/// How far a number may have been counted on from one that is known.
const MOST_STEPS: i64 = 8;
const MOST_VARIABLES: usize = 64;

impl Correlator<'_> {
    /// A counter whose values depend on how often the page polled, or on what else only some replays sent.
    pub(in crate::correlate) fn counter(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let aligned = &self.traffic[sink.at];
        if !values.iter().all(|value| is_number(value))
            || matches!(sink.site, Site::Path | Site::Check)
            || !aligned.is_primary()
        {
            return None;
        }
        let key = sink.key.rsplit(' ').next().filter(|key| !key.is_empty())?;
        let (page, start) = [None, aligned.page].into_iter().unique().find_map(|page| {
            let known = self.sources.counters.get(&(key.to_owned(), page)).copied();
            let start = known.unwrap_or_else(|| self.start_of_counter(key, page));
            self.sources.counters.insert((key.to_owned(), page), start);
            Some((page, start?))
        })?;
        let definition = Definition::Counter { first: page.unwrap_or_default(), start };
        Some(variables::reference(self.variables.define(definition, &[key.to_owned()], key)))
    }

    fn start_of_counter(&self, key: &str, page: Option<usize>) -> Option<i64> {
        let varies = |aligned: &&Aligned| aligned.samples.iter().any(|sample| !sample.polls.is_empty());
        let span = match page {
            Some(page) => {
                &self.traffic[page + 1
                    ..page + 1 + self.traffic[page + 1..].iter().take_while(|later| later.page == Some(page)).count()]
            }
            None => self.traffic,
        };
        // Without polling, the same calls are made each time, and their recorded numbers stay right.
        span.iter().find(varies)?;
        let number =
            Regex::new(&format!(r#"(?im)(?:^|[?&"<]){}(?:=|": ?"?|: |>)(\d{{1,9}})\b"#, regex::escape(key))).ok()?;
        let sent = |sample: &Sample| number.captures(&sample.sent_text())?[1].parse::<i64>().ok();
        let sequence = |replay: usize| {
            let samples = span.iter().filter(|aligned| aligned.is_primary()).map(|aligned| &aligned.samples[replay]);
            samples.flat_map(|sample| sample.polls.iter().chain([sample])).filter_map(sent).collect_vec()
        };
        let sequences = (0..self.replays.len()).map(sequence).collect_vec();
        let start = sequences.iter().map(|numbers| numbers.first().copied()).all_equal_value().ok()??;
        let counts = sequences.iter().all(|numbers| numbers.iter().tuple_windows().all(|(a, b)| a + 1 == *b));
        (counts && sequences.iter().any(|numbers| numbers.len() > 1)).then_some(start)
    }

    /// A number that lies the same few steps beyond one of the same name, as a next version does.
    pub(in crate::correlate) fn counted_on(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let numbers: Vec<i64> =
            values.iter().map(|value| value.parse().ok().filter(|_| is_number(value))).collect::<Option<_>>()?;
        if same(values) || sink.site == Site::Check {
            return None;
        }
        (1..=MOST_STEPS).find_map(|steps| {
            let bases = numbers.iter().map(|number| (number - steps).to_string()).collect_vec();
            let recent = self.variables.all.iter().enumerate().rev().take(MOST_VARIABLES);
            let mut earlier = recent.filter(|(_, variable)| variable.key == sink.key && variable.values == bases);
            let earlier = earlier.next().map(|(index, _)| variables::reference(index));
            let base = earlier.or_else(|| (steps == 1).then(|| self.find(&bases, sink, Demand::SameKey))?)?;
            Some(base.transformed([Transform::Add(steps)]))
        })
    }
}
