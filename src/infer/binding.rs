//! Binds what was typed to the data columns that hold it.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use itertools::Itertools;

use crate::{
    data::{Pool, Row, is_distinctive, may_fill},
    names::same_name,
    recording::{Entry, EntryKind, EntryPiece, Provider, Recording},
};

/// Inside a longer text, a shorter value could be there by chance.
const SHORTEST_PART: usize = 6;

pub struct Binder<'a> {
    /// The columns that hold each typed text in some row.
    holders: HashMap<&'a str, Vec<&'a str>>,
    row_index: usize,
    /// The row that holds most of what was typed, with the cells that were taken from other rows.
    row: Row,
    /// The columns whose value is settled.
    bound: HashSet<String>,
}

/// For a recording whose steps are known, with all that they typed as literals.
pub fn bind(recording: &mut Recording, pool: &Pool) {
    let mut binder = Binder::new(pool, recording.steps.iter().filter_map(|step| step.entry.as_ref()));
    for entry in recording.steps.iter_mut().filter_map(|step| step.entry.as_mut()) {
        binder.bind(entry);
    }
    for step in &mut recording.steps {
        step.columns = binder.columns_in(step.element.as_ref().map_or(&step.label, |query| &query.text));
        step.label = binder.without_data(&step.label);
    }
    binder.finish(recording);
}

impl<'a> Binder<'a> {
    pub fn new<'e>(pool: &'a Pool, entries: impl Iterator<Item = &'e Entry>) -> Self {
        let typed = entries.flat_map(|entry| entry.pieces.iter().map(|piece| (piece.text.as_str(), &entry.field)));
        let fields = typed.unique().into_group_map();
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        let mut held_in = |row: &'a [String]| {
            let is_typed = |(column, cell): &(&str, &String)| {
                fields
                    .get(cell.as_str())
                    .is_some_and(|fields| fields.iter().any(|field| may_fill(column, field, cell).is_some()))
            };
            let held = pool.names().zip(row).filter(is_typed).collect_vec();
            for (column, cell) in &held {
                let columns = holders.entry(cell.as_str()).or_default();
                columns.extend((!columns.contains(column)).then_some(*column));
            }
            held.into_iter().map(|(column, _)| column.to_owned()).collect::<HashSet<_>>()
        };
        let best = pool.rows.iter().map(|row| held_in(row)).enumerate().min_by_key(|(_, held)| Reverse(held.len()));
        let (row_index, bound) = best.unwrap_or_default();
        Self { holders, row_index, row: pool.row(row_index), bound }
    }

    /// Returns whether a column holds any of it.
    pub fn bind(&mut self, entry: &mut Entry) -> bool {
        let pieces = std::mem::take(&mut entry.pieces);
        for piece in pieces {
            match self.column_for(&entry.field, &piece.text) {
                Some(column) => entry.pieces.push(EntryPiece { from: Provider::Column(column), ..piece }),
                None if entry.kind == EntryKind::Choice => {}
                None if entry.kind == EntryKind::Text && piece.from == Provider::Script => {
                    entry.pieces.extend(self.split(&piece.text));
                }
                None => entry.pieces.push(piece),
            }
        }
        if entry.kind == EntryKind::Choice {
            entry.pieces.truncate(1);
        }
        entry.pieces.iter().any(|piece| matches!(piece.from, Provider::Column(_)))
    }

    fn column_for(&mut self, field: &str, text: &str) -> Option<String> {
        let is_free = |column: &&&str| self.row[**column] == text || !self.bound.contains(**column);
        let fitting = self.holders.get(text)?.iter().filter(is_free);
        let ranked =
            fitting.filter_map(|column| Some((may_fill(column, field, text)?, self.row[*column] == text, *column)));
        let (.., column) = ranked.min_by_key(|(fit, in_row, _)| Reverse((*fit, *in_row)))?;
        self.row.insert(column.to_owned(), text.to_owned());
        self.bound.insert(column.to_owned());
        Some(column.to_owned())
    }

    /// Cuts a text at the cells of the row.
    fn split(&self, text: &str) -> Vec<EntryPiece> {
        let mut pieces = vec![EntryPiece { text: text.to_owned(), from: Provider::Script }];
        let cells = self.row.iter().filter(|(_, cell)| cell.len() >= SHORTEST_PART && is_distinctive(cell));
        for (column, cell) in cells.sorted_by_key(|(_, cell)| Reverse(cell.len())) {
            let cut = |piece: EntryPiece| {
                if piece.from != Provider::Script {
                    return vec![piece];
                }
                let around =
                    piece.text.split(cell).map(|text| EntryPiece { text: text.to_owned(), from: Provider::Script });
                let held = EntryPiece { text: cell.clone(), from: Provider::Column(column.clone()) };
                Itertools::intersperse(around, held).filter(|piece| !piece.text.is_empty()).collect()
            };
            pieces = pieces.into_iter().flat_map(cut).collect();
        }
        pieces
    }

    fn telling_cells(&self) -> impl Iterator<Item = (&String, &String)> {
        self.row.iter().filter(|(column, cell)| self.bound.contains(*column) && is_distinctive(cell))
    }

    /// The columns whose value a text has in it, or is a slug of.
    pub fn columns_in(&self, text: &str) -> Vec<String> {
        let cells = self.telling_cells().filter(|(_, cell)| text.contains(*cell) || same_name(cell, text));
        cells.map(|(column, _)| column.clone()).collect()
    }

    /// A step's name must be the same for every row.
    pub fn without_data(&self, label: &str) -> String {
        self.telling_cells()
            .fold(label.to_owned(), |label, (column, cell)| label.replace(cell, &format!("${{{column}}}")))
    }

    pub fn finish(self, recording: &mut Recording) {
        (recording.row, recording.row_index) = (self.row, self.row_index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_bind_to_one_row_and_short_ones_only_by_name() {
        let csv = "user,password,title,count\nann1,same,First title,1\nbob2,same,Other title,2\n";
        let pool = Pool::from_csv("u.csv", csv, &[]).unwrap();
        let typed = [("p", "same"), ("u", "bob2"), ("body", "== Other title =="), ("page", "2"), ("count", "2")];
        let mut entries = typed.map(|(field, text)| Entry {
            field: field.to_owned(),
            pieces: vec![EntryPiece { text: text.to_owned(), from: Provider::Script }],
            ..Entry::default()
        });
        let mut binder = Binder::new(&pool, entries.iter());
        let outline = entries.iter_mut().map(|entry| {
            binder.bind(entry);
            let piece = |piece: &EntryPiece| match &piece.from {
                Provider::Column(name) => format!("<{name}>"),
                _ => piece.text.clone(),
            };
            entry.pieces.iter().map(piece).join("")
        });
        assert_eq!(outline.collect_vec(), ["<password>", "<user>", "== <title> ==", "2", "<count>"]);
        assert_eq!(binder.row_index, 1);
    }
}
