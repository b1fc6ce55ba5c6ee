//! Finds which of a browser's steps belong to which reported test. Reports give only durations, in order.

use std::ops::Range;

use crate::recording::Time;

/// No test is given steps that took much longer than it did.
const SLACK: Time = 2_000_000;

/// The steps from one `open` to the next. A test begins at one.
pub struct Leg {
    pub session: usize,
    /// From its `open`, or the start of its session, to the next leg or the end of the session.
    pub span: Range<Time>,
    /// When its first and its last step began.
    pub steps: (Time, Time),
}

#[derive(Clone, Copy)]
struct Choice {
    cost: Time,
    /// How many tests and legs had been dealt with before.
    from: (usize, usize),
}

/// For each test, its legs, which are of one session; none for a test that used no browser. A leg can be no test's.
pub fn assign(durations: &[Time], legs: &[Leg]) -> Vec<Range<usize>> {
    let mut best = vec![vec![Choice { cost: Time::MAX, from: (0, 0) }; legs.len() + 1]; durations.len() + 1];
    best[0][0].cost = 0;
    for test in 0..=durations.len() {
        for first in 0..=legs.len() {
            let so_far = best[test][first].cost;
            let mut offer = |to: (usize, usize), cost: Time| {
                let (cost, known) = (so_far.saturating_add(cost), &mut best[to.0][to.1]);
                if cost < known.cost {
                    *known = Choice { cost, from: (test, first) };
                }
            };
            if let Some(leg) = legs.get(first) {
                offer((test, first + 1), leg.span.end - leg.span.start + SLACK);
            }
            let Some(&duration) = durations.get(test) else { continue };
            offer((test + 1, first), duration);
            let fits = |last: &usize| {
                legs[*last].session == legs[first].session
                    && legs[*last].steps.1 - legs[first].steps.0 <= duration + SLACK
            };
            for last in (first..legs.len()).take_while(fits) {
                offer((test + 1, last + 1), misfit(duration, legs, first, last));
            }
        }
    }
    let mut assigned = vec![0..0; durations.len()];
    let mut at = (durations.len(), legs.len());
    while at != (0, 0) {
        let from = best[at.0][at.1].from;
        if from.0 < at.0 {
            assigned[from.0] = from.1..at.1;
        }
        at = from;
    }
    assigned
}

/// Runners differ in whether starting and closing the browser count towards a test, so a range of durations fits.
fn misfit(duration: Time, legs: &[Leg], first: usize, last: usize) -> Time {
    let before = first.checked_sub(1).map(|at| &legs[at]).filter(|leg| leg.session == legs[first].session);
    let earliest = before.map_or(legs[first].span.start, |leg| leg.steps.1);
    let (shortest, longest) = (legs[last].steps.1 - legs[first].steps.0, legs[last].span.end - earliest);
    let likeliest = legs[last].span.end - legs[first].span.start;
    (shortest - duration).max(0) * 4 + (duration - longest).max(0) / 2 + (duration - likeliest).abs() / 10
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_get_their_legs_in_own_and_in_shared_browsers() {
        let mut random = fastrand::Rng::with_seed(8);
        for round in 0..200 {
            let (mut clock, mut legs, mut durations, mut expected) = (0, Vec::new(), Vec::new(), Vec::new());
            for test in 0..8 {
                let (began, first) = (clock, legs.len());
                for _ in 0..random.usize(..3) {
                    let (start, length) = (clock, random.i64(300_000..3_000_000));
                    clock += length;
                    let session = if round % 2 == 0 { 0 } else { test };
                    legs.push(Leg {
                        session,
                        span: start..clock,
                        steps: (start, clock - random.i64(..0).rem_euclid(100_000)),
                    });
                }
                durations.push(clock - began + random.i64(0..5000));
                expected.push(first..legs.len());
            }
            assert_eq!(assign(&durations, &legs), expected, "round {round}");
        }
    }
}
