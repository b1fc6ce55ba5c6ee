//! A request that was sent again until its answer changed is one request, with a sign that says "done".

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use itertools::Itertools;

use super::Sample;
use crate::{
    correlate::{
        shapes::{is_number, is_token, is_word, stems, tokens},
        sources::is_plain_key,
    },
    recording::Time,
    session::Role,
    value::{
        Cut, Extractor, Until,
        json::{Node, Step},
    },
};

/// A shorter pause is a page working through a list, and no timer. In microseconds.
const SHORTEST_PAUSE: Time = 40_000;
const PAUSES_MS: [u64; 7] = [100, 250, 500, 1000, 2000, 5000, 10_000];
const MOST_SIGNS: usize = 24;
const DEEPEST_SIGN: usize = 4;

/// Words with which answers speak of a job's progress.
static STATE_WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    stems("status state phase progress percent done ready finished complete completed success succeeded")
});

#[derive(Clone, Debug, PartialEq)]
pub enum Done {
    Status,
    /// The extractor finds this value, or with `None` any.
    Value(Extractor, Option<String>),
}

/// Puts the earlier requests of each poll inside its last one.
pub fn fold(samples: Vec<Sample>) -> Vec<Sample> {
    let runs = runs(&samples);
    let mut slots = samples.into_iter().map(Some).collect_vec();
    for run in runs {
        let members = run.iter().filter_map(|&index| slots[index].as_ref()).collect_vec();
        let Some((last, earlier)) = members.split_last().filter(|(_, earlier)| !earlier.is_empty()) else { continue };
        if !signs(last, earlier).is_empty() {
            let mut members = run.iter().filter_map(|&index| slots[index].take()).collect_vec();
            slots[run[run.len() - 1]] = members.pop().map(|last| Sample { polls: members, ..last });
        }
    }
    slots.into_iter().flatten().collect()
}

/// Requests that are alike and follow each other within one step, with no other write or page between them.
fn runs(samples: &[Sample]) -> Vec<Vec<usize>> {
    let mut runs: Vec<Vec<usize>> = Vec::new();
    let mut open: HashMap<String, usize> = HashMap::new();
    for (index, sample) in samples.iter().enumerate() {
        if sample.role == Role::Resource || sample.is_message() || sample.opens_stream() {
            continue;
        }
        let likeness = likeness(sample);
        let follows = |run: &usize| {
            let previous = runs[*run].last().map(|&previous| &samples[previous]);
            // A redirect to the same address is followed, however slowly, and not polled.
            previous
                .is_some_and(|previous| previous.response.began <= sample.started() && !previous.response.is_redirect())
        };
        let run = open.get(&likeness).copied().filter(follows).unwrap_or_else(|| {
            runs.push(Vec::new());
            runs.len() - 1
        });
        runs[run].push(index);
        if sample.writes() || sample.role == Role::Document {
            open.clear();
        }
        open.insert(likeness, run);
    }
    runs
}

/// The request without what a clock, a counter or chance may have put into it.
fn likeness(sample: &Sample) -> String {
    let url = &sample.reply.url;
    let body = String::from_utf8_lossy(&sample.body);
    let plain = tokens(url.query().unwrap_or_default()).chain(tokens(&body));
    let plain = plain.filter(|token| !is_token(token) && !token.contains(|c: char| c.is_ascii_digit())).join("");
    format!("{} {:?} {} {} {plain}", sample.step, sample.role, sample.exchange.method, &url[..url::Position::AfterPath])
}

fn pauses<'a>(last: &'a Sample, earlier: &'a [&Sample]) -> impl Iterator<Item = Time> {
    let all = earlier.iter().map(|sample| (sample.started(), sample.response.began)).chain([(last.started(), 0)]);
    all.tuple_windows().map(|((_, answered), (next, _))| next - answered)
}

fn speaks_of_state(text: &str) -> bool {
    stems(text).iter().any(|word| STATE_WORDS.contains(word))
}

/// What tells the last answer from all before it, the best first.
fn signs(last: &Sample, earlier: &[&Sample]) -> Vec<Done> {
    let is_paced = pauses(last, earlier).all(|pause| pause >= SHORTEST_PAUSE);
    let is_identical = |sample: &&Sample| sample.exchange.url == last.exchange.url && sample.body == last.body;
    // Otherwise it may as well be a page that fetches or saves one thing after another.
    let is_surely_a_poll = is_paced || (earlier.iter().all(is_identical) && !last.writes() && last.role == Role::Call);
    let alike = earlier.iter().filter(|sample| sample.reply.status == last.reply.status).collect_vec();
    if last.reply.status >= 400 || earlier.iter().any(|sample| [401, 407].contains(&sample.reply.status)) {
        return Vec::new();
    }
    if alike.is_empty() {
        let is_accepted = earlier.iter().all(|sample| sample.reply.status == 202);
        return (is_surely_a_poll || is_accepted).then_some(Done::Status).into_iter().collect();
    }
    let (done, alike) = (last.reply.open(), alike.iter().map(|sample| sample.reply.open()).collect_vec());
    let mut signs = Vec::new();
    if let Some(root) = done.json() {
        for (path, value) in leaves(root, &[]) {
            let is_state =
                matches!(path.last(), Some(Step::Key(key)) if speaks_of_state(key)) || speaks_of_state(value);
            let extractor = Extractor::Json(path);
            let before = alike.iter().map(|reply| extractor.extract(reply, &|_| None).ok()).collect_vec();
            let is_name =
                value.len() <= 32 && value.chars().all(|c| c.is_alphabetic() || "_- ".contains(c)) && !value.is_empty();
            if (is_name || (is_state && is_number(value)))
                && before.iter().all(|before| before.as_deref() != Some(value))
            {
                signs.push((is_state, Done::Value(extractor.clone(), Some(value.to_owned()))));
            }
            if before.iter().all(Option::is_none) {
                signs.push((false, Done::Value(extractor, None)));
            }
        }
    } else {
        let words = tokens(done.text()).filter(|word| is_word(word) && word.len() > 3 && !is_token(word));
        let known: HashSet<_> = alike.iter().flat_map(|reply| tokens(reply.text())).collect();
        let new = words.filter(|word| !known.contains(word) && word.chars().all(|c| c.is_ascii_alphabetic())).unique();
        for word in new.take(MOST_SIGNS * 4).filter(|word| alike.iter().all(|reply| !reply.text().contains(word))) {
            let cut = Cut { after: word.to_owned(), until: Until::AnyOf(" <\"\n".to_owned()) };
            signs.push((speaks_of_state(word), Done::Value(Extractor::Body(cut), None)));
        }
    }
    signs.sort_by_key(|(is_state, sign)| (!is_state, matches!(sign, Done::Value(_, None))));
    signs
        .into_iter()
        .filter(|(is_state, _)| *is_state || is_surely_a_poll)
        .map(|(_, sign)| sign)
        .take(MOST_SIGNS)
        .collect()
}

fn leaves<'a>(node: &'a Node, path: &[Step]) -> Vec<(Vec<Step>, &'a str)> {
    let members =
        node.members().filter(|(key, _)| is_plain_key(key)).map(|(key, value)| (Step::Key(key.to_owned()), value));
    let children =
        members.chain(node.items().first().map(|item| (Step::Index(0), item))).filter(|_| path.len() < DEEPEST_SIGN);
    let below = children.take(MOST_SIGNS * 4).flat_map(|(step, child)| leaves(child, &[path, &[step]].concat()));
    node.scalar().map(|value| (path.to_vec(), value)).into_iter().chain(below).collect()
}

/// The sign that fits every replay, and the pause. `None` if no replay polled.
pub fn polling(samples: &[Sample]) -> Option<(Option<Done>, u64)> {
    let polled = samples
        .iter()
        .filter(|sample| !sample.polls.is_empty())
        .map(|sample| (sample, sample.polls.iter().collect_vec()));
    let polled = polled.collect_vec();
    let mut all_signs =
        polled.iter().flat_map(|(last, earlier)| signs(last, earlier)).sorted_by_key(|sign| *sign == Done::Status);
    let is_done = |sign: &Done, sample: &Sample| {
        sample.reply.status == samples[0].reply.status
            && match sign {
                Done::Status => true,
                Done::Value(extractor, done) => extractor
                    .extract(&sample.reply.open(), &|_| None)
                    .is_ok_and(|state| done.as_ref().is_none_or(|done| *done == state)),
            }
    };
    let sign = all_signs.find(|sign| {
        samples.iter().all(|last| is_done(sign, last) && last.polls.iter().all(|poll| !is_done(sign, poll)))
    });
    let shortest = polled.iter().flat_map(|(last, earlier)| pauses(last, earlier)).min()?.unsigned_abs() / 1000;
    // Rounded, so that the same app gives the same script.
    let pause = PAUSES_MS.into_iter().min_by_key(|pause| pause.max(&shortest) * 1000 / pause.min(&shortest).max(&1))?;
    Some((sign, pause))
}
