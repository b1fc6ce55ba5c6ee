//! Tells the kinds of input apart, and reads those that are scripts or data.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use crate::{
    Error, Result,
    data::Pool,
    input::{LARGEST_DATA, LARGEST_SCRIPT, LARGEST_SETTINGS, read_bytes, read_text, text_of},
    script::{Project, selenese, side, watin},
};

static STARTS_LIKE_A_HAR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\s*\{\s*"log"\s*:"#).expect("valid"));

const SOURCE_CODE: [&str; 11] = ["py", "java", "js", "mjs", "ts", "rb", "kt", "php", "robot", "feature", "dll"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Side,
    Selenese,
    Watin,
    Har,
}

impl Format {
    /// By the file's ending, or else by how it begins: the first Selenium IDE saved files with no ending.
    pub fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match ending.as_str() {
            "side" => Self::Side,
            "cs" => Self::Watin,
            "har" | "gz" => Self::Har,
            "html" | "htm" | "xhtml" => Self::Selenese,
            _ if SOURCE_CODE.contains(&ending.as_str()) || path.is_dir() => {
                return Err(Error::input(format!("{} is not a script that can be read", path.display()))
                    .help("to record a suite, run it: loadsmith convert --out DIR -- COMMAND"));
            }
            // Looking into a pipe would use it up.
            _ if !path.is_file() => Self::Side,
            _ => {
                let mut start = Vec::new();
                File::open(path)
                    .and_then(|file| file.take(1024).read_to_end(&mut start))
                    .map_err(|cause| Error::file("read", path, cause))?;
                match encoding_rs::UTF_8.decode(&start).0 {
                    text if text.trim_start().starts_with('<') => Self::Selenese,
                    text if STARTS_LIKE_A_HAR.is_match(&text) || text.starts_with('\x1f') => Self::Har,
                    _ => Self::Side,
                }
            }
        })
    }

    /// Nothing for a HAR.
    pub fn project(self, path: &Path) -> Result<Option<Project>> {
        let file = path.to_string_lossy();
        let case = |link: &str| {
            let link = percent_encoding::percent_decode_str(link).decode_utf8_lossy().replace('\\', "/");
            let path = path.with_file_name(link);
            Ok((path.to_string_lossy().into_owned(), read_text(&path, LARGEST_SETTINGS)?))
        };
        match self {
            Self::Side => side::read(&file, &read_text(path, LARGEST_SCRIPT)?).map(Some),
            Self::Selenese => selenese::read(&file, &read_text(path, LARGEST_SETTINGS)?, &case).map(Some),
            Self::Watin => watin::read(&file, &read_text(path, LARGEST_SETTINGS)?).map(Some),
            Self::Har => Ok(None),
        }
    }
}

/// The pools of all the files side by side, and how many of the first columns tell a row from the others.
pub fn pool(files: &[PathBuf], wanted: &[&str]) -> Result<(Pool, usize)> {
    let mut pools = Vec::new();
    for path in files {
        let (file, bytes) = (path.to_string_lossy(), read_bytes(path, LARGEST_DATA)?);
        // A zip archive, or the container of old and of encrypted workbooks.
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            pools.extend(Pool::from_workbook(&file, &bytes, wanted)?);
        } else {
            pools.push(Pool::from_csv(&file, &text_of(path, &bytes)?, wanted)?);
        }
    }
    Pool::side_by_side(pools)
}
