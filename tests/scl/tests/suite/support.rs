//! Throwaway repositories for the tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use scl_check::{CompileError, Options, Outcome, Script};

pub struct Repository(pub PathBuf);

impl Repository {
    /// A repository whose script `MAIN` is `source`.
    pub fn new(source: &str) -> Self {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        let name = format!("scl-{}-{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed));
        Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)).with("Scripts/MAIN.htp", source)
    }

    pub fn with(self, file: &str, content: &str) -> Self {
        let path = self.0.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn compile(&self) -> Result<Script, CompileError> {
        Script::compile(&self.0, "MAIN")
    }

    pub fn play(&self, users: usize, loops: usize) -> Outcome {
        self.compile().unwrap().play(&Options { users, loops, think: false })
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

/// The line of `script` on which the code starts, given one line of extra definitions.
pub const FIRST_CODE_LINE: usize = 12;

/// A script that declares the integers `n` and `i`, the strings `s` and `big`, and the timer `t`.
pub fn script(definitions: &str, code: &str) -> String {
    format!(
        "ENVIRONMENT\nDESCRIPTION 'test'\nWAIT UNIT MILLISECONDS\nDEFINITIONS\nINTEGER n\n\
         INTEGER i\nCHARACTER*200 s\nCHARACTER*65535 big\nTIMER t\n{definitions}\nCODE\n{code}\n"
    )
}

pub fn play(definitions: &str, code: &str) -> Outcome {
    Repository::new(&script(definitions, code)).play(1, 1)
}

/// The REPORT lines of a script that must run without a failure.
#[track_caller]
pub fn reports(definitions: &str, code: &str) -> Vec<String> {
    let outcome = play(definitions, code);
    assert_eq!(outcome.failures(), [""; 0], "{code}");
    outcome.reports
}

#[track_caller]
pub fn assert_run_error(definitions: &str, code: &str, expected: &str) {
    let errors = play(definitions, code).errors;
    assert!(matches!(&errors[..], [only] if only.message.contains(expected)), "{code}\n{errors:?}");
}
