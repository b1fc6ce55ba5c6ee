//! Finds the separator, the header and the rows of a table, as people and spreadsheets save it.

use itertools::Itertools;

use crate::{Error, Result};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// How many rows are looked at to find the separator and the header.
const SAMPLE_ROWS: usize = 50;

pub struct Grid {
    pub header: Record,
    /// Without empty rows and repeats of the header.
    pub rows: Vec<Record>,
}

pub struct Record {
    pub line: u64,
    start: usize,
    pub cells: Vec<String>,
}

/// Counts the expected column names among a row's cells, which tells the header from a title above it.
pub type Recogniser<'a> = &'a dyn Fn(&[String]) -> usize;

impl Record {
    pub fn new(line: u64, cells: Vec<String>) -> Self {
        Self { line, start: 0, cells }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

impl Grid {
    pub fn from_csv(file: &str, text: &str, named: Recogniser) -> Result<Self> {
        let layouts = SEPARATORS.iter().filter_map(|&separator| {
            let (header, fit) = find_header(&records(text, separator).take(SAMPLE_ROWS).collect_vec(), named)?;
            Some((separator, header, fit))
        });
        let (separator, header, _) = layouts.rev().max_by_key(|(_, _, fit)| *fit).ok_or_else(|| empty(file))?;
        let records = records(text, separator).skip(header).collect_vec();
        refuse_open_quote(file, text, separator, &records)?;
        Self::headed(records).ok_or_else(|| empty(file))
    }

    /// Commas, with the header in the first row.
    pub fn from_plain_csv(file: &str, text: &str) -> Result<Self> {
        Self::headed(records(text, b',')).ok_or_else(|| empty(file))
    }

    /// Nothing if there are no records.
    pub fn from_records(records: Vec<Record>, named: Recogniser) -> Option<Self> {
        let (header, _) = find_header(&records[..records.len().min(SAMPLE_ROWS)], named)?;
        Self::headed(records.into_iter().skip(header))
    }

    fn headed(records: impl IntoIterator<Item = Record>) -> Option<Self> {
        let mut records = records.into_iter();
        let header = records.next()?;
        let mut rows = records.filter(|record| record.cells != header.cells).collect_vec();
        // Spaces around the separators are layout when the header has them too.
        if header.cells.iter().skip(1).any(|title| title.starts_with(' ')) {
            rows.iter_mut().flat_map(|row| &mut row.cells).for_each(|cell| *cell = unpad(cell));
        }
        Some(Self { header, rows })
    }

    /// The columns that have a title, by index.
    pub fn titles(&self) -> impl Iterator<Item = (usize, &str)> {
        self.header.cells.iter().map(|title| title.trim()).enumerate().filter(|(_, title)| !title.is_empty())
    }

    /// Up to the last title.
    pub fn width(&self) -> usize {
        self.titles().last().map_or(0, |(index, _)| index + 1)
    }
}

fn empty(file: &str) -> Error {
    Error::input(format!("{file} is empty"))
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

/// The header is the first row with the most expected names. With none, it is the first that is
/// filled as far as most rows are.
fn find_header(sample: &[Record], named: Recogniser) -> Option<(usize, (usize, usize))> {
    let usual = sample.iter().map(Record::filled).counts().into_iter().max_by_key(|&(filled, rows)| (rows, filled))?.0;
    let is_separator_hint = |record: &Record| record.cells[0].to_lowercase().starts_with("sep=");
    let candidates = sample.iter().enumerate().filter(|(_, record)| !is_separator_hint(record));
    let (index, header) =
        candidates.rev().max_by_key(|(_, record)| (named(&record.cells), record.filled() >= usual.min(2)))?;
    Some((index, (named(&header.cells), header.filled())))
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

/// A space before its opening quote hid a cell's quotes from the CSV reader.
fn unpad(cell: &str) -> String {
    let cell = cell.trim();
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .map_or_else(|| cell.to_owned(), |cell| cell.replace("\"\"", "\""))
}
