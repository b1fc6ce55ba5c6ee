//! Metamorphic follow-ups: further tests that need no expected value, and so no simulation.

use itertools::{Itertools, iproduct};

use super::{
    Cell, RATES, Wait,
    cell::{HIGHEST_LAMBDA, MOST_STATIONS, thousandths},
};
use crate::environment::{Condition, Relation};

/// Stalls depend on the spread of the waits too, so equal waits differ in deviation by no more than this share.
const EQUAL_DEVIATION: f64 = 0.02;

/// For each relation, the feasible condition that is farthest from the seed. The seed is within the model's range.
pub fn follow_ups(seed: Condition) -> Vec<(Relation, Condition)> {
    let cells = iproduct!(RATES, 1..=MOST_STATIONS).map(|(rate, stations)| Cell::within_range(rate, stations));
    let cells = cells.collect_vec();
    let Wait { mean_us, sd_us, .. } = Cell::within_range(seed.rate, seed.stations).wait(seed.lambda);
    let allowed = |relation, cell: &Cell| {
        let (same_rate, same_stations) = (cell.rate == seed.rate, cell.stations == seed.stations);
        let lambda = match relation {
            Relation::MoreFrames if same_rate && same_stations => cell.highest_lambda().max(seed.lambda),
            // A second station can shorten the wait, as the two leave fewer slots idle.
            Relation::MoreStations if same_rate && seed.stations > 1 && cell.stations > seed.stations => seed.lambda,
            Relation::LowerRate if same_stations && cell.rate < seed.rate => seed.lambda,
            Relation::EqualWait if !(same_rate && same_stations) && cell.wait(0.0).mean_us <= mean_us => {
                thousandths(cell.lambda_for(mean_us, 1.0, 0.0))
            }
            _ => return None,
        };
        let keeps_spread = || (cell.wait(lambda).sd_us / sd_us - 1.0).abs() <= EQUAL_DEVIATION;
        let is_allowed = lambda <= cell.highest_lambda() && (relation != Relation::EqualWait || keeps_spread());
        Some(cell.at(lambda)).filter(|found| is_allowed && *found != seed)
    };
    let farthest = |relation| {
        // The first of equals wins, which has the lower rate and then the fewer stations.
        let found = cells.iter().filter_map(|cell| allowed(relation, cell));
        Some((relation, found.min_by(|one, other| distance(seed, *other).total_cmp(&distance(seed, *one)))?))
    };
    let relations = [Relation::MoreFrames, Relation::MoreStations, Relation::LowerRate, Relation::EqualWait];
    relations.into_iter().filter_map(farthest).collect()
}

/// Euclidean, with each input scaled to 0..1.
fn distance(one: Condition, other: Condition) -> f64 {
    let rates = f64::from(one.rate.abs_diff(other.rate)) / f64::from(RATES[RATES.len() - 1] - RATES[0]);
    let stations = f64::from(one.stations.abs_diff(other.stations)) / f64::from(MOST_STATIONS - 1);
    rates.hypot(stations).hypot((one.lambda - other.lambda) / HIGHEST_LAMBDA)
}
