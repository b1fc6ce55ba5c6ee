//! One run: plain, or in an environment with its set-up, verdicts and tear-down.

use std::path::Path;

use itertools::Itertools;

use super::{
    Options, Progress, Settings, choice, failed_samples, measure::Measurement, preconditions::Preconditions, settings,
    shaped::Shaped, store,
};
use crate::{
    Result,
    config::Config,
    environment::{Aspect, Environment, Finding, Scope},
    jmeter::{Installation, Job},
    process::Interrupts,
    results::{Evidence, Load, Run, Tally, Verdict, judge},
    session::{Origin, Session},
};

const SATURATED_CPU_PERCENT: f64 = 90.0;

pub struct Runner<'a> {
    pub options: &'a Options,
    pub config: &'a Config,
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
        let (mut run, _) = self.measure(self.announce(None)?, None).await?;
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
            None => self.measure(load, Some(environment)).await,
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
        let load = settings.load(self.session, environment.is_some())?;
        let name = environment.map_or("the plan", |environment| &environment.id);
        let hosts = self.origins.iter().map(|origin| &origin.url).unique().join(", ");
        self.progress.say(&format!("Running {name} against {hosts}: {load}"));
        self.shaped.iter().for_each(|shaped| self.progress.say(&shaped.announcement()));
        Ok(load)
    }

    /// Every start of JMeter goes through here.
    async fn measure(&self, load: Load, environment: Option<&Environment>) -> Result<(Run, Tally)> {
        let Self { jmeter, session, interrupts, progress, .. } = *self;
        let folder = store::folder_of(self.results, environment.map(|environment| environment.id.as_str()));
        let mut properties = settings::properties(&load, self.options.think, self.origins);
        properties.extend_from_slice(&self.options.properties);
        properties.extend(self.shaped.as_ref().map(Shaped::property));

        let job = Job { plan: self.plan, folder: &folder, users: load.users, properties: &properties };
        let stops_when_hopeless = environment.is_none();
        let measurement = Measurement { jmeter, job, load, session, stops_when_hopeless, interrupts, progress };
        let (mut run, tally) = measurement.take().await?;
        self.shaped.iter().for_each(|shaped| shaped.compare(&mut run, &folder));

        run.notices.extend(session.problems.iter().map(|problem| format!("the plan is not proven: {problem}")));
        if (1..load.users as usize).contains(&self.rows) {
            run.notices.push(format!(
                "{} users shared {} data rows, and may have acted on each other's objects",
                load.users, self.rows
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
