//! Reads an HTTP response, and selects what LOAD RESPONSE_INFO asks for.

use std::io::{self, BufRead, Read};

use super::request::{self, Field, Message};
use crate::program::MAX_TEXT_BYTES;

const MAX_LINE_BYTES: u64 = 1 << 20;

pub struct Response {
    pub status: u16,
    /// Whether both sides let the connection stay open.
    pub keeps_alive: bool,
    fields: Vec<Field>,
    /// As it came, chunk sizes included, up to what a variable can hold.
    pub body: Vec<u8>,
}

impl Response {
    pub fn read(reader: &mut impl BufRead, request: &Message) -> io::Result<Self> {
        let mut response = Self::read_head(reader)?;
        while response.status < 200 && response.status != 101 {
            response = Self::read_head(reader)?;
        }
        response.keeps_alive &= request.keeps_alive;
        if !request.is_head && !matches!(response.status, 101 | 204 | 304) {
            response.read_body(reader)?;
        }
        Ok(response)
    }

    fn read_head(reader: &mut impl BufRead) -> io::Result<Self> {
        let status_line = String::from_utf8_lossy(&read_line(reader)?).into_owned();
        let mut words = status_line.split_whitespace();
        let (Some(version @ ("HTTP/1.0" | "HTTP/1.1")), Some(Ok(status))) =
            (words.next(), words.next().map(str::parse))
        else {
            return Err(io::Error::other(format!("bad status line {status_line:?}")));
        };
        let mut fields = Vec::new();
        loop {
            match request::without_line_end(&read_line(reader)?) {
                [] => break,
                line => fields.push(Field::parse(line).map_err(io::Error::other)?),
            }
        }
        let keeps_alive = request::keeps_alive(version, &fields);
        Ok(Self { status, keeps_alive, fields, body: Vec::new() })
    }

    fn read_body(&mut self, reader: &mut impl BufRead) -> io::Result<()> {
        if request::lists(&self.fields, b"Transfer-Encoding", b"chunked") {
            return self.read_chunks(reader);
        }
        let stated = request::values(&self.fields, b"Content-Length").next();
        match stated.map(|length| parse_length(length, 10)).transpose()? {
            Some(length) => self.keep_exactly(reader, length),
            None => {
                self.keeps_alive = false;
                self.keep(reader).map(drop)
            }
        }
    }

    /// Follows the framing only to find the end.
    fn read_chunks(&mut self, reader: &mut impl BufRead) -> io::Result<()> {
        loop {
            let line = self.keep_line(reader)?;
            let digits = line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            match parse_length(&line[..digits], 16)? {
                0 => break,
                size => self.keep_exactly(reader, size.saturating_add(2))?,
            }
        }
        while !request::without_line_end(&self.keep_line(reader)?).is_empty() {}
        Ok(())
    }

    fn keep_line(&mut self, reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
        let line = read_line(reader)?;
        self.keep(&mut line.as_slice())?;
        Ok(line)
    }

    fn keep_exactly(&mut self, reader: &mut impl Read, length: u64) -> io::Result<()> {
        if self.keep(&mut reader.take(length))? < length {
            return Err(io::Error::other("the response was cut short"));
        }
        Ok(())
    }

    /// Reads to the end, keeps what fits and returns how much there was.
    fn keep(&mut self, reader: &mut impl Read) -> io::Result<u64> {
        let room = (MAX_TEXT_BYTES - self.body.len()) as u64;
        let kept = reader.take(room).read_to_end(&mut self.body)?;
        Ok(kept as u64 + io::copy(reader, &mut io::sink())?)
    }

    /// Every field, each ending in CRLF.
    pub fn all_fields(&self) -> Vec<u8> {
        self.fields.iter().flat_map(|field| [&field.line[..], b"\r\n"].concat()).collect()
    }

    /// The first value for `Name`, or the first `cookie=value` for `Set-Cookie,pattern`.
    pub fn select(&self, selector: &[u8]) -> Option<Vec<u8>> {
        let mut parts = selector.splitn(2, |byte| *byte == b',');
        let mut values = request::values(&self.fields, parts.next()?);
        let Some(pattern) = parts.next() else {
            return values.next().map(<[u8]>::to_vec);
        };
        let mut cookies = values.map(|value| before(b';', value));
        cookies.find(|cookie| matches_pattern(pattern, before(b'=', cookie))).map(<[u8]>::to_vec)
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Err(io::Error::other("the response is missing or was cut short"));
    }
    Ok(line)
}

fn parse_length(digits: &[u8], radix: u32) -> io::Result<u64> {
    let digits = String::from_utf8_lossy(digits);
    u64::from_str_radix(&digits, radix).map_err(|_| io::Error::other(format!("bad length {digits:?}")))
}

fn before(separator: u8, text: &[u8]) -> &[u8] {
    text.split(|byte| *byte == separator).next().unwrap_or(text)
}

/// `*` stands for any run of bytes.
fn matches_pattern(pattern: &[u8], name: &[u8]) -> bool {
    let pieces: Vec<_> = pattern.split(|byte| *byte == b'*').collect();
    let [first, middle @ .., last] = &pieces[..] else {
        return pattern == name;
    };
    let between = name.strip_prefix(*first).and_then(|rest| rest.strip_suffix(*last));
    let after_piece = |rest, piece: &&[u8]| {
        let rest: &[u8] = rest;
        (0..=rest.len()).find_map(|start| rest[start..].strip_prefix(*piece))
    };
    between.and_then(|between| middle.iter().try_fold(between, after_piece)).is_some()
}
