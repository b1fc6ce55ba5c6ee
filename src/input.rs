//! Reads the user's files as text, within stated limits.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

pub const LARGEST_SCRIPT: u64 = 64 << 20;
pub const LARGEST_SETTINGS: u64 = 4 << 20;
/// For data pools, sessions and recordings.
pub const LARGEST_DATA: u64 = 512 << 20;
/// Also for its content, if it is gzipped.
const LARGEST_HAR: u64 = 4 << 30;

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let unreadable = |cause| Error::file("read", path, cause);
    let file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    // A pipe has no size to ask for.
    if file.metadata().map_err(unreadable)?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit
    {
        return Err(Error::file("read", path, format!("it is over the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// UTF-8, or what a byte order mark declares.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    text_of(path, &read_bytes(path, limit)?)
}

/// The text of a HAR that may be gzipped, to be read piece by piece.
pub fn open_har(path: &Path) -> Result<impl Read + use<>> {
    let unreadable = |cause| Error::file("read", path, cause);
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    if file.get_ref().metadata().map_err(unreadable)?.len() > LARGEST_HAR {
        return Err(Error::file("read", path, format!("it is over the limit of {} GiB", LARGEST_HAR >> 30)));
    }
    let is_gzipped = file.fill_buf().map_err(unreadable)?.starts_with(b"\x1f\x8b");
    let content: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content.take(LARGEST_HAR)))
}

pub fn text_of(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) =
        text.find(['\u{fffd}', '\0']).filter(|_| is_damaged || bytes.get(..2).is_some_and(|start| start.contains(&0)))
    {
        let line = text[..at].matches('\n').count() + 1;
        return Err(Error::input(format!("{}, line {line}: this is not UTF-8 text", path.display()))
            .help("save the file as UTF-8 (in Excel: \"CSV UTF-8\")"));
    }
    Ok(text.into_owned())
}
