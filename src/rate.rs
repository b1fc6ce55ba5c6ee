//! How often iterations start, over all users.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    environment::{Comparator, Environment, Pair, Unit},
    session::Session,
};

/// A throughput is judged on 20 or more events, and where the run ends may cost one of them.
const HEADROOM: f64 = 1.05;
const SECONDS_PER_HOUR: f64 = 3600.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    per_hour: f64,
}

impl Rate {
    pub fn per_hour(self) -> f64 {
        self.per_hour
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (count, period) = text.split_once('/')?;
            let periods_per_hour = match period.trim().to_lowercase().as_str() {
                "s" | "sec" | "second" => SECONDS_PER_HOUR,
                "m" | "min" | "minute" => 60.0,
                "h" | "hour" => 1.0,
                _ => return None,
            };
            let per_hour = count.trim().parse::<f64>().ok()? * periods_per_hour;
            (per_hour.is_finite() && per_hour > 0.0).then_some(Self { per_hour })
        };
        parse().ok_or_else(|| format!("`{text}` is not a rate above zero, like 10000/h, 300/min or 5/s"))
    }
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/h", self.per_hour)
    }
}

impl Environment {
    /// The lowest rate that meets every throughput requirement, with headroom.
    pub fn rate(&self, session: &Session) -> Option<Rate> {
        let share = |case: usize| f64::from(session.test_cases[case].weight);
        let all_shares: f64 = (0..session.test_cases.len()).map(share).sum();
        let iterations_per_second = |Pair { metric, scope, .. }: &Pair| {
            let is_upper_limit = metric.comparator.is_some_and(Comparator::is_upper);
            let wanted = metric
                .value
                .filter(|_| metric.unit == Some(Unit::PerS) && !is_upper_limit && metric.counted != "bytes")?;
            let counted = scope.as_ref()?.counted(session, &metric.counted);
            let per_iteration = counted.iter().map(|one| one.worth * share(one.case)).sum::<f64>() / all_shares;
            Some(wanted / per_iteration).filter(|rate| rate.is_finite() && *rate > 0.0)
        };
        let highest = self.object_metric_pairs.iter().filter_map(iterations_per_second).reduce(f64::max)?;
        let thousandths = (highest * SECONDS_PER_HOUR * HEADROOM * 1000.0).round().max(1.0);
        Some(Rate { per_hour: thousandths / 1000.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        environment::{Aspect, Parameter, Scope},
        scope::examples::{environment, parameter, session},
    };

    #[test]
    fn a_rate_needs_a_positive_count_and_a_period() {
        for text in ["18000/h", "300/min", "5/s", "5.0 / S"] {
            assert_eq!(text.parse().map(Rate::per_hour), Ok(18000.0), "{text}");
        }
        for text in ["5", "0/s", "-1/s", "NaN/s", "1e308/s", "5/ms", "1,5/s"] {
            assert!(text.parse::<Rate>().unwrap_err().contains(text));
        }
    }

    #[test]
    fn a_throughput_becomes_iterations_by_what_it_counts() {
        let rate = |scope, counted: &str, weights: &[u32]| {
            let mut session = session(&["Buy", "Look"]);
            session.test_cases.iter_mut().zip(weights).for_each(|(case, weight)| case.weight = *weight);
            let metric = Parameter { counted: counted.into(), ..parameter(Aspect::Throughput, 1.0) };
            environment(vec![], scope, metric).rate(&session).map(Rate::per_hour)
        };
        let buy = || Scope::TestCase("Buy".into());
        assert_eq!(rate(Scope::System, "orders", &[]), Some(3780.0));
        assert_eq!(rate(Scope::System, "requests", &[]), Some(3780.0 / 4.0));
        assert_eq!(rate(Scope::System, "pages", &[]), Some(3780.0 / 2.0));
        assert_eq!(rate(buy(), "orders", &[1, 3]), Some(3780.0 * 4.0));
        assert_eq!(rate(Scope::Actions(vec!["Buy: Pay".into()]), "requests", &[]), Some(3780.0 * 2.0));
        assert_eq!(rate(buy(), "orders", &[0, 1]), None);
    }
}
