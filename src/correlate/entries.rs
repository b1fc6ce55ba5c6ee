//! What the user brought to the test: data columns, and what was put into form controls.

use itertools::Itertools;

use super::{
    Data,
    shapes::{is_distinctive, same, stems},
};
use crate::{
    Result,
    names::same_name,
    recording::{Bodies, BodyId, Entry, EntryKind, Provider, Recording},
    value::{Source, Text, collapse_spaces},
};

/// How many of the latest entries a value is compared with. This bound keeps the time linear.
const RECENT_ENTRIES: usize = 200;

pub struct Entries {
    pub columns: Vec<Column>,
    typed: Vec<Typed>,
    /// Whether the replays used the same row, so that the user's own constants did not show themselves by differing.
    pub same_user: bool,
}

pub struct Column {
    pub name: String,
    pub values: Vec<String>,
    /// The controls that it was put into.
    pub fields: Vec<String>,
    /// Whether the script reads it.
    pub used: bool,
    pub secret: bool,
    /// Whether any row's cell has a line end.
    pub multiline: bool,
    /// Whether any row's cell has white space that a page would lay out differently.
    pub untidy: bool,
}

/// One step's entry, in every replay.
pub struct Typed {
    pub step: usize,
    pub field: String,
    pub kind: EntryKind,
    pub values: Vec<String>,
    pub pieces: Vec<(Provider, Vec<String>)>,
    /// The uploaded content.
    pub files: Vec<BodyId>,
}

impl Entries {
    /// Typed literals become columns of `data`, and uploads its files.
    pub fn new(replays: &[Recording], bodies: &Bodies, data: &mut Data) -> Result<Self> {
        let mut typed = Vec::new();
        for step in 0..replays[0].steps.len() {
            let entries: Option<Vec<_>> = replays.iter().map(|replay| replay.steps.get(step)?.entry.as_ref()).collect();
            if let Some(entries) = entries.filter(|entries| entries.iter().map(|entry| entry.pieces.len()).all_equal())
            {
                typed.push(Typed::new(step, &entries, bodies, data)?);
            }
        }
        let column = |(index, name): (usize, &str)| {
            let holders = typed.iter().filter(|typed| typed.holds(name)).collect_vec();
            let upload = holders.iter().find(|typed| !typed.files.is_empty());
            let cell = |replay: &Recording| replay.row.get(name).unwrap_or(&data.pool.rows[0][index]).clone();
            Column {
                name: name.to_owned(),
                values: upload.map_or_else(|| replays.iter().map(cell).collect(), |upload| upload.values.clone()),
                fields: holders.iter().map(|typed| typed.field.clone()).collect(),
                used: !holders.is_empty()
                    || replays[0].steps.iter().any(|step| step.columns.iter().any(|column| column == name)),
                secret: holders.iter().any(|typed| typed.kind == EntryKind::Password),
                multiline: data.pool.rows.iter().any(|row| row[index].contains('\n')),
                untidy: data.pool.rows.iter().any(|row| collapse_spaces(&row[index]) != row[index]),
            }
        };
        let columns = data.pool.names().enumerate().map(column).collect_vec();
        data.holds_password |= columns.iter().any(|column| column.secret);
        Ok(Self { columns, typed, same_user: replays.iter().map(|replay| &replay.row).all_equal() })
    }

    /// The entries up to a step, the latest first.
    pub fn up_to(&self, step: usize) -> impl Iterator<Item = &Typed> {
        self.typed[..self.typed.partition_point(|typed| typed.step <= step)].iter().rev().take(RECENT_ENTRIES)
    }

    /// The data of one replay.
    pub fn row(&self, replay: usize) -> impl Fn(&Source) -> Option<String> {
        move |source| Some(self.of(source)?.values[replay].clone())
    }

    pub fn of(&self, source: &Source) -> Option<&Column> {
        if let Source::Column(name) = source { self.column(name) } else { None }
    }

    pub fn used(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.used)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The column that these differing values are, unless that could be chance.
    pub fn column_equal_to(&self, values: &[String], key: &str) -> Option<&Column> {
        let equal = self.used().filter(|column| !same(values) && column.values == values);
        equal
            .filter(|column| column.is_named(key) || values.iter().all(|value| is_distinctive(value)))
            .max_by_key(|column| column.is_named(key))
    }

    /// Whether a word is one of the user's values, or a slug of one.
    pub fn is_data(&self, word: &str) -> bool {
        self.used().any(|column| column.values.iter().any(|value| is_distinctive(value) && same_name(value, word)))
    }
}

impl Column {
    pub fn is_named(&self, key: &str) -> bool {
        std::iter::once(&self.name).chain(&self.fields).any(|name| names_agree(name, key))
    }

    pub fn text(&self) -> Text {
        Source::Column(self.name.clone()).into()
    }
}

/// A script may send the control `issue[title]` or `title-input` as `title`.
pub fn names_agree(field: &str, key: &str) -> bool {
    let (field_words, key_words) = (stems(field), stems(key));
    let within = |part: &[String], whole: &[String]| {
        !part.is_empty() && part != ["id"] && part.iter().all(|word| whole.contains(word))
    };
    same_name(field, key) || within(&key_words, &field_words)
}

impl Typed {
    fn new(step: usize, entries: &[&Entry], bodies: &Bodies, data: &mut Data) -> Result<Self> {
        let Entry { field, kind, pieces } = entries[0];
        let mut typed = Self {
            step,
            field: field.clone(),
            kind: kind.clone(),
            values: entries.iter().map(|entry| entry.text()).collect(),
            pieces: Vec::new(),
            files: Vec::new(),
        };
        for (index, piece) in pieces.iter().enumerate() {
            let values = entries.iter().map(|entry| entry.pieces[index].text.clone()).collect_vec();
            let becomes_column = *kind == EntryKind::Password || (*kind == EntryKind::Text && pieces.len() == 1);
            let from = match &piece.from {
                Provider::Script if becomes_column && same(&values) => {
                    Provider::Column(data.column_for(field, &piece.text))
                }
                from => from.clone(),
            };
            typed.pieces.push((from, values));
        }
        for (entry, name) in entries.iter().zip(&typed.values) {
            if let EntryKind::File(content) = &entry.kind {
                data.add_file(name, bodies.get(Some(content)))?;
                typed.files.push(content.clone());
            }
        }
        if let [(Provider::Column(column), _)] = typed.pieces.as_slice()
            && !typed.files.is_empty()
            && !data.upload_columns.contains(column)
        {
            data.upload_columns.push(column.clone());
        }
        Ok(typed)
    }

    fn holds(&self, column: &str) -> bool {
        self.pieces.iter().any(|(from, _)| matches!(from, Provider::Column(name) if name == column))
    }
}
