use std::{
    ffi::OsString,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use url::Url;

use super::{
    Output,
    arguments::{ConnectionArguments, ScriptArguments, web_url},
    progress::Terminal,
    summary,
};
use crate::{
    Error, Result,
    browser::{Kind, Launch},
    convert,
    program::Program,
    script::Choice,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Selenium IDE projects (.side), Selenese cases and suites (.html), WatiN tests (.cs) or HARs (.har, .har.gz)
    #[arg(conflicts_with = "command", value_name = "INPUT")]
    scripts: Vec<PathBuf>,
    /// A test suite or any other program to run and record, such as `pytest tests/`
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A CSV or xlsx file with a row for each user, and a column for each ${variable}; may be repeated
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// A second HAR of the same journey, so that values can be found by their differences
    #[arg(long, value_name = "HAR", conflicts_with = "command")]
    twin: Option<PathBuf>,
    /// The app's address, in place of the script's
    #[arg(long, value_name = "URL", value_parser = web_url)]
    base_url: Option<Url>,
    #[command(flatten)]
    output: ScriptArguments,
    /// Convert only this test; with a COMMAND, keep the folder's others. May be repeated
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Convert only this suite's tests
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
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
    /// Replay this many tests at once [default: 1, or up to 4 for a suite that is marked parallel]
    #[arg(long, value_name = "N", conflicts_with = "command", value_parser = clap::value_parser!(u8).range(1..=64))]
    parallel: Option<u8>,
    /// The browser to replay in [default: the first whose driver is installed]
    #[arg(long, ignore_case = true)]
    browser: Option<Kind>,
    /// Show the browser's window
    #[arg(long)]
    headed: bool,
    /// Take browsers from this grid or remote driver
    #[arg(long, value_name = "URL", value_parser = web_url)]
    webdriver: Option<Url>,
    /// Where the recording proxy listens [default: a free port of loopback]
    #[arg(long, value_name = "PORT|ADDRESS[:PORT]", value_parser = listening_address)]
    listen: Option<SocketAddr>,
    /// The port of the WebDriver URL that a COMMAND can use [default: a free one]
    #[arg(long, value_name = "PORT", conflicts_with = "scripts")]
    driver_port: Option<u16>,
    /// The JUnit XML that a COMMAND writes, or its folder [default: any that it writes below the working directory]
    #[arg(long, value_name = "PATH", conflicts_with = "scripts")]
    junit: Option<PathBuf>,
}

fn listening_address(text: &str) -> Result<SocketAddr, String> {
    let port = text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    let address = port.or_else(|_| text.parse()).or_else(|_| text.parse().map(|address: IpAddr| (address, 0).into()));
    let advice = "expected a port, or the address at which browsers reach this machine, like 8888 or 10.0.0.5:8888";
    address.ok().filter(|address: &SocketAddr| !address.ip().is_unspecified()).ok_or_else(|| advice.to_owned())
}

pub async fn run(arguments: Arguments, out: Output) -> Result<u8> {
    if arguments.parallel > Some(1) && arguments.listen.is_some_and(|address| address.port() != 0) {
        return Err(Error::input("a fixed port serves one browser at a time")
            .help("give --listen no port, or leave out --parallel"));
    }
    let program = Program {
        command: arguments.command,
        junit: arguments.junit,
        driver_port: arguments.driver_port.unwrap_or_default(),
    };
    let options = convert::Options {
        twin: arguments.twin,
        program: Some(program).filter(|program| !program.command.is_empty()),
        launch: Launch {
            kind: arguments.browser,
            is_visible: arguments.headed,
            grid: arguments.webdriver,
            listen: arguments.listen,
        },
        parallel: arguments.parallel.map(usize::from),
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
