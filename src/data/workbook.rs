//! Reads the visible sheets of an xlsx file as rows of text.

use std::{
    collections::BTreeMap,
    fmt::Display,
    io::{self, Cursor, Read},
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::grid::Record;
use crate::{Error, Result, environment::limit::decimal};

/// For the unpacked parts, and again for the text of the cells, as many cells can share one string.
const LARGEST_UNPACKED: u64 = 64 << 20;
const WIDEST: usize = 256;
const MOST_ROWS: usize = 50_000;
const MOST_SHEETS: usize = 100;

pub struct Sheet {
    pub name: String,
    pub records: Vec<Record>,
}

pub fn sheets(file: &str, bytes: &[u8]) -> Result<Vec<Sheet>> {
    read(file, bytes, shown)
}

/// With each cell as someone would type it from the screen.
pub fn sheets_of_data(file: &str, bytes: &[u8]) -> Result<Vec<Sheet>> {
    read(file, bytes, |value, format| super::cell::typed(value, format).unwrap_or_else(|| shown(value, format)))
}

fn read(file: &str, bytes: &[u8], shown: fn(&DataRef, &str) -> String) -> Result<Vec<Sheet>> {
    let damaged = |cause: &dyn Display| {
        Error::input(format!("{file} cannot be read as a workbook: {cause}"))
            .help("save it as .xlsx without a password, or as \"CSV UTF-8\"")
    };
    let too_large = || {
        let limits = format!(
            "{} MiB unpacked, {MOST_SHEETS} sheets, {MOST_ROWS} rows and {WIDEST} columns",
            LARGEST_UNPACKED >> 20
        );
        Error::input(format!("{file} is over the limits of {limits}")).help("copy the table into a workbook of its own")
    };
    if unpacked_size(bytes).map_err(|cause| damaged(&cause))? > LARGEST_UNPACKED {
        return Err(too_large());
    }
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let mut visible = workbook.sheets_metadata().to_vec();
    visible.retain(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    if visible.len() > MOST_SHEETS {
        return Err(too_large());
    }
    let (mut sheets, mut text_size, mut earlier_rows) = (Vec::new(), 0, 0);
    for sheet in visible {
        // Cell by cell, as a range would allocate the whole rectangle up to the farthest cell.
        let mut reader = workbook.worksheet_cells_reader(&sheet.name).map_err(|cause| damaged(&cause))?;
        let mut rows: BTreeMap<u32, Vec<String>> = BTreeMap::new();
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(|cause| damaged(&cause))? {
            let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
            let text = shown(cell.get_value(), format.map_or("", |format| &format.format_code));
            text_size += text.len() as u64;
            let (row, column) = (cell.get_position().0, cell.get_position().1 as usize);
            if text.trim().is_empty() {
                continue;
            }
            if text_size > LARGEST_UNPACKED || column >= WIDEST || earlier_rows + rows.len() > MOST_ROWS {
                return Err(too_large());
            }
            let cells = rows.entry(row).or_default();
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text;
        }
        earlier_rows += rows.len();
        let records = rows.into_iter().map(|(row, cells)| Record::new(u64::from(row) + 1, cells)).collect();
        sheets.push(Sheet { name: sheet.name, records });
    }
    Ok(sheets)
}

/// Counts the bytes that come out, as the sizes that an archive declares can be false.
fn unpacked_size(bytes: &[u8]) -> zip::result::ZipResult<u64> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut size = 0;
    for index in 0..archive.len() {
        size += io::copy(&mut archive.by_index(index)?.take(LARGEST_UNPACKED + 1 - size), &mut io::sink())?;
    }
    Ok(size)
}

/// A cell that shows `1%` holds 0.01, and one that shows `0:00:02` holds a fraction of a day.
fn shown(value: &DataRef, format: &str) -> String {
    let is_percentage = format.split('"').step_by(2).any(|code| code.replace("\\%", "").contains('%'));
    let number = |value: f64| if is_percentage { decimal(value * 100.0) + "%" } else { decimal(value) };
    match value {
        DataRef::Int(value) => number(*value as f64),
        DataRef::Float(value) => number(*value),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(time) if time.as_f64() < 1.0 => decimal((time.as_f64() * 86_400_000.0).round()) + " ms",
        DataRef::DateTime(date) => format!("#DATE({})", date.as_f64()),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
