//! Reads JMeter's CSV results, a row at a time.

use std::{
    borrow::Cow,
    io::{BufRead, BufReader, Read},
};

use csv::ByteRecord;

use super::dialect;
use crate::{Error, Result};

/// JMeter's report generator tells transactions from requests by this start of their message.
const TRANSACTION: &[u8] = b"Number of samples in transaction : ";
const FORMAT_HELP: &str = "loadsmith reads JMeter's CSV results in UTF-8, with a first line of column names or with \
                           the default columns";
const LONGEST_FIRST_LINE: u64 = 1 << 20;
/// In the year 9999. It keeps sums of times from overflowing.
const LATEST_START: u64 = 253_402_300_000_000;
const LONGEST_QUOTED_CELL: usize = 40;

/// Times are in milliseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample<'a> {
    pub start: u64,
    pub elapsed: u32,
    /// The pauses within a transaction, which `elapsed` leaves out.
    pub idle: u32,
    pub label: Cow<'a, str>,
    pub success: bool,
    pub is_transaction: bool,
    /// 0 where JMeter did not count them, as for static files.
    pub users: u32,
    /// The name of the thread that took it.
    pub thread: &'a [u8],
    /// Sent and received. 0 where the file does not say.
    pub bytes: u64,
}

impl Sample<'_> {
    pub fn end(&self) -> u64 {
        self.start + u64::from(self.elapsed) + u64::from(self.idle)
    }
}

/// Hands each sample to `take`. A JMeter that is killed can leave half a row at the end: its line is returned.
pub fn read_samples(file: &str, input: impl Read, mut take: impl FnMut(&Sample)) -> Result<Option<u64>> {
    let unreadable = |cause| Error::input(format!("cannot read {file}: {cause}"));
    let malformed = |line, problem| Error::input(format!("{file}, line {line}: {problem}")).help(FORMAT_HELP);
    let (mut input, mut start) = (BufReader::new(input), Vec::new());
    while start.trim_ascii().is_empty() {
        let read = input.by_ref().take(LONGEST_FIRST_LINE - start.len() as u64).read_until(b'\n', &mut start);
        if read.map_err(|cause| unreadable(cause.into()))? == 0 {
            return Ok(None);
        }
    }
    if start.starts_with(b"<?xml") {
        return Err(malformed(1, "these results are XML; set jmeter.save.saveservice.output_format=csv".to_owned()));
    }
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(dialect::delimiter(&start)).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    let mut reader = format.from_reader(start.as_slice().chain(input));
    let mut row = ByteRecord::new();
    let mut known: Option<Columns> = None;
    while reader.read_byte_record(&mut row).map_err(unreadable)? {
        if row.iter().all(|cell| cell.trim_ascii().is_empty()) || (known.is_none() && &row[0] == b"sep=") {
            continue;
        }
        let line = row.position().map_or(0, csv::Position::line);
        let columns = match &known {
            Some(columns) => columns,
            None => known.insert(
                Columns::by_default(&row)
                    .map_or_else(|| Columns::find(&row), Ok)
                    .map_err(|problem| malformed(line, problem))?,
            ),
        };
        match columns.sample(&row) {
            Ok(Some(sample)) => take(&sample),
            Ok(None) => {}
            Err(problem) => {
                // A line end within the row may be an open quote that has swallowed the rest of the file.
                let is_short = row.len() < columns.count && !row.as_slice().contains(&b'\n');
                let is_cut_off = is_short && !reader.read_byte_record(&mut row).map_err(unreadable)?;
                return if is_cut_off { Ok(Some(line)) } else { Err(malformed(line, problem)) };
            }
        }
    }
    Ok(None)
}

struct Columns {
    count: usize,
    start: Option<Column>,
    elapsed: Column,
    label: Column,
    success: Column,
    message: Option<Column>,
    users: Option<Column>,
    idle: Option<Column>,
    thread: Option<Column>,
    sizes: [Option<Column>; 2],
}

#[derive(Clone, Copy)]
struct Column {
    name: &'static str,
    index: usize,
}

impl Columns {
    fn find(header: &ByteRecord) -> Result<Self, String> {
        let optional = |name: &'static str| {
            let index = header.iter().position(|title| title.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))?;
            Some(Column { name, index })
        };
        let required = |name| optional(name).ok_or_else(|| format!("there is no column `{name}`"));
        Ok(Self {
            count: header.len(),
            start: optional("timeStamp"),
            elapsed: required("elapsed")?,
            label: required("label")?,
            success: required("success")?,
            message: optional("responseMessage"),
            users: optional("allThreads"),
            idle: optional("IdleTime"),
            thread: optional("threadName"),
            sizes: ["bytes", "sentBytes"].map(optional),
        })
    }

    /// For a first row that is a sample already.
    fn by_default(row: &ByteRecord) -> Option<Self> {
        let names = dialect::DEFAULT_COLUMNS.split(',');
        let known = if row.len() == names.clone().count() { row.len() } else { dialect::COLUMNS_OF_ALL_VERSIONS };
        let columns = Self { count: row.len(), ..Self::find(&names.take(known).collect()).ok()? };
        (row.len() >= known && matches!(columns.sample(row), Ok(Some(_)))).then_some(columns)
    }

    /// Like JMeter's report generator, this skips a transaction that sent nothing. It skips the line of names too,
    /// which comes again in files that were joined.
    fn sample<'a>(&self, row: &'a ByteRecord) -> Result<Option<Sample<'a>>, String> {
        if row.len() != self.count {
            return Err(format!("the row has {} cells, and the first line names {}", row.len(), self.count));
        }
        if self.elapsed.cell(row).eq_ignore_ascii_case(self.elapsed.name.as_bytes()) {
            return Ok(None);
        }
        let requests_within = self.message.and_then(|message| message.cell(row).strip_prefix(TRANSACTION));
        if requests_within.is_some_and(|count| count.starts_with(b"0")) {
            return Ok(None);
        }
        let small = |column: Column| column.number(row, u32::MAX.into()).map(|number| number as u32);
        Ok(Some(Sample {
            start: self.start.map_or(Ok(0), |start| start.time(row))?,
            elapsed: small(self.elapsed)?,
            idle: self.idle.map_or(Ok(0), small)?,
            label: String::from_utf8_lossy(&row[self.label.index]),
            success: self.success.flag(row)?,
            is_transaction: requests_within.is_some(),
            users: self.users.map_or(Ok(0), small)?,
            thread: self.thread.map_or(&[], |thread| &row[thread.index]),
            bytes: self.sizes.iter().flatten().filter_map(|size| small(*size).ok()).map(u64::from).sum(),
        }))
    }
}

impl Column {
    fn cell(self, row: &ByteRecord) -> &[u8] {
        row[self.index].trim_ascii()
    }

    fn number(self, row: &ByteRecord, most: u64) -> Result<u64, String> {
        // A spreadsheet or a data frame may have saved 95 as 95.0.
        let whole = |text: &str| {
            text.parse::<f64>()
                .ok()
                .filter(|number| *number >= 0.0 && number.fract() == 0.0)
                .map(|number| number as u64)
        };
        let number = str::from_utf8(self.cell(row)).ok().and_then(|text| text.parse().ok().or_else(|| whole(text)));
        number.filter(|number| *number <= most).ok_or_else(|| self.is_not(row, &format!("a whole number up to {most}")))
    }

    fn time(self, row: &ByteRecord) -> Result<u64, String> {
        let time = self.number(row, LATEST_START).ok().or_else(|| dialect::date(self.cell(row)));
        time.ok_or_else(|| self.is_not(row, "a whole number of milliseconds, or a time like 2027/01/31 14:05:00.250"))
    }

    fn flag(self, row: &ByteRecord) -> Result<bool, String> {
        match self.cell(row) {
            cell if cell.eq_ignore_ascii_case(b"true") => Ok(true),
            cell if cell.eq_ignore_ascii_case(b"false") => Ok(false),
            _ => Err(self.is_not(row, "true or false")),
        }
    }

    fn is_not(self, row: &ByteRecord, expected: &str) -> String {
        let cell = String::from_utf8_lossy(self.cell(row));
        format!("{} is `{cell:.LONGEST_QUOTED_CELL$}`, which is not {expected}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "timeStamp,elapsed,label,responseMessage,success,allThreads,IdleTime\n";

    fn read(bytes: &[u8]) -> Result<(Vec<Sample<'static>>, Option<u64>)> {
        let mut samples = Vec::new();
        let cut = read_samples("r.jtl", bytes, |sample| {
            samples.push(Sample { label: sample.label.to_string().into(), thread: b"", ..*sample });
        })?;
        Ok((samples, cut))
    }

    fn random_file(random: &mut fastrand::Rng) -> (Vec<Sample<'static>>, Vec<u8>) {
        let mut writer = csv::Writer::from_writer(HEADER.as_bytes().to_vec());
        let sample = |_| {
            let label: String = (0..random.usize(..8))
                .filter_map(|_| random.choice(["a", " ", ",", "\"", "\n", "\r", "é", "東"]))
                .collect();
            let sample = Sample {
                thread: b"",
                start: random.u64(..=LATEST_START),
                elapsed: random.u32(..),
                idle: random.u32(..),
                label: label.into(),
                success: random.bool(),
                is_transaction: random.bool(),
                users: random.u32(..),
                bytes: 0,
            };
            let message = if sample.is_transaction { "Number of samples in transaction : 10, and so on" } else { "OK" };
            let Sample { start, elapsed, label, success, users, idle, .. } = &sample;
            writer.serialize((start, elapsed, label, message, success, users, idle)).unwrap();
            sample
        };
        ((0..20).map(sample).collect(), writer.into_inner().unwrap())
    }

    #[test]
    fn any_samples_are_read_as_written() {
        for seed in 0..100 {
            let (samples, file) = random_file(&mut fastrand::Rng::with_seed(seed));
            assert_eq!(read(&file).unwrap(), (samples, None), "seed {seed}");
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_with_its_line() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (_, mut file) = random_file(&mut random);
            let at = random.usize(..file.len());
            file[at] = random.choice(*b"\",\n-9\xff\0").unwrap();
            file.truncate(random.usize(at..=file.len()));
            match read(&file) {
                Ok((samples, _)) => assert!(samples.len() <= 20, "seed {seed}"),
                Err(error) => assert!(error.message.starts_with("r.jtl, line "), "seed {seed}"),
            }
        }
    }

    #[test]
    fn only_the_last_row_may_be_cut_off() {
        let (samples, cut) = read(format!("{HEADER}1,2,a,OK,true,1,0\n3,4,b").as_bytes()).unwrap();
        assert_eq!((samples.len(), cut), (1, Some(3)));
        for rows in ["3,4,b\n1,2,a,OK,true,1,0\n", "3,4,\"b,OK,true,1,0\n1,2,a,OK,true,1,0\n"] {
            let message = read(format!("{HEADER}{rows}").as_bytes()).unwrap_err().message;
            assert_eq!(message, "r.jtl, line 2: the row has 3 cells, and the first line names 7");
        }
    }

    #[test]
    fn other_delimiters_dates_and_a_missing_first_line_give_the_same_sample() {
        let expected = Sample { start: 86_400_250, elapsed: 2, label: "a".into(), success: true, ..Sample::default() };
        for file in [
            "\u{feff}sep=;\r\ntimeStamp;elapsed;label;success\r\n;;;\r\n86400250;2.0;a;TRUE\r\n",
            "\nlabel\telapsed\tsuccess\ttimeStamp\na\t2\ttrue\t1970/01/02 00:00:00.250\nlabel\telapsed\tsuccess\ttimeStamp\n",
            "1970-01-02T00:00:00.250Z|2|a|200|OK|Group 1-1|text|true|512|1\n",
        ] {
            assert_eq!(read(file.as_bytes()).unwrap().0, std::slice::from_ref(&expected), "{file}");
        }
    }

    #[test]
    fn a_bad_cell_is_named() {
        let message = read(format!("{HEADER}2027/01/02,2,a,OK,true,1,0\n").as_bytes()).unwrap_err().message;
        assert!(message.starts_with("r.jtl, line 2: timeStamp is `2027/01/02`, which is not a whole"), "{message}");
    }
}
