//! A functional test as typed commands, whatever format it was written in.

mod binding;
mod commands;
mod flow;
mod keys;
mod locator;
mod operation;
mod pattern;
mod project;
pub mod selenese;
pub mod side;
mod template;
pub mod watin;

use std::time::Duration;

pub use self::{
    binding::ENVIRONMENT_PREFIX,
    flow::{Flow, Links},
    locator::{Constraint, Locator, Search, Stage, Strategy},
    operation::{Code, Condition, Frame, Gesture, Mouse, Offset, Operation, Probe, Property, Style, Window},
    pattern::{Matching, Pattern, Syntax},
    project::{Choice, Project},
    template::{Piece, Template},
};

#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    /// The base URL as the file gives it, which may be empty.
    pub base_url: String,
    /// Each becomes a test case.
    pub tests: Vec<Test>,
    /// The tests that those run.
    pub modules: Vec<Test>,
    /// Whether its suites say that the tests can run side by side.
    pub is_parallel: bool,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub commands: Vec<Command>,
    pub links: Links,
    pub dialogs: Dialogs,
}

/// What becomes of an alert, a confirmation or a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialogs {
    /// It stays open until a command answers it.
    Wait,
    /// It is answered at once, and its text is kept for the next check.
    Accept,
    Dismiss,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// Position in the test, from 1. In source code, the line.
    pub number: usize,
    pub name: String,
    pub target: String,
    pub comment: String,
    pub operation: Operation,
    /// The variable that gets the handle of the window that it opens, and how long that may take.
    pub opens_window: Option<(String, Duration)>,
    /// The shared method that it was written in.
    pub module: Option<String>,
}

impl Test {
    /// Fails with the command at which the flow is broken, and how.
    fn new(name: &str, commands: Vec<Command>, dialogs: Dialogs) -> Result<Self, (usize, String)> {
        Ok(Self { name: name.trim().to_owned(), links: Links::of(&commands)?, commands, dialogs })
    }

    pub fn may_open_a_page(&self) -> bool {
        let opens = |command: &Command| {
            matches!(
                command.operation,
                Operation::Open(_) | Operation::OpenWindow { .. } | Operation::Flow(Flow::Run(_))
            )
        };
        self.commands.iter().any(opens)
    }
}

impl Command {
    pub fn new(number: usize, name: &str, target: &str, operation: Operation) -> Self {
        let (name, target) = (name.to_owned(), target.to_owned());
        Self { number, name, target, comment: String::new(), operation, opens_window: None, module: None }
    }

    /// What a tester calls this step: its comment, or else the command and what it acts on.
    pub fn label(&self) -> String {
        let subject = match (&self.operation, self.target.split_once('=')) {
            (operation, Some((prefix, rest)))
                if operation.locator().is_some() && prefix.chars().all(char::is_alphabetic) =>
            {
                rest
            }
            // A label ends up in every report, so it leaves out what could be a password or a key.
            (Operation::Open(_) | Operation::OpenWindow { .. }, _) => {
                let address = self.target.split(['?', '#']).next().unwrap_or_default();
                address
                    .rsplit_once('@')
                    .filter(|(before, _)| before.matches('/').count() == 2)
                    .map_or(address, |(_, after)| after)
            }
            (Operation::Flow(Flow::Run(_)), _) => &self.target,
            (
                Operation::Run { .. }
                | Operation::AnswerDialog { .. }
                | Operation::AnswerNextDialog { .. }
                | Operation::Store(Probe::Text(_) | Probe::Script(_), _)
                | Operation::StoreJson(..)
                | Operation::Flow(_)
                | Operation::Nothing,
                _,
            ) => "",
            _ if self.operation.code().is_some() => "",
            _ => &self.target,
        };
        let label = match self.comment.trim() {
            "" => format!("{} {subject}", self.name),
            comment => comment.to_owned(),
        };
        label.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// Damaged copies of a file, for the readers' tests.
#[cfg(test)]
fn damaged(whole: &str, marks: &str, seed: u64) -> impl Iterator<Item = String> {
    let (whole, marks): (Vec<char>, Vec<char>) = (whole.chars().collect(), marks.chars().collect());
    let mut random = fastrand::Rng::with_seed(seed);
    (0..300).map(move |_| {
        let mut text = whole.clone();
        let at = random.usize(..text.len());
        text[at] = *random.choice(&marks).unwrap();
        text.truncate(random.usize(at..text.len() * 4));
        text.into_iter().collect()
    })
}
