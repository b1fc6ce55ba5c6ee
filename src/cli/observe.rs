use std::{io::Write, path::PathBuf, time::Duration};

use itertools::Itertools;

use super::{
    Output,
    arguments::{ConnectionArguments, OriginArguments},
    printable,
    progress::Terminal,
    table,
};
use crate::{
    Result,
    convert::VerifyOptions,
    observe::{self, Observation},
    oracle::Deviation,
    process::Interrupts,
    results::{CallTimes, TapFigures},
    tap::Sight,
};

const MOST_DEVIATIONS_SHOWN: usize = 12;
const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Play the session with several data rows, and learn what passes each tap
    Learn {
        #[command(flatten)]
        app: App,
        /// How often to play each test case
        #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(3..=1000))]
        plays: u16,
        /// Replace oracles that were edited
        #[arg(long)]
        force: bool,
    },
    /// Play the session again; on a deviation, name the component at fault and exit 1
    Check {
        #[command(flatten)]
        app: App,
        /// How often to play each test case
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
        plays: u16,
        #[command(flatten)]
        switches: Switches,
    },
    /// Run the taps until Ctrl-C, so that the app works for other commands and tools
    Taps {
        /// A folder with a loadsmith.toml
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        switches: Switches,
        #[command(flatten)]
        connection: ConnectionArguments,
    },
}

#[derive(clap::Args)]
pub struct App {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The data row to start with [default: 1 to learn, and the one after those learned to check]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    row: Option<u32>,
    #[command(flatten)]
    origins: OriginArguments,
    #[command(flatten)]
    connection: ConnectionArguments,
}

#[derive(clap::Args)]
pub struct Switches {
    /// Switch this [[control]] on; may be repeated
    #[arg(long, value_name = "NAME")]
    control: Vec<String>,
}

impl Command {
    /// Ctrl-C is how `taps` is meant to end.
    pub fn handles_interrupts(&self) -> bool {
        matches!(self, Self::Taps { .. })
    }
}

impl App {
    fn options(self, plays: u16) -> observe::Options {
        let Self { folder, row, origins, connection } = self;
        let app =
            VerifyOptions { folder, base_url: origins.base_url, moves: origins.map, connection: connection.into() };
        observe::Options { app, plays: plays.into(), row: row.map(|row| row as usize) }
    }
}

pub async fn run(command: Command, out: Output) -> Result<u8> {
    let (observation, word) = match command {
        Command::Learn { app, plays, force } => {
            let learned = observe::learn(&app.options(plays), force, &Terminal::new()).await?;
            let word = format!("Learned {}", learned.oracles.display());
            (learned, word)
        }
        Command::Check { app, plays, switches } => {
            let checked = observe::check(&app.options(plays), &switches.control, &Terminal::new()).await?;
            let word = match checked.suspects.as_slice() {
                [] if checked.passed => "No deviation".to_owned(),
                [] => "Not passed".to_owned(),
                [one] => format!("At fault: {one}"),
                several => format!("At fault: {}; the taps cannot tell which", several.join(" or ")),
            };
            (checked, word)
        }
        Command::Taps { folder, switches, connection } => {
            let interrupts = Interrupts::listen()?;
            let watch = observe::serve(&folder, &switches.control, &connection.into())?;
            let _ =
                writeln!(std::io::stderr(), "{}\nCtrl-C ends the taps.", printable(&watch.announcements.join("\n")));
            while interrupts.count() == 0 {
                tokio::time::sleep(POLL).await;
            }
            let taps = watch.figures();
            out.result(&serde_json::json!({ "taps": taps }), || tap_lines(&taps, true).join("\n") + "\n");
            return Ok(0);
        }
    };
    out.result(&observation, || text(&observation, &word));
    Ok(u8::from(!observation.passed))
}

fn text(observation: &Observation, word: &str) -> String {
    let Observation { deviations, problems, notices, report, .. } = observation;
    let mut lines = tap_lines(&observation.taps, false);
    lines.extend(notices.iter().map(|notice| format!("Notice: {notice}")));
    lines.extend(problems.iter().map(|problem| format!("Problem: {problem}")));
    for (position, Deviation { action, tap, call, message, .. }) in
        deviations.iter().take(MOST_DEVIATIONS_SHOWN).enumerate()
    {
        let call = if call == "*" { String::new() } else { format!(", {call}") };
        lines.push(format!("{} {action}, {tap}{call}: {message}", if position == 0 { "First:" } else { " Then:" }));
    }
    if deviations.len() > MOST_DEVIATIONS_SHOWN {
        lines.push(format!("       and {} more", deviations.len() - MOST_DEVIATIONS_SHOWN));
    }
    lines.push(format!("{word}. Report: {}\n", report.display()));
    lines.join("\n")
}

/// Nothing without taps.
pub fn tap_lines(taps: &[TapFigures], with_actions: bool) -> Vec<String> {
    let rows = taps.iter().filter(|tap| tap.sees != Sight::Nothing).flat_map(|tap| {
        let actions = tap.actions.iter().filter(|_| with_actions);
        let own = (format!("{} -> {}", tap.from, tap.to), tap.all.cells());
        std::iter::once(own).chain(actions.map(|row| (format!("  {}", row.action), row.times.cells())))
    });
    let title = ("Behind the tap, in ms".to_owned(), CallTimes::COLUMNS.map(String::from).into());
    table::lines(&taps.first().map(|_| title).into_iter().chain(rows).collect_vec())
}
