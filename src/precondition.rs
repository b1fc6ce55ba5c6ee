//! `[[precondition]]` in `loadsmith.toml`: how to bring about a constraint that a load tool cannot set.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Precondition {
    /// The id of the requirement that states the constraint.
    pub requirement: String,
    /// Shell commands, run in the output folder.
    pub setup: Option<String>,
    pub teardown: Option<String>,
}
