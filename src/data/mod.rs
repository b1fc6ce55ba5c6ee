//! Data pools: the rows that virtual users take their values from.

mod cell;
pub(crate) mod grid;
mod table;
pub(crate) mod workbook;

use std::collections::BTreeMap;

use crate::names::{Namespace, identifier, same_name, split_words};

/// One row, by column name.
pub type Row = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    /// The file that it was read from, for messages.
    pub source: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// As the user wrote it.
    pub title: String,
    /// As generated scripts call it.
    pub name: String,
}

impl Pool {
    /// What its files are called.
    pub fn name(&self) -> String {
        identifier(&std::path::Path::new(&self.source).file_stem().unwrap_or_default().to_string_lossy(), "data")
    }

    /// The name of the column that a script calls `title`.
    pub fn column(&self, title: &str) -> Option<&str> {
        let exact = self.columns.iter().find(|column| column.title == title || column.name == title);
        let column = exact.or_else(|| self.columns.iter().find(|column| same_name(&column.title, title)))?;
        Some(&column.name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn columns_holding(&self, value: &str) -> impl Iterator<Item = &str> {
        let holds = |index: usize| self.rows.iter().any(|row| row[index] == value);
        self.names()
            .enumerate()
            .filter(|(index, _)| holds(*index))
            .map(|(_, name)| name)
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// Counts from 0, and starts over after the last row.
    pub fn row(&self, index: usize) -> Row {
        let cells = self.rows.get(index % self.rows.len().max(1)).into_iter().flatten();
        self.names().map(str::to_owned).zip(cells.cloned()).collect()
    }

    /// Adds a column with the same value in every row, and returns its name.
    pub fn add_constant(&mut self, title: &str, value: &str) -> String {
        self.add_column(title, &[value.to_owned()])
    }

    /// Adds a column in which the rows take these values in turn, and returns its name.
    pub fn add_column(&mut self, title: &str, values: &[String]) -> String {
        if self.rows.is_empty() {
            self.rows = vec![Vec::new(); values.len()];
        }
        self.rows.iter_mut().zip(values.iter().cycle()).for_each(|(row, value)| row.push(value.clone()));
        let name = namespace(self.names()).claim(&identifier(title, "column"));
        self.columns.push(Column { title: name.clone(), name: name.clone() });
        name
    }

    pub fn cells_mut(&mut self, name: &str) -> impl Iterator<Item = &mut String> {
        let index = self.names().position(|column| column == name);
        self.rows.iter_mut().filter_map(move |row| row.get_mut(index?))
    }

    /// The form that every target reads: UTF-8, commas, a header of names, and no empty rows.
    pub fn to_csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header: Vec<_> = self.names().map(str::to_owned).collect();
        for record in std::iter::once(&header).chain(&self.rows) {
            writer.write_record(record).expect("rows are as wide as the header");
        }
        writer.into_inner().expect("writing to memory")
    }

    /// Row numbers from 0, those with the most kinds of special character first.
    pub fn richest_first(&self) -> Vec<usize> {
        let richness = |row: &Vec<String>| {
            let kinds = |cell: &String| {
                let special = cell.chars().filter(|c| !c.is_ascii_alphanumeric());
                special.map(|c| c.min('\u{80}')).collect::<std::collections::HashSet<_>>().len()
            };
            row.iter().map(kinds).sum::<usize>()
        };
        let mut order: Vec<_> = (0..self.rows.len()).collect();
        order.sort_by_cached_key(|&index| std::cmp::Reverse(richness(&self.rows[index])));
        order
    }
}

/// Why a column that holds a typed text is taken to be where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    DistinctiveText,
    NamedAlike,
}

/// A shorter text, or a short number, could be in a column by chance.
pub fn is_distinctive(text: &str) -> bool {
    text.len() >= if text.bytes().all(|b| b.is_ascii_digit()) { 7 } else { 4 }
}

/// Nothing where it could be chance that `column` holds the text that was put into `field`.
pub fn may_fill(column: &str, field: &str, text: &str) -> Option<Fit> {
    let is_alike = |word: &String| same_name(word, column) || (word.len() >= 3 && column.contains(word.as_str()));
    let named = split_words(field).iter().any(is_alike).then_some(Fit::NamedAlike);
    named.or(is_distinctive(text).then_some(Fit::DistinctiveText))
}

/// Columns, variables and origins share one namespace in the generated scripts.
pub fn namespace<'a>(taken: impl IntoIterator<Item = &'a str>) -> Namespace {
    Namespace::reserving(taken.into_iter().chain([crate::session::MAIN_ORIGIN]))
}
