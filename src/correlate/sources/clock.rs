//! Values that are readings of the browser's clock.

use std::{ops::RangeInclusive, sync::LazyLock};

use itertools::Itertools;
use jiff::{Timestamp, fmt::strtime, tz::TimeZone};
use regex::Regex;

use super::Demand;
use crate::{
    correlate::{
        Correlator,
        shapes::{is_number, same},
        sinks::Sink,
        traffic::Sample,
    },
    recording::{Recording, Time},
    value::{Date, Generator, Text, TimeFormat, Transform},
};

const SECOND: Time = 1_000_000;

/// How far a time may lie outside the replay and still be a reading of the clock.
const TOLERANCE: Time = 3 * SECOND / 2;

/// Time zones and lifetimes are multiples of this, in seconds.
const SHIFT_UNIT: i64 = 300;
const LONGEST_SHIFT: i64 = 400 * 86_400;

const DAYS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%-m/%-d/%Y",
    "%-d.%-m.%Y",
    "%a, %d %b %Y",
    "%a %b %d %Y",
    "%d %b %Y",
];
const HOURS: [&str; 10] = [
    "",
    "T%H:%M:%S.%3f",
    "T%H:%M:%S",
    " %H:%M:%S.%3f",
    " %H:%M:%S",
    ", %H:%M:%S",
    "T%H:%M",
    " %H:%M",
    "T%H%M%S",
    "%H%M%S",
];

static TIME_LIKE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([A-Z][a-z]{2},? ){0,2}\d.*\d").expect("valid"));
static ZONE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(Z| GMT| UTC|( GMT)?[+-]\d\d:?[034][05])$").expect("valid"));

impl Correlator<'_> {
    pub(in crate::correlate) fn time(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        if !(8..48).contains(&values[0].len()) || !TIME_LIKE.is_match(&values[0]) {
            return None;
        }
        self.instant(values, sink).or_else(|| self.finer_instant(values, sink)).or_else(|| self.date(values, sink))
    }

    fn instant(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        TimeFormat::ALL.into_iter().find_map(|format| {
            let times: Vec<_> = values.iter().map(|value| format.read(value)).collect::<Option<_>>()?;
            let shift = self.shift(&times, SECOND, sink).filter(|shift| *shift == 0 || format != TimeFormat::Iso)?;
            let now = self.generated(Generator::Time(format), values, sink);
            let later = if format == TimeFormat::Seconds { shift } else { shift * 1000 };
            Some(now.transformed((shift != 0).then_some(Transform::Add(later))))
        })
    }

    /// Seconds with a fraction, or microseconds.
    fn finer_instant(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let (whole, rest) = match values[0].split_once('.') {
            Some((seconds, fraction)) if is_number(fraction) => (seconds.len(), ".000"),
            _ if values[0].len() == 16 && is_number(&values[0]) => (13, "000"),
            _ => return None,
        };
        let wholes: Vec<_> = values.iter().map(|value| Some(value.get(..whole)?.to_owned())).collect::<Option<_>>()?;
        Some([self.instant(&wholes, sink)?, Text::literal(rest)].into_iter().collect())
    }

    fn date(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let zone = ZONE.find(&values[0]).map_or("", |zone| zone.as_str());
        let days = DAYS.iter().filter(|day| strtime::BrokenDownTime::parse_prefix(day, &values[0]).is_ok());
        let date = days.cartesian_product(HOURS).find_map(|(day, hour)| {
            let pattern = format!("{day}{hour}{}", if hour.is_empty() { "" } else { zone });
            let read = |value: &String| {
                let time =
                    TimeZone::UTC.to_timestamp(strtime::parse(&pattern, value).ok()?.to_datetime().ok()?).ok()?;
                (strtime::format(&pattern, time).ok()? == *value).then_some(time)
            };
            let precision = if hour.contains("%S") {
                SECOND
            } else if hour.is_empty() {
                86_400 * SECOND
            } else {
                60 * SECOND
            };
            let shift_seconds = self.shift(&values.iter().map(read).collect::<Option<Vec<_>>>()?, precision, sink)?;
            Some(Date { pattern, shift_seconds })
        })?;
        // Today's date may as well be the name of a file, or be the app's choice.
        if same(values) && !self.traffic[sink.at].is_primary() {
            return None;
        }
        let from_app = same(values).then(|| self.find(values, sink, Demand::SameKey)).flatten();
        Some(from_app.unwrap_or_else(|| self.generated(Generator::Date(date), values, sink)))
    }

    /// The seconds by which the times are ahead of their replays' clocks. Only times that move with the clock may be.
    fn shift(&self, times: &[Timestamp], precision: Time, sink: &Sink) -> Option<i64> {
        let window = |(replay, sample): (&Recording, &Sample)| -> RangeInclusive<Time> {
            replay.steps.first().map_or(0, |step| step.started) - TOLERANCE - (precision - SECOND)
                ..=sample.exchange.started + TOLERANCE
        };
        let windows = self.replays.iter().zip(&self.traffic[sink.at].samples).map(window).collect_vec();
        let ahead = (times[0].as_microsecond() - windows[0].end()).div_euclid(SECOND);
        let rounded = (ahead + SHIFT_UNIT).div_euclid(SHIFT_UNIT) * SHIFT_UNIT;
        let shifts =
            std::iter::once(0).chain(Some(rounded).filter(|shift| !same(times) && shift.abs() <= LONGEST_SHIFT));
        shifts.into_iter().find(|shift| {
            times.iter().zip(&windows).all(|(time, window)| window.contains(&(time.as_microsecond() - shift * SECOND)))
        })
    }
}
