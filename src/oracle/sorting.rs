//! Sorts a play's calls by action, tap and pattern, and finds each one's values and own time.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Play,
    fields::{self, Field},
};
use crate::{
    tap::{Architecture, Call, Micros},
    value::Transform,
};

/// How `same_as` begins where it names a data column.
pub const COLUMN: &str = "column ";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub action: String,
    pub tap: String,
    pub call: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Request,
    Answer,
}

pub struct Seen<'a> {
    pub call: &'a Call,
    /// Its time, without that in which its callee waited for calls that a tap saw.
    pub own: Micros,
    request: Option<Vec<Field>>,
    answer: Option<Vec<Field>>,
}

pub struct Sorted<'a> {
    /// In the order of their first calls.
    pub calls: IndexMap<Place, Vec<Seen<'a>>>,
    /// All that `same_as` can name, with when it first passed and its values.
    pub sources: IndexMap<String, (Micros, Vec<String>)>,
}

impl Place {
    pub fn prefix(&self) -> String {
        format!("{} | {} | {} | ", self.action, self.tap, self.call)
    }

    pub fn source(&self, side: Side, field: &str) -> String {
        format!("{}{} {field}", self.prefix(), side.word())
    }
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Request, Self::Answer];

    pub fn word(self) -> &'static str {
        if self == Self::Request { "request" } else { "answer" }
    }
}

impl Seen<'_> {
    /// When the message passed, and its values, if they could be read.
    pub fn side(&self, side: Side) -> Option<(Micros, &[Field])> {
        match side {
            Side::Request => Some((self.call.start, self.request.as_deref()?)),
            Side::Answer => Some((self.call.end, self.answer.as_deref()?)),
        }
    }
}

/// Each call that an action caused, with the action's name and the tap's. The script's static files are left out.
pub fn placed<'a>(play: &'a Play, architecture: &'a Architecture) -> impl Iterator<Item = (&'a str, String, &'a Call)> {
    play.calls.iter().filter_map(|call| {
        let link = &architecture.links[call.link];
        let is_static = call.answer.as_ref().is_some_and(|answer| {
            answer.headers.is_media() || ["css", "script"].iter().any(|end| answer.headers.media_type().ends_with(end))
        });
        let action = play.actions.partition_point(|(_, start)| *start <= call.start).checked_sub(1)?;
        (!(link.is_scripts && is_static)).then(|| (play.actions[action].0.as_str(), link.name(), call))
    })
}

/// The calls that `call`'s callee made while it worked on it.
pub fn children<'a>(call: &'a Call, play: &'a Play, architecture: &'a Architecture) -> impl Iterator<Item = &'a Call> {
    let later = &play.calls[play.calls.partition_point(|other| other.start <= call.start)..];
    let behind = architecture.behind(&architecture.links[call.link].to);
    let meanwhile = later.iter().take_while(|other| other.start < call.end);
    meanwhile.filter(move |other| behind.contains(&architecture.links[other.link].from.as_str()))
}

fn own_time(call: &Call, play: &Play, architecture: &Architecture) -> Micros {
    let (mut waited, mut until) = (0, call.start);
    for child in children(call, play, architecture) {
        let end = child.end.min(call.end).max(until);
        waited += end.saturating_sub(child.start.max(until));
        until = end;
    }
    call.time() - waited
}

impl<'a> Sorted<'a> {
    /// `pattern` gets the action's name, the tap's and the call.
    pub fn new(play: &'a Play, architecture: &'a Architecture, pattern: impl Fn(&str, &str, &Call) -> String) -> Self {
        // Forms send line ends as CRLF, and apps trim. The rows that were learned may not have shown that.
        let spellings = |cell: &String| {
            let sent = [cell.clone()].into_iter().chain(Transform::Crlf.apply(cell, None));
            sent.flat_map(|text| [text.trim().to_owned(), text]).collect()
        };
        let column = |(name, cell): (&String, &String)| (format!("{COLUMN}{name}"), (0, spellings(cell)));
        let mut sorted = Self { calls: IndexMap::new(), sources: play.cells.iter().map(column).collect() };
        for (action, tap, call) in placed(play, architecture) {
            let place = Place { call: pattern(action, &tap, call), action: action.to_owned(), tap };
            let seen = Seen {
                call,
                own: own_time(call, play, architecture),
                request: fields::of_request(call, &place.call),
                answer: call.answer.as_ref().and_then(fields::of_message),
            };
            for (side, (time, fields)) in Side::BOTH.into_iter().filter_map(|side| Some((side, seen.side(side)?))) {
                for field in fields.iter().filter(|field| field.has_value()) {
                    let source = sorted.sources.entry(place.source(side, &field.name));
                    source.or_insert((time, Vec::new())).1.push(field.text.clone());
                }
            }
            sorted.calls.entry(place).or_default().push(seen);
        }
        sorted.sources.values_mut().for_each(|(_, values)| values.sort_unstable());
        sorted.sources.sort_by_cached_key(|_, (time, _)| *time);
        sorted
    }
}

type ByName<'a> = IndexMap<&'a str, Vec<&'a Field>>;

/// The messages of some calls on one side, each with its time and its values by name.
pub struct Messages<'a>(Vec<(Micros, &'a [Field], ByName<'a>)>);

impl<'a> Messages<'a> {
    pub fn new(calls: impl Iterator<Item = &'a Seen<'a>>, side: Side) -> Self {
        let by_name = |(time, fields): (Micros, &'a [Field])| {
            let mut named: IndexMap<_, Vec<_>> = IndexMap::new();
            fields.iter().for_each(|field| named.entry(field.name.as_str()).or_default().push(field));
            (time, fields, named)
        };
        Self(calls.filter_map(|seen| seen.side(side)).map(by_name).collect_vec())
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(|(_, _, named)| named.keys().copied()).unique()
    }

    /// A message without the field gives an absent one.
    pub fn values(&self, name: &str) -> Vec<(Micros, Field)> {
        let mut values = Vec::new();
        for (time, fields, named) in &self.0 {
            match named.get(name) {
                Some(found) => values.extend(found.iter().map(|&field| (*time, field.clone()))),
                None if fields::is_in_empty_list(name, fields) => {}
                None => values.push((*time, Field::absent(name))),
            }
        }
        values
    }
}
