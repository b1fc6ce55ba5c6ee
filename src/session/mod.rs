//! The session model: everything that a target needs to know, and no secret.

pub mod mentions;
mod request;
mod validity;
pub mod words;

use std::time::Duration;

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
    /// The script has tests that are not here, because they failed or were not chosen.
    #[serde(default, skip_serializing_if = "stored::is_default")]
    pub partial: bool,
    /// The origins and test cases as they were before `loadsmith.toml` changed them.
    #[serde(skip)]
    pub undecided: Option<(Vec<Origin>, Vec<TestCase>)>,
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
    /// Unique within its test case or module, but the same in each pass of a loop and each run of the module.
    pub name: String,
    /// The script's command, and its position in the test.
    pub command: String,
    pub step: usize,
    pub requests: Vec<Request>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<ModuleRun>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<Pass>,
    /// How long a person paused after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause_ms: Option<u64>,
    /// `loadsmith.toml` sets this and the next two.
    #[serde(skip)]
    pub phase: Phase,
    /// The mean think time after it, in place of the workload's.
    #[serde(skip)]
    pub think: Option<Duration>,
    /// What the script calls it, if the tester has renamed it.
    #[serde(skip)]
    pub script_name: Option<String>,
}

/// Marks the actions of a test that the test case ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleRun {
    pub name: String,
    /// Counts the test case's runs of any module, from 0.
    pub run: usize,
}

/// Marks the actions of one pass through a loop of the script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    /// Counts the test case's loops, from 0.
    #[serde(rename = "loop")]
    pub of_loop: usize,
    pub number: usize,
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

    /// What is stored: the session without the tester's decisions, which may change without a conversion.
    pub fn without_decisions(&self) -> Self {
        let (origins, test_cases) =
            self.undecided.clone().unwrap_or_else(|| (self.origins.clone(), self.test_cases.clone()));
        let (name, pools, problems) = (self.name.clone(), self.pools.clone(), self.problems.clone());
        Self { name, origins, pools, test_cases, problems, undecided: None, ..*self }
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

    pub fn actions_mut(&mut self) -> impl Iterator<Item = &mut Action> {
        self.steps.iter_mut().map(|Step::Action(action)| action)
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.actions().flat_map(|action| &action.requests)
    }
}

impl Action {
    pub fn module_name(&self) -> Option<&str> {
        self.module.as_ref().map(|module| module.name.as_str())
    }

    /// Its name without the count that tells namesakes apart: `click (2)` gives `click`.
    pub fn plain_name(&self) -> &str {
        let is_count = |text: &str| text.strip_suffix(')').is_some_and(|count| count.parse::<usize>().is_ok());
        self.name.rsplit_once(" (").filter(|(_, count)| is_count(count)).map_or(&self.name, |(name, _)| name)
    }
}
