//! What a run measured: JMeter's samples, their statistics, and the verdicts on the requirements.

mod distribution;
mod failure;
mod jtl;
mod outcome;
mod series;
mod tally;
mod verdict;
mod watch;

pub use self::{
    failure::{Failure, RawFailure},
    jtl::{Sample, read_samples},
    outcome::{Ending, Length, Load, Outcome, Run, VERSION},
    series::Point,
    tally::{Row, Statistics, Tally},
    verdict::{Evidence, Judgement, Verdict, judge},
    watch::FailureWatch,
};
