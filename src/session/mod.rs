//! The session model: everything that a target needs to know, and no secret.

mod request;
mod validity;

use serde::{Deserialize, Serialize};

pub use self::request::{
    Check, Extraction, Field, Generated, Header, Payload, Poll, Request, Resource, Role, Stream, StreamAct, Upload,
};
use crate::{Error, Result, stored};

pub const FILE: &str = "session.json";
pub const VERSION: u32 = 1;

/// The name of the origin that the script opened first.
pub const MAIN_ORIGIN: &str = "base_url";

/// Where uploads and binary bodies are kept, below the output folder.
pub const FILES_FOLDER: &str = "data/files";
pub const CA_FILE: &str = "data/ca.pem";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub version: u32,
    pub name: String,
    pub origins: Vec<Origin>,
    pub trust: Trust,
    pub pools: Vec<PoolFile>,
    pub test_cases: Vec<TestCase>,
    /// Why the scripts cannot be relied on. Empty unless the conversion failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub name: String,
    /// Scheme, host and port, with no slash at the end.
    pub url: String,
}

/// Which certificates the app may show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    #[default]
    System,
    /// Those of [`CA_FILE`] as well.
    CaFile,
    Any,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolFile {
    /// The file is `data/NAME.csv`.
    pub name: String,
    pub columns: Vec<String>,
    pub holds_password: bool,
    /// How many columns came from the user's file. They tell a row that has been used from one that has not.
    pub key_columns: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestCase {
    pub name: String,
    pub steps: Vec<Step>,
    /// Its share of the users. `loadsmith.toml` sets it.
    #[serde(skip, default = "default_weight")]
    pub weight: u32,
}

fn default_weight() -> u32 {
    1
}

/// A user goes through `init` once, repeats `loop`, and leaves through `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Init,
    #[default]
    Loop,
    End,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Action(Action),
}

/// One thing that the user did, with the requests that it caused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Action {
    /// Unique within its test case.
    pub name: String,
    /// The script's command, and its position in the test.
    pub command: String,
    pub step: usize,
    pub requests: Vec<Request>,
    /// `loadsmith.toml` sets it.
    #[serde(skip)]
    pub phase: Phase,
}

impl Session {
    /// The test cases that get users: a weight of 0 switches one off.
    pub fn running_cases(&self) -> impl Iterator<Item = &TestCase> {
        self.test_cases.iter().filter(|case| case.weight > 0)
    }

    pub fn from_json(file: &str, text: &str) -> Result<Self> {
        let session: Self = stored::from_json(file, text, VERSION)?;
        validity::check(&session)
            .map_err(|problem| Error::input(format!("{file}: {problem}")).help("convert the script again"))?;
        Ok(session)
    }
}

impl PoolFile {
    pub fn path(&self) -> String {
        format!("data/{}.csv", self.name)
    }
}

impl TestCase {
    pub fn new(name: String, steps: Vec<Step>) -> Self {
        Self { name, steps, weight: default_weight() }
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.steps.iter().map(|Step::Action(action)| action)
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.actions().flat_map(|action| &action.requests)
    }
}
