//! Works out what a script would have said, for traffic that comes without one: the actions, what was typed,
//! and which data columns hold that.

mod actions;
mod binding;
mod fields;
mod page;
mod twins;

pub use self::{
    actions::{Mark, Pauses, add_steps},
    binding::bind,
    twins::{align_steps, differences_to_columns, likeness},
};
use crate::{
    Error,
    recording::{self, Exchange, Recording},
};

/// All that the inputs gave.
#[derive(Default)]
pub struct Recorded {
    /// For each test that passed, its replays.
    pub tests: Vec<Vec<Recording>>,
    /// Why the others are left out.
    pub failures: Vec<Error>,
    pub notices: Vec<String>,
}

/// With no steps yet.
pub fn recording(test: &str, exchanges: Vec<Exchange>) -> Recording {
    let (row, row_index, opened, steps) = Default::default();
    Recording { version: recording::VERSION, test: test.to_owned(), row, row_index, opened, steps, exchanges }
}
