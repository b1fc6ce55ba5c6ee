use std::path::PathBuf;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;

use super::{Output, table};
use crate::{
    Result,
    conditions::{self, Classes, Described, Generated},
    environment::{Condition, Network},
    network::{self, Buffer, Criterion, Gap, Player, Prediction, Streaming, Wait},
    network_file::Saved,
    output::Folder,
};

const MOST_CLASSES: usize = 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say what users experience under one condition
    Predict(Predict),
    /// Find conditions that give each class of experience, and keep them as environments
    Generate(Generate),
    /// List the built-in conditions, and those of a folder
    List {
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Predict {
    /// A folder that `convert` wrote, for the times of its transactions
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The data rate: 6, 9, 12, 18, 24, 36, 48 or 54
    #[arg(long, value_name = "MBPS", required_unless_present = "network")]
    rate: Option<u32>,
    /// The stations that share the cell, from 1 to 50
    #[arg(long, value_name = "N", required_unless_present = "network")]
    stations: Option<u32>,
    /// The frames a second that each station sends
    #[arg(long, value_name = "X", required_unless_present = "network", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// A built-in or generated condition, in place of those three
    #[arg(long, value_name = "ID", conflicts_with_all = ["rate", "stations", "lambda"])]
    network: Option<String>,
    #[command(flatten)]
    app: App,
}

#[derive(clap::Args)]
pub struct Generate {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR", required_unless_present = "stream")]
    folder: Option<PathBuf>,
    /// What the tests must cover
    #[arg(long, alias = "criterion", value_enum, ignore_case = true, default_value = "ue")]
    coverage: Coverage,
    /// The upper edges of the classes, or `requirements` [default: 1,3,10,30 s, or 1,5,20,50% stalled]
    #[arg(long, value_name = "EDGES|requirements", value_parser = classes)]
    classes: Option<Classes>,
    /// The numbers of stations to choose from
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,2,5,10,20,50")]
    stations: Vec<u32>,
    /// Aim only at this action or test case; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "stream")]
    action: Vec<String>,
    /// Also try so many times to reach the same coverage by random testing
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=100))]
    compare_random: u64,
    #[command(flatten)]
    app: App,
}

#[derive(clap::Args)]
struct App {
    /// Take times and sizes from these results of a run without --network, and not from the recordings
    #[arg(long, value_name = "RESULTS", requires = "folder")]
    baseline: Option<PathBuf>,
    /// Model a video player in place of browsing
    #[arg(long, conflicts_with = "baseline")]
    stream: bool,
    /// The frames of 1,500 bytes that the player uses each second
    #[arg(long, value_name = "X", default_value = "400", value_parser = play_rate, requires = "stream")]
    play_rate: f64,
    /// The player's buffer in frames, with the marks at which fetching pauses and resumes; may be repeated
    #[arg(long, value_name = "SIZE:HIGH:LOW", default_values = ["20:15:5", "100:80:20", "400:300:100"])]
    #[arg(requires = "stream")]
    buffer: Vec<Buffer>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Coverage {
    /// A test for each class
    Ue,
    /// In each class, each pair of rate, stations and transaction or buffer
    Ueii,
}

#[derive(Serialize)]
struct Predicted {
    #[serde(flatten)]
    condition: Condition,
    #[serde(flatten)]
    wait: Wait,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    transactions: Vec<Prediction>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    players: Vec<Stalls>,
}

#[derive(Serialize)]
struct Stalls {
    subject: String,
    percent_stalled: f64,
}

fn classes(text: &str) -> Result<Classes, String> {
    if text == "requirements" {
        return Ok(Classes::Requirements);
    }
    let edge = |edge: &str| edge.trim().parse().ok().filter(|edge: &f64| edge.is_finite() && *edge > 0.0);
    let edges = text.split(',').map(edge).collect::<Option<Vec<_>>>();
    let edges = edges.filter(|edges| edges.len() <= MOST_CLASSES && edges.is_sorted_by(|one, next| one < next));
    edges.map(Classes::Bands).ok_or_else(|| format!("expected up to {MOST_CLASSES} rising numbers like 1,3,10"))
}

fn play_rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate| (1.0..=10_000.0).contains(rate));
    rate.ok_or_else(|| "expected a number from 1 to 10000".to_owned())
}

pub fn run(command: Command, out: Output) -> Result<u8> {
    match command {
        Command::Predict(arguments) => {
            let predicted = predict(&arguments)?;
            out.result(&predicted, || predicted_text(&predicted));
        }
        Command::Generate(Generate { folder, coverage, classes, stations, action, compare_random, app }) => {
            let generated = conditions::generate(&conditions::Options {
                folder,
                streaming: app.stream.then(|| Streaming::new(app.play_rate, &app.buffer)),
                criterion: match coverage {
                    Coverage::Ue => Criterion::Ue,
                    Coverage::Ueii => Criterion::Ueii,
                },
                classes: classes.unwrap_or(Classes::Default),
                stations,
                actions: action,
                baseline: app.baseline,
                random_repeats: compare_random,
            })?;
            out.result(&generated, || generated_text(&generated));
        }
        Command::List { folder } => {
            let all = network::built_in().into_iter().chain(saved_networks(folder.as_ref())?);
            let all: Vec<_> = all.map(Described::new).try_collect()?;
            out.result(&serde_json::json!({ "networks": all }), || network_lines(&all).join("\n") + "\n");
        }
    }
    Ok(0)
}

fn saved_networks(folder: Option<&PathBuf>) -> Result<Vec<Network>> {
    let Some(root) = folder else { return Ok(Vec::new()) };
    Folder::open(root)?.session()?;
    Ok(Saved::read(root)?.networks)
}

fn predict(Predict { folder, rate, stations, lambda, network, app }: &Predict) -> Result<Predicted> {
    let condition = match (*rate, *stations, *lambda) {
        (Some(rate), Some(stations), Some(lambda)) => Condition { rate, stations, lambda },
        _ => network::find(network.as_deref().unwrap_or_default(), &saved_networks(folder.as_ref())?)?.condition,
    };
    let wait = Wait::under(condition)?;
    let browsed = folder.as_deref().filter(|_| !app.stream);
    let steps = browsed.map(|root| conditions::steps(&Folder::open(root)?, app.baseline.as_deref())).transpose()?;
    let stalls = |&buffer: &Buffer| Stalls {
        subject: buffer.to_string(),
        percent_stalled: Player { frames_per_s: app.play_rate, buffer }.percent_stalled(&wait.fit),
    };
    let transactions = steps.iter().flatten().map(|step| step.predict(&wait)).collect();
    Ok(Predicted {
        condition,
        wait,
        transactions,
        players: app.buffer.iter().filter(|_| app.stream).map(stalls).collect(),
    })
}

fn with_titles<const N: usize>(
    label: &str,
    titles: [&str; N],
    rows: impl Iterator<Item = (String, [String; N])>,
) -> Vec<String> {
    let rows = std::iter::once((label.to_owned(), titles.map(String::from))).chain(rows);
    let rows = rows.map(|(label, cells)| (label, cells.into())).collect_vec();
    if rows.len() > 1 { table::lines(&rows) } else { Vec::new() }
}

fn predicted_text(Predicted { condition, wait, transactions, players }: &Predicted) -> String {
    let row = |Prediction { step, predicted_s, waiting_percent, frames_per_s }: &Prediction| {
        let figures =
            [step.objects, step.exchanges, step.bytes / 1000.0, step.unshaped_s * 1000.0, predicted_s * 1000.0];
        let [objects, exchanges, size, unshaped, predicted] = figures.map(|figure| format!("{figure:.0}"));
        let (waiting, frames) = (format!("{waiting_percent:.0}%"), format!("{frames_per_s:.1}"));
        (step.label.clone(), [objects, exchanges, size, unshaped, predicted, waiting, frames])
    };
    let titles = ["Objects", "Exchanges", "kB", "Unshaped", "Predicted", "Waiting", "Frames/s"];
    let mut lines = vec![format!("{condition} fill {:.0}% of the air: {wait}.", wait.utilisation * 100.0)];
    lines.extend(with_titles("Times in ms", titles, transactions.iter().map(row)));
    lines.extend(players.iter().map(|one| format!("  {}: {:.1}% stalled", one.subject, one.percent_stalled)));
    lines.join("\n") + "\n"
}

fn network_lines(networks: &[Described]) -> Vec<String> {
    let row = |Described { network, wait }: &Described| {
        let Condition { rate, stations, lambda } = network.condition;
        let [mean, bandwidth] = [wait.mean_us / 1000.0, wait.bandwidth_mbps].map(|figure| format!("{figure:.2}"));
        (network.id.clone(), [rate.to_string(), stations.to_string(), lambda.to_string(), mean, bandwidth])
    };
    let purpose = |Described { network, .. }: &Described| {
        let predicted = network.aim.as_ref().map(|aim| format!(" (predicted {:.2})", aim.predicted));
        network.purpose().map(|purpose| format!("  {purpose}{}", predicted.unwrap_or_default())).unwrap_or_default()
    };
    let lines = with_titles("Id", ["Rate", "Stations", "Lambda", "Wait ms", "Mbps left"], networks.iter().map(row));
    let purposes = std::iter::once(String::new()).chain(networks.iter().map(purpose));
    lines.into_iter().zip(purposes).map(|(line, purpose)| line + &purpose).collect()
}

fn generated_text(Generated { networks, suite, random, notices, .. }: &Generated) -> String {
    let mut lines = vec![format!("{} conditions, from {} evaluations of the model", networks.len(), suite.evaluations)];
    lines.extend(network_lines(networks));
    lines.extend(gap_lines("Cannot occur:", &suite.cannot_occur));
    lines.extend(gap_lines("Occur only at the edge of their class, and have no test:", &suite.borderline));
    lines.extend(random.iter().map(|tried| {
        format!("Random testing covered {:.1}% of that in {} evaluations.", tried.coverage_percent, tried.evaluations)
    }));
    lines.extend(notices.iter().map(|notice| format!("Notice: {notice}")));
    lines.join("\n") + "\n"
}

/// A line for the gaps that differ only in their last value.
fn gap_lines(title: &str, gaps: &[Gap]) -> Vec<String> {
    let split = |Gap { class, subject, rate, stations }: &Gap| match (subject, rate, stations) {
        (Some(subject), Some(rate), _) => (format!("{class} for {subject}, at the rates "), Some(*rate)),
        (Some(subject), None, _) => (format!("{class} for {subject}, with stations "), *stations),
        (None, Some(rate), _) => (format!("{class} at {rate} Mbps, with stations "), *stations),
        (None, None, _) => (class.to_string(), None),
    };
    let groups = gaps.iter().map(split).chunk_by(|(start, _)| start.clone());
    let lines = groups.into_iter().map(|(start, gaps)| format!("  {start}{}", gaps.filter_map(|gap| gap.1).join(", ")));
    gaps.first().map(|_| title.to_owned()).into_iter().chain(lines).collect()
}
