//! The options of `run --adapt`, and its part of the printed result.

use std::time::Duration;

use clap::{ValueEnum, value_parser};

use super::run::positive_duration;
use crate::{
    adapt::{Parameters, Strategy},
    report::{SLOWDOWN_COLUMNS, slowdown_cells},
    results::Adaptation,
};

const MOST_USERS: i64 = 1_000_000;

#[derive(clap::Args)]
#[group(id = "adaptive")]
#[command(next_help_heading = "Adaptive workload")]
pub struct Arguments {
    /// Change the users during the run, to find the highest load that the app holds [default duration: 10m]
    #[arg(long, conflicts_with_all = ["loops", "rampup", "rate", "from_results"])]
    adapt: bool,
    /// How to raise the load; min, max and random are DYNAMO's, and go by errors only [default: bisect]
    #[arg(long, requires = "adapt", ignore_case = true)]
    strategy: Option<StrategyName>,
    /// The ceiling on users, over all test cases [default: --users, or 1000]
    #[arg(long, requires = "adapt", value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_USERS))]
    max_users: Option<u32>,
    /// The shares of the duration for ranking and for adapting [default: 20/80]
    #[arg(long, requires = "adapt", value_name = "A/B", value_parser = ratio)]
    ratio: Option<u32>,
    /// The users of each test case in the two seed workloads [default: 1,10]
    #[arg(long, requires = "adapt", value_name = "LOW,HIGH", value_parser = seeds)]
    seed_users: Option<(u32, u32)>,
    /// The share of test cases that count as sensitive [default: 50]
    #[arg(long, requires = "adapt", value_name = "PERCENT", value_parser = whole_percent)]
    sensitive: Option<u32>,
    /// The time between decisions [default: duration/500, at least 1s; longer to bisect slow iterations]
    #[arg(long, requires = "adapt", value_name = "TIME", value_parser = positive_duration)]
    interval: Option<Duration>,
    /// The share of failed actions that means saturation [default: 10; from 1 to bisect]
    #[arg(long, requires = "adapt", value_name = "PERCENT", value_parser = percent)]
    error_threshold: Option<f64>,
    /// The users that min, max and random add to a test case [default: 20]
    #[arg(long, requires = "adapt", value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_USERS))]
    increment: Option<u32>,
    /// The share of sensitive test cases that min, max and random raise at once [default: 30]
    #[arg(long, requires = "adapt", value_name = "PERCENT", value_parser = whole_percent)]
    raise: Option<u32>,
    /// What makes the random strategy repeatable [default: 1]
    #[arg(long, requires = "adapt", value_name = "N")]
    seed: Option<u64>,
    /// Count an action that takes longer as failed
    #[arg(long, requires = "adapt", value_name = "TIME", value_parser = positive_duration)]
    time_limit: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum StrategyName {
    Bisect,
    Min,
    Max,
    Random,
}

fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number| *number > 0.0 && *number <= 100.0);
    number.ok_or_else(|| "expected a percentage above 0, up to 100".into())
}

fn whole_percent(text: &str) -> Result<u32, String> {
    let whole = Some(percent(text)?).filter(|number| number.fract() == 0.0);
    whole.map(|number| number as u32).ok_or_else(|| "expected a whole percentage".into())
}

fn pair(text: &str, separator: char) -> Option<(u32, u32)> {
    let (first, second) = text.split_once(separator)?;
    let count = |text: &str| text.trim().parse().ok().filter(|count| (1..=MOST_USERS as u32).contains(count));
    count(first).zip(count(second))
}

fn ratio(text: &str) -> Result<u32, String> {
    let shares = pair(text, '/').filter(|(first, second)| first + second == 100);
    shares.map(|(first, _)| first).ok_or_else(|| "expected two shares that add up to 100, like 20/80".into())
}

fn seeds(text: &str) -> Result<(u32, u32), String> {
    pair(text, ',')
        .filter(|(low, high)| low < high)
        .ok_or_else(|| "expected a count and a higher one, like 1,10".into())
}

impl Arguments {
    pub fn parameters(&self, users: Option<u32>) -> Option<Parameters> {
        let usual = Parameters::default();
        self.adapt.then(|| Parameters {
            duration: usual.duration,
            seed_percent: self.ratio.unwrap_or(usual.seed_percent),
            seed_users: self.seed_users.unwrap_or(usual.seed_users),
            sensitive_percent: self.sensitive.unwrap_or(usual.sensitive_percent),
            interval: self.interval,
            error_percent: self.error_threshold,
            strategy: match self.strategy {
                None | Some(StrategyName::Bisect) => Strategy::Bisect,
                Some(StrategyName::Min) => Strategy::Min,
                Some(StrategyName::Max) => Strategy::Max,
                Some(StrategyName::Random) => Strategy::Random,
            },
            increment: self.increment.unwrap_or(usual.increment),
            raised_percent: self.raise.unwrap_or(usual.raised_percent),
            random_seed: self.seed.unwrap_or(usual.random_seed),
            most_users: self.max_users.into_iter().chain(users).min().unwrap_or(usual.most_users),
            time_limit: self.time_limit,
        })
    }
}

pub fn lines(adaptation: &Adaptation) -> Vec<String> {
    let cases = adaptation.adaptive.test_cases.iter();
    let rows = cases.map(|case| (case.name.clone(), slowdown_cells(case, Some(adaptation))));
    let titles = ("Test case".to_owned(), SLOWDOWN_COLUMNS.map(String::from).into());
    let mut lines = super::table::lines(&Vec::from_iter([titles].into_iter().chain(rows)));
    lines.push(format!("Finding: {}.", adaptation.adaptive.conclusion()));
    lines
}
