//! One run: plain, or in an environment with its set-up, verdicts and tear-down.

use std::path::Path;

use itertools::Itertools;

use super::{
    Options, Progress, Settings, choice, failed_samples, measure::Measurement, preconditions::Preconditions, rig::Rig,
    roster::SATURATED_CPU_PERCENT, settings, shaped::Shaped, shares, store,
};
use crate::{
    Result,
    adapt::Pilot,
    config::Config,
    environment::{Aspect, Environment, Finding, Scope},
    jmeter::{Installation, Job},
    observe::Watch,
    output::Folder,
    process::Interrupts,
    results::{Evidence, Load, Run, Tally, Verdict, judge},
    session::{Origin, Session},
};

pub struct Runner<'a> {
    pub options: &'a Options,
    pub config: &'a Config,
    pub folder: &'a Folder,
    /// The factor on the think times.
    pub think: Option<f64>,
    /// How the running test cases share the users.
    pub weights: Vec<u32>,
    pub repeats_stable_load: bool,
    /// How many rows the data pool has.
    pub rows: usize,
    pub session: &'a Session,
    pub origins: &'a [Origin],
    pub plan: &'a Path,
    pub shaped: &'a Option<Shaped>,
    pub jmeter: &'a Installation,
    pub results: &'a Path,
    pub interrupts: &'a Interrupts,
    pub progress: &'a dyn Progress,
}

impl Runner<'_> {
    pub fn runs_all(&self) -> bool {
        self.options.environment.as_deref() == Some(choice::ALL)
    }

    pub async fn plain(&self) -> Result<Run> {
        let (mut run, _) = self.measure(self.announce(None)?, None, None).await?;
        run.problems.extend(failed_samples(&run.statistics));
        run.notices.extend(saturation(&run));
        Ok(run)
    }

    /// There is no run if the environment was skipped.
    pub async fn environment(
        &self,
        environment: &Environment,
        findings: &[Finding],
    ) -> Result<(Option<Run>, Vec<Verdict>)> {
        let Self { session, interrupts, progress, .. } = *self;
        let verdicts = |tally: &Tally, doubt: Option<&str>| judge(environment, &Evidence { session, tally, doubt });
        let known = &self.config.preconditions;
        let preconditions = Preconditions { known, folder: &self.options.folder, interrupts, progress };
        // Asked for by its id, it runs without a set-up: the tester may have done that by hand, and wants the figures.
        let lack = preconditions.lack(environment);
        let obstacle = choice::obstacle(environment, findings)
            .or_else(|| lack.clone().filter(|_| self.runs_all()))
            .or_else(|| (interrupts.count() > 0).then(|| "the command was interrupted".to_owned()));
        if let Some(reason) = obstacle {
            progress.say(&format!("Skipping {}: {reason}", environment.id));
            return Ok((None, verdicts(&Tally::default(), Some(&reason))));
        }

        let load = self.announce(Some(environment))?;
        let set_up = preconditions.set_up(environment).await;
        let measured = match &set_up.failure {
            None => self.measure(load, Some(environment), None).await,
            Some(failure) => Ok((Run { problems: vec![failure.clone()], ..Run::default() }, Tally::default())),
        };
        let teardown_failures = preconditions.tear_down(set_up).await;
        let (mut run, tally) = measured?;

        let doubt = run.problems.first().cloned().or(lack).or_else(|| saturation(&run));
        let failures = if allows_errors(environment) { &mut run.notices } else { &mut run.problems };
        failures.extend(failed_samples(&run.statistics));
        run.problems.extend(teardown_failures);
        run.environment = Some(environment.id.clone());
        Ok((Some(run), verdicts(&tally, doubt.as_deref())))
    }

    fn announce(&self, environment: Option<&Environment>) -> Result<Load> {
        let required = environment.map(|environment| Settings::of(environment, self.session));
        let settings =
            self.options.settings.or(required.unwrap_or_default()).or(Settings::of_workload(&self.config.workload));
        // The stable load was found without a rate.
        let rate = if self.repeats_stable_load { self.options.settings.rate } else { settings.rate };
        let load = Settings { rate, ..settings }.load(self.session, environment.is_some())?;
        let name = environment.map_or("the plan", |environment| &environment.id);
        self.progress.say(&format!("Running {name} against {}: {load}", self.hosts()));
        self.shaped.iter().for_each(|shaped| self.progress.say(&shaped.announcement()));
        Ok(load)
    }

    pub fn hosts(&self) -> String {
        let hosts = self.origins.iter().map(|origin| &origin.url).unique().join(", ");
        match &self.options.remote[..] {
            [] => hosts,
            engines => format!("{hosts} from {}", engines.iter().join(", ")),
        }
    }

    /// Every start of JMeter goes through here.
    pub async fn measure(
        &self,
        load: Load,
        environment: Option<&Environment>,
        pilot: Option<Pilot>,
    ) -> Result<(Run, Tally)> {
        let Self { jmeter, session, interrupts, progress, .. } = *self;
        let folder = store::folder_of(self.results, environment.map(|environment| environment.id.as_str()));
        let watch = Watch::for_run(self.folder, self.config, session, self.origins, environment)?;
        watch.announcements.iter().for_each(|line| progress.say(line));
        // A tap's address may mean another machine to a remote engine.
        let origins = if self.options.remote.is_empty() { &watch.origins } else { self.origins };
        let mut properties = match pilot {
            Some(_) => settings::steered_properties(&load, self.think, origins),
            None => settings::properties(&load, self.think, origins),
        };
        if self.repeats_stable_load && pilot.is_none() {
            let users = shares::case_ids(session).into_iter().zip(shares::by_weight(load.users, &self.weights));
            properties.extend(users.map(|(id, users)| (format!("users.{id}"), users.to_string())));
        }
        properties.extend_from_slice(&self.options.properties);
        properties.extend(self.shaped.as_ref().map(Shaped::property));

        let stops_when_hopeless = environment.is_none() && pilot.is_none();
        let rig = Rig::new(self, &load, pilot).await?;
        let (crew, harness) = rig.as_ref().map(|rig| (&rig.crew, rig.elements.as_str())).unzip();
        let remote = rig.as_ref().and_then(|rig| rig.remote.as_ref());
        let job = Job { plan: self.plan, folder: &folder, users: load.users, properties: &properties, harness, remote };
        let measurement = Measurement { jmeter, job, load, session, stops_when_hopeless, crew, interrupts, progress };
        let (mut run, tally) = measurement.take().await?;
        self.shaped.iter().for_each(|shaped| shaped.compare(&mut run, &folder));
        watch.report_to(&mut run);

        run.notices.extend(session.problems.iter().map(|problem| format!("the plan is not proven: {problem}")));
        let users = run.adaptation.as_ref().map_or(load.users, |adaptation| adaptation.adaptive.users_started());
        if (1..users as usize).contains(&self.rows) {
            run.notices.push(format!(
                "{} users shared {} data rows, and may have acted on each other's objects",
                users, self.rows
            ));
        }
        Ok((run, tally))
    }
}

fn saturation(run: &Run) -> Option<String> {
    let percent = run.generator_cpu_percent.filter(|percent| *percent >= SATURATED_CPU_PERCENT)?;
    Some(format!("the load generator was saturated: JMeter used {percent:.0}% of the processors"))
}

/// Whether a verdict decides how many requests may fail. Otherwise none may.
fn allows_errors(environment: &Environment) -> bool {
    let mut pairs = environment.object_metric_pairs.iter();
    environment.users().is_some()
        || pairs.any(|pair| pair.metric.att_class == Aspect::ErrorRate && pair.scope == Some(Scope::System))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generator_is_saturated_from_nine_tenths_of_the_processors() {
        let is_saturated =
            |generator_cpu_percent| saturation(&Run { generator_cpu_percent, ..Run::default() }).is_some();
        assert_eq!([None, Some(89.0), Some(90.0)].map(is_saturated), [false, false, true]);
    }
}
