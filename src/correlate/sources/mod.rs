//! Where values come from, and which source to trust when several fit every replay.

mod boundaries;
mod candidates;
mod clock;
mod contents;
mod cookies;
mod counters;
mod derived;
mod digests;
mod echoes;
mod forms;
mod index;
mod layers;
mod links;
mod locate;
mod random;
mod readings;
mod returned;
mod scripts;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    rc::Rc,
};

use itertools::{Either, Itertools};

use self::{candidates::Candidate, index::Index};
pub use self::{candidates::is_plain_key, echoes::Echo, forms::SubmittedForm};
use super::{
    Correlator,
    shapes::{is_distinctive, is_number, key_words, same, stems},
    sinks::{Sink, Site},
    traffic::Aligned,
    variables::{self, Definition, Doubt, Explanation},
};
use crate::value::{Extractor, Text};

/// How many of the latest responses that hold a value are searched, and how many replies to writes
/// besides. This bound keeps the time linear.
const RECENT_RESPONSES: usize = 12;
const RECENT_WRITES: usize = 4;
const MOST_SEARCHES_KEPT: usize = 4096;

/// How good a source must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    Any,
    /// Not just the first of several different values.
    Unambiguous,
    /// Unambiguous, and under the sink's own key.
    SameKey,
    /// The same, in the reply to the user's own write.
    OwnWrite,
    /// Picked by the user's data.
    OwnRow,
}

/// How likely a source is to stay right when other users change the app. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_not_failed: bool,
    is_unambiguous: bool,
    is_no_count: bool,
    /// Where another kind of object has the same short id, something says that this one is not meant for it.
    is_not_anothers: bool,
    is_own_write_on_subject: bool,
    on_subject: usize,
    is_own_write_with_key: bool,
    shared_words: usize,
    own_write: bool,
    by_row: bool,
    is_known_and_current: bool,
    recency: usize,
    is_named: bool,
    is_known: bool,
    /// How free text is quoted may depend on what it holds.
    parses_free_text: bool,
    simplicity: Reverse<(u8, usize)>,
}

/// A response, the values, and the words that their place must have.
type Search = (usize, Vec<String>, Vec<String>);

pub struct Sources {
    index: Index,
    rejected: HashSet<Explanation>,
    rejected_encodings: HashSet<Doubt>,
    searched: HashMap<Search, Rc<[Candidate]>>,
    contents: HashMap<usize, Rc<[Vec<contents::Content>]>>,
    /// The values that differed, in the order in which they were sent.
    pub sent: Vec<Vec<String>>,
    made: HashMap<Vec<String>, Text>,
    /// By key and page: the first value, if it is a counter.
    counters: HashMap<(String, Option<usize>), Option<i64>>,
}

impl Sources {
    pub fn new(traffic: &[Aligned], doubts: HashSet<Doubt>) -> Self {
        let (rejected, rejected_encodings) = doubts.into_iter().partition_map(|doubt| match doubt {
            Doubt::Source(explanation) => Either::Left(explanation),
            encoding => Either::Right(encoding),
        });
        let (searched, contents, sent, made, counters) = Default::default();
        Self { index: Index::new(traffic), rejected, rejected_encodings, searched, contents, sent, made, counters }
    }
}

/// While one user works, the number of things moves in step with their ids.
fn is_a_count(words: &[String]) -> bool {
    words.iter().any(|word| {
        word.ends_with("count") && word != "account" || ["total", "length", "size"].contains(&word.as_str())
    })
}

impl Correlator<'_> {
    /// The best explanation of `values` by an earlier response.
    pub(super) fn find(&mut self, values: &[String], sink: &Sink, demand: Demand) -> Option<Text> {
        let known = self.variables.with_values(values).take(2).filter_map(|(_, definition)| match definition {
            Definition::Extracted(explanation) => Some(explanation.clone()),
            _ => None,
        });
        let known = known.collect_vec();
        let responses = self.sources.index.holding(&values[0], sink.at, RECENT_RESPONSES, RECENT_WRITES);
        let responses = responses.into_iter().chain(known.iter().map(|explanation| explanation.at)).sorted().dedup();
        let in_time = responses.filter(|&at| at < sink.at && self.traffic[at].precedes(&self.traffic[sink.at]));
        let in_time = in_time.filter(|&at| demand != Demand::OwnWrite || self.traffic[at].writes()).collect_vec();
        let (key, subject) = (key_words(stems(&sink.key)), sink.subject());
        let needed = if matches!(demand, Demand::SameKey | Demand::OwnWrite) { key.as_slice() } else { &[] };
        let candidates = in_time.into_iter().map(|at| self.candidates_in(at, values, needed)).collect_vec();
        let user = &self.traffic[sink.at];
        let of_another_kind = self.namesake_of_another_kind(values, &subject);
        let judged = candidates.iter().flat_map(|candidates| candidates.iter()).filter_map(|candidate| {
            let explanation = &candidate.explanation;
            let shared_words = key.iter().filter(|word| candidate.context.contains(word)).count();
            let on_subject = subject.iter().filter(|word| candidate.context.contains(word)).count();
            let own_write = self.is_own_write(explanation);
            let same_key = !candidate.positional && shared_words > 0 && shared_words == key.len();
            let is_known = known.contains(explanation);
            let rank = Rank {
                has_not_failed: !self.sources.rejected.iter().any(|rejected| rejected.at == explanation.at),
                is_no_count: !is_number(&values[0])
                    || is_a_count(&key)
                    || !(candidate.is_in_prose || is_a_count(&candidate.context))
                    || same_key,
                is_unambiguous: !candidate.positional,
                is_own_write_on_subject: own_write && on_subject > 0,
                on_subject,
                is_not_anothers: of_another_kind.is_none_or(|other| {
                    let path = stems(self.traffic[explanation.at].first().reply.url.path());
                    let is_marked =
                        (own_write && explanation.at > other) || (on_subject > 0 && explanation.at != other);
                    is_marked || subject.iter().any(|word| path.contains(word))
                }),
                is_own_write_with_key: own_write && shared_words > 0,
                shared_words,
                own_write,
                by_row: candidate.by_row,
                // An id does not change, but a token may be renewed, so that one comes from the latest page.
                is_known_and_current: is_known
                    && (is_number(&values[0]) || !user.is_primary() || Some(explanation.at) >= user.page),
                recency: explanation.at,
                is_named: candidate.is_named(),
                is_known,
                parses_free_text: values[0].contains(' ') && matches!(explanation.extractor, Extractor::Element { .. }),
                simplicity: Reverse((candidate.cost(), candidate.context.len())),
            };
            let is_enough = match demand {
                Demand::Any => true,
                Demand::Unambiguous => !candidate.positional,
                Demand::SameKey => same_key,
                Demand::OwnWrite => same_key && own_write,
                Demand::OwnRow => candidate.by_row,
            };
            // Where a better source has failed, a count that passes only shows that the app takes any number.
            let is_worth_a_try = rank.is_no_count || self.sources.rejected.is_empty();
            (is_enough && is_worth_a_try && !self.sources.rejected.contains(explanation)).then_some((rank, explanation))
        });
        let (rank, best) = judged.rev().max_by_key(|(rank, _)| *rank)?;
        let index = self.variables.define(Definition::Extracted(best.clone()), values, &sink.key);
        let is_object = sink.identifies() && sink.site != Site::Check && user.is_primary();
        self.variables.all[index].own_object |= is_object && !same(values);
        self.variables.all[index].is_sure = rank.is_own_write_on_subject;
        self.variables.all[index].is_by_position = !rank.is_unambiguous;
        Some(variables::reference(index))
    }

    /// The latest response that gave these short values as the id of something else. Counters move in step.
    fn namesake_of_another_kind(&self, values: &[String], subject: &[String]) -> Option<usize> {
        let (index, definition) = self.variables.with_values(values).next().filter(|_| !is_distinctive(&values[0]))?;
        let key = stems(&self.variables.all[index].key);
        definition.response().filter(|_| !subject.iter().any(|word| key.contains(word)))
    }

    fn candidates_in(&mut self, at: usize, values: &[String], needed: &[String]) -> Rc<[Candidate]> {
        let key = (at, values.to_vec(), needed.to_vec());
        if !self.sources.searched.contains_key(&key) {
            if self.sources.searched.len() > MOST_SEARCHES_KEPT {
                self.sources.searched.clear();
            }
            let found = self.search(at, values, needed).into();
            self.sources.searched.insert(key.clone(), found);
        }
        Rc::clone(&self.sources.searched[&key])
    }

    /// The latest responses that the browser had when it sent a request, the latest first.
    fn recent_before(&self, at: usize) -> Vec<usize> {
        let is_usable = |earlier: &usize| {
            index::can_supply(&self.traffic[*earlier]) && self.traffic[*earlier].precedes(&self.traffic[at])
        };
        let recent = (0..at).rev().take(1024).filter(is_usable).take(RECENT_RESPONSES);
        recent.chain(self.traffic[at].page).unique().collect()
    }

    /// Whether it reads the `Location` or the JSON with which the app answered a write.
    fn is_own_write(&self, explanation: &Explanation) -> bool {
        let aligned = &self.traffic[explanation.at];
        aligned.writes() && (matches!(explanation.extractor, Extractor::Header(_)) || !aligned.first().reply.is_html())
    }

    /// The responses whose markup could have been on the page when a request was sent, the latest first.
    fn markup_before(&self, at: usize) -> Vec<usize> {
        const MOST_FRAGMENTS: usize = 6;
        let Some(page) = self.traffic[at].page else { return Vec::new() };
        let is_markup =
            |&earlier: &usize| self.traffic[earlier].is_primary() && self.traffic[earlier].first().reply.is_html();
        let fragments = (page + 1..at).rev().take(256).filter(is_markup).take(MOST_FRAGMENTS);
        fragments.chain([page]).filter(|&earlier| self.traffic[earlier].precedes(&self.traffic[at])).collect()
    }
}
