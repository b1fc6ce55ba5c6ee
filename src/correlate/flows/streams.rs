//! Which messages a user waits for, and how it knows them among those for others.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use itertools::Itertools;
use regex::Regex;

use crate::{
    correlate::{
        Correlator,
        shapes::{is_distinctive, is_token, same, tokens},
        traffic::{Aligned, BINARY},
        variables::{self, Definition},
    },
    session::{Request, Role, Stream, StreamAct},
    value::{Generator, Text},
};

const MOST_KIND_MARKS: usize = 3;
const MOST_RIVALS: usize = 256;

/// A JSON member with a plain word for its value, or such a word at the start of a message.
static KIND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""[\w-]+": ?"[A-Za-z_.:/-]{1,40}"|^\d*\[?"?[A-Za-z_-]{2,40}|^\d{1,2}\b"#).expect("valid")
});

impl Correlator<'_> {
    pub(super) fn add_streams(&mut self, requests: &mut [Request], read: &HashSet<usize>) -> HashSet<usize> {
        let mut numbers: HashMap<usize, usize> = HashMap::new();
        let mut unread: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut unanswered = HashSet::new();
        let (mut idle, mut is_open) = (HashSet::new(), false);
        for (at, aligned) in self.traffic.iter().enumerate() {
            let (sample, next) = (aligned.first(), numbers.len() + 1);
            if aligned.role == Role::Document {
                requests[at].ends_streams = std::mem::take(&mut is_open);
            }
            if !sample.opens_stream() && !sample.is_message() {
                continue;
            }
            let number = *numbers.entry(sample.exchange.connection).or_insert(next);
            let act = if sample.opens_stream() {
                is_open = true;
                if sample.reply.status == 101 { StreamAct::OpenSocket } else { StreamAct::OpenEvents }
            } else if !sample.is_received() {
                unanswered.insert(number);
                StreamAct::Send { binary: sample.exchange.headers.media_type() == BINARY }
            } else {
                let rivals = unread.entry(number).or_default();
                let own = self.own_marks(at);
                // The app's answer is waited for: the first message after a send, and the last that concerns this user.
                let is_last_of_step = self.traffic[at + 1..]
                    .iter()
                    .take_while(|later| later.step == aligned.step)
                    .take(MOST_RIVALS)
                    .all(|later| !later.first().is_received());
                let answers = self.traffic[..at]
                    .iter()
                    .rev()
                    .take_while(|earlier| earlier.step == aligned.step)
                    .take(MOST_RIVALS)
                    .any(Aligned::is_by_user);
                let is_awaited = read.contains(&at)
                    || (answers && (unanswered.remove(&number) || (is_last_of_step && !own.is_empty())));
                if !is_awaited {
                    rivals.push(at);
                    idle.insert(at);
                    continue;
                }
                StreamAct::Receive { marks: self.kind_marks(at, rivals).into_iter().chain(own).collect() }
            };
            requests[at].stream = Some(Stream { number, act });
            requests[at].checks.retain(|check| !check.absent);
        }
        // The next iteration is a new visit.
        if let Some(first) = requests.first_mut() {
            first.ends_streams |= !numbers.is_empty();
        }
        idle
    }

    /// The user's own data and ids that a message holds, which tell it from those about other users.
    fn own_marks(&self, at: usize) -> Vec<Text> {
        let holds = |values: &[String]| {
            let mut messages = self.traffic[at].opened().zip(values);
            !same(values)
                && messages.all(|(reply, value)| {
                    is_distinctive(value) && StreamAct::fits(reply.text(), std::slice::from_ref(value))
                })
        };
        let is_earlier = |definition: &Definition| match definition {
            Definition::Generated(made, Generator::Uuid | Generator::Random { .. }) => *made < at,
            definition => definition.response().is_some_and(|from| from < at),
        };
        let variables = self.variables.all.iter().enumerate().rev().take(4096);
        let mut ids = variables
            .filter(|(_, variable)| is_earlier(&variable.definition) && !variable.droppable && holds(&variable.values));
        let id = ids.find(|(_, variable)| variable.own_object || variable.values.iter().any(|value| is_token(value)));
        // A cell may come back as HTML, so an id is the safer mark.
        let cell = || self.entries.used().find(|column| holds(&column.values)).map(|column| column.text());
        id.map(|(index, _)| variables::reference(index)).or_else(cell).into_iter().collect()
    }

    /// Constant pieces of a message that tell it from the unread ones before it.
    fn kind_marks(&self, at: usize, rivals: &[usize]) -> Vec<Text> {
        let messages = self.traffic[at].opened().collect_vec();
        let pieces = KIND.find_iter(messages[0].text()).map(|found| found.as_str()).take(64);
        let is_constant = |piece: &&str| {
            messages.iter().all(|reply| reply.text().contains(piece))
                && !tokens(piece).any(|word| is_token(word) || self.entries.is_data(word))
        };
        let pieces = pieces.filter(is_constant).collect_vec();
        let mut rivals =
            rivals.iter().rev().take(MOST_RIVALS).map(|&rival| self.traffic[rival].first().reply.open()).collect_vec();
        let mut marks = Vec::new();
        while let Some(best) =
            pieces.iter().min_by_key(|piece| rivals.iter().filter(|rival| rival.text().contains(**piece)).count())
        {
            let before = rivals.len();
            rivals.retain(|rival| rival.text().contains(best));
            if marks.len() == MOST_KIND_MARKS || (rivals.len() == before && !marks.is_empty()) {
                break;
            }
            marks.push(Text::literal(best));
        }
        marks
    }
}
