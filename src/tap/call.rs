//! What a tap saw of one call.

use crate::value::Headers;

/// Microseconds on a clock that all taps and the player share.
pub type Micros = u64;

/// An HTTP exchange, or one turn on a byte relay: what the client sent, and the answer to it.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The position of its tap in `loadsmith.toml`, which is that of its link in the architecture.
    pub link: usize,
    pub start: Micros,
    pub end: Micros,
    /// This and the next are empty on a byte relay.
    pub method: String,
    /// The path and query.
    pub target: String,
    /// What its `traceparent` says of the action.
    pub mark: Option<u64>,
    pub ending: Ending,
    /// Absent unless it was to be kept, passed whole, and was not too large.
    pub request: Option<Message>,
    pub answer: Option<Message>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    Status(u16),
    /// Nothing is known of the answer but its time.
    Passed,
    /// The upstream could not be reached, or broke the connection off.
    Broken,
    /// The caller gave up, or still waits.
    #[default]
    Unanswered,
}

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Call {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn time(&self) -> Micros {
        self.end.saturating_sub(self.start)
    }

    pub fn failed(&self) -> bool {
        matches!(self.ending, Ending::Status(500..) | Ending::Broken | Ending::Unanswered)
    }
}
