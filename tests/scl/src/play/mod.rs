//! Plays a [`Program`] with concurrent users.

mod clock;
mod connection;
mod encoding;
mod evaluate;
mod exchanges;
mod mutexes;
mod request;
mod response;
mod run;
mod variables;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::error::Location;
use crate::program::Program;
use crate::{Options, Outcome};
use mutexes::Mutexes;
use run::Run;
use variables::{SharedVariables, Variables};

/// A run-time error on its way to a handler.
struct Fault {
    message: String,
    /// Set when an earlier command is to blame, such as a request whose reply failed.
    at: Option<Location>,
    trappable: bool,
}

impl Fault {
    fn untrappable(message: String) -> Self {
        Self { message, at: None, trappable: false }
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { message, at: None, trappable: true }
    }
}

/// What all users have in common.
struct Stage<'a> {
    program: &'a Program,
    options: &'a Options,
    variables: SharedVariables,
    mutexes: Mutexes,
}

pub fn play(program: &Program, options: &Options) -> Outcome {
    let variables = SharedVariables::new(program);
    let stage = &Stage { program, options, variables, mutexes: Mutexes::default() };
    let mut outcome = Outcome::default();
    thread::scope(|scope| {
        let users: Vec<_> = (0..options.users)
            .map(|user| thread::Builder::new().spawn_scoped(scope, move || play_user(stage, user)))
            .collect();
        for user in users {
            match user.map(|thread| thread.join()) {
                Ok(Ok(results)) => outcome.absorb(results),
                Ok(Err(panic)) => std::panic::resume_unwind(panic),
                Err(error) => {
                    let message = format!("cannot start a user: {error}");
                    outcome.errors.push(program.origin.run_error(message));
                }
            }
        }
    });
    outcome
}

fn play_user(stage: &Stage, user: usize) -> Outcome {
    let mut outcome = Outcome::default();
    let mut variables = Variables::new(stage.program, &stage.variables);
    for _ in 0..stage.options.loops {
        variables.enter_script();
        let ending = Run::new(stage, user, &mut variables, &mut outcome).play();
        stage.mutexes.release_all(user);
        variables.leave_script(ending == run::Ending::KeepAlive);
        if ending == run::Ending::Aborted {
            break;
        }
    }
    outcome
}

/// A panic in another user is passed on when that user is joined, so poison tells nothing more.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
