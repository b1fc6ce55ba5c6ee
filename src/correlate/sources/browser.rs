//! Values that the browser makes or holds: cookies, the time, and random ids.

use itertools::Itertools;

use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, is_number, same, stems},
        sinks::{Sink, Site},
    },
    value::{Generator, Text, TimeFormat, Transform},
};

/// How far a time may lie outside the replay and still be a reading of the clock, in microseconds.
const CLOCK_TOLERANCE: i64 = 1_500_000;

impl Correlator<'_> {
    pub(in crate::correlate) fn cookie(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        self.cookie_where(values, sink, |_| true)
    }

    /// A script that echoes a cookie tends to name the header after it.
    pub(in crate::correlate) fn cookie_named_like(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let key = stems(&sink.key).into_iter().filter(|word| word.len() > 2).collect_vec();
        self.cookie_where(values, sink, |name| {
            sink.site == Site::Header && key.iter().any(|word| name.to_lowercase().contains(word))
        })
    }

    fn cookie_where(&mut self, values: &[String], sink: &Sink, accept: impl Fn(&str) -> bool) -> Option<Text> {
        let samples = &self.traffic[sink.at].samples;
        let mut names = samples[0]
            .exchange
            .headers
            .cookies()
            .map(|(name, _)| name)
            .filter(|name| accept(name) && is_distinctive(&values[0]));
        let (name, cookies, transforms) = names.find_map(|name| {
            let sent = samples
                .iter()
                .map(|sample| Some(sample.exchange.headers.cookies().find(|(other, _)| *other == name)?.1.to_owned()));
            let cookies: Vec<_> = sent.collect::<Option<_>>()?;
            let decodes = cookies
                .iter()
                .zip(values)
                .all(|(cookie, value)| Transform::UrlDecode.apply(cookie, None).as_ref() == Some(value));
            let transforms = if decodes {
                vec![Transform::UrlDecode]
            } else {
                self.ways_within(&cookies, values).into_iter().next()?.0
            };
            Some((name, cookies, transforms))
        })?;
        let jar = self.generated(Generator::Cookie(name.to_owned()), &cookies, sink);
        Some(Text::value(jar.sources().first().copied()?.clone(), transforms))
    }

    pub(in crate::correlate) fn time(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let requests = self.traffic[sink.at].samples.iter().map(|sample| sample.exchange.started);
        let begun = self.replays.iter().map(|replay| replay.steps.first().map_or(0, |step| step.started));
        let windows = begun.zip(requests).map(|(begun, sent)| begun - CLOCK_TOLERANCE..=sent + CLOCK_TOLERANCE);
        let fits = |format: &TimeFormat| {
            values
                .iter()
                .zip(windows.clone())
                .all(|(value, window)| format.read(value).is_some_and(|time| window.contains(&time.as_microsecond())))
        };
        let format = (values[0].len() >= 10).then(|| TimeFormat::ALL.into_iter().find(fits))??;
        Some(self.generated(Generator::Time(format), values, sink))
    }

    /// Only shapes that say by themselves that they are random: a signature must not be mistaken for one.
    pub(in crate::correlate) fn random(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let is_uuid = |value: &String| {
            value.parse::<uuid::Uuid>().is_ok_and(|uuid| uuid.get_version_num() == 4 && uuid.to_string() == *value)
        };
        let is_fraction =
            |value: &String| value.strip_prefix("0.").is_some_and(|digits| digits.len() >= 10 && is_number(digits));
        if same(values) {
            return None;
        }
        if values.iter().all(is_uuid) {
            return Some(self.generated(Generator::Uuid, values, sink));
        }
        let digits = Generator::Random { length: 16, alphabet: "0123456789".to_owned() };
        values
            .iter()
            .all(is_fraction)
            .then(|| [Text::literal("0."), self.generated(digits, values, sink)].into_iter().collect())
    }
}
