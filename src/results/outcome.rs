//! All that one `run` command found. As JSON it is `summary.json`.

use std::{fmt, path::PathBuf};

use serde::Serialize;

use super::{Adaptation, Experience, Failure, Judgement, Statistics, Verdict};
use crate::rate::Rate;

pub const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    pub version: u32,
    pub name: String,
    pub passed: bool,
    pub interrupted: bool,
    /// The folder that the results were written to.
    pub results: Option<PathBuf>,
    #[serde(flatten)]
    pub adaptation: Option<Adaptation>,
    pub verdicts: Vec<Verdict>,
    pub runs: Vec<Run>,
}

/// One start of JMeter, or one file of results.
#[derive(Debug, Default, Serialize)]
pub struct Run {
    pub environment: Option<String>,
    pub load: Option<Load>,
    pub ending: Ending,
    /// The share of the machine's processors that JMeter used after the ramp-up, where that was long enough to tell.
    pub generator_cpu_percent: Option<f64>,
    /// Why the run fails, apart from verdicts.
    pub problems: Vec<String>,
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taps: Vec<super::TapFigures>,
    pub failures: Vec<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Experience>,
    #[serde(skip)]
    pub adaptation: Option<Adaptation>,
    #[serde(flatten)]
    pub statistics: Statistics,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Load {
    pub users: u32,
    #[serde(flatten)]
    pub length: Length,
    pub rampup_seconds: u64,
    pub rate: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Length {
    Loops(u32),
    /// With the ramp-up.
    Seconds(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    #[default]
    Finished,
    Interrupted,
    KeptFailing,
    /// JMeter was still busy long after the duration.
    Overran,
    OutOfMemory,
    Crashed,
    EngineLost,
}

impl Outcome {
    pub fn new(name: &str, runs: Vec<Run>, verdicts: Vec<Verdict>, interrupted: bool) -> Self {
        let passed = !interrupted
            && runs.iter().all(|run| run.problems.is_empty())
            && verdicts.iter().all(|verdict| verdict.verdict == Judgement::Pass);
        let adaptation = runs.iter().find_map(|run| run.adaptation.clone());
        Self { version: VERSION, name: name.to_owned(), passed, interrupted, results: None, adaptation, verdicts, runs }
    }
}

impl Run {
    pub fn title(&self) -> String {
        let name = self.environment.as_ref().map_or_else(|| "Run".to_owned(), |id| format!("Environment {id}"));
        let name = if self.adaptation.is_some() { "Adaptive run, at most".to_owned() } else { name };
        self.load.map_or(name.clone(), |load| format!("{name}: {load}"))
    }
}

impl Ending {
    /// Why the run does not show what it was meant to.
    pub fn fault(self) -> Option<&'static str> {
        match self {
            Self::Finished => None,
            Self::Interrupted => Some("the run was interrupted"),
            Self::KeptFailing => Some("the run was stopped, because nearly everything kept failing"),
            Self::Overran => Some("JMeter was stopped, because it was still busy long after the duration"),
            Self::OutOfMemory => Some("the load generator ran out of memory; set HEAP, such as HEAP=-Xmx8g"),
            Self::EngineLost => Some("the run was stopped, because it had lost an engine"),
            Self::Crashed => Some("JMeter ended with an error"),
        }
    }
}

impl fmt::Display for Load {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: u32| if count == 1 { "" } else { "s" };
        write!(out, "{} user{}", self.users, plural(self.users))?;
        match self.length {
            Length::Loops(loops) => write!(out, ", {loops} loop{} each", plural(loops))?,
            Length::Seconds(seconds) => write!(out, " for {seconds} s")?,
        }
        if self.rampup_seconds > 0 {
            write!(out, ", ramp-up {} s", self.rampup_seconds)?;
        }
        self.rate.map_or(Ok(()), |rate| write!(out, ", paced to {rate}"))
    }
}
