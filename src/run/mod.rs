//! `run`: puts a folder's plan under load with JMeter, and judges the requirements on what it measured.

mod choice;
mod comparing;
mod measure;
mod preconditions;
mod runner;
mod settings;
mod shaped;
mod store;

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use url::Url;

use self::runner::Runner;
pub use self::{comparing::compare, settings::Settings, store::REPORT_FILE};
use crate::{
    Error, Result,
    convert::{self, moved_origins},
    environment::Environments,
    jmeter::Installation,
    output::Folder,
    process::Interrupts,
    results::{Outcome, Run, Statistics},
};

const PLAN: &str = "jmeter/plan.jmx";

#[derive(Default)]
pub struct Options {
    pub folder: PathBuf,
    pub settings: Settings,
    /// A factor on the think times.
    pub think: Option<f64>,
    pub base_url: Option<Url>,
    pub moves: Vec<(String, Url)>,
    /// An id, or `all`.
    pub environment: Option<String>,
    pub network: Option<String>,
    pub results: Option<PathBuf>,
    pub properties: Vec<(String, String)>,
}

pub trait Progress {
    fn say(&self, line: &str);
    fn status(&self, status: &Status);
}

/// What JMeter has reported so far.
pub struct Status {
    pub elapsed: Duration,
    pub users: u32,
    pub requests: u64,
    pub failed: u64,
}

/// Ctrl-C ends the load, and the outcome holds what was measured until then.
pub async fn run(options: &Options, interrupts: &Interrupts, progress: &dyn Progress) -> Result<Outcome> {
    convert::refresh_plan(&options.folder)?.iter().for_each(|notice| progress.say(notice));
    let folder = Folder::open(&options.folder)?;
    let (session, config, _) = &convert::session_and_config(&folder)?;
    let origins = &moved_origins(&session.origins, options.base_url.as_ref(), &options.moves)?;
    options.properties.iter().try_for_each(|(name, _)| settings::refuse_own_property(name, origins))?;
    let plan = &folder.root.join(PLAN);
    File::open(plan)
        .map_err(|cause| Error::file("read", plan, cause).help("write it with `loadsmith render --target jmeter`"))?;
    let rows = folder.pool(session)?.rows.len();
    let all = if options.environment.is_some() { choice::read(&folder.root)? } else { Environments::default() };
    let chosen = options.environment.as_deref().map(|wanted| choice::choose(&all, wanted)).transpose()?;
    // A ramp-up that is too long is refused before anything is written.
    options.settings.or(Settings::of_workload(&config.workload)).load(session, chosen.is_some())?;
    let shaped = &shaped::Shaped::start(options.network.as_deref(), &folder, plan).await?;
    let jmeter = &Installation::find()?;
    let results = &options.results.clone().unwrap_or_else(|| store::new_name(&folder.root));
    store::prepare(results)?;

    let runner =
        Runner { options, config, rows, session, origins, plan, shaped, jmeter, results, interrupts, progress };
    let (mut runs, mut verdicts) = (Vec::new(), Vec::new());
    if chosen.is_none() {
        runs.push(runner.plain().await?);
    }
    for environment in chosen.into_iter().flatten() {
        let (run, judged) = runner.environment(environment, &all.errors).await?;
        runs.extend(run);
        verdicts.extend(judged);
    }
    if runner.runs_all() {
        verdicts.extend(choice::left_out(&all));
    }
    store::keep(Outcome::new(&session.name, runs, verdicts, interrupts.count() > 0), results)
}

/// The statistics of a file that JMeter wrote earlier. Reports are written only if `results` names a folder.
pub fn summarise(file: &Path, rampup: Duration, results: Option<&Path>) -> Result<Outcome> {
    let (tally, cut_off) = comparing::tally_of(file, rampup)?;
    let mut run = Run { statistics: tally.statistics(), ..Run::default() };
    run.notices.extend(cut_off);
    run.problems.extend((run.statistics.samples == 0).then(|| format!("{} has no samples", file.display())));
    run.problems.extend(failed_samples(&run.statistics));
    let outcome = Outcome::new(&file.file_name().unwrap_or_default().to_string_lossy(), vec![run], Vec::new(), false);
    match results {
        Some(folder) => store::prepare(folder).and_then(|()| store::keep(outcome, folder)),
        None => Ok(outcome),
    }
}

fn failed_samples(statistics: &Statistics) -> Option<String> {
    let Statistics { samples, failed_samples, .. } = statistics;
    (*failed_samples > 0).then(|| format!("{failed_samples} of {samples} samples failed"))
}
