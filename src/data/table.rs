//! Reads a pool from CSV as people and spreadsheets save it.

use itertools::Itertools;

use super::{Column, Pool, grid::Grid, namespace};
use crate::{
    Error, Result,
    names::{identifier, same_name},
};

impl Pool {
    /// `wanted` are the columns that the script needs, which tell the header from a title above it.
    pub fn from_csv(file: &str, text: &str, wanted: &[&str]) -> Result<Self> {
        let named =
            |cells: &[String]| wanted.iter().filter(|name| cells.iter().any(|cell| same_name(cell, name))).count();
        table(file, &Grid::from_csv(file, text, &named)?)
    }

    /// Reads what [`Pool::to_csv`] wrote, exactly as the generated scripts do.
    pub fn from_normalised_csv(file: &str, text: &str) -> Result<Self> {
        table(file, &Grid::from_plain_csv(file, text)?)
    }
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
