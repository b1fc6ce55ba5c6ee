//! Which responses hold which words. Built once, so that no value is sought in every response.

use std::{cell::LazyCell, hash::BuildHasher};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::correlate::{shapes::longest_word, traffic::Aligned};

/// Where the responses have more words than this, those that no request has are not entered.
const MOST_ENTRIES: usize = 8 << 20;
const POSITION_BITS: u64 = (1 << 24) - 1;

/// Sorted entries: a word's hash, with a position in the aligned traffic in its low bits.
/// The empty word is in every response.
#[derive(Default)]
pub struct Index {
    responses: Vec<u64>,
    replies_to_writes: Vec<u64>,
}

impl Index {
    pub fn new(traffic: &[Aligned]) -> Self {
        let mut index = Self::default();
        let suppliers = traffic.iter().positions(can_supply).collect_vec();
        let sent: LazyCell<FxHashSet<_>, _> = LazyCell::new(|| {
            let hashes = |aligned: &Aligned| words_in(&aligned.first().sent_text()).map(hash).collect_vec();
            traffic.iter().flat_map(hashes).collect()
        });
        let mut words = FxHashSet::default();
        for &at in &suppliers {
            let reply = traffic[at].first().reply.open();
            words.extend(
                reply.headers.iter().map(|(_, value)| value).chain([reply.text()]).flat_map(words_in).map(hash),
            );
            if words.len() * suppliers.len() > MOST_ENTRIES {
                words.retain(|word| sent.contains(word));
            }
            let entries = if traffic[at].writes() { &mut index.replies_to_writes } else { &mut index.responses };
            entries.extend(words.drain().chain([hash("")]).map(|word| word | at as u64));
        }
        index.responses.sort_unstable();
        index.replies_to_writes.sort_unstable();
        index
    }

    /// The latest responses before a position that may hold the value, in any escaping.
    pub fn holding(&self, value: &str, before: usize, responses: usize, writes: usize) -> Vec<usize> {
        let word = hash(longest_word(value));
        let latest = |entries: &[u64], count: usize| {
            let earlier = entries[..entries.partition_point(|&entry| entry < word | before as u64)].iter().rev();
            earlier.take_while(|&&entry| entry >= word).take(count).map(|entry| (entry - word) as usize).collect_vec()
        };
        [latest(&self.responses, responses), latest(&self.replies_to_writes, writes)].concat()
    }
}

fn hash(word: &str) -> u64 {
    FxBuildHasher.hash_one(word) & !POSITION_BITS
}

/// A static file is the same for everyone, but a script can be made for each visitor.
pub fn can_supply(aligned: &Aligned) -> bool {
    let is_script = aligned.first().reply.headers.media_type().ends_with("script");
    let bodies = || aligned.samples.iter().map(|sample| sample.response.body.as_ref());
    // What the browser took from its cache came from an earlier response.
    let is_news = aligned.first().response.status != 304;
    (aligned.is_primary() && is_news) || (is_script && bodies().all(|body| body.is_some()) && !bodies().all_equal())
}

/// Runs of ASCII letters and digits. One that starts inside an escape also counts without it.
fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    runs.flat_map(move |word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let escape_length = match (text.as_bytes()[..start].last(), word.as_bytes()[0]) {
            (Some(b'%'), _) => Some(2),
            (Some(b'\\'), b'u') => Some(5),
            (Some(b'\\'), b'x') => Some(3),
            (Some(b'\\'), _) => Some(1),
            _ => None,
        };
        let twice_escaped = word.get(4..).filter(|_| escape_length == Some(2) && word.starts_with("25"));
        std::iter::once(word).chain(escape_length.and_then(|length| word.get(length..))).chain(twice_escaped)
    })
}
