//! Pairs each request of the first replay with its counterpart in the others.

use std::collections::{HashMap, HashSet, VecDeque};

use itertools::{EitherOrBoth, Itertools};

use super::Sample;
use crate::{correlate::shapes::tokens, session::Role, value::json::Node};

/// How many waiting requests of the same shape are compared with each one.
const WINDOW: usize = 32;

type Groups<'a> = Vec<Vec<Sample<'a>>>;

/// Returns the matched requests, and each replay's leftovers. Fails with the first page or form
/// submission that has no counterpart.
pub fn match_up(replays: Groups<'_>) -> Result<(Groups<'_>, Groups<'_>), Box<Sample<'_>>> {
    let partners = replays[1..].iter().map(|other| partners(&replays[0], other)).collect_vec();
    let mut slots = replays.into_iter().map(|replay| replay.into_iter().map(Some).collect_vec()).collect_vec();
    let mut matched = Vec::new();
    for index in 0..slots[0].len() {
        let indexes: Option<Vec<_>> =
            std::iter::once(Some(index)).chain(partners.iter().map(|partners| partners[index])).collect();
        if let Some(indexes) = indexes {
            matched.push(slots.iter_mut().zip(indexes).filter_map(|(replay, index)| replay[index].take()).collect());
        }
    }
    let is_needed = |sample: &Sample| {
        sample.role == Role::Document || (sample.role == Role::Frame && sample.exchange.method != "GET")
    };
    if let Some(stray) = slots.iter_mut().flatten().find_map(|slot| slot.take_if(|sample| is_needed(sample))) {
        return Err(Box::new(stray));
    }
    Ok((matched, slots.into_iter().map(|replay| replay.into_iter().flatten().collect()).collect()))
}

/// For each sample of `first`, the index of its counterpart in `other`.
fn partners(first: &[Sample], other: &[Sample]) -> Vec<Option<usize>> {
    let mut pairing = Pairing {
        first,
        other,
        partners: vec![None; first.len()],
        taken: vec![false; other.len()],
        messages_are_done: false,
    };
    pairing.documents();
    pairing.pass(
        |sample| sample.is_message().then(|| (sample.page, sample.step, sample.skeleton())),
        |sample, _| sample.is_message(),
    );
    pairing.pass(|sample| (sample.page, sample.step), |a, b| a.is_message() && are_of_a_kind(a, b));
    pairing.pass(|sample| sample.page, |a, b| a.is_message() && are_of_a_kind(a, b));
    pairing.messages_are_done = true;
    pairing.pass(|sample| (sample.page, sample.exchange.url.clone(), sample.exchange.body.clone()), |_, _| true);
    pairing.pass(|sample| (sample.page, sample.exchange.url.clone()), |_, _| true);
    // Which page gets to ask for an icon or a font is a race.
    pairing.pass(|sample| sample.exchange.url.clone(), |sample, _| sample.role == Role::Resource);
    // Two files that both replays know are two files, whichever of them each happened to ask for again.
    let [known_to_first, known_to_other] =
        [first, other].map(|replay| replay.iter().map(|sample| &sample.exchange.url).collect::<HashSet<_>>());
    let are_two_files = |a: &Sample, b: &Sample| {
        a.role == Role::Resource && known_to_other.contains(&a.exchange.url) && known_to_first.contains(&b.exchange.url)
    };
    pairing.pass(
        |sample| (sample.page, shape(sample), query_names(sample)),
        |a, b| differ_in_values(a, b) && !are_two_files(a, b),
    );
    pairing.pass(|sample| (sample.page, sample.reply.url.path().to_owned()), |_, _| true);
    pairing.pass(
        |sample| (sample.page, sample.step, shape(sample), query_names(sample)),
        |a, b| a.role != Role::Resource && one_segment_differs(a, b),
    );
    pairing.partners
}

struct Pairing<'a> {
    first: &'a [Sample<'a>],
    other: &'a [Sample<'a>],
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
    messages_are_done: bool,
}

impl Pairing<'_> {
    /// Documents pair up in order, for as long as they are alike.
    fn documents(&mut self) {
        let documents =
            |samples: &[Sample]| samples.iter().positions(|sample| sample.role == Role::Document).collect_vec();
        let outline = |sample: &Sample<'_>| (sample.exchange.method.clone(), sample.reply.status / 100);
        for pair in documents(self.first).into_iter().zip_longest(documents(self.other)) {
            match pair {
                EitherOrBoth::Both(a, b) if outline(&self.first[a]) == outline(&self.other[b]) => self.join(a, b),
                _ => break,
            }
        }
    }

    /// Pairs the requests that have the same key and `may_pair`, each with the most alike.
    fn pass<K: Eq + std::hash::Hash>(
        &mut self,
        key: impl Fn(&Sample) -> K,
        may_pair: impl Fn(&Sample, &Sample) -> bool,
    ) {
        let full_key =
            |sample: &Sample| (sample.role, sample.exchange.method.clone(), sample.reply.url.origin(), key(sample));
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, sample) in self.other.iter().enumerate().filter(|(index, sample)| {
            !self.taken[*index] && sample.role != Role::Document && sample.is_message() != self.messages_are_done
        }) {
            waiting.entry(full_key(sample)).or_default().push_back(index);
        }
        for (index, sample) in self.first.iter().enumerate() {
            let Some(queue) = self.partners[index].is_none().then(|| waiting.get_mut(&full_key(sample))).flatten()
            else {
                continue;
            };
            let candidates =
                queue.iter().take(WINDOW).enumerate().filter(|(_, other)| may_pair(sample, &self.other[**other]));
            let alone = queue.len() == 1;
            let best = candidates
                .rev()
                .max_by_key(|(_, other)| if alone { 0 } else { likeness(sample, &self.other[**other]) });
            if let Some(other) = best.map(|(position, _)| position).and_then(|position| queue.remove(position)) {
                self.join(index, other);
            }
        }
    }

    fn join(&mut self, first: usize, other: usize) {
        self.partners[first] = Some(other);
        self.taken[other] = true;
    }
}

/// Whether two messages differ in no more than values.
fn are_of_a_kind(a: &Sample, b: &Sample) -> bool {
    match [a, b].map(|sample| Node::parse(sample.message().trim_start_matches(|c: char| c.is_ascii_digit()))) {
        [Some(a), Some(b)] => {
            a.members().map(|(key, _)| key).eq(b.members().map(|(key, _)| key)) && a.items().len() == b.items().len()
        }
        _ => a.skeleton().split(' ').next() == b.skeleton().split(' ').next() || a.step == b.step,
    }
}

fn shape(sample: &Sample) -> (usize, String) {
    (sample.reply.url.path().matches('/').count(), sample.reply.headers.media_type())
}

fn query_names(sample: &Sample) -> Vec<String> {
    let items = sample.reply.url.query().unwrap_or_default().split('&');
    items.filter_map(|item| item.split_once('=')).map(|(name, _)| name.to_owned()).sorted().dedup().collect()
}

fn differing_segments<'a>(a: &'a Sample, b: &'a Sample) -> impl Iterator<Item = (&'a str, &'a str)> {
    a.reply.url.path().split('/').zip(b.reply.url.path().split('/')).filter(|(a, b)| a != b)
}

/// `/orders/7` and `/orders/8` are one request. `/api/cart` and `/api/news` are two.
fn differ_in_values(a: &Sample, b: &Sample) -> bool {
    let is_value = |segment: &str| segment.contains(|c: char| c.is_ascii_digit());
    differing_segments(a, b).all(|(a, b)| is_value(a) || is_value(b))
}

fn one_segment_differs(a: &Sample, b: &Sample) -> bool {
    differing_segments(a, b).count() == 1
}

fn likeness(a: &Sample, b: &Sample) -> usize {
    const COMPARED_BYTES: usize = 2048;
    let text = |sample: &Sample| {
        let received = sample.is_received().then(|| sample.reply.open());
        let content = received.as_ref().map_or(&sample.body[..], |reply| reply.text().as_bytes());
        format!("{} {}", sample.exchange.url, String::from_utf8_lossy(&content[..content.len().min(COMPARED_BYTES)]))
    };
    let (a, b) = (text(a), text(b));
    tokens(&a).collect::<HashSet<_>>().intersection(&tokens(&b).collect()).count()
}
