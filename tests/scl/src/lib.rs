//! A strict parser and interpreter of OpenSTA SCL, for tests.
//!
//! OpenSTA runs only on old Windows, so generated scripts are checked here instead. The parser
//! accepts a documented subset of the language. Where OpenSTA's behaviour is unknown, the
//! interpreter raises an error, so that a script which passes does not depend on a guess.

mod compile;
mod error;
mod outcome;
mod play;
mod program;

use std::path::Path;

pub use error::{CompileError, RunError};
pub use outcome::{Outcome, Request};

/// A compiled script, with its includes and data pools read in.
#[derive(Debug)]
pub struct Script {
    program: program::Program,
}

/// How to play a script.
#[derive(Clone, Debug)]
pub struct Options {
    /// Concurrent users. They share SCRIPT and GLOBAL variables and mutexes.
    pub users: usize,
    /// Runs of the script by each user, each with fresh LOCAL variables.
    pub loops: usize,
    /// Whether WAIT sleeps. Its length is added up either way.
    pub think: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { users: 1, loops: 1, think: false }
    }
}

impl Script {
    /// Compiles `Scripts/NAME.htp`, with includes from `Scripts/Include/` and pools from `Data/`.
    pub fn compile(repository: &Path, name: &str) -> Result<Script, CompileError> {
        compile::compile(repository, name).map(|program| Script { program })
    }

    /// Plays the script to its end. It connects to loopback addresses only.
    pub fn play(&self, options: &Options) -> Outcome {
        play::play(&self.program, options)
    }
}
