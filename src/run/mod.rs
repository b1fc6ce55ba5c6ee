//! `run`: puts a folder's plan under load with JMeter, and judges the requirements on what it measured.

mod adaptive;
mod choice;
mod comparing;
mod crew;
mod measure;
mod preconditions;
mod rig;
mod roster;
mod runner;
mod settings;
mod shaped;
mod shares;
mod stable;
mod store;

use std::{
    fs::File,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use url::Url;

pub use self::{comparing::compare, settings::Settings, store::REPORT_FILE};
use self::{runner::Runner, stable::Stable};
use crate::{
    Error, Result,
    adapt::Parameters,
    convert::{self, moved_origins},
    environment::{self, Environments},
    jmeter::{Host, Installation, Remote},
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
    /// Its duration gives way to that of `settings` or `loadsmith.toml`.
    pub adapt: Option<Parameters>,
    pub remote: Vec<Host>,
    /// Where remote engines reach loadsmith.
    pub control_address: Option<SocketAddr>,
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
    let (all, stable) = environments(options, &folder.root)?;
    let chosen = options.environment.as_deref().map(|wanted| choice::choose(&all, wanted)).transpose()?;
    let settings = options.settings.or(Settings::of_workload(&config.workload));
    let adapt = options.adapt.clone().map(|it| Parameters { duration: settings.duration.unwrap_or(it.duration), ..it });
    let watched = adapt.as_ref().map(|_| adaptive::requirements(&all, options.environment.as_deref())).transpose()?;
    // What cannot work is refused before anything is written.
    match &adapt {
        Some(parameters) => parameters.check(session.running_cases().count())?,
        None => drop(settings.load(session, chosen.is_some())?),
    }
    if adapt.is_some() || stable.is_some() || !options.remote.is_empty() {
        rig::refuse_unfit_plan(plan, &shares::case_ids(session))?;
        Remote::new(&options.remote, options.control_address)?;
    }
    let by_weight = || Ok(session.running_cases().map(|case| case.weight).collect());
    let weights = stable.as_ref().map_or_else(by_weight, |stable| stable.mix(session))?;
    let think = options.think.or(stable.as_ref().and_then(|stable| stable.think));
    if stable.is_none() {
        crate::observe::check_switches(config, &all.environments)?;
    }
    let shaped = &shaped::Shaped::start(options.network.as_deref(), &folder, plan).await?;
    let jmeter = &Installation::find()?;
    let results = &options.results.clone().unwrap_or_else(|| store::new_name(&folder.root));
    store::prepare(results)?;

    let (folder, repeats_stable_load) = (&folder, stable.is_some());
    let runner = Runner {
        options,
        config,
        folder,
        think,
        weights,
        repeats_stable_load,
        rows,
        session,
        origins,
        plan,
        shaped,
        jmeter,
        results,
        interrupts,
        progress,
    };
    let (mut runs, mut verdicts) = (Vec::new(), Vec::new());
    if let Some((parameters, watched)) = adapt.as_ref().zip(watched) {
        runs.push(runner.adaptive(parameters, &watched).await?);
    } else if chosen.is_none() {
        runs.push(runner.plain().await?);
    }
    for environment in chosen.into_iter().flatten().filter(|_| adapt.is_none()) {
        let (run, judged) = runner.environment(environment, &all.errors).await?;
        runs.extend(run);
        verdicts.extend(judged);
    }
    if runner.runs_all() {
        verdicts.extend(choice::left_out(&all));
    }
    store::keep(Outcome::new(&session.name, runs, verdicts, interrupts.count() > 0), results)
}

/// Those that the run can choose from, with the stable load if that is asked for.
fn environments(options: &Options, root: &Path) -> Result<(Environments, Option<Stable>)> {
    Ok(match options.environment.as_deref() {
        Some(id) if id.eq_ignore_ascii_case(stable::ID) => {
            let stable = Stable::read(root)?;
            (Environments { environments: vec![stable.environment.clone()], ..Environments::default() }, Some(stable))
        }
        Some(_) => (choice::read(root)?, None),
        None if options.adapt.is_some() && root.join(environment::FILE).exists() => (choice::read_any(root)?, None),
        None => (Environments::default(), None),
    })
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
