//! One replay of one test: its steps, and the HTTP exchanges that they caused.

mod bodies;

use serde::{Deserialize, Serialize};
use url::Url;

pub use self::bodies::{Bodies, BodyId, Shelf};
use crate::{data::Row, script::Strategy, stored::is_default, value::Headers};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    pub version: u32,
    pub test: String,
    /// The data row, and its position in the pool from 0.
    pub row: Row,
    pub row_index: usize,
    /// The URLs that the script opened, which decide the sites that may get load.
    pub opened: Vec<Url>,
    pub steps: Vec<Step>,
    /// In the order in which they began.
    pub exchanges: Vec<Exchange>,
}

/// Microseconds since 1970.
pub type Time = i64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    pub number: usize,
    pub command: String,
    pub label: String,
    pub started: Time,
    /// Whether a user would do this. Requests during other steps belong to the last one that is.
    pub interacts: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<Query>,
    /// The data columns that chose the element or the URL, or that the step expected to see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The test that the script ran to get here, the outermost if several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The outermost loop that the step was in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<Pass>,
    /// How long a person paused after the step. A replay's timing is no pause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause_ms: Option<u64>,
    /// A picture of the page after the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<BodyId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    /// The position in `steps` at which the loop's first pass began.
    pub first_step: usize,
    /// From 0.
    pub number: usize,
}

/// How a step found its element.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub strategy: Strategy,
    pub text: String,
}

/// What a step put into a form control.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// The control's name, or else its id.
    pub field: String,
    pub kind: EntryKind,
    pub pieces: Vec<EntryPiece>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    #[default]
    Text,
    Password,
    Choice,
    /// The pieces spell the file's name.
    File(BodyId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPiece {
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Provider,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[default]
    Script,
    Column(String),
    /// The script read it from a page, or computed it.
    Page,
}

/// What an assertion or a wait saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub asserted: bool,
    pub seen: Seen,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Text(String),
    /// The step's element was there.
    Element,
    /// A state that only the browser has, or the absence of something.
    State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub started: Time,
    /// When the response ended or was given up.
    pub ended: Option<Time>,
    /// The browser's connection, numbered in order of first use.
    pub connection: usize,
    pub method: String,
    /// As the browser sent it.
    pub url: String,
    pub headers: Headers,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<BodyId>,
    /// Absent when the browser cancelled the request, or it failed.
    pub response: Option<Response>,
    /// Why the proxy could not pass the request on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What went over a WebSocket, or the events of a stream.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub time: Time,
    pub from_browser: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub binary: bool,
    pub body: Option<BodyId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    pub began: Time,
    pub http_version: String,
    pub status: u16,
    pub headers: Headers,
    /// As sent, so perhaps compressed. Media and bodies past the size limit are not kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<BodyId>,
}

impl Entry {
    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }
}

impl Response {
    /// The status of a request that a HAR has no answer to. It is sent all the same.
    pub const UNANSWERED: u16 = 0;

    pub fn is_redirect(&self) -> bool {
        matches!(self.status, 301 | 302 | 303 | 307 | 308) && self.headers.get("location").is_some()
    }
}
