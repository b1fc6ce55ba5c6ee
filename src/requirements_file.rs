//! Reads a file of requirements, in the format that its name implies.

use std::path::Path;

use crate::{Error, Result, input, requirements::Requirements};

const LARGEST_FILE: u64 = 16 << 20;

pub fn read(path: &Path) -> Result<Requirements> {
    let file = path.display().to_string();
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "xlsx" | "xlsm" => Requirements::from_xlsx(&file, &input::read_bytes(path, LARGEST_FILE)?),
        "toml" => Requirements::from_toml(&file, &input::read_text(path, input::LARGEST_SETTINGS)?),
        "xls" | "xlsb" | "ods" | "numbers" => {
            Err(Error::file("read", path, "this format is not supported").help("save it as .xlsx or as \"CSV UTF-8\""))
        }
        _ => Requirements::from_csv(&file, &input::read_text(path, LARGEST_FILE)?),
    }
}
