//! Compares a play with the oracles.
//!
//! A wrong, missing or extra request blames the caller, and a wrong answer the callee. A fault's effects come after
//! it, so the component that deviates first had right inputs.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Serialize;

use super::{
    Oracles, Play,
    file::Oracle,
    patterns,
    secrets::Secrets,
    sorting::{self, Messages, Place, Seen, Side, Sorted},
};
use crate::tap::{Architecture, Call, Ending, Link, Micros, Sight};

/// A caller that gives up makes those behind it give up within this time.
const CASCADE: Micros = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    WrongRequest,
    MissingCall,
    ExtraCall,
    WrongStatus,
    NoAnswer,
    WrongAnswer,
    ScriptFailed,
    Slow,
}

#[derive(Clone, Debug, Serialize)]
pub struct Deviation {
    pub kind: Kind,
    pub action: String,
    pub tap: String,
    pub call: String,
    pub message: String,
    /// Who is at fault if no other deviation caused this one.
    pub suspects: Vec<String>,
    /// A busy machine or a new connection can cause it too, so it counts only if it repeats.
    #[serde(skip)]
    pub may_be_chance: bool,
    /// By how much a time is over its limit.
    #[serde(skip)]
    pub excess: Micros,
    #[serde(skip)]
    time: Micros,
}

impl Deviation {
    pub fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.action, &self.tap, &self.call) == (other.kind, &other.action, &other.tap, &other.call)
    }
}

/// The cause first: in the order of time, and then what was only slow, the worst first.
pub fn deviations(oracles: &Oracles, play: &Play, architecture: &Architecture) -> Vec<Deviation> {
    let secrets = &Secrets::of(&[play]);
    let known = oracles.calls.iter().into_group_map_by(|oracle| (oracle.action.clone(), oracle.tap.clone()));
    let sorted = &Sorted::new(play, architecture, |action, tap, call| {
        let known = known.get(&(action.to_owned(), tap.to_owned())).into_iter().flatten();
        let chosen = patterns::choose(call, known.map(|oracle| oracle.call.as_str()));
        chosen.map_or_else(|| patterns::guess(call, play, secrets), str::to_owned)
    });
    let mut judge = Judge { play, sorted, architecture, secrets, found: Vec::new() };
    let by_action = oracles.calls.iter().into_group_map_by(|oracle| &oracle.action);
    for (index, (action, _)) in play.actions.iter().enumerate() {
        let expected = by_action.get(action).map_or(&[][..], Vec::as_slice);
        expected.iter().for_each(|oracle| judge.calls(oracle));
        judge.missing(expected, play.actions.get(index + 1).map_or(play.end, |(_, start)| *start));
    }
    let expected: HashSet<_> = oracles.calls.iter().map(Oracle::place).collect();
    for (place, calls) in sorted.calls.iter().filter(|(place, _)| !expected.contains(place)) {
        judge.surplus(place, calls, 0);
    }
    if let Some((failure, (action, _))) = play.failure.as_ref().zip(play.actions.last()) {
        let entrance = &architecture.links[architecture.entrance];
        let place = Place { action: action.clone(), tap: entrance.name(), call: patterns::ANY.to_owned() };
        judge.note(Kind::ScriptFailed, &place, entrance, play.end, failure.clone());
    }
    let rank = |found: &Deviation| (found.kind == Kind::Slow, std::cmp::Reverse(found.excess), found.time);
    judge.found.into_iter().sorted_by_key(rank).collect()
}

struct Judge<'a> {
    play: &'a Play,
    sorted: &'a Sorted<'a>,
    architecture: &'a Architecture,
    secrets: &'a Secrets,
    found: Vec<Deviation>,
}

impl<'a> Judge<'a> {
    fn note(&mut self, kind: Kind, place: &Place, link: &Link, time: Micros, message: String) -> &mut Deviation {
        let suspects = match kind {
            Kind::WrongRequest | Kind::MissingCall | Kind::ExtraCall => self.architecture.around(&link.from),
            Kind::Slow => self.architecture.behind(&link.to),
            _ => self.architecture.around(&link.to),
        };
        let is_a_count = matches!(kind, Kind::MissingCall | Kind::ExtraCall);
        let Place { action, tap, call } = place.clone();
        self.found.push_mut(Deviation {
            kind,
            action,
            tap,
            call,
            message,
            suspects: suspects.into_iter().map(str::to_owned).collect(),
            may_be_chance: kind == Kind::Slow || (is_a_count && link.sight == Sight::Times),
            excess: 0,
            time,
        })
    }

    fn seen(&self, oracle: &Oracle) -> &'a [Seen<'a>] {
        self.sorted.calls.get(&oracle.place()).map_or(&[], Vec::as_slice)
    }

    fn link(&self, call: &Call) -> &'a Link {
        &self.architecture.links[call.link]
    }

    fn calls(&mut self, oracle: &Oracle) {
        let (place, calls) = (&oracle.place(), self.seen(oracle));
        let Some(link) = calls.first().map(|seen| self.link(seen.call)) else { return };
        if let Some([_, most]) = oracle.count {
            self.surplus(place, calls, most);
        }
        let is_allowed = |seen: &&Seen| match seen.call.ending {
            Ending::Passed => true,
            Ending::Status(status) => oracle.statuses.is_empty() || oracle.statuses.contains(&status),
            Ending::Broken | Ending::Unanswered => oracle.statuses.contains(&Oracle::NO_ANSWER),
        };
        if let Some(seen) = calls.iter().find(|seen| !is_allowed(seen)) {
            self.ending(oracle, seen.call);
        }
        self.values(oracle, link, Side::Request, &Messages::new(calls.iter(), Side::Request));
        self.values(oracle, link, Side::Answer, &Messages::new(calls.iter().filter(is_allowed), Side::Answer));

        let own_ms = calls.iter().map(|seen| seen.own).sum::<u64>() as f64 / 1e3;
        if let Some(limit) = oracle.longest_ms.filter(|limit| own_ms > *limit) {
            let usual = oracle.usual_ms.map(|usual| format!(", and {usual} ms is usual")).unwrap_or_default();
            let message = format!("{} took {own_ms:.0} ms by itself; the limit is {limit} ms{usual}", link.to);
            self.note(Kind::Slow, place, link, calls[0].call.start, message).excess =
                ((own_ms - limit) * 1e3) as Micros;
        }
    }

    fn surplus(&mut self, place: &Place, calls: &[Seen], most: usize) {
        let Some(first) = calls.get(most).filter(|seen| !self.link(seen.call).is_scripts) else { return };
        let expected = if most == 0 { "none".to_owned() } else { format!("at most {most}") };
        let message = format!("{}, expected {expected}", counted(calls.len()));
        self.note(Kind::ExtraCall, place, self.link(first.call), first.call.start, message);
    }

    fn ending(&mut self, oracle: &Oracle, call: &'a Call) {
        let (place, link) = (&oracle.place(), self.link(call));
        match call.ending {
            Ending::Status(status) => {
                let message = format!("status {status}, expected {}", oracle.statuses.iter().join(" or "));
                self.note(Kind::WrongStatus, place, link, call.end, message);
            }
            Ending::Unanswered => {
                let awaited = |outer: &&'a Call| {
                    sorting::children(outer, self.play, self.architecture).find(|inner| {
                        inner.end >= outer.end
                            || (inner.ending == Ending::Unanswered && inner.end + CASCADE > outer.end)
                    })
                };
                let last = std::iter::successors(Some(call), awaited).last().unwrap_or(call);
                let late = self.link(last);
                let message = format!("no answer in {} ms, while {} was at work", call.time() / 1000, late.to);
                self.note(Kind::NoAnswer, place, late, last.start + 1, message);
            }
            _ => {
                self.note(Kind::NoAnswer, place, link, call.end, "the connection failed or was broken off".to_owned());
            }
        }
    }

    fn values(&mut self, oracle: &Oracle, link: &Link, side: Side, messages: &Messages) {
        let kind = if side == Side::Request { Kind::WrongRequest } else { Kind::WrongAnswer };
        for (name, rule) in oracle.rules(side) {
            let values = messages.values(name);
            let source = rule.same_as.as_ref().and_then(|source| self.sorted.sources.get(source));
            let fields = values.iter().map(|(_, field)| field).collect_vec();
            if let Some((position, expected)) = rule.judge(&fields, source.map(|(_, held)| held.as_slice())) {
                let (time, field) = &values[position];
                let message =
                    format!("the {}'s {name} is {}, expected {expected}", side.word(), self.secrets.shown(field));
                self.note(kind, &oracle.place(), link, *time, message);
            }
        }
    }

    /// A call that is not made has no time. It was due before the next one, and before its caller answered.
    fn missing(&mut self, expected: &[&Oracle], action_end: Micros) {
        let architecture = self.architecture;
        let link_of = |oracle: &Oracle| architecture.links.iter().find(|link| link.name() == oracle.tap);
        let least =
            |oracle: &Oracle, link: &Link| oracle.count.map_or(usize::from(link.is_scripts), |[least, _]| least);
        let lacking = expected.iter().enumerate().filter_map(|(at, oracle)| Some((at, *oracle, link_of(oracle)?)));
        let lacking = lacking.filter(|(_, oracle, link)| self.seen(oracle).len() < least(oracle, link)).collect_vec();
        for &(at, oracle, link) in lacking.iter().filter(|(_, _, link)| !link.is_scripts) {
            let callers = architecture.around(&link.from);
            let leads_there = |link: &Link| callers.contains(&link.to.as_str());
            // A component that was not called cannot call on.
            let was_asked_for = |other: &Link| !other.is_scripts || self.play.failure.is_some();
            if lacking.iter().any(|(earlier, _, other)| *earlier < at && leads_there(other) && was_asked_for(other)) {
                continue;
            }
            let made = self.seen(oracle).len();
            let next =
                expected[at + 1..].iter().filter_map(|later| self.seen(later).first()).map(|seen| seen.call.start);
            let inputs = expected[..at].iter().flat_map(|earlier| self.seen(earlier)).map(|seen| seen.call);
            let answered = inputs.filter(|call| leads_there(self.link(call))).map(|call| call.end).max();
            let due = next.min().filter(|_| made == 0).into_iter().chain(answered).min().unwrap_or(action_end);
            let message = format!("{}, expected at least {}", counted(made), least(oracle, link));
            self.note(Kind::MissingCall, &oracle.place(), link, due.saturating_sub(1), message);
        }
    }
}

fn counted(calls: usize) -> String {
    format!("{calls} call{}", if calls == 1 { "" } else { "s" })
}
