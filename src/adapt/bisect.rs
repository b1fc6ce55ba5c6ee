//! The default phase 2: every sensitive test case doubles until it saturates, then bisects, all at the same time.

use itertools::Itertools;

use super::{Controller, Parameters, Reading, Users};
use crate::results::{Decision, Finding};

/// A bracket is closed when it is this narrow.
const PRECISION_PERCENT: u32 = 4;
/// So many healthy tries in a row suggest that the saturation was an accident or another's doing, and so many
/// saturated ones that the app had yet to recover.
const TRIES_THAT_CAST_DOUBT: u32 = 3;
/// A held load is lowered when it saturates twice with fewer than this many healthy intervals between.
const INTERVALS_ON_PROBATION: u32 = 4;
const FIRST_CUT_PERCENT: u32 = 5;
const LARGEST_CUT_PERCENT: u32 = 50;

pub struct Bisect {
    load: Users,
    brackets: Vec<Bracket>,
    high_seed: u32,
    most_users: u32,
    probation: u32,
    /// Above 0 while the load is being lowered.
    cut_percent: u32,
}

struct Bracket {
    is_sensitive: bool,
    healthy: u32,
    saturated: Option<Bound>,
}

#[derive(Clone, Copy)]
struct Bound {
    users: u32,
    blames_generator: bool,
    healthy_tries_since: u32,
    failures_in_a_row: u32,
    is_confirmed: bool,
}

impl Bracket {
    fn pass(&mut self, users: u32) {
        self.healthy = users;
        self.saturated = self.saturated.filter(|bound| bound.users > users);
        self.saturated.iter_mut().for_each(|bound| bound.healthy_tries_since += 1);
    }

    fn fail(&mut self, users: u32, blames_generator: bool) {
        let is_confirmed = self.saturated.is_some_and(|bound| bound.users == users);
        let last_try = self.saturated.filter(|bound| bound.healthy_tries_since == 0);
        let failures_in_a_row = last_try.map_or(0, |bound| bound.failures_in_a_row) + 1;
        self.saturated =
            Some(Bound { users, blames_generator, healthy_tries_since: 0, failures_in_a_row, is_confirmed });
    }

    fn next_try(&self, high_seed: u32) -> u32 {
        match self.saturated {
            None if self.is_sensitive => self.healthy * 2,
            None => high_seed,
            Some(bound) if (bound.users - self.healthy) * 100 <= self.healthy * PRECISION_PERCENT => self.healthy,
            Some(bound) => self.healthy.midpoint(bound.users),
        }
    }

    fn second_try(&self) -> u32 {
        let is_doubtful = |bound: &Bound| {
            let tries = if bound.healthy_tries_since > 0 { bound.healthy_tries_since } else { bound.failures_in_a_row };
            bound.blames_generator || tries >= TRIES_THAT_CAST_DOUBT
        };
        self.saturated.filter(|bound| !bound.is_confirmed && is_doubtful(bound)).map_or(self.healthy, |it| it.users)
    }
}

impl Bisect {
    /// Its first load is the high seed.
    pub fn new(parameters: &Parameters, sensitive: &[bool]) -> Self {
        let (low, high_seed) = parameters.seed_users;
        let bracket = |is_sensitive: &bool| Bracket { is_sensitive: *is_sensitive, healthy: low, saturated: None };
        Self {
            load: vec![high_seed; sensitive.len()],
            brackets: sensitive.iter().map(bracket).collect(),
            high_seed,
            most_users: parameters.most_users,
            probation: 0,
            cut_percent: 0,
        }
    }

    fn healthy(&self) -> Users {
        self.brackets.iter().map(|bracket| bracket.healthy).collect()
    }

    /// A test case that suffers without having been raised is the victim of those that were.
    fn learn(&mut self, reading: &Reading) {
        let raised = (0..self.load.len()).filter(|case| self.load[*case] > self.brackets[*case].healthy).collect_vec();
        let has_victim = reading.troubled.iter().positions(|is| *is).any(|case| !raised.contains(&case));
        let has_culprit = raised.iter().any(|case| reading.troubled[*case]);
        for case in raised {
            if reading.troubled[case] || (has_victim && !has_culprit) {
                self.brackets[case].fail(self.load[case], reading.blames_generator);
            } else if !has_victim {
                self.brackets[case].pass(self.load[case]);
            }
        }
    }

    /// What seemed healthy is not. Each further cut in a row is twice as deep.
    fn lower(&mut self, reading: &Reading) -> Decision {
        let cases_where = |test: &dyn Fn(usize, u32) -> bool| {
            (0..self.load.len()).filter(|case| test(*case, self.load[*case])).collect_vec()
        };
        let choices = [
            cases_where(&|case, users| reading.troubled[case] && users > self.high_seed),
            cases_where(&|_, users| users > self.high_seed),
            cases_where(&|case, users| reading.troubled[case] && users > 1),
            cases_where(&|_, users| users > 1),
        ];
        let Some(lowered) = choices.into_iter().find(|cases| !cases.is_empty()) else { return Decision::GiveUp };
        self.cut_percent = (self.cut_percent * 2).clamp(FIRST_CUT_PERCENT, LARGEST_CUT_PERCENT);
        for case in lowered {
            let (bracket, users) = (&mut self.brackets[case], self.load[case]);
            bracket.fail(users, reading.blames_generator);
            bracket.healthy = users - (users * self.cut_percent).div_ceil(100);
        }
        self.load = self.healthy();
        Decision::RollBack
    }

    /// Shares the room below the ceiling among those who want more.
    fn within_ceiling(&self, wanted: impl Fn(&Bracket) -> u32) -> Users {
        let more = |bracket: &Bracket| u64::from(wanted(bracket).saturating_sub(bracket.healthy));
        let mut room = u64::from(self.most_users.saturating_sub(self.healthy().iter().sum()));
        let mut demand: u64 = self.brackets.iter().map(more).sum();
        let grant = |bracket: &Bracket| {
            let granted = more(bracket).min((more(bracket) * room).div_ceil(demand.max(1)));
            (room, demand) = (room - granted, demand - more(bracket));
            bracket.healthy + granted as u32
        };
        self.brackets.iter().map(grant).collect()
    }
}

impl Controller for Bisect {
    fn decide(&mut self, reading: &Reading) -> Decision {
        if reading.is_healthy() {
            (self.probation, self.cut_percent) = (self.probation.saturating_sub(1), 0);
        } else if self.load == self.healthy() {
            let is_again = std::mem::replace(&mut self.probation, INTERVALS_ON_PROBATION) > 0;
            return if is_again { self.lower(reading) } else { Decision::Wait };
        }
        self.learn(reading);
        let healthy = self.healthy();
        // Users who wait for an answer would spoil the next try.
        let first = (!reading.is_silent).then(|| self.within_ceiling(|bracket| bracket.next_try(self.high_seed)));
        let second = reading.is_healthy().then(|| self.within_ceiling(Bracket::second_try));
        let next = first.into_iter().chain(second).find(|users| *users != healthy);
        let decision = match &next {
            None if reading.is_healthy() => Decision::Hold,
            None => Decision::Confirm,
            Some(users) if users.iter().sum::<u32>() < self.load.iter().sum() => Decision::RollBack,
            Some(_) => Decision::Raise,
        };
        self.load = next.unwrap_or(healthy);
        decision
    }

    fn load(&self) -> &Users {
        &self.load
    }

    fn finding(&self) -> Finding {
        if self.brackets.iter().filter_map(|bracket| bracket.saturated).any(|bound| bound.blames_generator) {
            Finding::GeneratorSaturated
        } else if self.load.iter().sum::<u32>() >= self.most_users {
            Finding::Capped
        } else {
            Finding::Stable
        }
    }
}
