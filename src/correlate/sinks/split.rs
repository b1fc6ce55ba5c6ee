//! Values inside a longer one.

use std::ops::Range;

use itertools::Itertools;

use super::{Sink, Site};
use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, is_number, may_hold_a_value, same, shared_end, shared_start, whole_occurrences},
    },
    recording::EntryKind,
    value::{Source, Text},
};

/// From the coarsest to the finest, so that a value is tried whole before it is cut at its own punctuation.
const SEPARATORS: [&str; 6] = ["\r\n", " \t", ",;|&\"'<>(){}[]", "/?#=", ":@", ".-_"];

/// A constant this long is the typed text, and not a word that happens to be in it.
const UNMISTAKABLE_LENGTH: usize = 12;

const LONGEST_CONSTANT: usize = 4096;
const SHORTEST_WHOLE: usize = 16;
const MOST_EDGES: usize = 14;
const LONGEST_AFFIX: usize = 32;
const MOST_CHANCE: usize = 4;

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
                text.append(inside.clone());
            }
        }
        Some(text)
    }

    /// A constant may hold today's date, or a token, between its brackets and spaces.
    pub(super) fn constant_in_pieces(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let is_edge = |c: char| "[]\r\n|".contains(c) || (c == ' ' && sink.place.ends_with("body"));
        let has_value = values[0].len() < LONGEST_CONSTANT
            && values[0].contains(is_edge)
            && values[0].split(is_edge).any(|piece| may_hold_a_value(piece) && !piece.starts_with('/'));
        let text = (has_value && !matches!(sink.site, Site::Check | Site::Path))
            .then(|| self.by_separators(values, sink))??;
        text.as_literal().is_none().then_some(text)
    }

    /// A token or a date with punctuation of its own, between constants. It must not be cut at that punctuation.
    pub(super) fn whole_inside(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let first = values[0].as_str();
        let is_edge = |at: usize| {
            first.is_char_boundary(at)
                && (!first[..at].ends_with(char::is_alphanumeric) || !first[at..].starts_with(char::is_alphanumeric))
        };
        let shortest = values.iter().map(String::len).min()?;
        let head = shared_start(values);
        let tail = shared_end(values, head);
        // Where the values differ within one line, the lines are the better pieces.
        let spans_lines = |value: &String| value.as_bytes()[head..value.len() - tail].contains(&b'\n');
        if first.contains('\n') && !values.iter().any(spans_lines) {
            return None;
        }
        let starts = (head.saturating_sub(LONGEST_AFFIX)..=head)
            .filter(|&start| is_edge(start) && !first[start..].starts_with(' '));
        let ends = (tail.saturating_sub(LONGEST_AFFIX)..=tail)
            .filter(|&end| is_edge(first.len() - end))
            .tail(MOST_EDGES / 2)
            .chain([0])
            .unique()
            .collect_vec();
        let cuts = starts
            .tail(MOST_EDGES)
            .cartesian_product(ends)
            .filter(|&(start, end)| start + end > 0 && start + end < shortest);
        cuts.sorted_by_key(|(start, end)| start + end).find_map(|(start, end)| {
            let middle = Self::each(values, |value| &value[start..value.len() - end]);
            let is_long = middle[0].len() >= SHORTEST_WHOLE
                && middle.iter().any(|middle| middle.contains(|c: char| !c.is_alphanumeric()));
            let inside = is_long.then(|| {
                self.plainly(&middle, sink)
                    .or_else(|| self.digest(&middle, sink))
                    .or_else(|| self.derived(&middle, sink))
            })??;
            let before = self.explain_piece(&Self::each(values, |value| &value[..start]), sink)?;
            let after = self.explain_piece(&Self::each(values, |value| &value[value.len() - end..]), sink)?;
            Some([before, inside, after].into_iter().collect())
        })
    }

    /// A value with a word joined to it, as in `row17`.
    pub(super) fn by_affixes(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let first = &values[0];
        let is_shared = |start: usize, end: usize| {
            let (head, tail) = (&first[..start], &first[first.len() - end..]);
            values.iter().all(|value| value.len() > start + end && value.starts_with(head) && value.ends_with(tail))
        };
        let may_be_a_word = |affix: Option<&str>| affix.is_some_and(|affix| !is_number(affix));
        let is_in_number = |at: usize| {
            at > 0 && first.as_bytes().get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_digit))
        };
        let starts = (0..first.len().min(LONGEST_AFFIX))
            .filter(|&start| may_be_a_word(first.get(..start)) && !is_in_number(start) && is_shared(start, 0));
        let ends = (0..first.len().min(LONGEST_AFFIX)).filter(|&end| {
            may_be_a_word(first.get(first.len() - end..)) && !is_in_number(first.len() - end) && is_shared(0, end)
        });
        // The values may begin or end alike by chance, so the affixes may be shorter than they look.
        let cuts = starts.tail(MOST_CHANCE).cartesian_product(ends.tail(MOST_CHANCE).collect_vec());
        cuts.filter(|&(start, end)| start + end > 0 && is_shared(start, end)).find_map(|(start, end)| {
            let inside = self.plainly(&Self::each(values, |value| &value[start..value.len() - end]), sink)?;
            Some(
                [Text::literal(&first[..start]), inside, Text::literal(&first[first.len() - end..])]
                    .into_iter()
                    .collect(),
            )
        })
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
