//! From what a HAR keeps of a body to its bytes.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use encoding_rs::{Encoding, mem};
use itertools::Itertools;

use super::format::{Content, Pair};
use crate::value::{
    Headers, Transform, content,
    multipart::{self, Part},
};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// Finds the content of an uploaded file by its name.
pub type Uploads<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub struct Sent {
    pub body: Vec<u8>,
    /// Uploads whose content is neither in the HAR nor beside it.
    pub lost_files: Vec<String>,
}

/// Makes the headers agree with the body.
pub fn sent(mut data: Content, size: Option<f64>, headers: &mut Headers, uploads: Uploads) -> Result<Sent, String> {
    let size = headers.get("content-length").and_then(|length| length.parse().ok()).or(size);
    let mut body = take_bytes(&mut data, size)?;
    let params = data.params.as_deref().unwrap_or_default();
    if !body.is_empty() || !params.is_empty() {
        let unstated = if body.is_empty() { Some(FORM.to_owned()) } else { multipart_type(&body) };
        supply_type(headers, data.mime_type.clone().filter(|given| !given.is_empty()).or(unstated));
    }
    let mut lost_files = Vec::new();
    if headers.media_type() == MULTIPART {
        let parts = if body.is_empty() {
            Some(params.iter().map(part).collect_vec())
        } else {
            headers.type_parameter("boundary").and_then(|boundary| multipart::parse(&body, &boundary))
        };
        let is_whole = size.is_some_and(|size| size as usize == body.len());
        if let Some(mut parts) = parts.filter(|parts| !is_whole && !parts.is_empty()) {
            lost_files = restore_files(&mut parts, uploads);
            body = multipart::write(&parts);
            headers.remove("content-type");
            supply_type(headers, Some(format!("{MULTIPART}; boundary={}", multipart::BOUNDARY)));
        }
    } else if body.is_empty() {
        body = form(params, size).into_bytes();
    }
    Ok(Sent { body, lost_files })
}

/// Makes the headers agree with the body, which a HAR holds decompressed and decoded.
pub fn received(mut content: Content, headers: &mut Headers) -> Result<Vec<u8>, String> {
    let size = content.size;
    let mut body = take_bytes(&mut content, size)?;
    if !body.is_empty() {
        supply_type(headers, content.mime_type.clone());
    }
    let is_still_compressed = is_base64(&content)
        && headers.get("content-encoding").is_some()
        && content::decompress(headers, &body).is_ok_and(|plain| !plain.is_empty());
    if !is_still_compressed {
        headers.remove("content-encoding");
    }
    let charset = headers.type_parameter("charset").and_then(|label| Encoding::for_label(label.as_bytes()));
    if let Some(charset) = charset.filter(|charset| *charset != encoding_rs::UTF_8 && !is_base64(&content))
        && let Ok(text) = str::from_utf8(&body)
    {
        body = charset.encode(text).0.into_owned();
    }
    Ok(body)
}

pub fn from_base64(text: &[u8]) -> Result<Vec<u8>, String> {
    let digits = || text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect_vec();
    let decoded = BASE64_STANDARD.decode(text).or_else(|_| BASE64_STANDARD_NO_PAD.decode(digits()));
    decoded.map_err(|cause| format!("a body is not base64: {cause}"))
}

fn is_base64(content: &Content) -> bool {
    content.encoding.as_deref().is_some_and(|encoding| encoding.eq_ignore_ascii_case("base64"))
}

fn take_bytes(content: &mut Content, size: Option<f64>) -> Result<Vec<u8>, String> {
    let Some(text) = content.text.take() else { return Ok(Vec::new()) };
    if is_base64(content) {
        return from_base64(&text.0);
    }
    Ok(match str::from_utf8(&text.0) {
        // Some producers write each byte as one character, which the size gives away.
        Ok(text)
            if !text.is_ascii()
                && mem::is_str_latin1(text)
                && size.is_some_and(|size| size as usize == text.chars().count()) =>
        {
            mem::encode_latin1_lossy(text).into_owned()
        }
        _ => text.0,
    })
}

fn supply_type(headers: &mut Headers, content_type: Option<String>) {
    if headers.get("content-type").is_none() {
        headers
            .0
            .extend(content_type.filter(|given| !given.is_empty()).map(|given| ("content-type".into(), given.into())));
    }
}

fn multipart_type(body: &[u8]) -> Option<String> {
    let boundary = str::from_utf8(body.strip_prefix(b"--")?.split(|byte| *byte == b'\r').next()?).ok()?;
    multipart::parse(body, boundary).map(|_| format!("{MULTIPART}; boundary={boundary}"))
}

/// Chrome keeps the parameters encoded and others decode them. The size tells which this is.
fn form(params: &[Pair], size: Option<f64>) -> String {
    let joined = |code: &dyn Fn(&str) -> String| {
        params.iter().map(|param| format!("{}={}", code(param.name()), code(&param.text()))).join("&")
    };
    let as_given = joined(&str::to_owned);
    if size.is_some_and(|size| size as usize == as_given.len()) && !as_given.contains(' ') {
        return as_given;
    }
    joined(&|text| Transform::FormEncode.apply(text, None).unwrap_or_default())
}

fn part(param: &Pair) -> Part {
    let content_type = param.content_type.clone().unwrap_or_else(|| "application/octet-stream".to_owned());
    Part {
        name: param.name().to_owned(),
        file: param.file_name.clone().map(|name| (name, content_type)),
        content: param.text().into_bytes(),
    }
}

/// Browsers leave the content of an upload out, or damage it by reading it as text.
fn restore_files(parts: &mut [Part], uploads: Uploads) -> Vec<String> {
    let mut lost = Vec::new();
    for Part { file, content, .. } in parts {
        let Some((name, _)) = file.as_ref().filter(|(name, _)| !name.is_empty()) else { continue };
        let is_damaged = memchr::memmem::find(content, "\u{fffd}".as_bytes()).is_some();
        if content.is_empty() || content == b"(binary)" || is_damaged {
            match uploads(name) {
                Some(found) => *content = found,
                None => lost.push(name.clone()),
            }
        }
    }
    lost
}
