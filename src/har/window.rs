//! A window that moves over a long JSON text. serde_json reads a slice several times as fast as a stream.

use std::{fmt::Display, io::Read};

use serde::de::{Deserialize, DeserializeOwned, IgnoredAny};

/// Room for the largest body in base64. It also holds for all that stands between two entries.
const LARGEST_ENTRY: usize = 96 << 20;
const LEAST_AHEAD: usize = 128 << 10;
/// A longer value is measured before it is built, as building can take 40 times its size.
const LONGEST_UNMEASURED: usize = 2 << 20;
/// Measuring takes a byte for each open list.
const MOST_BRACKETS: usize = 32 << 20;

pub struct Window<R> {
    source: R,
    is_exhausted: bool,
    bytes: Vec<u8>,
    /// How many of `bytes` are used up.
    at: usize,
    /// How much to have ahead of a value. It follows the longest so far, as one that is cut off is parsed again.
    ahead: usize,
    /// The line and column of `at`, from 0.
    place: (usize, usize),
    since_entry: usize,
}

impl<R: Read> Window<R> {
    pub fn new(source: R) -> Self {
        let (bytes, at, place, since_entry) = Default::default();
        Self { source, is_exhausted: false, bytes, at, ahead: LEAST_AHEAD, place, since_entry }
    }

    /// Starts the count towards the limit afresh.
    pub fn begin_entry(&mut self) {
        self.since_entry = 0;
    }

    /// Reads an object or a list. `item` reads what stands between two commas.
    pub fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.expect(open)?;
        if self.peek()? != Some(close) {
            item(self)?;
            while self.peek()? == Some(b',') {
                self.pass(1);
                item(self)?;
            }
        }
        self.expect(close)
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), String> {
        if self.peek()? != Some(mark) {
            return Err(self.fault(format!("expected `{}`", char::from(mark))));
        }
        self.pass(1);
        Ok(())
    }

    pub fn end(&mut self) -> Result<(), String> {
        self.peek()?.map_or(Ok(()), |_| Err(self.fault("trailing characters")))
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        self.value_or_misfit()?
    }

    /// The inner error is for JSON that is no `T`, after which reading can go on.
    pub fn value_or_misfit<T: DeserializeOwned>(&mut self) -> Result<Result<T, String>, String> {
        match self.parse()? {
            Err(misfit) => self.parse::<IgnoredAny>()?.map(|_| Err(misfit)),
            value => Ok(value),
        }
    }

    pub fn fault(&self, what: impl Display) -> String {
        format!("{what} at line {} column {}", self.place.0 + 1, self.place.1 + 1)
    }

    /// Moves on only if it succeeds.
    fn parse<T: DeserializeOwned>(&mut self) -> Result<Result<T, String>, String> {
        self.peek()?.ok_or_else(|| self.fault("expected a value"))?;
        let mut reach = LONGEST_UNMEASURED;
        loop {
            self.fill()?;
            let text = &self.bytes[self.at..];
            let (text, is_all) = (&text[..text.len().min(reach)], self.is_exhausted && text.len() <= reach);
            let mut values = serde_json::Deserializer::from_slice(text).into_iter();
            match (values.next(), values.byte_offset()) {
                (Some(Err(cause)), _) if !cause.is_eof() || is_all => return Ok(Err(self.located(&cause))),
                // A number may go on beyond the window.
                (Some(Ok(value)), length) if length < text.len() || is_all => {
                    let damage = str::from_utf8(&text[..length]).err();
                    self.pass(damage.map_or(length, |damage| damage.valid_up_to()));
                    return damage.map_or(Ok(Ok(value)), |_| Err(self.fault("this is not UTF-8")));
                }
                _ if text.len() == reach => {
                    self.widen_to_the_value()?;
                    reach = usize::MAX;
                }
                _ => self.ahead = self.ahead.max(text.len() + 1),
            }
        }
    }

    fn widen_to_the_value(&mut self) -> Result<(), String> {
        loop {
            let text = &self.bytes[self.at..];
            if memchr::memchr_iter(b'[', text).count() > MOST_BRACKETS {
                return Err(self.fault(format!("an entry is over the limit of {MOST_BRACKETS} lists")));
            }
            match IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(text)) {
                Err(cause) if cause.is_eof() && self.is_exhausted => return Err(self.located(&cause)),
                Err(cause) if cause.is_eof() => self.ahead = self.ahead.max(text.len() + 1),
                _ => return Ok(()),
            }
            self.fill()?;
        }
    }

    /// With its place in the whole text, where serde_json gives that in the slice.
    fn located(&self, cause: &serde_json::Error) -> String {
        let message = cause.to_string();
        let what = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
        let column = cause.column() + if cause.line() == 1 { self.place.1 } else { 0 };
        format!("{what} at line {} column {column}", self.place.0 + cause.line())
    }

    /// The next byte that is no white space.
    fn peek(&mut self) -> Result<Option<u8>, String> {
        while self.bytes.get(self.at).map_or(!self.is_exhausted, u8::is_ascii_whitespace) {
            self.pass(self.bytes.len() - self.at - self.bytes[self.at..].trim_ascii_start().len());
            self.fill()?;
        }
        Ok(self.bytes.get(self.at).copied())
    }

    fn pass(&mut self, length: usize) {
        let passed = &self.bytes[self.at..][..length];
        self.place = match memchr::memrchr(b'\n', passed) {
            Some(last) => (self.place.0 + memchr::memchr_iter(b'\n', passed).count(), length - last - 1),
            None => (self.place.0, self.place.1 + length),
        };
        self.at += length;
        self.since_entry += length;
    }

    fn fill(&mut self) -> Result<(), String> {
        if self.bytes.len() - self.at < self.ahead && !self.is_exhausted {
            self.bytes.drain(..std::mem::take(&mut self.at));
            if self.since_entry > LARGEST_ENTRY || self.bytes.len() >= LARGEST_ENTRY {
                return Err(self.fault(format!("an entry is over the limit of {} MiB", LARGEST_ENTRY >> 20)));
            }
            let room = (self.ahead * 2).min(LARGEST_ENTRY) - self.bytes.len();
            self.bytes.reserve_exact(room);
            let read = self.source.by_ref().take(room as u64).read_to_end(&mut self.bytes);
            self.is_exhausted = read.map_err(|cause| self.fault(cause))? < room;
        }
        Ok(())
    }
}
