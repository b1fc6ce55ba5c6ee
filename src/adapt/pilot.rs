//! Leads a run through its phases: it cuts the samples into intervals, and has each one decided.

use std::time::Duration;

use itertools::Itertools;

use super::{
    Controller, Parameters, Reading, Strategy, Users,
    bisect::Bisect,
    dynamo::Dynamo,
    health::Health,
    parameters::share_of,
    ranking::{self, Case},
    window::{Totals, Window},
};
use crate::{
    environment::Environment,
    results::{
        Adaptation, Course, Decision, Evidence, Finding, Interval, Judgement, Sample, Slowdown, Tally, UsersByCase,
        Verdict, judge,
    },
    scope::action_label,
    session::{Action, Session, TestCase},
    workload::DEFAULT_THINK,
};

/// That of the plan.
const REQUEST_TIMEOUT_MS: u64 = 60_000;
/// An interval goes on until each test case has this many samples, or one for each of its users.
const ENOUGH_SAMPLES: u64 = 10;
/// It ends early when half of at least this many samples failed.
const SAMPLES_OF_A_DISASTER: u64 = 20;
const STRAINS_OF_A_HABIT: usize = 3;

pub struct Setting {
    pub parameters: Parameters,
    pub session: Session,
    /// The limits on times and error rates that a healthy load keeps.
    pub requirements: Environment,
    /// The workload's mean think time.
    pub think: Option<Duration>,
    pub think_factor: f64,
}

/// The state of the load generators since the last decision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Generator {
    /// They have yet to start or stop the users that were asked for.
    pub is_behind: bool,
    pub is_saturated: bool,
}

/// Times are in milliseconds from the start of the run.
pub struct Pilot {
    setting: Setting,
    cases: Vec<Case>,
    interval_ms: u64,
    longest_pause_ms: u64,
    iteration: Duration,
    stage: Stage,
    users: Users,
    began: u64,
    /// Samples count from here on, when the users have been changed and the app has had time to respond.
    settled: u64,
    /// Those that started earlier met a higher load.
    relieved: u64,
    /// The last interval left users waiting, who cannot send again before their requests time out.
    was_silent: bool,
    window: Window,
    /// The first third of a seed, which counts only for the actions that the rest does not reach.
    warm_up: Window,
    /// For each test case, since the load last changed. A percentile needs more samples than one interval has.
    tallies: Vec<Tally>,
    ranked: [Vec<Slowdown>; 2],
    held: Option<Users>,
    /// The total users of each interval in which the generator was saturated.
    strained_at: Vec<u32>,
    intervals: Vec<Interval>,
}

enum Stage {
    LowSeed,
    HighSeed { low: Window },
    Adapting { health: Health, controller: Box<dyn Controller> },
}

impl Setting {
    fn pause_after(&self, action: &Action) -> Duration {
        let mean = action.think.or(self.think).or(action.pause_ms.map(Duration::from_millis));
        mean.unwrap_or(DEFAULT_THINK).mul_f64(self.think_factor)
    }
}

impl Pilot {
    pub fn new(setting: Setting) -> Self {
        let Setting { session, parameters, .. } = &setting;
        let case = |case: &TestCase| Case {
            name: case.name.clone(),
            actions: case.actions().map(|action| action_label(session, case, action)).collect(),
        };
        let cases = session.running_cases().map(case).collect_vec();
        let pauses = |case: &TestCase| case.actions().map(|action| setting.pause_after(action)).collect_vec();
        let iteration = session.running_cases().map(|case| pauses(case).into_iter().sum()).max().unwrap_or_default();
        let longest_pause = session.running_cases().flat_map(pauses).max().unwrap_or_default() * 3 / 2;
        let window = Window(cases.iter().map(|case| vec![Totals::default(); case.actions.len()]).collect());
        Self {
            interval_ms: milliseconds(parameters.interval_for(iteration)),
            longest_pause_ms: milliseconds(longest_pause),
            iteration,
            stage: Stage::LowSeed,
            users: vec![parameters.seed_users.0; cases.len()],
            began: 0,
            settled: milliseconds(parameters.seed_time()) / 3,
            relieved: 0,
            was_silent: false,
            warm_up: window.clone(),
            window,
            tallies: cases.iter().map(|_| Tally::default()).collect(),
            ranked: Default::default(),
            held: None,
            strained_at: Vec::new(),
            intervals: Vec::new(),
            cases,
            setting,
        }
    }

    pub fn users(&self) -> &Users {
        &self.users
    }

    /// New users start at random over this time, so that they do not arrive as one wave.
    pub fn spread_ms(&self) -> u64 {
        match self.stage {
            Stage::LowSeed => 0,
            _ => self.length_ms() / 4,
        }
    }

    pub fn is_over(&self, now: u64) -> bool {
        now >= milliseconds(self.setting.parameters.duration) || self.last_decision() == Some(Decision::GiveUp)
    }

    /// Takes a sample of the running test case at this position, when it has just ended.
    pub fn add(&mut self, now: u64, case: usize, sample: &Sample) {
        let Some(known) = self.cases.get(case) else { return };
        let started = now.checked_sub(u64::from(sample.elapsed) + u64::from(sample.idle));
        if started.is_none_or(|started| started < self.relieved) {
            return;
        }
        let is_settled = now >= self.settled;
        if is_settled && !self.setting.requirements.object_metric_pairs.is_empty() {
            self.tallies[case].add(sample);
        }
        if let Some(action) = known.actions.get_index_of(&*sample.label).filter(|_| sample.is_transaction) {
            let limit = self.setting.parameters.time_limit.map_or(u64::MAX, milliseconds);
            let time_ms = u64::from(sample.elapsed);
            let window = if is_settled { &mut self.window } else { &mut self.warm_up };
            window.0[case][action] += Totals { count: 1, failed: (!sample.success || time_ms > limit).into(), time_ms };
        }
    }

    /// Returns the interval that has ended now, if one has. [`Self::users`] is then the next load.
    pub fn tick(&mut self, now: u64, generator: Generator) -> Option<&Interval> {
        if generator.is_behind {
            self.begin(now, true);
        }
        if self.is_over(now) || !self.is_complete(now) {
            return None;
        }
        let (mut window, warm_up) = (self.window.take(), self.warm_up.take());
        let phase = if matches!(self.stage, Stage::Adapting { .. }) { 2 } else { 1 };
        if phase == 1 {
            window.fill_from(&warm_up);
        }
        let (decision, saturation, next) = self.decide(&window, generator);
        self.intervals.push(Interval {
            phase,
            second: now as f64 / 1000.0,
            users: self.by_name(&self.users),
            error_percent: window.total().error_percent(),
            mean_ms: window.total().mean_ms(),
            saturation,
            decision,
            next_users: next.iter().sum(),
        });
        let has_changed = next != self.users;
        self.begin(now, has_changed);
        if next.iter().zip(&self.users).any(|(next, last)| next < last) {
            self.relieved = now.midpoint(self.settled);
        }
        if has_changed || decision == Decision::Wait {
            self.tallies.fill_with(Tally::default);
        }
        self.users = next;
        self.intervals.last()
    }

    fn begin(&mut self, now: u64, has_changed: bool) {
        self.began = now;
        self.settled = now + if has_changed { self.length_ms() / 3 } else { 0 };
    }

    fn length_ms(&self) -> u64 {
        match self.stage {
            Stage::Adapting { .. } => self.interval_ms,
            _ => milliseconds(self.setting.parameters.seed_time()),
        }
    }

    fn is_complete(&self, now: u64) -> bool {
        let (lasted, total) = (now - self.began, self.window.total());
        let Stage::Adapting { health, .. } = &self.stage else { return lasted >= self.length_ms() };
        let (has_enough, longest_answer_ms) = if self.bisects() {
            let is_enough =
                |(case, users): (usize, &u32)| self.window.of_case(case).count >= ENOUGH_SAMPLES.min((*users).into());
            let patience_ms = if self.was_silent { u64::MAX } else { 2 * health.longest_healthy_ms() };
            (self.users.iter().enumerate().all(is_enough), REQUEST_TIMEOUT_MS.min(patience_ms))
        } else {
            (total.count > 0, REQUEST_TIMEOUT_MS)
        };
        if !has_enough {
            return lasted >= self.interval_ms + self.longest_pause_ms + longest_answer_ms;
        }
        let is_disaster =
            total.count >= SAMPLES_OF_A_DISASTER && total.failed * 2 >= total.count && health.failures(total).is_some();
        lasted >= self.interval_ms || (is_disaster && self.last_decision() == Some(Decision::Raise))
    }

    fn bisects(&self) -> bool {
        self.setting.parameters.strategy == Strategy::Bisect
    }

    fn decide(&mut self, window: &Window, generator: Generator) -> (Decision, Option<String>, Users) {
        let high_seed = vec![self.setting.parameters.seed_users.1; self.cases.len()];
        match &self.stage {
            Stage::LowSeed => self.stage = Stage::HighSeed { low: window.clone() },
            Stage::HighSeed { low } => self.start_adapting(&low.clone(), window),
            Stage::Adapting { health, .. } => {
                let (reading, saturation) = self.read(health, window, generator);
                self.was_silent = reading.is_silent;
                self.strained_at.extend(generator.is_saturated.then(|| self.users.iter().sum::<u32>()));
                if reading.is_healthy() {
                    self.held = Some(self.users.clone());
                }
                if let Stage::Adapting { health, controller } = &mut self.stage {
                    health.learn(window);
                    return (controller.decide(&reading), saturation, controller.load().clone());
                }
            }
        }
        (if self.users == high_seed { Decision::Confirm } else { Decision::Raise }, None, high_seed)
    }

    fn start_adapting(&mut self, low: &Window, high: &Window) {
        self.ranked = [ranking::of_cases(&self.cases, low, high), ranking::of_actions(&self.cases, low, high)];
        let (parameters, names) = (&self.setting.parameters, self.sensitive());
        let sensitive = self.cases.iter().map(|case| names.contains(&case.name)).collect_vec();
        let health = Health::new(parameters, low, high);
        let controller: Box<dyn Controller> = if self.bisects() {
            Box::new(Bisect::new(parameters, &sensitive))
        } else {
            Box::new(Dynamo::new(parameters, &sensitive, health.failures(low.total()).is_none()))
        };
        self.stage = Stage::Adapting { health, controller };
    }

    /// With the reason, if it shows saturation.
    fn read(&self, health: &Health, window: &Window, generator: Generator) -> (Reading, Option<String>) {
        let trouble = |case: usize| {
            if generator.is_saturated {
                return Some("the load generator".to_owned());
            }
            if !self.bisects() {
                return health.failures(window.total());
            }
            let broken = || self.verdicts(case).into_iter().find(|verdict| verdict.verdict == Judgement::Fail);
            let trouble = (health.failures(window.of_case(case)).or_else(|| health.collapse(window, case)))
                .or_else(|| broken().map(|verdict| format!("{} is broken", verdict.requirement)));
            trouble.map(|trouble| format!("{}: {trouble}", self.cases[case].name))
        };
        let troubles = (0..self.cases.len()).map(trouble).collect_vec();
        let reading = Reading {
            times_ms: window.0.iter().map(|actions| actions.iter().filter_map(|it| it.mean_ms()).sum()).collect(),
            troubled: troubles.iter().map(Option::is_some).collect(),
            blames_generator: generator.is_saturated,
            is_silent: (0..self.cases.len()).any(|case| window.of_case(case).count == 0),
        };
        let reason = (!reading.is_healthy()).then(|| troubles.iter().flatten().unique().join("; "));
        (reading, reason)
    }

    fn verdicts(&self, case: usize) -> Vec<Verdict> {
        let Setting { session, requirements, .. } = &self.setting;
        judge(requirements, &Evidence { session, tally: &self.tallies[case], doubt: None })
    }

    pub fn last_decision(&self) -> Option<Decision> {
        self.intervals.last().map(|interval| interval.decision)
    }

    fn sensitive(&self) -> Vec<String> {
        let count = share_of(self.cases.len(), self.setting.parameters.sensitive_percent);
        self.ranked[0].iter().take(count).map(|case| case.name.clone()).collect()
    }

    fn by_name(&self, users: &Users) -> UsersByCase {
        self.cases.iter().map(|case| case.name.clone()).zip(users.iter().copied()).collect()
    }

    /// One that keeps stalling near the load that was found has also slowed the intervals in which it seemed well.
    fn is_generator_unreliable(&self, intervals: usize) -> bool {
        let near = self.held.as_ref().map_or(u32::MAX, |held| held.iter().sum::<u32>() * 3 / 2);
        let strained = self.strained_at.iter().filter(|users| **users <= near).count();
        strained >= STRAINS_OF_A_HABIT.max(intervals / 20)
    }

    pub fn adaptation(&self) -> Adaptation {
        let adapting = self.intervals.iter().filter(|interval| interval.phase == 2).collect_vec();
        let is_kept = |interval: &&&Interval| matches!(interval.decision, Decision::Hold | Decision::Wait);
        let kept_from = adapting.len() - adapting.iter().rev().take_while(is_kept).count();
        let stable_at = (kept_from..adapting.len()).find(|index| adapting[*index].decision == Decision::Hold);
        let finding = match (&self.stage, self.last_decision()) {
            (Stage::Adapting { controller, .. }, last) => match controller.finding() {
                saturated @ Finding::GeneratorSaturated => saturated,
                _ if self.is_generator_unreliable(adapting.len()) => Finding::GeneratorSaturated,
                _ if last == Some(Decision::GiveUp) => Finding::NoStableLoad,
                finding => stable_at.map_or(Finding::NotConverged, |_| finding),
            },
            _ => Finding::NotConverged,
        };
        let held_users = self.held.as_ref().map(|users| self.by_name(users)).unwrap_or_default();
        let [test_cases, actions] = self.ranked.clone();
        Adaptation {
            sensitive: self.sensitive(),
            stable_users: if finding.has_load() { held_users.clone() } else { UsersByCase::new() },
            adaptive: Course {
                strategy: format!("{:?}", self.setting.parameters.strategy).to_lowercase(),
                finding,
                interval_seconds: self.interval_ms as f64 / 1000.0,
                held_users,
                stable_after_intervals: stable_at.map(|index| index + 1),
                stable_after_seconds: stable_at.map(|index| adapting[index].second),
                test_cases,
                actions,
                intervals: self.intervals.clone(),
            },
        }
    }

    /// What makes the result less sure.
    pub fn doubts(&self) -> Vec<String> {
        let unmeasured = self.ranked[0].iter().filter(|case| case.delta_ms.is_none());
        let mut doubts =
            unmeasured.map(|case| format!("`{}` ranks first, as a seed has no samples of it", case.name)).collect_vec();
        if milliseconds(self.iteration) > self.interval_ms {
            doubts.push(format!(
                "an iteration takes {:.1} s or more and an interval only {:.1} s, so new users reach their later steps \
                 after they were judged",
                self.iteration.as_secs_f64(),
                self.interval_ms as f64 / 1000.0
            ));
        }
        let verdicts = (0..self.cases.len()).flat_map(|case| self.verdicts(case));
        let judged = verdicts.filter(|it| it.verdict != Judgement::NotJudged).map(|it| it.requirement).collect_vec();
        let ids = self.setting.requirements.object_metric_pairs.iter().map(|pair| &pair.metric.requirement);
        let open = ids.filter(|id| self.bisects() && !judged.contains(id)).unique();
        doubts.extend(open.map(|id| format!("{id} could not be judged at the last load")));
        doubts
    }
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis() as u64
}
