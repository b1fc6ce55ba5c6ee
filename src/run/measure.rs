//! Watches one JMeter run to its end.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::{Progress, Status, crew::Crew};
use crate::{
    Result,
    jmeter::{self, Engine, Finished, Installation, Job, ProcessorUse},
    process::Interrupts,
    results::{Ending, FailureWatch, Length, Load, Row, Run, Tally},
    scope::action_label,
    session::Session,
};

const BUSY_MACHINE_PERCENT: f64 = 90.0;
const TICK: Duration = Duration::from_millis(200);
/// Time for JMeter to start, for users to go through their end part, and for the last requests to time out.
const LONGEST_OVERRUN: Duration = Duration::from_secs(480);

pub struct Measurement<'a> {
    pub jmeter: &'a Installation,
    pub job: Job<'a>,
    pub load: Load,
    pub session: &'a Session,
    pub stops_when_hopeless: bool,
    pub crew: Option<&'a Crew>,
    pub interrupts: &'a Interrupts,
    pub progress: &'a dyn Progress,
}

struct Live {
    tally: Tally,
    watch: FailureWatch,
}

impl Measurement<'_> {
    pub async fn take(&self) -> Result<(Run, Tally)> {
        let tally = Tally::new(Duration::from_secs(self.load.rampup_seconds));
        let live = Arc::new(Mutex::new(Live { tally, watch: FailureWatch::new(self.session) }));
        let shared = Arc::clone(&live);
        let crew = self.crew.cloned();
        let mut engine = Engine::start(self.jmeter, &self.job, move |sample| {
            let of_all_engines = crew.as_ref().map(|crew| crew.observe(sample));
            let sample = of_all_engines.as_ref().unwrap_or(sample);
            let mut live = lock(&shared);
            live.tally.add(sample);
            live.watch.add(sample);
        })?;
        let mut processors = ProcessorUse::default();
        let ending = self.follow(&mut engine, &live, &mut processors).await;
        if let Some(crew) = self.crew.filter(|_| self.job.remote.is_some()) {
            crew.dismiss().await;
        }
        let finished = engine.stop();
        let tally = std::mem::take(&mut lock(&live).tally);
        let mut run = self.describe(ending, finished, &tally);
        if let Some(busy) = processors.shares() {
            run.generator_cpu_percent = Some(busy.process);
            // The other load may be the app under test, so this casts no doubt on the verdicts.
            if busy.machine >= BUSY_MACHINE_PERCENT {
                let notice =
                    format!("this machine's processors were {:.0}% busy, which adds to the times", busy.machine);
                run.notices.push(notice);
            }
        }
        if let Some(crew) = self.crew {
            run.adaptation = crew.complete(&mut run, self.job.remote.is_some());
        }
        Ok((run, tally))
    }

    async fn follow(&self, engine: &mut Engine, live: &Mutex<Live>, processors: &mut ProcessorUse) -> Ending {
        let started = Instant::now();
        let overran = || match self.load.length {
            Length::Seconds(seconds) => started.elapsed().saturating_sub(LONGEST_OVERRUN).as_secs() > seconds,
            Length::Loops(_) => false,
        };
        loop {
            tokio::time::sleep(TICK).await;
            let (status, is_hopeless) = {
                let Live { tally, watch } = &*lock(live);
                let (requests, failed, users) = (tally.request_count, tally.failed_requests, tally.latest_users);
                (Status { elapsed: tally.elapsed(), users, requests, failed }, watch.is_hopeless())
            };
            if let Some(ending) = self.crew.and_then(|crew| crew.tick(self.progress)) {
                return ending;
            }
            match engine.exit_status() {
                _ if self.interrupts.count() > 0 => return Ending::Interrupted,
                Some(exit) if exit.success() => return Ending::Finished,
                Some(_) => return Ending::Crashed,
                None if engine.is_unreadable() => return Ending::Crashed,
                None if is_hopeless && self.stops_when_hopeless => return Ending::KeptFailing,
                None if overran() => return Ending::Overran,
                None => self.progress.status(&status),
            }
            if status.elapsed > Duration::from_secs(self.load.rampup_seconds) {
                processors.observe(engine.process_id());
            }
        }
    }

    fn describe(&self, ending: Ending, finished: Finished, tally: &Tally) -> Run {
        let ending = match ending {
            Ending::Crashed if finished.output.contains("OutOfMemoryError") => Ending::OutOfMemory,
            Ending::Finished if finished.unreadable.is_some() => Ending::Crashed,
            other => other,
        };
        let mut run = Run { load: Some(self.load), ending, statistics: tally.statistics(), ..Run::default() };
        // JMeter reports a test case as soon as one iteration fails, which would put it among its actions.
        let cases = self.session.test_cases.iter();
        let actions: Vec<_> =
            cases.flat_map(|case| case.actions().map(move |action| action_label(self.session, case, action))).collect();
        let place = |row: &Row| actions.iter().position(|label| *label == row.label).unwrap_or(usize::MAX);
        run.statistics.transactions.sort_by_cached_key(place);
        run.problems.extend(ending.fault().map(str::to_owned));
        run.problems.extend(finished.unreadable.map(|error| error.message));
        run.problems.extend(jmeter::failed_script(self.job.folder));
        // JMeter exits with 0 even when no user could start.
        if ending == Ending::Crashed || (ending == Ending::Finished && run.statistics.samples == 0) {
            let [log, output] = [jmeter::LOG_FILE, jmeter::OUTPUT_FILE].map(|file| self.job.folder.join(file));
            let what =
                if run.statistics.samples == 0 { "JMeter made no samples" } else { "the results are incomplete" };
            run.problems.push(format!("{what}: see {} and {}", log.display(), output.display()));
        }
        match finished.failures {
            Ok(_) if self.job.remote.is_some() && run.statistics.failed_samples > 0 => {
                run.notices
                    .push(format!("engines send no failing responses; {} has the reasons", jmeter::RESULTS_FILE));
            }
            Ok(failures) => run.failures = failures.iter().map(|failure| failure.masked(self.session)).collect(),
            Err(cause) => run.notices.push(format!("failing responses are not kept: cannot copy the plan: {cause}")),
        }
        run
    }
}

fn lock(live: &Mutex<Live>) -> MutexGuard<'_, Live> {
    live.lock().unwrap_or_else(PoisonError::into_inner)
}
