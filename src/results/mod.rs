//! What a run measured: JMeter's samples, their statistics, and the verdicts on the requirements.

mod adaptation;
mod comparison;
mod dialect;
mod distribution;
mod experience;
mod failure;
mod inference;
mod jtl;
mod mask;
mod outcome;
mod series;
mod tally;
mod taps;
mod verdict;
mod watch;
mod workloads;

pub use self::{
    adaptation::{Adaptation, Course, Decision, Finding, Interval, Slowdown, UsersByCase},
    comparison::{Compared, Comparison, Conclusion, Measurement, Tolerance, compare},
    experience::{Experience, Forecast, Landings},
    failure::{Failure, RawFailure},
    inference::Shift,
    jtl::{Sample, read_samples},
    mask::{Mask, names_a_secret},
    outcome::{Ending, Length, Load, Outcome, Run, VERSION},
    series::Point,
    tally::{Row, Statistics, Tally},
    taps::{ActionTimes, CallTimes, TapFigures, TapTally},
    verdict::{Evidence, Judgement, Verdict, judge},
    watch::FailureWatch,
};
