//! What Java and Python call the charsets and date fields that browsers use.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::value::{Charset, Date};

/// Browsers use Windows' supersets under the standard names.
pub fn charset(charset: Charset) -> Json {
    let (java, python) = match charset.name() {
        "Shift_JIS" => ("windows-31j", "cp932"),
        "EUC-KR" => ("x-windows-949", "cp949"),
        "Big5" => ("Big5-HKSCS", "big5hkscs"),
        "windows-874" => ("x-windows-874", "cp874"),
        "ISO-8859-8-I" => ("ISO-8859-8", "ISO-8859-8"),
        "macintosh" => ("x-MacRoman", "mac_roman"),
        "x-mac-cyrillic" => ("x-MacCyrillic", "mac_cyrillic"),
        name => (name, name),
    };
    json!({ "name": charset.name(), "java": java, "python": python })
}

/// The pattern for `SimpleDateFormat`.
pub fn java_date(date: &Date) -> String {
    const LETTERS: [&str; Date::CODES.len()] =
        ["yyyy", "MM", "dd", "HH", "mm", "ss", "SSS", "EEE", "MMM", "M", "d", "yy"];
    let letters = |piece: &str| Date::CODES.iter().position(|code| *code == piece).map(|index| LETTERS[index]);
    let runs = date.pieces().chunk_by(|piece| letters(piece));
    let quoted = |text: String| format!("'{}'", text.replace('\'', "''"));
    runs.into_iter().map(|(letters, mut run)| letters.map_or_else(|| quoted(run.join("")), str::to_owned)).collect()
}
