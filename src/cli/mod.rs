//! The command line: arguments in, one library call, text or JSON out.

mod arguments;
mod convert;
mod doctor;
mod progress;
mod render;
mod requirements;
mod run;
mod summary;
mod verify;

use std::{io::Write, process::ExitCode};

use clap::{Parser, Subcommand};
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
    /// Check performance requirements, and turn them into test environments
    #[command(subcommand)]
    Requirements(requirements::Command),
    /// Put the app under load with JMeter, and judge the requirements
    Run(Box<run::Arguments>),
    /// Say which programs are missing, and how to get them
    Doctor,
}

pub fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let _ = miette::set_hook(Box::new(|_| Box::new(miette::MietteHandlerOpts::new().wrap_lines(false).build())));
    let out = Output { json };
    // `run` stops by itself on Ctrl-C, to keep its results and tear down.
    let handles_interrupts = matches!(command, Command::Run(_));
    let run = async {
        match command {
            Command::Convert(arguments) => convert::run(*arguments, out).await,
            Command::Render(arguments) => render::run(arguments, out),
            Command::Verify(arguments) => verify::run(arguments, out).await,
            Command::Requirements(command) => requirements::run(command, out),
            Command::Run(arguments) => run::run(*arguments, out).await,
            Command::Doctor => Ok(doctor::run(out)),
        }
    };
    let runtime = tokio::runtime::Runtime::new().map_err(|cause| Error::input(format!("cannot start: {cause}")));
    let outcome: Result<u8> = runtime.and_then(|runtime| {
        let outcome =
            if handles_interrupts { runtime.block_on(run) } else { runtime.block_on(process::interruptible(run)) };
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
    let _ = write!(std::io::stderr(), "{:?}", miette::Report::new(error));
}

/// Text from a page or a script must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
