//! Web browsing over TCP, where the user waits before the service.

use std::cell::Cell as Counter;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Application, Cell, Goal, Wait,
    cell::{FRAME_BYTES, MICROSECONDS},
};
use crate::{
    environment::{Aspect, Class, Environments, Measure, Pair, Unit},
    session::Session,
};

/// The class beyond a requirement's last threshold ends at this multiple of it, as the default classes do.
const LAST_CLASS_SPAN: f64 = 3.0;

/// What one transaction asks of the network: an action, or the loop of a test case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub label: String,
    pub is_test_case: bool,
    /// Its time on a perfect network.
    pub unshaped_s: f64,
    /// The round trips that follow one another.
    pub exchanges: f64,
    /// In both directions, with headers.
    pub bytes: f64,
    pub objects: f64,
    pub think_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    #[serde(flatten)]
    pub step: Step,
    pub predicted_s: f64,
    /// The share of the step and its think time that the user spends waiting.
    pub waiting_percent: f64,
    /// The load that the user puts on the cell, to compare with lambda.
    pub frames_per_s: f64,
}

pub struct Browsing {
    /// The actions with the most bytes first, and test cases last.
    steps: Vec<Step>,
    evaluations: Counter<u64>,
}

impl Step {
    fn frames(&self) -> f64 {
        self.bytes / FRAME_BYTES
    }

    pub fn seconds(&self, wait: &Wait) -> f64 {
        self.unshaped_s + (self.exchanges * wait.mean_us + self.bytes * 8.0 / wait.bandwidth_mbps) / MICROSECONDS
    }

    pub fn predict(&self, wait: &Wait) -> Prediction {
        let predicted_s = self.seconds(wait);
        let cycle = (predicted_s + self.think_s).max(f64::MIN_POSITIVE);
        let (waiting_percent, frames_per_s) = (100.0 * predicted_s / cycle, self.frames() / cycle);
        Prediction { step: self.clone(), predicted_s, waiting_percent, frames_per_s }
    }
}

impl Browsing {
    pub fn new(mut steps: Vec<Step>) -> Self {
        steps.sort_by(|one, other| one.is_test_case.cmp(&other.is_test_case).then(other.bytes.total_cmp(&one.bytes)));
        Self { steps, evaluations: Counter::new(0) }
    }

    fn evaluated(&self, subject: usize) -> &Step {
        self.evaluations.update(|count| count + 1);
        &self.steps[subject]
    }
}

impl Application for Browsing {
    fn subjects(&self) -> Vec<String> {
        self.steps.iter().map(|step| step.label.clone()).collect()
    }

    fn experience(&self, subject: usize, cell: &Cell, lambda: f64) -> f64 {
        self.evaluated(subject).seconds(&cell.wait(lambda))
    }

    fn invert(&self, subject: usize, cell: &Cell, target: f64) -> f64 {
        let step = self.evaluated(subject);
        let lambda = cell.lambda_for((target - step.unshaped_s) * MICROSECONDS, step.exchanges, step.frames());
        lambda.max(0.0).min(cell.highest_lambda())
    }

    fn deviation(&self, subject: usize, cell: &Cell, target: f64) -> f64 {
        let wait = cell.wait(self.invert(subject, cell, target));
        self.evaluated(subject).exchanges.sqrt() * wait.sd_us / MICROSECONDS
    }

    fn evaluations(&self) -> &Counter<u64> {
        &self.evaluations
    }
}

/// For each subject, the classes between the time limits that it is judged by, and one beyond the last.
pub fn classes_of_requirements(environments: &Environments, session: &Session, subjects: &[String]) -> Vec<Goal> {
    let limit_on_labels = |Pair { metric, scope, .. }: &Pair| {
        let is_time = metric.att_class == Aspect::Time && metric.unit == Some(Unit::Ms);
        let seconds = metric.value.filter(|ms| is_time && *ms > 0.0)? / 1000.0;
        Some(scope.as_ref()?.timed(session).into_iter().map(move |label| (label, seconds)))
    };
    let pairs = environments.environments.iter().flat_map(|environment| &environment.object_metric_pairs);
    let limits = pairs.filter_map(limit_on_labels).flatten().into_group_map();
    let mut goals: Vec<Goal> = Vec::new();
    for (subject, label) in subjects.iter().enumerate() {
        let mut edges =
            limits.get(label).into_iter().flatten().copied().sorted_by(f64::total_cmp).dedup().collect_vec();
        edges.extend(edges.last().map(|last| (last * LAST_CLASS_SPAN * MICROSECONDS).round() / MICROSECONDS));
        for class in Class::bands(&edges, Measure::Seconds) {
            match goals.iter_mut().find(|goal| goal.class == class) {
                Some(goal) => goal.subjects.push(subject),
                None => goals.push(Goal { class, subjects: vec![subject] }),
            }
        }
    }
    goals
}
