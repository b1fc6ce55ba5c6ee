//! From a body on the wire to its text.

use std::io::{self, Read};

use super::Headers;

/// Bodies are read up to this size, before and after decompression.
pub const LARGEST_BODY: usize = 64 << 20;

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
    reader.take(LARGEST_BODY as u64).read_to_end(&mut content)?;
    Ok(content)
}

/// Decodes by the charset that the headers declare, and as UTF-8 where they declare none.
pub fn text(headers: &Headers, body: &[u8]) -> io::Result<String> {
    let declared =
        headers.type_parameter("charset").and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
    Ok(declared.unwrap_or(encoding_rs::UTF_8).decode(&decompress(headers, body)?).0.into_owned())
}
