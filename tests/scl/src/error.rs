//! Errors, and the places in a script that they point to.

use std::fmt;
use std::sync::Arc;

/// Why a script does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    /// Relative to the repository, with forward slashes.
    pub file: String,
    /// Counted from 1; 0 stands for the file as a whole.
    pub line: usize,
    pub message: String,
}

/// An error raised while a script ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunError {
    /// Relative to the repository, with forward slashes.
    pub file: String,
    /// The first line of the command, counted from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}

impl std::error::Error for CompileError {}

impl std::error::Error for RunError {}

#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub file: Arc<str>,
    pub line: usize,
}

impl Location {
    pub fn whole_file(file: &str) -> Self {
        Self { file: file.into(), line: 0 }
    }

    pub fn on_line(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line }
    }

    pub fn compile_error(&self, message: impl Into<String>) -> CompileError {
        CompileError { file: self.file.to_string(), line: self.line, message: message.into() }
    }

    pub fn run_error(&self, message: impl Into<String>) -> RunError {
        RunError { file: self.file.to_string(), line: self.line, message: message.into() }
    }
}
