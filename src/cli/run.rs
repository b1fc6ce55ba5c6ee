use std::{
    cell::Cell,
    io::Write,
    net::SocketAddr,
    path::PathBuf,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::{Output, adapt, arguments::OriginArguments, printable, report};
use crate::{
    Error, Fault, Result,
    jmeter::Host,
    process::Interrupts,
    rate::Rate,
    report::{COLUMNS, cells},
    results::{Outcome, Row, Run, Verdict},
    run::{self, Progress, Settings, Status},
    workload::{LONGEST_DURATION, parse_duration},
};

const LOG_INTERVAL: Duration = Duration::from_secs(10);
const LARGEST_THINK_FACTOR: f64 = 1000.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR", required_unless_present = "from_results")]
    folder: Option<PathBuf>,
    /// The users, over all test cases [default: the environment's, or one for each test case]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    users: Option<u32>,
    /// How often each user goes through its test case [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "duration")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    loops: Option<u32>,
    /// How long to run, with the ramp-up, such as 90s or 5m [default: 5m in an environment]
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    duration: Option<Duration>,
    /// How long users take to start; statistics leave it out [default: a tenth of the duration, 1m at most]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    rampup: Option<Duration>,
    /// A factor on the think times; 0 for none [default: 1]
    #[arg(long, value_name = "X", value_parser = factor)]
    think: Option<f64>,
    /// How often iterations start, over all users, such as 10000/h, 300/min or 5/s
    #[arg(long, value_name = "R")]
    rate: Option<Rate>,
    #[command(flatten)]
    origins: OriginArguments,
    /// Run this environment, or each in turn, and judge its requirements; `stable` is the load that --adapt found
    #[arg(long, value_name = "ID|all")]
    environment: Option<String>,
    /// Put each user behind this network condition; see `loadsmith network list`
    #[arg(long, value_name = "ID", conflicts_with = "from_results")]
    network: Option<String>,
    /// Where to keep the results [default: DIR/results/TIME]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    /// Set a JMeter property; may be repeated
    #[arg(short = 'J', value_name = "NAME=VALUE", value_parser = name_and_value)]
    properties: Vec<(String, String)>,
    /// Make the load on these running JMeter engines, each HOST or HOST:PORT
    #[arg(long, value_name = "HOST,...", value_delimiter = ',', conflicts_with_all = ["from_results", "network"])]
    remote: Vec<Host>,
    /// Where engines reach loadsmith [default: this machine's address on the way to them, and any port]
    #[arg(long, value_name = "IP:PORT", requires = "remote")]
    control_address: Option<SocketAddr>,
    /// Summarise this CSV file of JMeter's, and make no load
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["folder", "users", "loops", "duration", "think", "rate"])]
    #[arg(conflicts_with_all = ["base_url", "map", "environment", "properties"])]
    from_results: Option<PathBuf>,
    #[command(flatten)]
    adapt: adapt::Arguments,
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().map(Duration::from_secs).filter(|time| *time <= LONGEST_DURATION);
    seconds.or_else(|| parse_duration(text)).ok_or_else(|| "expected a time like 90s, 5m or 2h, up to 720h".into())
}

pub(super) fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "expected a time above zero".into())
}

fn factor(text: &str) -> Result<f64, String> {
    let factor = text.parse().ok().filter(|factor| (0.0..=LARGEST_THINK_FACTOR).contains(factor));
    factor.ok_or_else(|| format!("expected a number from 0 to {LARGEST_THINK_FACTOR}, like 0.5"))
}

fn name_and_value(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or_else(|| "expected NAME=VALUE".into())
}

pub async fn run(arguments: Arguments, out: Output) -> Result<u8> {
    let Arguments { users, loops, duration, rampup, rate, .. } = arguments;
    let outcome = if let Some(file) = &arguments.from_results {
        run::summarise(file, rampup.unwrap_or_default(), arguments.results.as_deref())?
    } else {
        let options = run::Options {
            folder: arguments.folder.unwrap_or_default(),
            settings: Settings { users, loops, duration, rampup, rate },
            think: arguments.think,
            base_url: arguments.origins.base_url,
            moves: arguments.origins.map,
            environment: arguments.environment,
            network: arguments.network,
            results: arguments.results,
            properties: arguments.properties,
            adapt: arguments.adapt.parameters(users),
            remote: arguments.remote,
            control_address: arguments.control_address,
        };
        run::run(&options, &Interrupts::listen()?, &Terminal::new()).await?
    };
    out.result(&outcome, || text(&outcome));
    for run in &outcome.runs {
        let place = run.environment.as_ref().map(|id| format!("{id}: ")).unwrap_or_default();
        run.problems.iter().for_each(|problem| report(Error::failed(format!("{place}{problem}"))));
    }
    Ok(if outcome.interrupted { Error::new(Fault::Interrupted, "").exit_code() } else { u8::from(!outcome.passed) })
}

fn text(outcome: &Outcome) -> String {
    let mut lines = outcome.runs.iter().flat_map(run_lines).collect_vec();
    lines.extend(outcome.adaptation.iter().flat_map(adapt::lines));
    lines.extend(outcome.verdicts.iter().map(verdict_line));
    let word = if outcome.passed { "Passed" } else { "Not passed" };
    lines.push(match &outcome.results {
        Some(folder) => format!("{word}. Report: {}", folder.join(run::REPORT_FILE).display()),
        None => format!("{word}."),
    });
    lines.join("\n") + "\n"
}

fn run_lines(run: &Run) -> Vec<String> {
    let statistics = &run.statistics;
    let rows = if statistics.transactions.is_empty() { &statistics.requests } else { &statistics.transactions };
    let total = statistics.total.clone().map(|total| Row { label: "All requests".into(), ..total });
    let mut lines = vec![run.title()];
    lines.extend(table(rows.iter().chain(&total)));
    lines.extend(run.network.as_ref().map(|experience| format!("  {}", experience.summary())));
    if statistics.left_out_seconds > 0 {
        lines.push(format!("  The ramp-up of {} s is left out.", statistics.left_out_seconds));
    }
    lines.extend(super::observe::tap_lines(&run.taps, true));
    lines.extend(
        run.failures
            .iter()
            .map(|failed| format!("  Failed: {} got {}: {}", failed.label, failed.status, failed.reason)),
    );
    lines.extend(run.notices.iter().map(|notice| format!("  Notice: {notice}")));
    lines.push(String::new());
    lines
}

fn table<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<String> {
    let mut rows = rows.map(|row| (row.label.clone(), cells(row))).collect_vec();
    if !rows.is_empty() {
        rows.insert(0, ("Times in ms".to_owned(), COLUMNS.map(String::from).into()));
    }
    super::table::lines(&rows)
}

fn verdict_line(verdict: &Verdict) -> String {
    let Verdict { requirement, description, .. } = verdict;
    let environment = verdict.environment.as_deref().unwrap_or("-");
    format!("{:<10}  {environment:<3} {requirement}  {description}: {}", verdict.verdict, verdict.explanation())
}

/// One line that changes on a terminal, and a line now and then in a log.
struct Terminal {
    bar: ProgressBar,
    last_logged: Cell<Instant>,
}

impl Terminal {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("valid");
        Self { bar: ProgressBar::new_spinner().with_style(style), last_logged: Cell::new(Instant::now()) }
    }
}

impl Progress for Terminal {
    fn say(&self, line: &str) {
        self.bar.finish_and_clear();
        self.bar.reset();
        self.last_logged.set(Instant::now());
        let _ = writeln!(std::io::stderr(), "{}", printable(line));
    }

    fn status(&self, Status { elapsed, users, requests, failed }: &Status) {
        let line = format!("{} s, {users} users, {requests} requests, {failed} failed", elapsed.as_secs());
        if !self.bar.is_hidden() {
            self.bar.set_message(line);
            self.bar.tick();
        } else if self.last_logged.get().elapsed() >= LOG_INTERVAL {
            self.say(&format!("  {line}"));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
