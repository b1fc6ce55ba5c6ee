//! `network generate` and `network predict`: from a folder's session to network conditions, and back.

use std::{
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde::Serialize;

use crate::{
    Error, Result, convert,
    environment::{self, Class, Environments, Follows, Measure, Network},
    error::nearest,
    input::{LARGEST_DATA, read_text},
    jmeter::RESULTS_FILE,
    network::{
        self, Application, Baseline, Browsing, Criterion, Goal, RandomTesting, Source, Space, Step, Streaming, Suite,
        Wait,
    },
    network_file::Saved,
    output::Folder,
    results::read_samples,
    stored,
};

const SUMMARY_FILE: &str = "summary.json";
const SECONDS: [f64; 4] = [1.0, 3.0, 10.0, 30.0];
const PERCENT_STALLED: [f64; 4] = [1.0, 5.0, 20.0, 50.0];

pub struct Options {
    /// Only streaming does without one.
    pub folder: Option<PathBuf>,
    pub streaming: Option<Streaming>,
    pub criterion: Criterion,
    pub classes: Classes,
    pub stations: Vec<u32>,
    /// Labels of transactions. Empty for all.
    pub actions: Vec<String>,
    pub baseline: Option<PathBuf>,
    /// How often to try random testing for the same coverage.
    pub random_repeats: u64,
}

#[derive(Clone)]
pub enum Classes {
    Default,
    /// The upper edges, ascending.
    Bands(Vec<f64>),
    Requirements,
}

#[derive(Serialize)]
pub struct Generated {
    pub criterion: Criterion,
    pub classes: Vec<Class>,
    pub networks: Vec<Described>,
    #[serde(flatten)]
    pub suite: Suite,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub random: Vec<RandomTesting>,
    pub notices: Vec<String>,
}

#[derive(Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub network: Network,
    #[serde(flatten)]
    pub wait: Wait,
}

impl Described {
    pub fn new(network: Network) -> Result<Self> {
        Ok(Self { wait: Wait::under(network.condition)?, network })
    }
}

/// In a folder, the new conditions replace the earlier ones of their kind, and the scripts are written again.
pub fn generate(options: &Options) -> Result<Generated> {
    let folder = options.folder.as_deref().map(Folder::open).transpose()?;
    let session = folder.as_ref().map(convert::session_and_config).transpose()?.map(|(session, ..)| session);
    let mut saved = folder.as_ref().map(|folder| Saved::read(&folder.root)).transpose()?.unwrap_or_default();
    let browsing;
    let (app, measure, edges, prefix): (&dyn Application, _, _, _) = match (&options.streaming, &folder) {
        (Some(streaming), _) => (streaming, Measure::PercentStalled, PERCENT_STALLED, 'S'),
        (None, Some(folder)) => {
            saved.steps = steps(folder, options.baseline.as_deref())?;
            browsing = Browsing::new(chosen(&saved.steps, &options.actions)?);
            (&browsing, Measure::Seconds, SECONDS, 'N')
        }
        (None, None) => return Err(Error::input("give a folder that `convert` wrote, or --stream")),
    };
    let subjects = app.subjects();
    let goals = match (&options.classes, folder.as_ref().zip(session.as_ref())) {
        (Classes::Default, _) => Goal::for_all(Class::bands(&edges, measure), subjects.len()),
        (Classes::Bands(edges), _) => Goal::for_all(Class::bands(edges, measure), subjects.len()),
        (Classes::Requirements, Some((folder, session))) if measure == Measure::Seconds => {
            network::classes_of_requirements(&required(&folder.root)?, session, &subjects)
        }
        (Classes::Requirements, _) => return Err(Error::input("time requirements give no classes for streaming")),
    };
    if goals.is_empty() {
        return Err(Error::input("no time requirement applies to these transactions")
            .help("give requirements to `loadsmith render --requirements FILE`, or leave out --classes"));
    }
    let classes = goals.iter().map(|goal| goal.class).collect();
    let space = Space::new(&options.stations, goals)?;
    let suite = network::generate(app, &space, options.criterion);
    let at_random = |seed| network::test_at_random(app, &space, options.criterion, &suite, seed);
    let random = (0..options.random_repeats).map(at_random).collect();

    let numbered = |((condition, aim), number): (&(_, environment::Aim), usize)| Network {
        id: format!("{prefix}{number}"),
        condition: *condition,
        aim: Some(aim.clone()),
        follows: None,
    };
    let mut networks = suite.tests.iter().zip(1..).map(numbered).collect_vec();
    if measure == Measure::PercentStalled {
        networks.extend(follow_ups(&networks));
    }
    let notices = folder.map(|folder| keep(&folder.root, saved, &networks, measure)).transpose()?.unwrap_or_default();
    let networks = networks.into_iter().map(Described::new).try_collect()?;
    Ok(Generated { criterion: options.criterion, classes, networks, suite, random, notices })
}

fn follow_ups(seeds: &[Network]) -> Vec<Network> {
    let all = seeds.iter().flat_map(|seed| network::follow_ups(seed.condition).into_iter().map(move |one| (seed, one)));
    let numbered = |((seed, (relation, condition)), number): ((&Network, _), usize)| {
        let follows = Some(Follows { seed: seed.id.clone(), relation });
        Network { id: format!("F{number}"), condition, aim: None, follows }
    };
    all.zip(1..).map(numbered).collect()
}

/// Returns what to tell the tester.
fn keep(root: &Path, mut saved: Saved, networks: &[Network], measure: Measure) -> Result<Vec<String>> {
    let kind = |network: &Network| {
        network.aim.as_ref().map(|aim| aim.class.unit).or(network.follows.as_ref().map(|_| Measure::PercentStalled))
    };
    saved.networks.retain(|old| kind(old) != Some(measure));
    if let Some(own) = saved.networks.iter().find(|old| networks.iter().any(|new| new.id.eq_ignore_ascii_case(&old.id)))
    {
        let message = format!("{} has a condition of your own with the id {}", crate::network_file::FILE, own.id);
        return Err(Error::input(message).help("rename it"));
    }
    saved.networks.extend_from_slice(networks);
    saved.write(root)?;
    let rendered =
        convert::render(&convert::RenderOptions { folder: root.to_owned(), output: <_>::default(), force: false });
    Ok(rendered.err().map(|error| format!("the scripts do not list the new conditions: {error}")).into_iter().collect())
}

fn chosen(steps: &[Step], labels: &[String]) -> Result<Vec<Step>> {
    let known = || steps.iter().map(|step| step.label.as_str());
    if let Some(unknown) = labels.iter().find(|label| !known().contains(label.as_str())) {
        let likely = nearest(unknown, known()).map_or_else(|| known().join("`, `"), str::to_owned);
        return Err(Error::input(format!("there is no transaction `{unknown}`")).help(format!("try `{likely}`")));
    }
    Ok(steps.iter().filter(|step| labels.is_empty() || labels.contains(&step.label)).cloned().collect())
}

/// As of today's `loadsmith.toml`.
fn required(root: &Path) -> Result<Environments> {
    convert::refresh_plan(root)?;
    let path = root.join(environment::FILE);
    if !path.exists() {
        return Ok(Environments::default());
    }
    stored::from_json(&path.to_string_lossy(), &read_text(&path, LARGEST_DATA)?, environment::VERSION)
}

/// What the folder's transactions ask of the network. `baseline` is the results of a run without shaping.
pub fn steps(folder: &Folder, baseline: Option<&Path>) -> Result<Vec<Step>> {
    let (session, config, _) = convert::session_and_config(folder)?;
    let (steps, lack) = if let Some(path) = baseline {
        let steps = network::steps(&session, &config.workload, Source::Baseline(&read_baseline(path)?));
        (steps, format!("{} has no time and size of any of the session's actions", path.display()))
    } else {
        let mut bodies = crate::spool::bodies();
        let tests = folder.recordings(&mut bodies)?;
        let steps = network::steps(&session, &config.workload, Source::Recordings(&tests, &bodies));
        (steps, format!("{} has no recordings to take sizes and times from", folder.root.display()))
    };
    if steps.is_empty() {
        return Err(
            Error::input(lack).help("do a `loadsmith run` without --network, and give its results as --baseline")
        );
    }
    Ok(steps)
}

/// The medians of each transaction's successes.
fn read_baseline(results: &Path) -> Result<Baseline> {
    let path = if results.is_dir() { results.join(RESULTS_FILE) } else { results.to_owned() };
    let summary = read_text(&path.with_file_name(SUMMARY_FILE), LARGEST_DATA).unwrap_or_default();
    if serde_json::from_str::<serde_json::Value>(&summary)
        .is_ok_and(|summary| summary["runs"][0]["network"].is_object())
    {
        return Err(Error::file("use", &path, "that run was under a network condition").help("run without --network"));
    }
    let mut by_label: HashMap<String, [Vec<u64>; 2]> = HashMap::new();
    let file = File::open(&path).map_err(|cause| Error::file("read", &path, cause))?;
    read_samples(&path.to_string_lossy(), file, |sample| {
        if sample.is_transaction && sample.success && sample.bytes > 0 {
            let [times, sizes] = by_label.entry(sample.label.to_string()).or_default();
            times.push(sample.elapsed.into());
            sizes.push(sample.bytes);
        }
    })?;
    let median = |mut values: Vec<u64>| {
        let middle = (values.len() - 1) / 2;
        *values.select_nth_unstable(middle).1 as f64
    };
    Ok(by_label.into_iter().map(|(label, [times, sizes])| (label, (median(times) / 1000.0, median(sizes)))).collect())
}
