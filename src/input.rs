//! Reads the user's files as text, within stated limits.

use std::{fs::File, io::Read, path::Path};

use crate::{Error, Result};

pub const LARGEST_SCRIPT: u64 = 64 << 20;
pub const LARGEST_SETTINGS: u64 = 4 << 20;
/// For data pools, sessions and recordings.
pub const LARGEST_DATA: u64 = 512 << 20;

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

/// Like [`read_text`], of a file that may be gzipped. The limit is for its content.
pub fn read_gzipped_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = read_bytes(path, limit)?;
    if !bytes.starts_with(b"\x1f\x8b") {
        return text_of(path, &bytes);
    }
    // The size is counted first, so that a bomb fills no memory.
    let content = || flate2::read::MultiGzDecoder::new(bytes.as_slice()).take(limit + 1);
    let damaged = |cause| Error::file("unpack", path, cause);
    let size = std::io::copy(&mut content(), &mut std::io::sink()).map_err(damaged)?;
    if size > limit {
        return Err(Error::file("unpack", path, format!("its content is over the limit of {} MiB", limit >> 20)));
    }
    let mut plain = Vec::with_capacity(size as usize);
    content().read_to_end(&mut plain).map_err(damaged)?;
    text_of(path, &plain)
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
