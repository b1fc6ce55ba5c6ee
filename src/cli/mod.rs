//! The command line: arguments in, one library call, text or JSON out.

mod adapt;
mod arguments;
mod compare;
mod convert;
mod diff;
mod doctor;
mod manual;
mod network;
mod observe;
mod progress;
mod render;
mod repeat;
mod requirements;
mod review;
mod run;
mod summary;
mod table;
mod verify;

use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::{Error, Result, process, stored};

/// Turns functional browser tests into load scripts.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Write the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Replay a Selenium script, correlate its traffic, prove the result and write load scripts
    Convert(Box<convert::Arguments>),
    /// Write the load scripts again from session.json and loadsmith.toml
    Render(render::Arguments),
    /// Play a converted session against the live app
    Verify(verify::Arguments),
    /// Say what changed between two conversions; exit 1 if anything did
    Diff(diff::Arguments),
    /// Check performance requirements, and turn them into test environments
    #[command(subcommand)]
    Requirements(requirements::Command),
    /// Put the app under load with JMeter, and judge the requirements
    Run(Box<run::Arguments>),
    /// Say whether any transaction is slower, or fails more often, than in an earlier run
    Compare(compare::Arguments),
    /// Find the network conditions that give users a wanted experience
    #[command(subcommand)]
    Network(network::Command),
    /// Watch the calls between the app's components, and say which one is at fault
    #[command(subcommand)]
    Observe(Box<observe::Command>),
    /// Say which programs are missing, and how to get them
    Doctor,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    Man { folder: PathBuf },
}

pub fn main() -> ExitCode {
    let given = Cli::command().get_matches();
    let Cli { command, json } = Cli::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    let _ = miette::set_hook(Box::new(|_| Box::new(miette::MietteHandlerOpts::new().wrap_lines(false).build())));
    let out = Output { json };
    // `run` stops by itself on Ctrl-C, to keep its results and tear down.
    let handles_interrupts =
        matches!(command, Command::Run(_)) || matches!(&command, Command::Observe(what) if what.handles_interrupts());
    let run = async {
        let repeated = given.subcommand_matches("convert").map(repeat::arguments).transpose()?.unwrap_or_default();
        match if repeated.is_empty() { command } else { with_more(repeated)? } {
            Command::Convert(arguments) => convert::run(*arguments, out).await,
            Command::Render(arguments) => render::run(arguments, out),
            Command::Verify(arguments) => verify::run(arguments, out).await,
            Command::Requirements(command) => requirements::run(command, out),
            Command::Run(arguments) => run::run(*arguments, out).await,
            Command::Diff(arguments) => diff::run(&arguments, out),
            Command::Compare(arguments) => compare::run(&arguments, out),
            Command::Network(command) => network::run(command, out),
            Command::Observe(command) => observe::run(*command, out).await,
            Command::Doctor => Ok(doctor::run(out)),
            Command::Completions { shell } => Ok(manual::completions(Cli::command(), shell, out)),
            Command::Man { folder } => manual::pages(Cli::command(), &folder),
        }
    };
    let runtime = tokio::runtime::Runtime::new().map_err(|cause| Error::input(format!("cannot start: {cause}")));
    let outcome: Result<u8> = runtime.and_then(|runtime| {
        let outcome =
            if handles_interrupts { runtime.block_on(run) } else { runtime.block_on(process::interruptible(run)) };
        process::await_endings();
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        out.result(&serde_json::json!({ "problems": [{ "message": error.message, "help": error.help }] }), String::new);
        let code = error.exit_code();
        report(error);
        code
    }))
}

fn with_more(arguments: Vec<OsString>) -> Result<Command> {
    let given = std::env::args_os().take_while(|word| word != "--");
    let unusable = |cause: clap::Error| {
        let cause = cause.to_string();
        Error::input(format!(
            "cannot repeat the last conversion: {}",
            cause.lines().next().unwrap_or_default().trim_start_matches("error: ")
        ))
    };
    Cli::try_parse_from(given.chain(arguments)).map(|cli| cli.command).map_err(unusable)
}

#[derive(Clone, Copy)]
struct Output {
    json: bool,
}

impl Output {
    /// A closed pipe is no error.
    fn result(self, result: &impl Serialize, as_text: impl FnOnce() -> String) {
        let text = if self.json { stored::to_json(result) } else { printable(&as_text()) };
        let _ = std::io::stdout().write_all(text.as_bytes());
    }
}

fn report(mut error: Error) {
    error.message = printable(&error.message);
    error.help = error.help.as_deref().map(printable);
    let _ = write!(std::io::stderr(), "{:?}", miette::Report::new(error));
}

/// Text from a page or a script must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
