//! Test environments: the constraints to set up and the metrics to judge, drawn from the requirements.

pub(crate) mod cell;
pub(crate) mod limit;
mod network;
pub(crate) mod quantity;
mod target;
pub(crate) mod words;

pub use network::{Aim, Class, Condition, Follows, Measure, Network, Relation};
use serde::{Deserialize, Serialize};
pub use target::Target;

pub const FILE: &str = "environments.json";
pub const VERSION: u32 = 1;
/// The object that stands for the whole system.
pub const SYSTEM: &str = "system";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environments {
    pub version: u32,
    pub environments: Vec<Environment>,
    pub errors: Vec<Finding>,
    /// These have no requirements of their own, and combine with any of the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub networks: Vec<Network>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    /// `E1`, `E2` and so on.
    pub id: String,
    pub condition: String,
    pub runnable: bool,
    pub constraints: Vec<Parameter>,
    pub object_metric_pairs: Vec<Pair>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub object: String,
    pub metric: Parameter,
    /// What the object is in the session. Absent until it is mapped, and where it matches nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    System,
    TestCase(String),
    /// The labels of the actions that the object names, which several test cases may have.
    Actions(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// The id of the requirement that states it.
    pub requirement: String,
    /// Such as `<= 2 s` or `50 users`. An unknown number is `?`.
    pub description: String,
    pub att_class: Aspect,
    pub comparator: Option<Comparator>,
    pub value: Option<f64>,
    pub unit: Option<Unit>,
    /// The share of cases that must meet the limit, from 0 to 100.
    pub percentile: Option<f64>,
    /// Whether the limit is on the mean.
    #[serde(default)]
    pub mean: bool,
    /// What is counted or limited, such as `users`, `requests`, `orders` or `memory`.
    pub counted: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Capacity,
    Resource,
    Time,
    Throughput,
    Efficiency,
    ErrorRate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparator {
    #[serde(rename = "<")]
    Below,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Above,
    #[serde(rename = ">=")]
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Ms,
    PerS,
    Percent,
    Users,
    Bytes,
}

/// A fault in the requirements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub ids: Vec<String>,
    pub rows: Vec<u64>,
    pub message: String,
    /// What to ask the author.
    pub question: String,
}

impl Comparator {
    pub fn holds(self, measured: f64, limit: f64) -> bool {
        match self {
            Self::Below => measured < limit,
            Self::AtMost => measured <= limit,
            Self::Above => measured > limit,
            Self::AtLeast => measured >= limit,
        }
    }
}

impl Parameter {
    /// The number of users, if that is what this constraint sets.
    pub fn users(&self) -> Option<u32> {
        let is_users = self.att_class == Aspect::Capacity && self.unit == Some(Unit::Users);
        let least =
            |count: f64| if self.comparator == Some(Comparator::Above) { count.floor() + 1.0 } else { count.ceil() };
        self.value.filter(|_| is_users).map(|count| least(count) as u32)
    }
}

impl Environment {
    pub fn users(&self) -> Option<u32> {
        self.constraints.iter().filter_map(Parameter::users).max()
    }

    /// The constraints that a load tool cannot set.
    pub fn preconditions(&self) -> impl Iterator<Item = &Parameter> {
        self.constraints.iter().filter(|constraint| constraint.users().is_none())
    }
}
