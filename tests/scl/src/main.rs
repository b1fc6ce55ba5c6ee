//! Compiles and plays the scripts of an OpenSTA repository.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use scl_check::{Options, Outcome, Script};

const USAGE: &str = "usage: scl-check REPOSITORY [--script NAME] [--users N] [--loops N] [--think] [--compile-only]";

/// The exit code is the worst verdict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Passed = 0,
    Failed = 1,
    NotCompiled = 2,
}

struct Arguments {
    repository: PathBuf,
    script: Option<String>,
    options: Options,
    compile_only: bool,
}

fn main() -> ExitCode {
    let arguments = parse_arguments(std::env::args_os().skip(1));
    let verdict = arguments
        .map_err(|problem| io::Error::other(format!("{problem}\n{USAGE}")))
        .and_then(|arguments| check(&arguments, &mut io::stdout()))
        .unwrap_or_else(|error| {
            eprintln!("scl-check: {error}");
            Verdict::NotCompiled
        });
    ExitCode::from(verdict as u8)
}

fn parse_arguments(mut words: impl Iterator<Item = OsString>) -> Result<Arguments, String> {
    let (mut repository, mut script, mut compile_only) = (None, None, false);
    let mut options = Options::default();
    while let Some(word) = words.next() {
        let flag = word.to_string_lossy();
        let mut value = || {
            let value = words.next().ok_or_else(|| format!("{flag} needs a value"));
            value.map(|value| value.to_string_lossy().into_owned())
        };
        let count = |value: String| {
            let count = value.parse().map(NonZeroUsize::get);
            count.map_err(|_| format!("{flag} needs a number from 1 up, not `{value}`"))
        };
        match &*flag {
            "--script" => script = Some(value()?),
            "--users" => options.users = count(value()?)?,
            "--loops" => options.loops = count(value()?)?,
            "--think" => options.think = true,
            "--compile-only" => compile_only = true,
            _ if flag.starts_with('-') || repository.is_some() => {
                return Err(format!("unexpected argument `{flag}`"));
            }
            _ => repository = Some(PathBuf::from(&word)),
        }
    }
    let repository = repository.ok_or("the repository is missing")?;
    Ok(Arguments { repository, script, options, compile_only })
}

fn script_names(repository: &Path) -> io::Result<Vec<String>> {
    let directory = repository.join("Scripts");
    let problem = |why: String| io::Error::other(format!("{}: {why}", directory.display()));
    let mut names = Vec::new();
    for entry in fs::read_dir(&directory).map_err(|error| problem(error.to_string()))? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".htp").map(str::to_owned));
    }
    if names.is_empty() {
        return Err(problem("no .htp scripts".into()));
    }
    names.sort();
    Ok(names)
}

fn check(arguments: &Arguments, out: &mut impl Write) -> io::Result<Verdict> {
    let names = match &arguments.script {
        Some(name) => vec![name.clone()],
        None => script_names(&arguments.repository)?,
    };
    let mut worst = Verdict::Passed;
    for name in names {
        let verdict = match Script::compile(&arguments.repository, &name) {
            Err(error) => {
                writeln!(out, "{name}: does not compile\n  {error}")?;
                Verdict::NotCompiled
            }
            Ok(_) if arguments.compile_only => {
                writeln!(out, "{name}: compiles")?;
                Verdict::Passed
            }
            Ok(script) => summarize(&name, &script.play(&arguments.options), out)?,
        };
        worst = worst.max(verdict);
    }
    Ok(worst)
}

fn summarize(name: &str, outcome: &Outcome, out: &mut impl Write) -> io::Result<Verdict> {
    let failures = outcome.failures();
    let (verdict, word) = if failures.is_empty() { (Verdict::Passed, "passed") } else { (Verdict::Failed, "FAILED") };
    writeln!(
        out,
        "{name}: {word} (requests {}, test cases passed {}, failed {}, errors {}, wait {:?})",
        outcome.requests.len(),
        outcome.passed.len(),
        outcome.failed.len(),
        outcome.errors.len(),
        outcome.waited,
    )?;
    for (timer, count) in &outcome.timers {
        writeln!(out, "  timer {timer}: {count}")?;
    }
    for line in &outcome.reports {
        writeln!(out, "  report: {line}")?;
    }
    for line in &outcome.logs {
        writeln!(out, "  log: {line}")?;
    }
    for error in &outcome.trapped {
        writeln!(out, "  trapped: {error}")?;
    }
    for failure in failures {
        writeln!(out, "  {failure}")?;
    }
    Ok(verdict)
}
