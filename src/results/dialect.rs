//! The ways in which JMeter's properties, and spreadsheets, change a CSV file of results.

use jiff::{civil::DateTime, tz::Offset};

/// JMeter's default columns in its order, for a file with no line of names. Older versions lack some after the eighth.
pub const DEFAULT_COLUMNS: &str = "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,\
                                   failureMessage,bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect";
pub const COLUMNS_OF_ALL_VERSIONS: usize = 8;

const DELIMITERS: &[u8] = b",\t;|";

/// The formats that JMeter's own reader tries, and the one of its example properties. Only the order of times and the
/// spans between them matter, so their zone does not.
const DATE_FORMATS: [&str; 4] =
    ["%Y/%m/%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%m/%d/%y %H:%M:%S%.f"];

/// The first in a file's first line: no column's name and no time stamp holds one.
pub fn delimiter(first_line: &[u8]) -> u8 {
    first_line.iter().copied().find(|byte| DELIMITERS.contains(byte)).unwrap_or(b',')
}

/// Milliseconds since 1970.
pub fn date(cell: &[u8]) -> Option<u64> {
    let text = str::from_utf8(cell).ok()?;
    let in_utc = |format: &&str| Offset::UTC.to_timestamp(DateTime::strptime(format, text).ok()?).ok();
    DATE_FORMATS.iter().find_map(in_utc).or_else(|| text.parse().ok())?.as_millisecond().try_into().ok()
}
