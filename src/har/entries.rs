//! Reads a HAR entry by entry, so that only a few are in memory as text.

use std::io::Read;

use serde::de::IgnoredAny;

use super::{
    format::{Entry, Page},
    window::Window,
};

const MOST_ENTRIES: usize = 1_000_000;

/// Calls `each` with every entry or with what is wrong with it, so that a bad one costs only itself. Returns the pages.
pub fn read(text: impl Read, mut each: impl FnMut(Result<Entry, String>)) -> Result<Vec<Page>, String> {
    let mut json = Window::new(text);
    let mut pages = None;
    object_with(&mut json, "log", |json, key| match key {
        "log" => object_with(json, "entries", |json, key| match key {
            "entries" => entries(json, &mut each),
            "pages" => json.value().map(|listed| pages = listed),
            _ => json.value::<IgnoredAny>().map(drop),
        }),
        _ => json.value::<IgnoredAny>().map(drop),
    })?;
    json.end().map(|()| pages.unwrap_or_default())
}

/// `member` reads the value of each key.
fn object_with<R: Read>(
    json: &mut Window<R>,
    needed: &str,
    mut member: impl FnMut(&mut Window<R>, &str) -> Result<(), String>,
) -> Result<(), String> {
    let mut is_found = false;
    json.sequence(*b"{}", |json| {
        let key: String = json.value()?;
        is_found |= key == needed;
        json.expect(b':').and_then(|()| member(json, &key))
    })?;
    if is_found { Ok(()) } else { Err(json.fault(format!("missing field `{needed}`"))) }
}

fn entries(json: &mut Window<impl Read>, each: &mut impl FnMut(Result<Entry, String>)) -> Result<(), String> {
    let mut count = 0;
    json.sequence(*b"[]", |json| {
        count += 1;
        if count > MOST_ENTRIES {
            return Err(format!("it is over the limit of {MOST_ENTRIES} entries"));
        }
        json.begin_entry();
        json.value_or_misfit().map(&mut *each)
    })
}
