//! Values inside a longer one.

use std::ops::Range;

use itertools::Itertools;

use super::{Sink, Site};
use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, same, whole_occurrences},
    },
    recording::EntryKind,
    value::{Source, Text, Transform},
};

/// From the coarsest to the finest, so that a value is tried whole before it is cut at its own punctuation.
const SEPARATORS: [&str; 6] = ["\r\n", " \t", ",;|&\"'<>(){}[]", "/?#=", ":@", ".-_"];

/// A constant this long is the typed text, and not a word that happens to be in it.
const UNMISTAKABLE_LENGTH: usize = 12;

impl Correlator<'_> {
    /// Cuts the values at the user's own data.
    pub(super) fn around_data(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let spans = |needles: &[String]| -> Option<Vec<Vec<Range<usize>>>> {
            let find = |(value, needle): (&String, &String)| {
                whole_occurrences(value, needle).map(|at| at..at + needle.len()).collect_vec()
            };
            let spans = values.iter().zip(needles).map(find).collect_vec();
            (!spans[0].is_empty() && spans.iter().map(Vec::len).all_equal()).then_some(spans)
        };
        let longest_first = |needles: &[String]| std::cmp::Reverse(needles[0].len());
        let differing = self.entries.used().filter(|column| {
            (!same(&column.values) || sink.site == Site::Check)
                && column.values.iter().all(|value| is_distinctive(value))
        });
        let differing = differing
            .sorted_by_key(|column| longest_first(&column.values))
            .find_map(|column| Some((column, spans(&column.values)?)));
        if let Some((column, spans)) = differing {
            return self.around(values, &spans, &column.text(), sink);
        }
        let telling = self.typed_before(sink).filter(|typed| {
            let is_secret = typed.kind == EntryKind::Password && sink.site != Site::Path;
            let is_short_but_sure = (is_secret || sink.site == Site::Check) && is_distinctive(&typed.values[0]);
            typed.values != values && (is_short_but_sure || typed.values[0].len() >= UNMISTAKABLE_LENGTH)
        });
        let (typed, spans) = telling
            .sorted_by_key(|typed| longest_first(&typed.values))
            .find_map(|typed| Some((typed, spans(&typed.values)?)))?;
        let text = self.typed_text(typed, false, sink)?;
        self.around(values, &spans, &text, sink)
    }

    pub(super) fn around_origin(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let mut text = Text::default();
        let mut rest = values[0].as_str();
        while let Some((span, name)) = self.origins.find(rest).filter(|_| sink.site != Site::Path) {
            text.push_str(&rest[..span.start]);
            text.append(Source::Origin(name.to_owned()).into());
            rest = &rest[span.end..];
        }
        text.push_str(rest);
        text.as_literal().is_none().then_some(text)
    }

    /// Puts `inside` at each replay's `spans`, and explains what lies between them.
    fn around(&mut self, values: &[String], spans: &[Vec<Range<usize>>], inside: &Text, sink: &Sink) -> Option<Text> {
        let mut text = Text::default();
        for gap in 0..=spans[0].len() {
            let between = |(value, spans): (&String, &Vec<Range<usize>>)| {
                let start = gap.checked_sub(1).map_or(0, |before| spans[before].end);
                value[start..spans.get(gap).map_or(value.len(), |span| span.start)].to_owned()
            };
            text.append(self.explain_piece(&values.iter().zip(spans).map(between).collect_vec(), sink)?);
            if gap < spans[0].len() {
                let (before, after) = (&values[0][..spans[0][gap].start], &values[0][spans[0][gap].end..]);
                // Such as a string in a GraphQL query.
                let is_string_in_code = sink.site != Site::Check
                    && before.ends_with('"')
                    && after.starts_with('"')
                    && before.contains(['{', '(']);
                text.append(if is_string_in_code {
                    Text::value(Source::Text(inside.clone()), vec![Transform::JsonEncode])
                } else {
                    inside.clone()
                });
            }
        }
        Some(text)
    }

    pub(super) fn by_separators(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let pieces = SEPARATORS.iter().find_map(|separators| common_pieces(values, separators))?;
        let mut text = Text::default();
        let mut inner = sink.clone();
        for piece in pieces {
            text.append(self.explain_piece(&piece, &inner)?);
            if same(&piece) && piece[0].contains(char::is_alphabetic) && piece[0].len() < 40 {
                inner.key = format!("{} {}", sink.key, piece[0]);
            }
        }
        Some(text)
    }
}

/// Cuts each value into pieces that correspond. Where the separators do not line up, the pieces are
/// a common start, a middle, and a common end.
fn common_pieces(values: &[String], separators: &str) -> Option<Vec<Vec<String>>> {
    let cut = |value: &String| {
        let runs = value.chars().chunk_by(|c| separators.contains(*c));
        runs.into_iter().map(|(is_separator, run)| (is_separator, run.collect::<String>())).collect_vec()
    };
    let runs = values.iter().map(cut).collect_vec();
    let shortest = runs.iter().map(Vec::len).min()?;
    let lined_up = runs
        .iter()
        .map(|runs| runs.iter().map(|(is_separator, run)| is_separator.then_some(run)).collect_vec())
        .all_equal();
    if lined_up {
        return (shortest > 1)
            .then(|| (0..shortest).map(|index| runs.iter().map(|runs| runs[index].1.clone()).collect()).collect());
    }
    let start = (0..shortest).take_while(|&index| runs.iter().map(|runs| &runs[index]).all_equal()).count();
    let end =
        (1..=shortest - start).take_while(|&back| runs.iter().map(|runs| &runs[runs.len() - back]).all_equal()).count();
    let joined = |range: &dyn Fn(usize) -> Range<usize>| {
        runs.iter().map(|runs| runs[range(runs.len())].iter().map(|(_, run)| run).join("")).collect_vec()
    };
    (start + end > 0).then(|| {
        vec![joined(&|_| 0..start), joined(&|length| start..length - end), joined(&|length| length - end..length)]
    })
}
