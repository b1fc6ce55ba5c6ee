//! What a recording holds that no report may show.

use crate::{
    diff::without_tokens,
    recording::{Entry, EntryKind, Recording},
    results::{Mask, names_a_secret},
};

pub fn is_secret(entry: &Entry) -> bool {
    entry.kind == EntryKind::Password || names_a_secret(&entry.field)
}

/// What was typed into a secret field, and the cells of columns that are named like one.
pub fn passwords(replay: &Recording) -> Vec<String> {
    let typed =
        replay.steps.iter().filter_map(|step| step.entry.as_ref()).filter(|entry| is_secret(entry)).map(Entry::text);
    let cells = replay.row.iter().filter(|(column, _)| names_a_secret(column)).map(|(_, cell)| cell.clone());
    typed.chain(cells).collect()
}

/// For text that came from the app or from the data.
pub fn hide(mask: &Mask, text: &str) -> String {
    without_tokens(&mask.apply(text))
}
