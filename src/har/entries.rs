//! Reads a HAR entry by entry, so that no more than one is in memory as text.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufReader, Read},
};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::format::Page;

/// Room for the largest body in base64. It also holds for all that stands between two entries.
const LARGEST_ENTRY: usize = 96 << 20;
const MOST_ENTRIES: usize = 1_000_000;

/// Calls `each` with the JSON of every entry, so that a bad one costs only itself. Returns the pages.
pub fn read(text: impl Read, each: &mut dyn FnMut(&str)) -> serde_json::Result<Vec<Page>> {
    let since_entry = Cell::new(0);
    let text = BufReader::with_capacity(1 << 16, Metered { text, since_entry: &since_entry });
    let mut json = serde_json::Deserializer::from_reader(text);
    let mut each = |entry: &str| {
        since_entry.set(0);
        each(entry);
    };
    let mut pages = Vec::new();
    Walk { level: Level::File, each: &mut each, pages: &mut pages }.deserialize(&mut json)?;
    json.end().map(|()| pages)
}

struct Metered<'a, R> {
    text: R,
    since_entry: &'a Cell<usize>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        self.since_entry.update(|sum| sum + length);
        if self.since_entry.get() > LARGEST_ENTRY {
            return Err(io::Error::other(format!("an entry is over the limit of {} MiB", LARGEST_ENTRY >> 20)));
        }
        Ok(length)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    File,
    Log,
    Entries,
}

struct Walk<'a> {
    level: Level,
    each: &'a mut dyn FnMut(&str),
    pages: &'a mut Vec<Page>,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if self.level == Level::Entries { json.deserialize_seq(self) } else { json.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.level == Level::Entries { "a list of entries" } else { "an object" })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (wanted, level) = if self.level == Level::File { ("log", Level::Log) } else { ("entries", Level::Entries) };
        let mut is_found = false;
        while let Some(key) = members.next_key::<String>()? {
            if key == wanted {
                members.next_value_seed(Walk { level, each: self.each, pages: self.pages })?;
                is_found = true;
            } else if key == "pages" && self.level == Level::Log {
                *self.pages = members.next_value::<Option<_>>()?.unwrap_or_default();
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        if is_found { Ok(()) } else { Err(de::Error::missing_field(wanted)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        for _ in 0..=MOST_ENTRIES {
            let Some(entry) = entries.next_element::<Box<RawValue>>()? else { return Ok(()) };
            (self.each)(entry.get());
        }
        Err(de::Error::custom(format!("it is over the limit of {MOST_ENTRIES} entries")))
    }
}
