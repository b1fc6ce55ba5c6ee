//! Values that the browser makes or holds, as opposed to those in a response.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generator {
    Uuid,
    Time(TimeFormat),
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
