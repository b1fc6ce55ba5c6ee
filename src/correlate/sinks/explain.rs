//! Explains the decoded value of one sink, by the strongest evidence there is.

use super::{Sink, Site};
use crate::{
    correlate::{
        Correlator,
        entries::{Typed, names_agree},
        shapes::{base64_text, is_distinctive, is_number, is_token, same},
        sources::Demand,
        variables::{self, Definition},
    },
    recording::{EntryKind, Provider},
    value::{Generator, LONG_VALUE, Source, Text, Transform},
};

impl<'a> Correlator<'a> {
    pub(in crate::correlate) fn explain(&mut self, values: &[String], sink: &Sink) -> Text {
        self.supplied(values, sink)
            .or_else(|| sink.echo.is_some().then(|| self.typed(values, sink).or_else(|| self.echoed(values, sink)))?)
            .or_else(|| self.explain_piece(values, sink))
            .unwrap_or_else(|| Source::Unexplained(sink.place.clone()).into())
    }

    /// `None` where the values differ and something in them has no source.
    pub(in crate::correlate) fn explain_piece(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if same(values) {
            return Some(self.constant(values, sink));
        }
        if values[0].len() <= LONG_VALUE {
            self.sources.sent.push(values.to_vec());
        }
        if values.iter().any(String::is_empty) {
            return self.typed(values, sink);
        }
        self.plainly(values, sink)
            .or_else(|| Some(self.entries.columns.iter().find(|column| column.values == values)?.text()))
            .or_else(|| self.nested(values, sink))
            .or_else(|| self.around_data(values, sink))
            .or_else(|| self.derived(values, sink))
            .or_else(|| self.random(values, sink).map(|random| self.remember_made(values, random, sink)))
            .or_else(|| self.digest(values, sink))
            .or_else(|| self.whole_inside(values, sink))
            .or_else(|| self.by_separators(values, sink))
            .or_else(|| self.by_affixes(values, sink))
            .or_else(|| self.counted_on(values, sink))
            .or_else(|| self.random_text(values, sink))
    }

    /// By a source that holds the values as they are.
    pub(in crate::correlate) fn plainly(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if same(values) {
            return Some(self.constant(values, sink));
        }
        self.typed(values, sink)
            .or_else(|| Some(self.entries.column_equal_to(values, &sink.key)?.text()))
            .or_else(|| self.by_app_or_browser(values, sink))
    }

    fn by_app_or_browser(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        // A file's time stamp is only there to defeat caches, so the clock serves better than a page.
        let early_time = if self.traffic[sink.at].is_primary() { None } else { self.time(values, sink) };
        early_time
            .or_else(|| self.made_before(values))
            .or_else(|| self.cookie_named_like(values, sink))
            .or_else(|| self.counter(values, sink))
            .or_else(|| {
                let found = self.find(values, sink, Demand::Any)?;
                let is_by_position = self.variables.used_by(&found).any(|variable| variable.is_by_position);
                Some(is_by_position.then(|| self.in_contents(values, sink)).flatten().unwrap_or(found))
            })
            .or_else(|| self.cookie(values, sink))
            .or_else(|| self.time(values, sink).map(|time| self.remember_made(values, time, sink)))
    }

    /// A value on which the replays agree stays literal, unless it is known to come from somewhere.
    fn constant(&mut self, values: &[String], sink: &Sink) -> Text {
        let value = &values[0];
        if value.is_empty() {
            return Text::default();
        }
        self.typed(values, sink)
            .or_else(|| self.chosen_by_data(values, sink))
            .or_else(|| self.counter(values, sink))
            .or_else(|| self.time(values, sink))
            .or_else(|| self.constant_from_app(values, sink))
            .or_else(|| self.digest(values, sink))
            .or_else(|| self.nested(values, sink))
            .or_else(|| self.around_data(values, sink))
            .or_else(|| self.around_origin(values, sink))
            .or_else(|| self.constant_in_pieces(values, sink))
            .or_else(|| {
                value
                    .split(' ')
                    .skip(1)
                    .any(|word| sink.site == Site::Header && is_encoded_or_token(word))
                    .then(|| self.by_separators(values, sink))?
            })
            .or_else(|| self.token_without_source(value, sink))
            .unwrap_or_else(|| Text::literal(value))
    }

    fn constant_from_app(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if !self.traffic[sink.at].is_primary() || sink.site == Site::Check {
            return None;
        }
        if is_token(&values[0]) {
            return self
                .cookie_named_like(values, sink)
                .or_else(|| self.find(values, sink, Demand::Unambiguous))
                .or_else(|| self.cookie(values, sink));
        }
        // Each user's first order may be number 1, and one user has the same id in every replay.
        let could_be_an_id = sink.identifies() && is_number(&values[0]) && values[0] != "0";
        could_be_an_id
            .then(|| self.find(values, sink, if self.entries.same_user { Demand::SameKey } else { Demand::OwnWrite }))?
    }

    fn token_without_source(&mut self, value: &str, sink: &Sink) -> Option<Text> {
        if !is_token(value) || !self.traffic[sink.at].is_primary() {
            return None;
        }
        let aligned = &self.traffic[sink.at];
        let page_step = aligned.page.map_or(0, |page| self.traffic[page].step);
        let follows_password =
            self.typed_before(sink).any(|typed| typed.kind == EntryKind::Password && typed.step >= page_step);
        if sink.site == Site::Header || (aligned.writes() && follows_password && sink.site != Site::Path) {
            // Most likely a credential or its digest, which belongs in the pool and not in a script.
            return Some(self.secret(value, sink));
        }
        if self.replays.len() == 1 {
            self.notes.notice(format!("{}: looks dynamic but has no source, and is sent as recorded", sink.place));
        }
        None
    }

    pub(super) fn secret(&mut self, value: &str, sink: &Sink) -> Text {
        self.data.holds_password = true;
        Source::Column(self.data.column_for(&sink.key, value)).into()
    }

    /// The entries made before the sink's request, the latest first.
    pub(in crate::correlate) fn typed_before(&self, sink: &Sink) -> impl Iterator<Item = &'a Typed> + use<'a> {
        let step = self.traffic[sink.at].step;
        self.entries.up_to(step).filter(|typed| typed.kind != EntryKind::Choice)
    }

    fn typed(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let aligned = &self.traffic[sink.at];
        let page_step = aligned.page.map_or(0, |page| self.traffic[page].step);
        let is_named = |typed: &Typed| names_agree(&typed.field, &sink.key);
        let is_no_chance = |typed: &Typed| {
            let recent = typed.step >= page_step && sink.site != Site::Path && aligned.is_primary();
            let telling = !same(values)
                || recent
                || sink.site == Site::Check
                || (typed.kind == EntryKind::Password && sink.site != Site::Path);
            telling && values.iter().all(|value| is_distinctive(value))
        };
        let equal = |typed: &&Typed| {
            typed
                .values
                .iter()
                .zip(values)
                .all(|(typed, sent)| typed == sent || (typed.contains('\n') && crlf(typed) == *sent))
        };
        let candidates = || self.typed_before(sink).filter(equal);
        let typed =
            candidates().find(|typed| is_named(typed)).or_else(|| candidates().find(|typed| is_no_chance(typed)))?;
        let line_ends_change = match values.iter().find(|value| value.contains('\n')) {
            Some(sent) => sent.contains("\r\n"),
            None => sink.site == Site::Field,
        };
        self.typed_text(typed, line_ends_change, sink)
    }

    pub(super) fn typed_text(&mut self, typed: &Typed, with_crlf: bool, sink: &Sink) -> Option<Text> {
        let piece = |(from, values): &(Provider, Vec<String>)| match from {
            Provider::Script if !same(values) => Some(self.made_up(values, sink)),
            Provider::Script => Some(Text::literal(&if with_crlf { crlf(&values[0]) } else { values[0].clone() })),
            Provider::Column(name) => {
                let multiline = with_crlf && self.entries.column(name)?.multiline;
                Some(Text::value(
                    Source::Column(name.clone()),
                    multiline.then_some(Transform::Crlf).into_iter().collect(),
                ))
            }
            Provider::Page if same(values) => {
                self.find(values, sink, Demand::Unambiguous).or_else(|| Some(Text::literal(&values[0])))
            }
            Provider::Page => self
                .by_app_or_browser(values, sink)
                .or_else(|| self.derived(values, sink))
                .or_else(|| self.random(values, sink)),
        };
        typed.pieces.iter().map(piece).collect()
    }

    /// The data may choose an option or a URL, and the replays' rows may happen to choose alike.
    fn chosen_by_data(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let aligned = self.traffic.get(sink.at).filter(|aligned| aligned.is_primary() && sink.site != Site::Header)?;
        let of_step =
            self.replays[0].steps.get(aligned.step)?.columns.iter().filter_map(|name| self.entries.column(name));
        if let Some(column) = of_step.into_iter().find(|column| column.values == values) {
            return Some(column.text());
        }
        let is_choice = |typed: &&Typed| typed.kind == EntryKind::Choice && names_agree(&typed.field, &sink.key);
        let (Provider::Column(name), chosen) = self.entries.up_to(aligned.step).find(is_choice)?.pieces.first()? else {
            return None;
        };
        if chosen == values {
            Some(Source::Column(name.clone()).into())
        } else {
            self.find(values, sink, Demand::OwnRow)
        }
    }

    pub(in crate::correlate) fn generated(&mut self, generator: Generator, values: &[String], sink: &Sink) -> Text {
        variables::reference(self.variables.define(Definition::Generated(sink.at, generator), values, &sink.key))
    }
}

fn crlf(text: &str) -> String {
    Transform::Crlf.apply(text, None).unwrap_or_default()
}

fn is_encoded_or_token(word: &str) -> bool {
    is_token(word) || base64_text(word).is_some()
}
