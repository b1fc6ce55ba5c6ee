//! Values that the browser makes or holds, as opposed to those in a response.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generator {
    Uuid,
    Time(TimeFormat),
    Date(Date),
    /// Sets a counter.
    Number(i64),
    /// Adds to the counter that the variable holds.
    Step(i64),
    Random {
        length: usize,
        alphabet: String,
    },
    /// The value that the user's jar holds.
    Cookie(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeFormat {
    Seconds,
    Milliseconds,
    /// As JavaScript's `toISOString` writes it.
    Iso,
}

impl TimeFormat {
    pub const ALL: [Self; 3] = [Self::Seconds, Self::Milliseconds, Self::Iso];

    pub fn write(self, time: jiff::Timestamp) -> String {
        match self {
            Self::Seconds => time.as_second().to_string(),
            Self::Milliseconds => time.as_millisecond().to_string(),
            Self::Iso => format!("{time:.3}"),
        }
    }

    pub fn read(self, text: &str) -> Option<jiff::Timestamp> {
        let time = match self {
            Self::Seconds => jiff::Timestamp::from_second(text.parse().ok()?),
            Self::Milliseconds => jiff::Timestamp::from_millisecond(text.parse().ok()?),
            Self::Iso => text.parse(),
        };
        time.ok().filter(|time| self.write(*time) == text)
    }
}

/// The time in UTC, moved by a zone's offset or to an expiry.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Date {
    /// As for `strftime`, with the codes of [`Self::CODES`].
    pub pattern: String,
    pub shift_seconds: i64,
}

impl Date {
    pub const CODES: [&str; 12] = ["%Y", "%m", "%d", "%H", "%M", "%S", "%3f", "%a", "%b", "%-m", "%-d", "%y"];

    pub fn write(&self, time: jiff::Timestamp) -> Option<String> {
        let time = time.checked_add(jiff::SignedDuration::from_secs(self.shift_seconds)).ok()?;
        jiff::fmt::strtime::format(&self.pattern, time).ok()
    }

    /// The codes, and each other character by itself.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.pattern.as_str();
        std::iter::from_fn(move || {
            let code = Self::CODES.iter().find(|code| rest.starts_with(**code));
            let piece;
            (piece, rest) = rest.split_at(code.map_or(rest.chars().next()?.len_utf8(), |code| code.len()));
            Some(piece)
        })
    }
}
