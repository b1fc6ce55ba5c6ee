//! An adaptive run: what it watches, and what becomes of its finding.

use itertools::Itertools;

use super::{
    choice, failed_samples,
    preconditions::Preconditions,
    runner::Runner,
    stable::{self, Stable},
};
use crate::{
    Error, Result,
    adapt::{Parameters, Pilot, Setting},
    environment::{Aspect, Environment, Environments},
    results::{Length, Load, Run},
};

/// The limits on times and error rates of one environment, or else of all that need no set-up. The users are the
/// run's to choose, and a throughput cannot be met on the way up.
pub fn requirements(all: &Environments, wanted: Option<&str>) -> Result<Environment> {
    let chosen = match wanted {
        Some(choice::ALL) => {
            return Err(Error::input("an adaptive run takes one environment").help("leave --environment out"));
        }
        Some(id) => choice::choose(all, id)?,
        None => all.environments.iter().filter(|environment| environment.preconditions().next().is_none()).collect(),
    };
    let pairs = chosen.iter().flat_map(|environment| &environment.object_metric_pairs);
    let limits = pairs.filter(|pair| matches!(pair.metric.att_class, Aspect::Time | Aspect::ErrorRate));
    let limits = limits.filter(|pair| pair.metric.value.is_some());
    Ok(Environment {
        id: stable::ID.to_owned(),
        condition: String::new(),
        runnable: true,
        constraints: chosen.iter().flat_map(|environment| environment.preconditions()).cloned().collect(),
        object_metric_pairs: limits
            .unique_by(|pair| (&pair.metric.requirement, &pair.metric.description))
            .cloned()
            .collect(),
    })
}

impl Runner<'_> {
    pub async fn adaptive(&self, parameters: &Parameters, requirements: &Environment) -> Result<Run> {
        let Self { options, config, interrupts, progress, .. } = *self;
        let (users, seconds) = (parameters.most_users, parameters.duration.as_secs_f64().ceil() as u64);
        progress.say(&format!("Finding the limit of {}: up to {users} users for {seconds} s", self.hosts()));
        let pilot = Pilot::new(Setting {
            parameters: parameters.clone(),
            session: self.session.clone(),
            requirements: requirements.clone(),
            think: config.workload.think,
            think_factor: self.think.unwrap_or(1.0),
        });
        let load = Load { users, length: Length::Seconds(seconds), rampup_seconds: 0, rate: None };

        let preconditions =
            Preconditions { known: &config.preconditions, folder: &options.folder, interrupts, progress };
        let set_up = preconditions.set_up(requirements).await;
        let measured = match &set_up.failure {
            None => self.measure(load, None, Some(pilot)).await.map(|(run, _)| run),
            Some(failure) => Ok(Run { problems: vec![failure.clone()], ..Run::default() }),
        };
        let teardown_failures = preconditions.tear_down(set_up).await;
        let mut run = measured?;
        run.notices.extend(preconditions.lack(requirements));
        run.notices.extend(failed_samples(&run.statistics));
        self.conclude(&mut run, requirements);
        run.problems.extend(teardown_failures);
        Ok(run)
    }

    fn conclude(&self, run: &mut Run, requirements: &Environment) {
        let Some(adaptation) = &mut run.adaptation else { return };
        if !run.problems.is_empty() {
            return adaptation.withdraw();
        }
        if !adaptation.adaptive.finding.has_load() {
            return run.problems.push(adaptation.adaptive.conclusion());
        }
        match Stable::new(&adaptation.stable_users, self.think, requirements).save(&self.options.folder) {
            Ok(()) => {
                run.notices.push(format!("`--environment {}` repeats the load, from {}", stable::ID, stable::FILE))
            }
            Err(error) => run.problems.push(error.message),
        }
    }
}
