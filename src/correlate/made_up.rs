//! Values that a test made up and typed, such as a unique e-mail address. Each user makes up its own.

use itertools::Itertools;

use super::{
    Correlator,
    shapes::{is_distinctive, is_number, same, shared_end, shared_start, tokens},
    sinks::Sink,
    sources::Demand,
};
use crate::value::{Generator, Text};

const DIGITS: &str = "0123456789";
const CLASSES: [&str; 5] = [DIGITS, "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"];

impl Correlator<'_> {
    pub(super) fn made_up(&mut self, values: &[String], sink: &Sink) -> Text {
        if let Some(known) = self.known_otherwise(values, sink) {
            return known;
        }
        let words = values.iter().map(|value| tokens(value).map(str::to_owned).collect_vec()).collect_vec();
        let is_one_piece = !words.iter().map(Vec::len).all_equal() || words[0].len() < 2;
        let text = match is_one_piece {
            true => self.drawn_between_affixes(values, sink),
            false => {
                let word = |at: usize| self.made_up(&words.iter().map(|words| words[at].clone()).collect_vec(), sink);
                (0..words[0].len()).map(word).collect()
            }
        };
        self.remember_made(values, text, sink)
    }

    /// The test may have read it from a page. A number from the clock is drawn instead, as users would share it.
    fn known_otherwise(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if same(values) {
            return Some(Text::literal(&values[0]));
        }
        self.made_before(values)
            .or_else(|| is_distinctive(&values[0]).then(|| self.find(values, sink, Demand::Any))?)
            .or_else(|| (!is_number(&values[0])).then(|| self.time(values, sink))?)
            .or_else(|| self.random(values, sink))
    }

    fn drawn_between_affixes(&mut self, values: &[String], sink: &Sink) -> Text {
        // Digits that the replays share are only the slow end of a clock or a counter.
        let first = &values[0];
        let start =
            first[..first.floor_char_boundary(shared_start(values))].trim_end_matches(|c: char| c.is_ascii_digit());
        let end = &first[first.ceil_char_boundary(first.len() - shared_end(values, start.len()))..];
        let end = end.trim_start_matches(|c: char| c.is_ascii_digit());
        let middles = Self::each(values, |value| &value[start.len()..value.len() - end.len()]);
        let middle = self.known_otherwise(&middles, sink).unwrap_or_else(|| self.drawn(&middles, sink));
        [Text::literal(start), middle, Text::literal(end)].into_iter().collect()
    }

    fn drawn(&mut self, values: &[String], sink: &Sink) -> Text {
        let length = values.iter().map(|value| value.chars().count()).max().unwrap_or_default();
        let is_used = |class: &&&str| values.iter().any(|value| value.contains(|c| class.contains(c)));
        let alphabet = match CLASSES.iter().filter(is_used).join("") {
            none if none.is_empty() => CLASSES[1..3].concat(),
            // A number that starts with 0 is no JSON, and comes back shorter.
            digits if digits == DIGITS => DIGITS[1..].to_owned(),
            used => used,
        };
        let drawn = self.generated(Generator::Random { length, alphabet }, values, sink);
        self.as_a_guess(drawn, sink)
    }
}
