//! Random testing, as the yardstick for inversion.

use std::collections::HashSet;

use fastrand::Rng;
use itertools::Itertools;
use serde::Serialize;

use super::{Application, Criterion, Space, Suite, cell::HIGHEST_LAMBDA, space::Pair};

const MOST_DRAWS: u64 = 100_000;

#[derive(Debug, Default, Serialize)]
pub struct RandomTesting {
    pub draws: u64,
    /// Draws that overload the cell. The application's model is not evaluated for them.
    pub infeasible: u64,
    pub evaluations: u64,
    /// Feasible draws that added no coverage.
    pub redundant: u64,
    /// Of what the suite covers.
    pub coverage_percent: f64,
}

/// Draws until it covers what `suite` does, or gives up. A draw counts however near an edge of its class it lands.
pub fn test_at_random(
    app: &dyn Application,
    space: &Space,
    criterion: Criterion,
    suite: &Suite,
    seed: u64,
) -> RandomTesting {
    let item = |goal: usize, pair: Pair| (goal, (criterion == Criterion::Ueii).then_some(pair));
    let mut uncovered: HashSet<_> = suite.pairs.iter().map(|(goal, pair)| item(*goal, *pair)).collect();
    let subjects = space.goals.iter().flat_map(|goal| &goal.subjects).unique().collect_vec();
    let (wanted, mut random, mut result) = (uncovered.len(), Rng::with_seed(seed), RandomTesting::default());
    while !uncovered.is_empty() && result.draws < MOST_DRAWS {
        let (Some(cell), Some(&&subject)) = (random.choice(&space.cells), random.choice(&subjects)) else { break };
        let lambda = random.f64() * HIGHEST_LAMBDA;
        result.draws += 1;
        if lambda > cell.saturating_lambda() {
            result.infeasible += 1;
            continue;
        }
        result.evaluations += 1;
        let (experience, before) = (app.experience(subject, cell, lambda), uncovered.len());
        for goal in
            space.goals.iter().positions(|goal| goal.class.contains(experience) && goal.subjects.contains(&subject))
        {
            for pair in Pair::all_of(subject, cell) {
                uncovered.remove(&item(goal, pair));
            }
        }
        result.redundant += u64::from(uncovered.len() == before);
    }
    result.coverage_percent = 100.0 - 100.0 * uncovered.len() as f64 / wanted.max(1) as f64;
    result
}
