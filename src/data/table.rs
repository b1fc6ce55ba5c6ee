//! Reads a pool from CSV as people and spreadsheets save it.

use itertools::Itertools;

use super::{Column, Pool, namespace};
use crate::{
    Error, Result,
    names::{identifier, same_name},
};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// How many rows are looked at to find the separator and the header.
const SAMPLE_ROWS: usize = 50;

struct Record {
    line: u64,
    start: usize,
    cells: Vec<String>,
}

impl Record {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

impl Pool {
    /// `wanted` are the columns that the script needs, which tell the header from a title above it.
    pub fn from_csv(file: &str, text: &str, wanted: &[&str]) -> Result<Self> {
        let layouts = SEPARATORS.iter().filter_map(|&separator| {
            let (header, fit) = find_header(&records(text, separator).take(SAMPLE_ROWS).collect_vec(), wanted)?;
            Some((separator, header, fit))
        });
        let best = layouts.rev().max_by_key(|(_, _, fit)| *fit);
        let (separator, header, _) = best.ok_or_else(|| Error::input(format!("{file} is empty")))?;
        let records = records(text, separator).skip(header).collect_vec();
        refuse_open_quote(file, text, separator, &records)?;
        table(file, records)
    }

    /// Reads what [`Pool::to_csv`] wrote, exactly as the generated scripts do.
    pub fn from_normalised_csv(file: &str, text: &str) -> Result<Self> {
        table(file, records(text, b',').collect())
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let record = |record: csv::StringRecord| {
        let position = record.position()?;
        let start = usize::try_from(position.byte()).ok()?;
        Some(Record { line: position.line(), start, cells: record.iter().map(str::to_owned).collect() })
    };
    // Reading text from memory with rows of any width cannot fail.
    reader.into_records().flatten().filter_map(record).filter(|record| record.filled() > 0)
}

/// The header is the first row with the most wanted names. With none, it is the first that is
/// filled as far as most rows are.
fn find_header(sample: &[Record], wanted: &[&str]) -> Option<(usize, (usize, usize))> {
    let named =
        |record: &Record| wanted.iter().filter(|name| record.cells.iter().any(|cell| same_name(cell, name))).count();
    let usual = sample.iter().map(Record::filled).counts().into_iter().max_by_key(|&(filled, rows)| (rows, filled))?.0;
    let is_separator_hint = |record: &Record| record.cells[0].to_lowercase().starts_with("sep=");
    let candidates = sample.iter().enumerate().filter(|(_, record)| !is_separator_hint(record));
    let (index, header) =
        candidates.rev().max_by_key(|(_, record)| (named(record), record.filled() >= usual.min(2)))?;
    Some((index, (named(header), header.filled())))
}

/// An unclosed quote would swallow the rest of the file into one cell.
fn refuse_open_quote(file: &str, text: &str, separator: u8, table: &[Record]) -> Result<()> {
    let Some(last) = table.last() else { return Ok(()) };
    let with_one_more_row = format!("{}\nend", &text[last.start..]);
    if records(&with_one_more_row, separator).count() == 1 {
        return Err(Error::input(format!("{file}, line {}: a quote is never closed", last.line))
            .help("close it, and write a quote inside a quoted cell as \"\""));
    }
    Ok(())
}

fn table(file: &str, records: Vec<Record>) -> Result<Pool> {
    let mut records = records.into_iter();
    let header = records.next().ok_or_else(|| Error::input(format!("{file} is empty")))?;
    let at = |line: u64, problem: String| Error::input(format!("{file}, line {line}: {problem}"));
    let titled =
        header.cells.iter().map(|title| title.trim()).enumerate().filter(|(_, title)| !title.is_empty()).collect_vec();
    if let Some(title) = titled.iter().map(|(_, title)| title.to_lowercase()).duplicates().next() {
        return Err(at(header.line, format!("two columns are called `{title}`")));
    }
    // Spaces around the separators are layout when the header has them too.
    let padded = header.cells.iter().skip(1).any(|title| title.starts_with(' '));
    let width = titled.last().map_or(0, |(index, _)| index + 1);
    let mut rows = Vec::new();
    for record in records.filter(|record| record.cells != header.cells) {
        if record.cells.len() < width || record.cells[width..].iter().any(|cell| !cell.trim().is_empty()) {
            let problem = format!(
                "this row has {} cells, and the header on line {} has {width}",
                record.cells.len(),
                header.line
            );
            return Err(at(record.line, problem)
                .help("put quotes around a cell that holds the separator, and delete notes below the table"));
        }
        let cell = |index: usize| if padded { unpad(&record.cells[index]) } else { record.cells[index].clone() };
        rows.push(titled.iter().map(|(index, _)| cell(*index)).collect());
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

/// A space before its opening quote hid a cell's quotes from the CSV reader.
fn unpad(cell: &str) -> String {
    let cell = cell.trim();
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .map_or_else(|| cell.to_owned(), |cell| cell.replace("\"\"", "\""))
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
