//! The paper's phase 2: raise some sensitive test cases by a step, and halve their step after a rollback.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Controller, Parameters, Reading, Strategy, Users, parameters::share_of};
use crate::results::{Decision, Finding};

pub struct Dynamo {
    load: Users,
    steps: Vec<u32>,
    /// The healthy loads, the latest last.
    good: Vec<Users>,
    raised: Vec<usize>,
    has_waited: bool,
    at_once: usize,
    most_users: u32,
    strategy: Strategy,
    random: fastrand::Rng,
    finding: Finding,
}

impl Dynamo {
    pub fn new(parameters: &Parameters, sensitive: &[bool], is_low_seed_healthy: bool) -> Self {
        let (low, high) = parameters.seed_users;
        Self {
            load: vec![high; sensitive.len()],
            steps: sensitive.iter().map(|is| if *is { parameters.increment } else { 0 }).collect(),
            good: Vec::from_iter(is_low_seed_healthy.then(|| vec![low; sensitive.len()])),
            raised: Vec::new(),
            has_waited: false,
            at_once: share_of(sensitive.iter().filter(|is| **is).count(), parameters.raised_percent),
            most_users: parameters.most_users,
            strategy: parameters.strategy,
            random: fastrand::Rng::with_seed(parameters.random_seed),
            finding: Finding::Capped,
        }
    }

    fn raise(&mut self, times_ms: &[f64]) -> Decision {
        loop {
            let mut candidates = self.steps.iter().positions(|step| *step > 0).collect_vec();
            match self.strategy {
                Strategy::Random => self.random.shuffle(&mut candidates),
                Strategy::Min => candidates.sort_by(|a, b| times_ms[*a].total_cmp(&times_ms[*b])),
                _ => candidates.sort_by(|a, b| times_ms[*b].total_cmp(&times_ms[*a])),
            }
            candidates.sort_by_key(|case| Reverse(self.steps[*case]));
            candidates.truncate(self.at_once);
            self.raised = candidates;
            if self.raised.is_empty() {
                return Decision::Hold;
            }
            let added = self.raised.iter().map(|case| &self.steps[*case]);
            if self.load.iter().chain(added).map(|users| u64::from(*users)).sum::<u64>() <= self.most_users.into() {
                self.raised.iter().for_each(|case| self.load[*case] += self.steps[*case]);
                return Decision::Raise;
            }
            self.halve_steps();
        }
    }

    fn halve_steps(&mut self) {
        std::mem::take(&mut self.raised).into_iter().for_each(|case| self.steps[case] /= 2);
    }
}

impl Controller for Dynamo {
    fn decide(&mut self, reading: &Reading) -> Decision {
        let has_waited = std::mem::take(&mut self.has_waited);
        let is_at_top = self.good.last() == Some(&self.load);
        if reading.is_healthy() {
            self.good.extend((!is_at_top).then(|| self.load.clone()));
            return self.raise(&reading.times_ms);
        }
        if is_at_top && !has_waited {
            self.has_waited = true;
            return Decision::Wait;
        }
        self.finding = if reading.blames_generator { Finding::GeneratorSaturated } else { Finding::Stable };
        self.halve_steps();
        if is_at_top {
            self.good.pop();
        }
        let Some(top) = self.good.last() else { return Decision::GiveUp };
        self.load.clone_from(top);
        Decision::RollBack
    }

    fn load(&self) -> &Users {
        &self.load
    }

    fn finding(&self) -> Finding {
        self.finding
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace(parameters: &Parameters, is_saturated: impl Fn(&Users) -> bool) -> (String, Decision, Finding) {
        let (mut dynamo, mut loads) = (Dynamo::new(parameters, &[true, true], true), Vec::new());
        loop {
            let is_saturated = is_saturated(dynamo.load());
            loads.push(dynamo.load().iter().join(",") + if is_saturated { "!" } else { "" });
            let reading = Reading { times_ms: vec![2.0, 1.0], troubled: vec![is_saturated; 2], ..Reading::default() };
            if let last @ (Decision::Hold | Decision::GiveUp) = dynamo.decide(&reading) {
                return (loads.join(" "), last, dynamo.finding());
            }
        }
    }

    fn with(strategy: Strategy) -> Parameters {
        Parameters { strategy, increment: 8, ..Parameters::default() }
    }

    #[test]
    fn it_rolls_back_and_tries_another_combination() {
        let expected = "10,10 18,10 26,10! 18,10 18,18 18,26! 18,18 22,18! 18,18 18,22 18,26! 18,22 20,22! 18,22 \
                        18,24 18,26! 18,24 19,24! 18,24 18,25! 18,24";
        let found = trace(&with(Strategy::Max), |users| 2 * users[0] + users[1] > 60);
        assert_eq!(found, (expected.to_owned(), Decision::Hold, Finding::Stable));
    }

    #[test]
    fn min_raises_the_fastest_and_random_follows_its_seed() {
        let loads = |parameters| trace(&parameters, |users| users[0] + users[1] > 90).0;
        assert!(loads(with(Strategy::Min)).starts_with("10,10 10,18 10,26"));
        let seeded = |random_seed| loads(Parameters { random_seed, ..with(Strategy::Random) });
        assert_eq!(seeded(1), seeded(1));
        assert_ne!(seeded(1), seeded(2));
    }

    #[test]
    fn it_stops_at_the_ceiling_and_gives_up_below_the_low_seed() {
        let (loads, _, finding) = trace(&Parameters { most_users: 31, ..with(Strategy::Max) }, |_| false);
        assert_eq!((loads.as_str(), finding), ("10,10 18,10 20,10 21,10", Finding::Capped));
        let (loads, last, _) = trace(&with(Strategy::Max), |_| true);
        assert_eq!((loads.as_str(), last), ("10,10! 1,1! 1,1!", Decision::GiveUp));
    }
}
