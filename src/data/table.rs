//! Reads pools from CSV and xlsx as people and spreadsheets save it.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Column, Pool, grid::Grid, namespace, workbook};
use crate::{
    Error, Result,
    names::{identifier, same_name},
};

impl Pool {
    /// `wanted` are the columns that the script needs, which tell the header from a title above it.
    pub fn from_csv(file: &str, text: &str, wanted: &[&str]) -> Result<Self> {
        table(file, &Grid::from_csv(file, text, &|cells| named(wanted, cells))?)
    }

    /// A pool for each sheet that has a column which the script needs, or else for the first with a table.
    pub fn from_workbook(file: &str, bytes: &[u8], wanted: &[&str]) -> Result<Vec<Self>> {
        let grid = |sheet: workbook::Sheet| {
            Some((sheet.name, Grid::from_records(sheet.records, &|cells| named(wanted, cells))?))
        };
        let mut grids = workbook::sheets_of_data(file, bytes)?.into_iter().filter_map(grid).collect_vec();
        let mut missing = wanted.to_vec();
        let mut supplies =
            |grid: &Grid| missing.extract_if(.., |name| named(&[name], &grid.header.cells) > 0).count() > 0;
        let mut chosen = grids.extract_if(.., |(_, grid)| supplies(grid)).collect_vec();
        if chosen.is_empty() {
            let is_table = |(_, grid): &(String, Grid)| !grid.rows.is_empty() && grid.titles().count() > 1;
            let first = grids.iter().position(is_table).or((!grids.is_empty()).then_some(0));
            chosen.push(grids.swap_remove(first.ok_or_else(|| Error::input(format!("{file} is empty")))?));
        }
        let pool = |(sheet, mut grid): (String, Grid)| {
            let width = grid.width();
            grid.rows.iter_mut().for_each(|row| row.cells.resize(row.cells.len().max(width), String::new()));
            Ok(Self { source: file.to_owned(), ..table(&format!("{file}, sheet \"{sheet}\""), &grid)? })
        };
        chosen.into_iter().map(pool).collect()
    }

    /// One pool of all their columns, in which the shorter ones start over. Also returns how many columns the
    /// shortest has. They come first and tell the rows apart, so that rows which are used once end with that pool.
    pub fn side_by_side(mut pools: Vec<Self>) -> Result<(Self, usize)> {
        let source = pools.first().map(|first| first.source.clone()).unwrap_or_default();
        let length = pools.iter().map(|pool| pool.rows.len()).max().unwrap_or_default();
        pools.sort_by_key(|pool| pool.rows.len());
        let key_columns = pools.first().map_or(0, |shortest| shortest.columns.len());
        let mut joined = Self { source, columns: Vec::new(), rows: vec![Vec::new(); length] };
        let (mut names, mut sources) = (namespace([]), HashMap::new());
        for Self { source, columns, rows } in pools {
            for Column { title, name } in columns {
                if let Some(other) = sources.insert(title.to_lowercase(), source.clone()) {
                    return Err(
                        Error::input(format!("{other} and {source} both have a column `{title}`")).help("rename one")
                    );
                }
                joined.columns.push(Column { title, name: names.claim(&name) });
            }
            joined.rows.iter_mut().zip(rows.iter().cycle()).for_each(|(row, more)| row.extend_from_slice(more));
        }
        Ok((joined, key_columns))
    }

    /// Reads what [`Pool::to_csv`] wrote, exactly as the generated scripts do.
    pub fn from_normalised_csv(file: &str, text: &str) -> Result<Self> {
        table(file, &Grid::from_plain_csv(file, text)?)
    }
}

fn named(wanted: &[&str], cells: &[String]) -> usize {
    wanted.iter().filter(|name| cells.iter().any(|cell| same_name(cell, name))).count()
}

fn table(file: &str, grid: &Grid) -> Result<Pool> {
    let (header, titled, width) = (&grid.header, grid.titles().collect_vec(), grid.width());
    let at = |line: u64, problem: String| Error::input(format!("{file}, line {line}: {problem}"));
    if let Some(title) = titled.iter().map(|(_, title)| title.to_lowercase()).duplicates().next() {
        return Err(at(header.line, format!("two columns are called `{title}`")));
    }
    let mut rows = Vec::new();
    for record in &grid.rows {
        if record.cells.len() < width || record.cells[width..].iter().any(|cell| !cell.trim().is_empty()) {
            let problem = format!(
                "this row has {} cells, and the header on line {} has {width}",
                record.cells.len(),
                header.line
            );
            return Err(at(record.line, problem)
                .help("put quotes around a cell that holds the separator, and delete notes below the table"));
        }
        rows.push(titled.iter().map(|(index, _)| record.cells[*index].clone()).collect());
    }
    if rows.is_empty() {
        return Err(at(header.line, "no rows follow the header".to_owned())
            .help("the first row names the columns; add a row for each user"));
    }
    let mut names = namespace([]);
    let column = |(_, title): (usize, &str)| Column {
        title: title.to_owned(),
        name: names.claim(&identifier(&title.to_lowercase(), "column")),
    };
    Ok(Pool { source: file.to_owned(), columns: titled.into_iter().map(column).collect(), rows })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Pool> {
        Pool::from_csv("u.csv", text, &["user", "note"])
    }

    #[test]
    fn saved_forms_give_the_same_pool() {
        let forms = [
            "user,note\nann,\"a, b\"\nbob,c\n",
            "User;NOTE\r\nann;a, b\r\n;\r\nbob;c",
            "sep=;\nuser;note\nann;a, b\nbob;c\n",
            "Test users, March\n\nuser\tnote\t\nann\ta, b\t\nbob\tc\t\n",
            ",user,note\n,ann,\"a, b\"\n,user,note\n,bob,c\n",
            "user | note\nann | a, b\nbob | \"c\"\n",
        ];
        for text in forms {
            assert_eq!(read(text).unwrap().to_csv(), b"user,note\nann,\"a, b\"\nbob,c\n", "{text:?}");
        }
    }

    #[test]
    fn a_title_is_skipped_when_the_script_names_no_column() {
        let pool = Pool::from_csv("u.csv", "Accounts;\nuser;note\nann;x\n", &[]).unwrap();
        assert_eq!(pool.to_csv(), b"user,note\nann,x\n");
    }

    #[test]
    fn pools_stand_side_by_side_and_the_shorter_starts_over() {
        let pools = |other: &str| vec![read("user\na\nb\nc\n").unwrap(), Pool::from_csv("p.csv", other, &[]).unwrap()];
        let (joined, key_columns) = Pool::side_by_side(pools("item,size\nx,1\ny,2\n")).unwrap();
        assert_eq!(
            (joined.to_csv(), joined.name(), key_columns),
            (b"item,size,user\nx,1,a\ny,2,b\nx,1,c\n".into(), "u".into(), 2)
        );
        assert_eq!(
            Pool::side_by_side(pools("User\nx\n")).unwrap_err().message,
            "p.csv and u.csv both have a column `user`"
        );
    }

    #[test]
    fn damage_is_named_by_line() {
        let message = |text| read(text).unwrap_err().message;
        assert_eq!(
            message("user,note\nann,a,b\n"),
            "u.csv, line 2: this row has 3 cells, and the header on line 1 has 2"
        );
        assert_eq!(message("user,note\nann,\"a\nbob,c\n"), "u.csv, line 2: a quote is never closed");
        assert_eq!(message("user,note,User\nann,a,b\n"), "u.csv, line 1: two columns are called `user`");
        assert_eq!(message("user,note\n"), "u.csv, line 1: no rows follow the header");
    }

    #[test]
    fn any_cells_survive_writing_and_reading() {
        let mut random = fastrand::Rng::with_seed(2);
        let alphabet: Vec<char> = "ab ,;|\t\"\n\r'é😀".chars().collect();
        for _ in 0..300 {
            let mut pool = read("user,note\na,b\n").unwrap();
            let mut cell = || (0..random.usize(..8)).map(|_| random.choice(&alphabet).unwrap()).collect::<String>();
            pool.rows = (0..3).map(|_| vec![cell() + "x", cell()]).collect();
            assert_eq!(read(&String::from_utf8(pool.to_csv()).unwrap()).unwrap(), pool);
        }
    }
}
