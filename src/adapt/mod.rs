//! The adaptive workload: which test cases are sensitive, and how many users each gets next.
//!
//! It follows DYNAMO (Huerta-Guevara et al., 2019). Samples and the time come in as arguments.

mod bisect;
mod dynamo;
mod health;
mod parameters;
mod pilot;
mod ranking;
mod window;

pub use self::{
    parameters::{Parameters, Strategy},
    pilot::{Generator, Pilot, Setting},
};
use crate::results::{Decision, Finding};

/// A count for each running test case, in the script's order.
pub type Users = Vec<u32>;

/// What one interval showed.
#[derive(Clone, Debug, Default)]
struct Reading {
    /// The time of each test case.
    times_ms: Vec<f64>,
    /// Which test cases were saturated.
    troubled: Vec<bool>,
    blames_generator: bool,
    /// A test case got no answer at all.
    is_silent: bool,
}

impl Reading {
    fn is_healthy(&self) -> bool {
        !self.troubled.contains(&true)
    }
}

/// Phase 2: it turns each reading of its load into the next load.
trait Controller: Send {
    fn decide(&mut self, reading: &Reading) -> Decision;
    fn load(&self) -> &Users;
    /// What it means that the load is held.
    fn finding(&self) -> Finding;
}
