//! Which data rows the replays and the proofs take. Each play really changes the app.

use itertools::Itertools;

use crate::{
    Result,
    config::Config,
    data::Pool,
    output::{Folder, Ledger},
    workload::PoolUse,
};

pub struct Rows(Option<Ledger>);

impl Rows {
    pub fn new(folder: &Folder, config: &Config, pool: &str, key_columns: usize) -> Self {
        Self((config.workload.pool == PoolUse::Once && key_columns > 0).then(|| folder.ledger(pool, key_columns)))
    }

    pub fn are_used_once(&self) -> bool {
        self.0.is_some()
    }

    /// From the row `first` on.
    pub fn for_replays(&self, pool: &Pool, first: usize, count: usize) -> Result<Vec<usize>> {
        let length = pool.rows.len();
        self.take(pool, (0..length).map(|row| (row + first) % length).collect(), count)
    }

    /// For rows that a program chose by itself.
    pub fn note_used(&self, pool: &Pool, rows: impl Iterator<Item = usize>) {
        // One that is refused had been noted before.
        rows.for_each(|row| drop(self.take(pool, vec![row], 1)));
    }

    /// The richest in special characters, and not those of the replays where there are others.
    pub fn for_proof(&self, pool: &Pool, replayed: &[usize]) -> Result<Vec<usize>> {
        let rows =
            self.take(pool, pool.richest_first().into_iter().sorted_by_key(|row| replayed.contains(row)).collect(), 2)?;
        // The later row goes first, so that the ids of users and of what they create stop moving in step.
        Ok(rows.into_iter().sorted().rev().collect())
    }

    fn take(&self, pool: &Pool, order: Vec<usize>, count: usize) -> Result<Vec<usize>> {
        match &self.0 {
            Some(ledger) => ledger.take(pool, order, count),
            None => Ok(order.into_iter().cycle().take(count).pad_using(count, |_| 0).collect()),
        }
    }
}
