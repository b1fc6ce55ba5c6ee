//! Plays a session against the live app, to prove it. This is not a load engine.

mod alone;
mod streams;
mod user;

use std::collections::BTreeMap;

use bytes::Bytes;
use itertools::Itertools;
use serde::Serialize;

pub use self::alone::LoneUser;
use self::user::{Setback, User};
use crate::{
    data::Pool,
    proxy::{Route, Upstream},
    report::Played,
    session::{Action, Origin, Phase, Request, TestCase},
};

/// What the users of a session need besides its requests.
pub struct Stage<'a> {
    pub origins: &'a [Origin],
    pub pool: &'a Pool,
    pub files: &'a BTreeMap<String, Bytes>,
    pub route: &'a Route,
    /// Whether a user may use its row for a second iteration.
    pub repeats_loop: bool,
}

/// What the replays did, where the proof follows them at once.
#[derive(Default)]
pub struct Replays {
    pub rows: Vec<usize>,
    /// Each variable's value in each replay.
    pub values: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    /// Each user's data row, from 1.
    pub rows: Vec<usize>,
    pub requests: usize,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub message: String,
    pub advice: Option<&'static str>,
    /// The variables that could be at fault.
    #[serde(skip)]
    pub suspects: Vec<String>,
    /// The places at which random text was sent for a value that only looked random.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guesses: Vec<String>,
    /// The position of the request in its test case, and what was sent and answered.
    #[serde(skip)]
    pub played: Option<Box<(usize, Played)>>,
}

/// Plays a test case with two users, on these two rows, who take turns request by request.
pub async fn prove(case: &TestCase, stage: &Stage<'_>, rows: &[usize], replays: &Replays) -> Proof {
    let mut users = rows.iter().map(|&row| User::new(stage, Upstream::new(stage.route), row)).collect_vec();
    // One account cannot be expected to work twice at once.
    let together = if rows[0] == rows[1] { 1 } else { 2 };
    let outcome = async {
        for group in users.chunks_mut(together) {
            take_turns(case, stage.repeats_loop, group).await?;
        }
        compare_objects(case, &users, stage.pool, replays)
    };
    let failure = outcome.await.err();
    let rows = rows.iter().filter(|_| !stage.pool.rows.is_empty()).map(|row| row + 1).collect();
    Proof { rows, requests: users.iter().map(|user| user.requests_sent).sum(), failure }
}

async fn take_turns(case: &TestCase, repeats_loop: bool, users: &mut [User<'_>]) -> Result<(), Failure> {
    // A loop that follows an `init` or precedes an `end` must also be able to follow itself.
    let repeats = repeats_loop && case.actions().any(|action| action.phase != Phase::Loop);
    let phases = [Phase::Init, Phase::Loop].into_iter().chain(repeats.then_some(Phase::Loop)).chain([Phase::End]);
    for (action, request) in phases.flat_map(|phase| steps(case).filter(move |(action, _)| action.phase == phase)) {
        for user in users.iter_mut() {
            user.play(request).await.map_err(|setback| Failure {
                guesses: guesses_up_to(case, request),
                played: case
                    .requests()
                    .position(|other| std::ptr::eq(other, request))
                    .zip(user.failed_request())
                    .map(Box::new),
                ..failure(action, request, Some(user.row), setback)
            })?;
        }
    }
    Ok(())
}

/// Those of the failed request, or else of the latest one that has any.
fn guesses_up_to(case: &TestCase, failed: &Request) -> Vec<String> {
    let so_far = case.requests().take_while_inclusive(|request| !std::ptr::eq(*request, failed));
    let guesses =
        so_far.map(|request| request.generate.iter().filter_map(|made| made.guessed_at.clone()).collect_vec());
    guesses.filter(|places| !places.is_empty()).last().unwrap_or_default()
}

fn steps(case: &TestCase) -> impl Iterator<Item = (&Action, &Request)> {
    case.actions().flat_map(|action| action.requests.iter().map(move |request| (action, request)))
}

/// A comment on someone else's ticket still gets a 200, so statuses alone prove little.
fn compare_objects(case: &TestCase, users: &[User], pool: &Pool, replays: &Replays) -> Result<(), Failure> {
    let [first, second] = [0, 1].map(|replay| replays.rows.get(replay).copied().unwrap_or(replay));
    // Rows that share a value may rightly share the object that it chooses.
    let told_apart = |a: usize, b: usize| {
        let cells = |row: usize| pool.row(row).into_values();
        itertools::izip!(cells(first), cells(second), cells(a), cells(b))
            .all(|(first, second, a, b)| first == second || a != b)
    };
    let same_rows = pool.row(first) == pool.row(second);
    for (action, request) in steps(case) {
        for variable in
            request.extract.iter().filter(|extraction| extraction.own_object).map(|extraction| &extraction.variable)
        {
            let values = users.iter().filter_map(|user| Some((user.row, user.variables.get(variable)?))).collect_vec();
            let recorded =
                replays.rows.iter().copied().zip(replays.values.get(variable).into_iter().flatten()).collect_vec();
            let shared = |(&(row_a, a), &(row_b, b)): (&(usize, &String), &(usize, &String))| {
                a == b && (same_rows || told_apart(row_a, row_b))
            };
            let problem = if values.first().zip(values.get(1)).is_some_and(shared) {
                "is the same for both users, so they act on one object where each replay had its own"
            } else if values.iter().cartesian_product(&recorded).any(shared) {
                "has the value that was recorded, so the user acts on a replay's object"
            } else {
                continue;
            };
            return Err(failure(
                action,
                request,
                None,
                Setback::blaming(format!("`{variable}` {problem}"), [variable.as_str()]),
            ));
        }
    }
    Ok(())
}

fn failure(action: &Action, request: &Request, row: Option<usize>, setback: Setback) -> Failure {
    let user = row.map(|row| format!(", data row {}", row + 1)).unwrap_or_default();
    let message = format!("step {} ({}), {}{user}: {}", action.step, action.name, request.name, setback.problem);
    Failure { message, advice: setback.advice, suspects: setback.suspects, guesses: Vec::new(), played: None }
}
