//! What changed between two sessions, in a tester's terms.
//!
//! Variables are compared by where they come from and never by name, and what merely looks random is ignored.

mod files;
mod incidentals;
mod pairing;
mod parameters;
mod requests;

use std::{cell::LazyCell, collections::HashSet};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;

pub use self::{files::occasional, incidentals::adopt_incidentals, parameters::without_tokens};
use self::{pairing::Pairing, parameters::Sent};
use crate::session::{Action, Session, TestCase};

/// One change, with every place that it touches.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub what: String,
    pub places: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Added,
    Removed,
    Moved,
    Renamed,
    Changed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    /// Or the module.
    pub test_case: String,
    pub action: Option<String>,
    pub request: Option<String>,
}

#[derive(Default)]
struct Changes(IndexMap<(Kind, String), IndexSet<Place>>);

pub fn changes(old: &Session, new: &Session) -> Vec<Change> {
    changes_given(old, new, HashSet::new)
}

/// `occasional` gives the paths of static files that come and go with the app's data. It is called only if one differs.
pub fn changes_given(old: &Session, new: &Session, occasional: impl FnOnce() -> HashSet<String>) -> Vec<Change> {
    let occasional = LazyCell::new(occasional);
    let mut changes = Changes::default();
    let mut cases = Pairing::new(&old.test_cases, &new.test_cases);
    cases.by(|case| Some(&case.name));
    cases.by(|case| Some(case.requests().map(|request| &request.name).collect_vec()));
    changes.of_unpaired(&cases, |case| (format!("test case \"{}\"", case.name), None));
    for (old_case, new_case) in cases.pairs() {
        if old_case.name != new_case.name {
            changes.add(Kind::Renamed, format!("test case \"{}\" to \"{}\"", old_case.name, new_case.name), None);
        }
        changes.of_case(old_case, new_case);
        files::compare([(old, old_case), (new, new_case)], &|path| occasional.contains(path), &mut changes);
    }
    changes
        .0
        .into_iter()
        .map(|((kind, what), places)| Change { kind, what, places: places.into_iter().collect() })
        .collect()
}

/// Shows at most `most` changes, and as many places of each.
pub fn text(changes: &[Change], most: usize) -> String {
    let mut lines = vec![match changes.len() {
        0 => "No changes.".to_owned(),
        1 => "1 change:".to_owned(),
        count => format!("{count} changes:"),
    }];
    let rest = |count: usize, indent: &str| (count > most).then(|| format!("{indent}and {} more", count - most));
    for change in changes.iter().take(most) {
        lines.push(format!("  {:?}: {}", change.kind, change.what));
        lines.extend(change.places.iter().take(most).map(|place| format!("    in {place}")));
        lines.extend(rest(change.places.len(), "    "));
    }
    lines.extend(rest(changes.len(), "  "));
    lines.join("\n") + "\n"
}

impl Changes {
    fn add(&mut self, kind: Kind, what: String, place: Option<Place>) {
        self.0.entry((kind, what)).or_default().extend(place);
    }

    fn of_unpaired<T>(&mut self, pairing: &Pairing<T>, describe: impl Fn(&T) -> (String, Option<Place>)) {
        for (kind, items) in [(Kind::Removed, pairing.removed()), (Kind::Added, pairing.added())] {
            items.into_iter().map(&describe).for_each(|(what, place)| self.add(kind, what, place));
        }
    }

    fn of_case(&mut self, old: &TestCase, new: &TestCase) {
        let [old_actions, new_actions] = [old, new].map(|case| case.actions().collect_vec());
        let names = |action: &Action| action.requests.iter().map(requests::key).collect_vec();
        let mut actions = Pairing::new(&old_actions, &new_actions);
        actions.by(|action| Some((action.plain_name(), names(action))));
        actions.by(|action| Some(action.plain_name()));
        actions.by(|action| Some(names(action)));
        let owner = |action: &Action| Some(Place { action: None, ..Place::of(new, action) });
        self.of_unpaired(&actions, |action| {
            (format!("action \"{}\" ({})", action.name, names(action).join(", ")), owner(action))
        });
        for (before, after) in actions.pairs().filter(|(before, after)| before.plain_name() != after.plain_name()) {
            self.add(Kind::Renamed, format!("action \"{}\" to \"{}\"", before.name, after.name), owner(after));
        }
        for at in actions.moved() {
            let place =
                at.checked_sub(1).map_or("the start".to_owned(), |at| format!("after \"{}\"", new_actions[at].name));
            self.add(Kind::Moved, format!("action \"{}\" to {place}", new_actions[at].name), owner(new_actions[at]));
        }
        requests::compare([&Sent::all(old), &Sent::all(new)], &actions.partners(), new, self);
    }
}

impl Place {
    fn of(case: &TestCase, action: &Action) -> Self {
        let test_case = action.module_name().unwrap_or(&case.name).to_owned();
        Self { test_case, action: Some(action.name.clone()), request: None }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", [&self.test_case].into_iter().chain(&self.action).chain(&self.request).format(" > "))
    }
}

#[cfg(test)]
mod tests;
