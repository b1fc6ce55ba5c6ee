//! `multipart/form-data`, read and written with its parts in order.

use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

use super::Charset;

/// The boundary of every multipart body that a generated script sends.
pub const BOUNDARY: &str = "----FormBoundary7kQm2ZxW4pTb9RcL";

static DISPOSITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^form-data; *name="([^"]*)"(?:; *filename="([^"]*)")?$"#).expect("valid"));

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub name: String,
    /// The file's name and content type.
    pub file: Option<(String, String)>,
    pub content: Vec<u8>,
}

/// `None` unless the body is laid out as browsers lay it out.
pub fn parse(body: &[u8], boundary: &str) -> Option<Vec<Part>> {
    let delimiter = format!("\r\n--{boundary}");
    let mut rest = body.strip_prefix(&delimiter.as_bytes()[2..])?;
    let mut parts = Vec::new();
    while !rest.starts_with(b"--") {
        let end = memmem::find(rest, delimiter.as_bytes())?;
        parts.push(parse_part(rest[..end].strip_prefix(b"\r\n")?)?);
        rest = &rest[end + delimiter.len()..];
    }
    Some(parts)
}

fn parse_part(part: &[u8]) -> Option<Part> {
    let mut headers = [httparse::EMPTY_HEADER; 2];
    let httparse::Status::Complete((length, headers)) = httparse::parse_headers(part, &mut headers).ok()? else {
        return None;
    };
    let header =
        |name: &str| str::from_utf8(headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?.value).ok();
    let disposition = DISPOSITION.captures(header("content-disposition")?)?;
    let file = match (disposition.get(2), header("content-type")) {
        (Some(name), Some(content_type)) => Some((name.as_str().to_owned(), content_type.to_owned())),
        (None, None) => None,
        _ => return None,
    };
    Some(Part { name: disposition[1].to_owned(), file, content: part[length..].to_vec() })
}

pub fn write(parts: &[Part]) -> Vec<u8> {
    write_in(parts, None)
}

/// The charset is that of the names.
pub fn write_in(parts: &[Part], charset: Option<Charset>) -> Vec<u8> {
    let quoted = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut body = Vec::new();
    for part in parts {
        let mut head = format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{}\"", quoted(&part.name));
        if let Some((name, content_type)) = &part.file {
            head += &format!("; filename=\"{}\"\r\nContent-Type: {content_type}", quoted(name));
        }
        body.extend(Charset::bytes(charset, &head));
        body.extend([b"\r\n\r\n", part.content.as_slice(), b"\r\n"].concat());
    }
    body.extend(format!("--{BOUNDARY}--\r\n").bytes());
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_survive_and_cut_bodies_are_refused() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let mut part = |index: usize| Part {
                name: format!("größe[{index}]"),
                file: random.bool().then(|| (["", "é.bin"][index % 2].to_owned(), "a/b".to_owned())),
                content: (0..random.usize(..20)).map(|_| random.choice(*b"\r\n-\0\xffa").unwrap()).collect(),
            };
            let parts: Vec<_> = (0..3).map(&mut part).collect();
            let body = write(&parts);
            assert_eq!(parse(&body, BOUNDARY), Some(parts));
            assert_eq!(parse(&body[..random.usize(..body.len() - 3)], BOUNDARY), None);
        }
    }
}
