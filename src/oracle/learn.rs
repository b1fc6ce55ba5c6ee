//! From plays of a sound app to oracles.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Play,
    fields::Field,
    file::Oracle,
    patterns,
    rule::Rule,
    secrets::Secrets,
    sorting::{self, COLUMN, Messages, Place, Seen, Side, Sorted},
};
use crate::{
    names::stems,
    tap::{Architecture, Ending, Sight},
};

const MOST_FIELDS: usize = 300;
/// How many of the earliest fields that held a value are tried as its source.
const MOST_CANDIDATES: usize = 16;
/// Shorter values are often equal by chance.
const SHORTEST_TELLING_VALUE: usize = 4;

/// A time is too long above its upper quartile times the factor, plus the slack.
const TIME_FACTOR: f64 = 1.5;
const TIME_SLACK_MS: f64 = 25.0;

/// From the plays of one test case, in the order in which they were made.
pub fn learn(plays: &[Play], architecture: &Architecture) -> Vec<Oracle> {
    let secrets = &Secrets::of(&plays.iter().collect_vec());
    let mut guesses: HashMap<(String, String), Vec<HashSet<String>>> = HashMap::new();
    for (number, play) in plays.iter().enumerate() {
        for (action, tap, call) in sorting::placed(play, architecture) {
            let by_play = guesses.entry((action.to_owned(), tap)).or_insert_with(|| vec![HashSet::new(); plays.len()]);
            by_play[number].insert(patterns::guess(call, play, secrets));
        }
    }
    let known: HashMap<_, _> = guesses.into_iter().map(|(key, guesses)| (key, patterns::learn(&guesses))).collect();
    let pattern = |action: &str, tap: &str, call: &_| {
        let known = known[&(action.to_owned(), tap.to_owned())].iter().map(String::as_str);
        patterns::choose(call, known).unwrap_or(patterns::ANY).to_owned()
    };
    let sorted = plays.iter().map(|play| Sorted::new(play, architecture, pattern)).collect_vec();
    let Some(first) = sorted.first() else { return Vec::new() };
    let mut holders: HashMap<&str, Vec<&str>> = HashMap::new();
    for (source, (_, values)) in &first.sources {
        values.iter().dedup().for_each(|value| holders.entry(value).or_default().push(source));
    }
    let learner = Learner { sorted: &sorted, holders, secrets, architecture };
    let order: HashMap<_, _> = plays[0].actions.iter().map(|(name, _)| name).zip(0..).collect();
    // The last play's order, as the first may have filled caches.
    let places = sorted.iter().rev().flat_map(|play| play.calls.keys()).unique();
    places.sorted_by_key(|place| order.get(&place.action)).map(|place| learner.oracle(place)).collect()
}

struct Learner<'a> {
    sorted: &'a [Sorted<'a>],
    /// For each value of the first play, the sources that held it, the earliest first.
    holders: HashMap<&'a str, Vec<&'a str>>,
    secrets: &'a Secrets,
    architecture: &'a Architecture,
}

impl Learner<'_> {
    fn oracle(&self, place: &Place) -> Oracle {
        let plays = self.sorted.iter().map(|play| play.calls.get(place).map_or(&[][..], Vec::as_slice)).collect_vec();
        let all = || plays.iter().copied().flatten();
        let link = &self.architecture.links[all().next().map_or(0, |seen| seen.call.link)];
        let own_ms = |calls: &&[Seen]| calls.iter().map(|seen| seen.own).sum::<u64>() as f64 / 1e3;
        let times = plays.iter().filter(|calls| !calls.is_empty()).map(own_ms).sorted_by(f64::total_cmp).collect_vec();
        let status = |seen: &Seen| match seen.call.ending {
            Ending::Status(status) => Some(status),
            Ending::Passed => None,
            Ending::Broken | Ending::Unanswered => Some(Oracle::NO_ANSWER),
        };
        Oracle {
            action: place.action.clone(),
            tap: place.tap.clone(),
            call: place.call.clone(),
            count: (!link.is_scripts).then(|| count(&plays, link.sight)),
            statuses: all().filter_map(status).sorted().dedup().collect(),
            usual_ms: Some((times[times.len() / 2] * 10.0).round() / 10.0),
            longest_ms: Some((times[(times.len() - 1) * 3 / 4] * TIME_FACTOR + TIME_SLACK_MS).ceil()),
            request: if link.is_scripts { IndexMap::new() } else { self.rules(place, Side::Request, &plays) },
            answer: self.rules(place, Side::Answer, &plays),
        }
    }

    fn rules(&self, place: &Place, side: Side, plays: &[&[Seen]]) -> IndexMap<String, Rule> {
        let messages = plays.iter().map(|calls| Messages::new(calls.iter(), side)).collect_vec();
        let plays_with = messages.iter().flat_map(Messages::names).counts();
        // A key that not every play has may itself be a value, such as an id.
        let is_lasting =
            |name: &&str| plays_with[name] == plays.len() && name.split('.').all(|key| self.secrets.is_open(key));
        let rule = |name: &str| {
            let fields = |messages: &Messages| messages.values(name).into_iter().map(|(_, field)| field).collect_vec();
            let values = messages.iter().map(fields).collect_vec();
            let source = self.source(&place.source(side, name), &values);
            (name.to_owned(), Rule::learn(&values, source, self.secrets))
        };
        messages[0].names().filter(is_lasting).take(MOST_FIELDS).map(rule).collect()
    }

    /// The earliest column or field that held this field's values in every play, unless that may be chance.
    fn source(&self, own: &str, plays: &[Vec<Field>]) -> Option<String> {
        let valued = || plays.iter().flatten().filter(|field| field.has_value());
        let first = valued().next()?;
        let is_constant = plays.iter().map(|fields| fields.iter().map(|field| &field.text).collect_vec()).all_equal();
        let always_held = |source: &str| {
            self.sorted.iter().all(|play| {
                let pair = play.sources.get(source).zip(play.sources.get(own));
                pair.is_some_and(|((then, held), (now, values))| {
                    then < now && values.iter().all(|value| held.binary_search(value).is_ok())
                })
            })
        };
        let is_long = valued()
            .all(|field| field.text.len() >= SHORTEST_TELLING_VALUE && field.text != "true" && field.text != "false");
        let is_telling = |source: &str| {
            let last_key = |name: &str| stems(name.rsplit(['.', ' ']).next().unwrap_or_default());
            // The ids of two tables move in step for a while.
            let are_namesakes = last_key(source).iter().any(|stem| stem != "id" && last_key(own).contains(stem));
            (is_long || are_namesakes) && (!is_constant || source.starts_with(COLUMN) || !self.secrets.may_show(first))
        };
        let candidates = self.holders.get(first.text.as_str())?.iter().take(MOST_CANDIDATES);
        candidates.copied().find(|source| is_telling(source) && always_held(source)).map(str::to_owned)
    }
}

/// A relay's turns include those of setting connections up, so their number is never exact.
fn count(plays: &[&[Seen]], sight: Sight) -> [usize; 2] {
    let (least, most) = plays.iter().map(|calls| calls.len()).minmax().into_option().unwrap_or_default();
    let margin = most - least + if sight == Sight::Times { 2 + most / 5 } else { 0 };
    [least.saturating_sub(margin).max(least.min(1)), most + margin]
}
