//! Learns what passes the taps in each action, and says which component is at fault when a play deviates.

mod check;
mod fields;
mod file;
mod learn;
mod patterns;
mod rule;
mod secrets;
mod sorting;
#[cfg(test)]
mod tests;

pub use self::{
    check::{Deviation, Kind, deviations},
    file::{FILE, Oracles},
    learn::learn,
};
use crate::{
    data::Row,
    tap::{Call, Micros},
};

/// One user's way through one test case. Nothing else used the app meanwhile, so time ties calls to actions.
#[derive(Debug, Default)]
pub struct Play {
    pub cells: Row,
    /// Any of the cells may be a password.
    pub holds_password: bool,
    /// The user's cookies and variables.
    pub private: Vec<String>,
    /// The actions that were begun, each with its start. No two of a session have one name.
    pub actions: Vec<(String, Micros)>,
    /// In the order of their starts.
    pub calls: Vec<Call>,
    /// Why the script could not go on.
    pub failure: Option<String>,
    pub end: Micros,
}
