//! Divides users, rates and data rows among test cases and engines.

use itertools::Itertools;

use crate::{
    Error, Result,
    data::Pool,
    names::{Namespace, identifier},
    session::Session,
};

/// What the plan's variables and properties call the running test cases.
pub fn case_ids(session: &Session) -> Vec<String> {
    let mut ids = Namespace::default();
    let all = session.test_cases.iter().map(|case| (case.weight, ids.claim(&identifier(&case.name, "test"))));
    all.filter(|(weight, _)| *weight > 0).map(|(_, id)| id).collect()
}

/// Rounds as the plan does.
pub fn by_weight(users: u32, weights: &[u32]) -> Vec<u32> {
    let total = weights.iter().map(|weight| u64::from(*weight)).sum::<u64>().max(1);
    let mut before = 0;
    let share = |weight: &u32| {
        let up_to = |weights: u64| (u64::from(users) * weights).div_ceil(total);
        before += u64::from(*weight);
        (up_to(before) - up_to(before - u64::from(*weight))) as u32
    };
    weights.iter().map(share).collect()
}

/// One engine's users of each test case. They are dealt in turn, each test case from where the last one of `dealt`
/// stopped. With `dealt` fixed, a change to one test case moves no user of another.
pub fn of_engine(users: &[u32], dealt: &[u32], engine: usize, engines: usize) -> Vec<u32> {
    let mut next = 0;
    let share = |(users, dealt): (&u32, &u32)| {
        let turn = (engine + engines - next % engines) % engines;
        next += *dealt as usize;
        (*users as usize).saturating_sub(turn).div_ceil(engines) as u32
    };
    users.iter().zip(dealt).map(share).collect()
}

/// Deals the rows as the users are dealt, so that each engine has enough for its own.
pub fn of_pool(pool: &Pool, rows: &[usize], users: usize, engines: usize) -> Result<Vec<Pool>> {
    if rows.len() < engines {
        let message = format!("{} has {} rows to use, for {engines} engines", pool.source, rows.len());
        return Err(Error::input(message).help("no two engines get the same row: add rows, or name fewer engines"));
    }
    let share = |engine: usize| {
        let own = rows.iter().enumerate().filter(|(place, _)| place % users % engines == engine);
        let rows = own.map(|(_, row)| pool.rows[*row].clone()).collect();
        Pool { source: pool.source.clone(), columns: pool.columns.clone(), rows }
    };
    Ok((0..engines).map(share).collect_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn engines_get_all_users_evenly_and_rows_in_proportion() {
        let users = by_weight(8, &[1, 1, 3]);
        assert_eq!(users, [2, 2, 4]);
        assert_eq!([0, 1, 2].map(|engine| of_engine(&users, &users, engine, 3)), [[1, 1, 1], [1, 0, 2], [0, 1, 1]]);

        let pool = Pool { rows: (0..10).map(|row| vec![row.to_string()]).collect(), ..Pool::default() };
        let shares = of_pool(&pool, &Vec::from_iter(0..10), 5, 2).unwrap();
        assert_eq!(shares.iter().map(|share| share.rows.concat().concat()).collect_vec(), ["024579", "1368"]);
        assert!(of_pool(&pool, &[3], 5, 2).is_err());
    }
}
