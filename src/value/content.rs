//! From a body on the wire to its text.

use std::{
    io::{self, Read},
    sync::LazyLock,
};

use encoding_rs::Encoding;
use regex::bytes::Regex;

use super::Headers;

/// Bodies are read up to this size, before and after decompression.
pub const LARGEST_BODY: usize = 64 << 20;

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)(?:<meta\s[^>]*?charset|<\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)"#).expect("valid")
});

pub fn decompress(headers: &Headers, body: &[u8]) -> io::Result<Vec<u8>> {
    let codings = headers.get("content-encoding").filter(|_| !body.is_empty()).unwrap_or_default().to_ascii_lowercase();
    let mut reader: Box<dyn Read> = Box::new(body);
    for coding in codings.rsplit(',') {
        reader = match coding.trim() {
            "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(reader)),
            "br" => Box::new(brotli_decompressor::Decompressor::new(reader, 1 << 16)),
            "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(reader).map_err(io::Error::other)?),
            _ => reader,
        };
    }
    let mut content = Vec::new();
    match reader.take(LARGEST_BODY as u64 + 1).read_to_end(&mut content)? {
        ..=LARGEST_BODY => Ok(content),
        _ => Err(io::Error::other(format!("it is over the limit of {} MiB", LARGEST_BODY >> 20))),
    }
}

/// The charset that the headers declare, or else HTML or XML at its start.
pub fn declared_charset(headers: &Headers, content: &[u8]) -> Option<&'static Encoding> {
    let in_markup = || {
        let start = &content[..content.len().min(1024)];
        let found = DECLARATION.captures(start).filter(|_| headers.media_type().ends_with("ml"))?;
        Encoding::for_label(&found[1]).map(Encoding::output_encoding)
    };
    headers.type_parameter("charset").and_then(|label| Encoding::for_label(label.as_bytes())).or_else(in_markup)
}

/// Decodes by the declared charset, and as UTF-8 where there is none.
pub fn text(headers: &Headers, body: &[u8]) -> io::Result<String> {
    let content = decompress(headers, body)?;
    Ok(declared_charset(headers, &content).unwrap_or(encoding_rs::UTF_8).decode(&content).0.into_owned())
}
