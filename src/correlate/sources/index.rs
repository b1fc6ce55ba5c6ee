//! Which responses hold which words. Built once, so that no value is sought in every response.

use std::collections::HashMap;

use itertools::Itertools;

use crate::correlate::traffic::Aligned;

#[derive(Default)]
pub struct Index<'a> {
    /// Positions in the aligned traffic, ascending. The empty word is in every response.
    responses: HashMap<&'a str, Vec<usize>>,
    replies_to_writes: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(traffic: &'a [Aligned<'a>]) -> Self {
        let mut index = Self::default();
        for (at, aligned) in traffic.iter().enumerate().filter(|(_, aligned)| can_supply(aligned)) {
            let reply = &aligned.first().reply;
            let texts = reply.headers.0.iter().map(|(_, value)| value.as_str()).chain([reply.text()]);
            let words = if aligned.writes() { &mut index.replies_to_writes } else { &mut index.responses };
            for word in texts.flat_map(words_in).chain([""]) {
                let holders = words.entry(word).or_default();
                if holders.last() != Some(&at) {
                    holders.push(at);
                }
            }
        }
        index
    }

    /// The latest responses before a position that may hold the value, in any escaping.
    pub fn holding(&self, value: &str, before: usize, responses: usize, writes: usize) -> Vec<usize> {
        let word = value.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|word| word.len()).unwrap_or_default();
        let latest = |words: &HashMap<&str, Vec<usize>>, count: usize| {
            let holders = words.get(word).map_or(&[][..], Vec::as_slice);
            holders[..holders.partition_point(|&at| at < before)].iter().rev().take(count).copied().collect_vec()
        };
        [latest(&self.responses, responses), latest(&self.replies_to_writes, writes)].concat()
    }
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
