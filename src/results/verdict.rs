//! Judges an environment's requirements on what a run measured.

use std::{fmt, slice};

use itertools::Itertools;
use serde::Serialize;

use super::Tally;
use crate::{
    environment::{Aspect, Comparator, Environment, Pair, Parameter, Scope, Unit},
    session::Session,
};

const DEFAULT_PERCENTILE: f64 = 95.0;
const FEWEST_SAMPLES: u64 = 5;
/// For a maximum, a throughput and a limit of no errors, where no share says how many are enough.
const USUAL_SAMPLES: u64 = 20;
const ERROR_PERCENT_AT_CAPACITY: f64 = 1.0;
/// Beyond this an action is broken, and its fast error pages say little about time or capacity.
const ERROR_PERCENT_OF_BROKEN: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Judgement {
    Pass,
    NotJudged,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub requirement: String,
    /// `None` for a requirement that is in no environment.
    pub environment: Option<String>,
    pub verdict: Judgement,
    pub measured: Option<f64>,
    pub limit: Option<f64>,
    pub unit: Option<Unit>,
    /// The requirement in words.
    pub description: String,
    pub reason: String,
}

pub struct Evidence<'a> {
    pub session: &'a Session,
    pub tally: &'a Tally,
    /// Why nothing can be concluded from the run, or why there was none.
    pub doubt: Option<&'a str>,
}

struct Reading {
    judgement: Judgement,
    measured: Option<f64>,
    reason: String,
}

/// A verdict for each constraint, then for each metric.
pub fn judge(environment: &Environment, evidence: &Evidence) -> Vec<Verdict> {
    let verdict = |parameter: &Parameter, description, reading: Reading| Verdict {
        requirement: parameter.requirement.clone(),
        environment: Some(environment.id.clone()),
        verdict: if evidence.doubt.is_some() { Judgement::NotJudged } else { reading.judgement },
        measured: reading.measured,
        limit: parameter.value,
        unit: parameter.unit,
        description,
        reason: evidence.doubt.map_or(reading.reason, str::to_owned),
    };
    let constraint = |constraint: &Parameter| {
        let reading = match constraint.users() {
            Some(users) => evidence.capacity(users),
            None => Reading { judgement: Judgement::Pass, measured: None, reason: "set up by its command".into() },
        };
        verdict(constraint, constraint.description.clone(), reading)
    };
    let metric = |pair: &Pair| {
        verdict(&pair.metric, format!("{} {}", pair.object, pair.metric.description), evidence.metric(pair))
    };
    environment.constraints.iter().map(constraint).chain(environment.object_metric_pairs.iter().map(metric)).collect()
}

impl Evidence<'_> {
    fn metric(&self, Pair { object, metric, scope }: &Pair) -> Reading {
        let Some(scope) = scope.as_ref().filter(|scope| !scope.timed(self.session).is_empty()) else {
            return Reading::open(None, format!("`{object}` matches no test case or action"));
        };
        match (metric.att_class, metric.unit, metric.value) {
            (_, _, None) => Reading::open(None, "the requirement has no number".into()),
            (Aspect::ErrorRate, Some(Unit::Percent), Some(limit)) => self.error_rate(scope, metric, limit),
            (Aspect::Time | Aspect::Efficiency, Some(Unit::Ms), Some(limit)) => self.slowest(scope, metric, limit),
            (Aspect::Throughput | Aspect::Efficiency, Some(Unit::PerS), Some(limit)) => {
                self.throughput(scope, metric, limit)
            }
            _ => Reading::open(None, "a load test does not measure this".into()),
        }
    }

    fn capacity(&self, users: u32) -> Reading {
        let (Some(held), Some(errors)) = (self.tally.users_held(), self.tally.of_requests().error_percent()) else {
            return Reading::open(None, "no samples after the ramp-up".into());
        };
        let reason = format!("{held} of {users} users held, and {errors:.2}% of requests failed");
        match (errors <= ERROR_PERCENT_AT_CAPACITY, self.broken_action()) {
            (true, _) if held < users.into() => Reading::open(Some(held), reason),
            // Among many static files, even a step that always fails can stay under the limit.
            (true, Some(label)) => Reading::open(Some(held), format!("{reason}, but `{label}` keeps failing")),
            (is_met, _) => Reading::decided(is_met, held, reason),
        }
    }

    fn broken_action(&self) -> Option<String> {
        Scope::System.timed(self.session).into_iter().find(|label| {
            self.tally.of_transactions(slice::from_ref(label)).error_percent() > Some(ERROR_PERCENT_OF_BROKEN)
        })
    }

    fn slowest(&self, scope: &Scope, metric: &Parameter, limit: f64) -> Reading {
        let readings = scope.timed(self.session).into_iter().map(|label| self.time(&label, metric, limit));
        let rank = |reading: &Reading| (reading.judgement, reading.measured.unwrap_or(f64::INFINITY));
        let worst = readings.reduce(|worst, next| if rank(&next) > rank(&worst) { next } else { worst });
        worst.unwrap_or_else(|| Reading::open(None, "nothing to time".into()))
    }

    fn time(&self, label: &String, metric: &Parameter, limit: f64) -> Reading {
        let measured = self.tally.of_transactions(slice::from_ref(label));
        let percentile = metric.percentile.unwrap_or(DEFAULT_PERCENTILE);
        let (name, time, needed) = if metric.mean {
            ("the mean".to_owned(), measured.times.mean(), FEWEST_SAMPLES)
        } else {
            (format!("p{percentile}"), measured.times.percentile(percentile), samples_to_see(100.0 - percentile))
        };
        let (count, errors) = (measured.times.count(), measured.error_percent().unwrap_or_default());
        let Some(time) = time.filter(|_| count >= needed) else {
            return Reading::open(time, format!("too few samples: {name} needs {needed}, and `{label}` has {count}"));
        };
        match metric.comparator.unwrap_or(Comparator::AtMost).holds(time, limit) {
            true if errors > ERROR_PERCENT_OF_BROKEN => {
                Reading::open(Some(time), format!("{errors:.0}% of the samples of `{label}` failed"))
            }
            is_met => Reading::decided(is_met, time, format!("{name} of `{label}`, from {count} samples")),
        }
    }

    fn throughput(&self, scope: &Scope, metric: &Parameter, limit: f64) -> Reading {
        let (mut rate, mut seen, mut seconds, mut largest_worth) = (0.0, 0, 0.0_f64, 1.0_f64);
        for counted in scope.counted(self.session, &metric.counted).into_iter().unique_by(|one| one.label.clone()) {
            let Some(done) = self.tally.completions(&counted.label) else {
                return Reading::open(None, format!("too few samples: `{}` was reached late or never", counted.label));
            };
            rate += counted.worth * done.count as f64 / done.seconds;
            seen += done.count;
            seconds = seconds.max(done.seconds);
            largest_worth = largest_worth.max(counted.worth);
        }
        // A slow app has few samples too, and must fail where the time was long enough for more.
        let expected = limit * seconds / largest_worth;
        if expected.max(seen as f64) < USUAL_SAMPLES as f64 {
            let reason = format!("too few samples: a throughput needs {USUAL_SAMPLES}, and there are {seen}");
            return Reading::open(Some(rate), reason);
        }
        let is_met = metric.comparator.unwrap_or(Comparator::AtLeast).holds(rate, limit);
        // Too few users for their think times are the commonest cause of a low rate.
        let users = self.tally.users_held().unwrap_or_default();
        Reading::decided(is_met, rate, format!("{seen} successful transactions in {seconds:.0} s, by {users} users"))
    }

    fn error_rate(&self, scope: &Scope, metric: &Parameter, limit: f64) -> Reading {
        let (measured, things) = match scope {
            Scope::System => (self.tally.of_requests(), "requests"),
            _ => (self.tally.of_transactions(&scope.timed(self.session)), "transactions"),
        };
        let (count, needed) = (measured.times.count(), samples_to_see(limit));
        let is_met = |percent: f64| metric.comparator.unwrap_or(Comparator::AtMost).holds(percent, limit);
        // Enough errors settle it early: they would break the limit even if all the missing samples succeeded.
        let is_settled = count >= needed || !is_met(measured.errors as f64 * 100.0 / needed as f64);
        match measured.error_percent() {
            Some(percent) if is_settled => {
                Reading::decided(is_met(percent), percent, format!("{} of {count} {things} failed", measured.errors))
            }
            percent => {
                Reading::open(percent, format!("too few samples: {limit}% needs {needed}, and there are {count}"))
            }
        }
    }
}

/// How many samples it takes for one of them to be this share.
fn samples_to_see(percent: f64) -> u64 {
    // 100 - 99.9 is not quite 0.1.
    let rounding_error = 1e-6;
    if percent > 0.0 { ((100.0 / percent - rounding_error).ceil() as u64).max(FEWEST_SAMPLES) } else { USUAL_SAMPLES }
}

impl Reading {
    fn decided(is_met: bool, measured: f64, reason: String) -> Self {
        Self { judgement: if is_met { Judgement::Pass } else { Judgement::Fail }, measured: Some(measured), reason }
    }

    fn open(measured: Option<f64>, reason: String) -> Self {
        Self { judgement: Judgement::NotJudged, measured, reason }
    }
}

impl Verdict {
    /// The measured value with its unit, if there is one, and the reason.
    pub fn explanation(&self) -> String {
        let value = match (self.measured, self.unit) {
            (Some(time), Some(Unit::Ms)) => format!("{time:.0} ms"),
            (Some(rate), Some(Unit::PerS)) => format!("{rate:.3}/s"),
            (Some(share), Some(Unit::Percent)) => format!("{share:.2}%"),
            _ => return self.reason.clone(),
        };
        format!("{value} ({})", self.reason)
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Pass => "pass",
            Self::NotJudged => "not judged",
            Self::Fail => "fail",
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Judgement::*, *};
    use crate::{
        results::Sample,
        scope::examples::{environment, parameter, session},
    };

    /// Five users start an iteration a second, which takes 10 s. `Open` takes 100 ms and `Pay` 900 ms.
    fn tally(iterations: u64, failures: u64) -> Tally {
        let mut tally = Tally::new(Duration::ZERO);
        for index in 0..iterations {
            let rows = [("GET /", 0, 100, 0), ("Open", 0, 100, 0), ("Pay", 9100, 900, 0), ("Buy", 0, 1000, 9000)];
            for (label, offset, elapsed, idle) in rows {
                let (start, success, is_transaction) = (index * 1000 + offset, index >= failures, label != "GET /");
                tally.add(&Sample {
                    start,
                    elapsed,
                    idle,
                    label: label.into(),
                    success,
                    is_transaction,
                    users: 5,
                    thread: b"",
                    bytes: 0,
                });
            }
        }
        tally
    }

    fn verdicts(tally: &Tally, users: f64, scope: Scope, metric: Parameter, doubt: Option<&str>) -> Vec<Verdict> {
        let environment = environment(vec![parameter(Aspect::Capacity, users)], scope, metric);
        judge(&environment, &Evidence { session: &session(&["Buy"]), tally, doubt })
    }

    fn judged(tally: &Tally, scope: Scope, metric: Parameter) -> (Judgement, Option<f64>) {
        let verdict = &verdicts(tally, 5.0, scope, metric, None)[1];
        (verdict.verdict, verdict.measured)
    }

    fn action(label: &str) -> Scope {
        Scope::Actions(vec![label.into()])
    }

    #[test]
    fn a_time_limit_is_judged_on_the_slowest_transaction_in_its_scope() {
        let time = |scope, limit| judged(&tally(20, 0), scope, parameter(Aspect::Time, limit));
        assert_eq!(time(Scope::System, 500.0), (Fail, Some(900.0)));
        assert_eq!(time(Scope::System, 900.0), (Pass, Some(900.0)));
        assert_eq!(time(action("Open"), 500.0), (Pass, Some(100.0)));
        assert_eq!(time(Scope::TestCase("Buy".into()), 900.0), (Fail, Some(1000.0)));
        assert_eq!(time(action("Gone"), 900.0), (NotJudged, None));
    }

    #[test]
    fn a_percentile_needs_enough_samples_that_succeeded() {
        let time = |tally, percentile| {
            judged(&tally, Scope::System, Parameter { percentile, ..parameter(Aspect::Time, 1000.0) }).0
        };
        assert_eq!(time(tally(19, 0), None), NotJudged);
        assert_eq!(time(tally(999, 0), Some(99.9)), NotJudged);
        assert_eq!(time(tally(1000, 0), Some(99.9)), Pass);
        assert_eq!(time(tally(100, 50), None), NotJudged);
    }

    #[test]
    fn throughput_counts_successes_and_is_not_lowered_by_a_long_journey() {
        let rate = |tally, limit| judged(&tally, Scope::System, parameter(Aspect::Throughput, limit));
        assert_eq!(rate(tally(41, 0), 1.0), (Pass, Some(1.0)));
        assert_eq!(rate(tally(41, 20), 1.0), (Fail, Some(0.5)));
        assert_eq!(rate(tally(15, 0), 1.0).0, NotJudged);
    }

    #[test]
    fn an_error_rate_passes_only_on_enough_samples_but_may_fail_sooner() {
        let errors = |tally| judged(&tally, Scope::System, parameter(Aspect::ErrorRate, 1.0));
        assert_eq!(errors(tally(100, 1)), (Pass, Some(1.0)));
        assert_eq!(errors(tally(50, 0)), (NotJudged, Some(0.0)));
        assert_eq!(errors(tally(50, 2)), (Fail, Some(4.0)));
    }

    #[test]
    fn a_capacity_needs_its_users_few_errors_and_no_doubt() {
        let capacity = |tally, users, doubt| {
            verdicts(&tally, users, Scope::System, parameter(Aspect::Time, 1.0), doubt)[0].verdict
        };
        assert_eq!(capacity(tally(100, 1), 5.0, None), Pass);
        assert_eq!(capacity(tally(100, 2), 5.0, None), Fail);
        assert_eq!(capacity(tally(100, 0), 6.0, None), NotJudged);
        assert_eq!(capacity(tally(100, 0), 5.0, Some("saturated")), NotJudged);

        let mut diluted = tally(20, 20);
        (0..2000).for_each(|_| diluted.add(&Sample { success: true, ..Sample::default() }));
        assert_eq!(capacity(diluted, 5.0, None), NotJudged);
    }
}
