//! `saved/NAME.used`: a hash of each row of a `once` pool that has been used. The generated scripts add to it too.

use std::{
    collections::HashSet,
    fs::{self, OpenOptions},
    io::Write,
    path::PathBuf,
};

use super::Folder;
use crate::{
    Error, Result,
    data::Pool,
    input::{LARGEST_DATA, read_text},
    recording::BodyId,
};

pub struct Ledger {
    path: PathBuf,
    /// A row is known by this many of its first cells.
    key_columns: usize,
}

impl Folder {
    pub fn ledger(&self, pool: &str, key_columns: usize) -> Ledger {
        Ledger { path: self.root.join(format!("saved/{pool}.used")), key_columns }
    }
}

impl Ledger {
    /// The first unused rows in `order`, which are noted as used before anything is sent with them.
    pub fn take(&self, pool: &Pool, order: impl IntoIterator<Item = usize>, count: usize) -> Result<Vec<usize>> {
        let taken: Vec<_> = self.unused_among(pool, order)?.take(count).collect();
        if taken.len() < count {
            return Err(Error::failed(format!(
                "the data pool has {} unused rows left, and {count} are needed",
                taken.len()
            ))
            .help(format!("add rows, or delete {} once the app has been reset", self.path.display())));
        }
        self.note(taken.iter().map(|&row| self.key(pool, row)))?;
        Ok(taken)
    }

    pub fn unused(&self, pool: &Pool) -> Result<Vec<usize>> {
        Ok(self.unused_among(pool, 0..pool.rows.len())?.collect())
    }

    fn unused_among(&self, pool: &Pool, rows: impl IntoIterator<Item = usize>) -> Result<impl Iterator<Item = usize>> {
        let text = if self.path.exists() { read_text(&self.path, LARGEST_DATA)? } else { String::new() };
        let mut used: HashSet<String> = text.split_whitespace().map(str::to_owned).collect();
        Ok(rows.into_iter().filter(move |&row| used.insert(self.key(pool, row))))
    }

    fn key(&self, pool: &Pool, row: usize) -> String {
        let cells = &pool.rows[row][..self.key_columns.min(pool.columns.len())];
        BodyId::of(cells.join("\x1f").as_bytes()).as_str().to_owned()
    }

    pub fn note(&self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let lines: String = keys.into_iter().map(|key| key + "\n").collect();
        let append = || {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            OpenOptions::new().create(true).append(true).open(&self.path)?.write_all(lines.as_bytes())
        };
        append().map_err(|cause| Error::file("write", &self.path, cause))
    }
}
