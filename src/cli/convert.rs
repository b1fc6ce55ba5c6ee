use std::{path::PathBuf, time::Duration};

use url::Url;

use super::{
    Output,
    arguments::{ConnectionArguments, ScriptArguments, web_url},
    progress::Terminal,
    summary,
};
use crate::{Result, convert, script::side::Choice};

#[derive(clap::Args)]
pub struct Arguments {
    /// Selenium IDE projects (.side)
    #[arg(value_name = "INPUT")]
    scripts: Vec<PathBuf>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A CSV file with a row for each user, and a column for each ${variable}
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// The app's address, in place of the script's
    #[arg(long, value_name = "URL", value_parser = web_url)]
    base_url: Option<Url>,
    #[command(flatten)]
    output: ScriptArguments,
    /// Convert only this test; may be repeated
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Convert only this suite's tests
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// How often to replay each test; with 1, values cannot be found by their differences
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=10))]
    replays: u8,
    /// How long a step waits for its element
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    wait: u16,
    /// Skip the proof
    #[arg(long)]
    no_verify: bool,
    /// Correlate the folder's recordings again, and start no browser
    #[arg(long)]
    from_recordings: bool,
    /// Write nothing, and exit 1 if the folder's scripts are stale
    #[arg(long, conflicts_with = "force")]
    check: bool,
    /// Replace generated files even if they were edited
    #[arg(long)]
    force: bool,
    /// Put this host of another site under load too; may be repeated
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(arguments: Arguments, out: Output) -> Result<u8> {
    let options = convert::Options {
        scripts: arguments.scripts,
        out: arguments.out,
        data: arguments.data,
        base_url: arguments.base_url,
        output: arguments.output.into(),
        choice: Choice { tests: arguments.test, suite: arguments.suite },
        replays: arguments.replays.into(),
        wait: Duration::from_secs(arguments.wait.into()),
        verify: !arguments.no_verify,
        from_recordings: arguments.from_recordings,
        force: arguments.force,
        check: arguments.check,
        allowed_hosts: arguments.allow_host,
        connection: arguments.connection.into(),
    };
    let converted = convert::convert(&options, &Terminal::new()).await?;
    Ok(summary::show(&converted, out))
}
