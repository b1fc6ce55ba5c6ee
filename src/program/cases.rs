//! Cuts what was observed into test cases: at markers, at the tests of a report, or else by browser.

use std::ops::Range;

use itertools::Itertools;

use super::{
    Settings,
    junit::Reported,
    observed::{Marker, Observed},
    timeline::{self, Leg},
};
use crate::recording::{Bodies, Recording, Time};

const ALWAYS: Range<Time> = Time::MIN..Time::MAX;
/// A session that outlasts the test that started it by more is shared with other tests.
const OVERHANG: Time = 100_000;

pub struct Case {
    pub name: Option<String>,
    /// Timing alone cannot be trusted to name tests that ran side by side.
    pub is_name_sure: bool,
    pub has_passed: bool,
    pub recording: Recording,
}

struct Piece {
    session: usize,
    span: Range<Time>,
    name: Option<String>,
    is_name_sure: bool,
}

pub fn cut(
    mut sessions: Vec<Observed>,
    markers: &[Marker],
    reported: &[Reported],
    has_passed: bool,
    settings: &Settings,
    bodies: &mut Bodies,
) -> Vec<Case> {
    sessions.retain(|session| !session.exchanges.is_empty());
    sessions.sort_by_key(|session| session.ended);
    for session in &mut sessions {
        session.markers.extend_from_slice(markers);
        session.markers.sort_by_key(|marker| marker.time);
    }
    let named = sessions.iter().enumerate().map(|(index, session)| by_its_own_word(index, session, reported));
    let (mut pieces, mut unnamed) = (Vec::new(), Vec::new());
    for (index, found) in named.enumerate() {
        unnamed.extend(found.is_empty().then_some(index));
        pieces.extend(found);
    }
    let others =
        reported.iter().filter(|test| pieces.iter().all(|piece| piece.name.as_ref() != Some(&test.name))).collect_vec();
    pieces.extend(by_timing(&sessions, &unnamed, &others));
    let case = |Piece { session, span, name, is_name_sure }| {
        let session: &Observed = &sessions[session];
        let verdict =
            reported.iter().filter(|test| Some(&test.name) == name.as_ref()).map(|test| test.has_passed).min();
        let recording = session.recording(&span, &session.markers, settings, bodies);
        Case { name, is_name_sure, has_passed: verdict.unwrap_or(has_passed), recording }
    };
    pieces.into_iter().map(case).filter(|case| !case.recording.exchanges.is_empty()).collect()
}

/// By markers, by the session's name, or by the runner's word to the driver. Nothing if there is none of these.
fn by_its_own_word(index: usize, session: &Observed, reported: &[Reported]) -> Vec<Piece> {
    let piece = |span, name: Option<&String>| Piece { session: index, span, name: name.cloned(), is_name_sure: true };
    let tests = session.markers.iter().filter(|marker| marker.is_test).collect_vec();
    if let Some(first) = tests.first() {
        let ends = tests.iter().skip(1).map(|next| next.time).chain([ALWAYS.end]);
        let marked = tests.iter().zip(ends).map(|(marker, end)| piece(marker.time..end, Some(&marker.name)));
        return marked.chain([piece(ALWAYS.start..first.time, None)]).collect();
    }
    // Such as `tests/test_shop.py::Cart::test_add (setup)`.
    let started_by = session
        .started_by
        .as_ref()
        .and_then(|test| Some(test.rsplit_once(" (")?.0.replace(".py::", ".").replace("::", ".").replace('/', ".")));
    let is_starter = |test: &&Reported| {
        let own_name = test
            .name
            .strip_prefix(&format!("{}.", test.class.rsplit('.').next().unwrap_or_default()))
            .unwrap_or(&test.name);
        let last_step = session.steps.last().map_or(session.began, |step| step.started);
        started_by == Some(format!("{}.{}", test.class, own_name.replace('/', ".")))
            && last_step - session.began <= test.duration + OVERHANG
    };
    let name = reported.iter().find(is_starter).map(|test| &test.name).or(session.name.as_ref());
    name.map(|name| piece(ALWAYS, Some(name))).into_iter().collect()
}

fn by_timing(sessions: &[Observed], unnamed: &[usize], tests: &[&Reported]) -> Vec<Piece> {
    let is_name_sure = unnamed.iter().tuple_windows().all(|(&a, &b)| sessions[a].ended <= sessions[b].began);
    let legs = unnamed.iter().flat_map(|&index| legs(index, &sessions[index])).collect_vec();
    let mut owners = vec![None; legs.len()];
    for (test, taken) in
        timeline::assign(&tests.iter().map(|test| test.duration).collect_vec(), &legs).into_iter().enumerate()
    {
        owners[taken].fill(Some(test));
    }
    let groups = legs.iter().zip(owners).chunk_by(|(leg, owner)| (leg.session, *owner));
    let piece = |((session, owner), group): ((usize, Option<usize>), Vec<&Leg>)| {
        let (start, end) = (group[0].span.start, group[group.len() - 1].span.end);
        let span = start..if end == sessions[session].ended { ALWAYS.end } else { end };
        Piece { session, span, name: owner.map(|test| tests[test].name.clone()), is_name_sure }
    };
    groups.into_iter().map(|(key, group)| (key, group.map(|(leg, _)| leg).collect())).map(piece).collect()
}

fn legs(index: usize, session: &Observed) -> Vec<Leg> {
    let opens = session.steps.iter().filter(|step| step.command == "open").skip(1).map(|step| step.started);
    let leg = |(start, end): (Time, Time)| {
        let [first, after] = [start, end].map(|time| session.steps.partition_point(|step| step.started < time));
        let steps = &session.steps[first..after.max(first)];
        let steps =
            steps.first().zip(steps.last()).map_or((start, start), |(first, last)| (first.started, last.started));
        Leg { session: index, span: start..end, steps }
    };
    std::iter::once(session.began).chain(opens).chain([session.ended]).tuple_windows().map(leg).collect()
}
