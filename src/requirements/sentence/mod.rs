//! Reads a requirement from plain English.

mod aspect;
mod detached;
mod limits;
mod mention;
mod other_quality;
mod subject;
mod topic;

use std::sync::LazyLock;

use regex::Regex;
pub use subject::object_name;

use super::Statement;
use crate::environment::words::{Phrase, Words};

static MODAL: Phrase = Phrase::anywhere(
    "shall|must|should|will|may|can|cannot|[a-z]+n't|(?:needs?|has|have|ought) to|\
     (?:is|are) (?:required|expected|able|allowed) to",
);
static PLAIN_VERB: Phrase = Phrase::anywhere(
    "is|are|takes?|responds?|loads|opens|arrives?|appears?|supports|handles|completes|returns|finishes|stays|uses|\
     processes",
);

/// Whether the text has the verb of a requirement, unlike `10 active nodes`.
pub fn is_sentence(text: &str) -> bool {
    verb(&Words::new(text)).is_some()
}

fn verb(words: &Words) -> Option<std::ops::Range<usize>> {
    // The verb of "When 50 users are active, ..." is not the sentence's.
    let comma = (0..words.end()).find(|&at| words.word(at) == ",").filter(|_| words.has(&subject::LEAD_IN, 0..1));
    let after =
        |start: usize| [&MODAL, &PLAIN_VERB].into_iter().find_map(|verbs| words.find(verbs, start..words.end()));
    comma.and_then(after).or_else(|| after(0))
}

/// Of several sentences, the first with a number gives the object and the main limit.
pub fn read(text: &str) -> Statement {
    let mut statements: Vec<_> = sentences(text).map(read_one).filter(|one| !one.limits.is_empty()).collect();
    let is_quantified = |statement: &Statement| statement.limits[0].bound.is_some();
    let Some(main) = statements.iter().position(is_quantified).or((!statements.is_empty()).then_some(0)) else {
        return Statement::default();
    };
    let mut whole = statements.remove(main);
    for other in statements.into_iter().filter(is_quantified) {
        whole.limits.extend(other.limits);
        whole.load = whole.load.or(other.load);
    }
    whole
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[.!] +[A-Z][a-z ]").expect("a valid pattern"));
    let ends = BREAK.find_iter(text).map(|found| found.start() + 1).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]))
}

fn read_one(text: &str) -> Statement {
    let words = Words::new(text);
    let verb = verb(&words);
    let (mut limits, load) = limits::stated(&words, verb.as_ref().map_or(0, |verb| verb.start));
    if limits.is_empty() {
        limits.extend(topic::unquantified(&words));
    }
    let Some(main) = limits.first() else { return Statement::default() };
    Statement {
        object: subject::object(&words, verb, main.aspect),
        condition: subject::condition(&words),
        vague: topic::vague_phrase(&words, &limits),
        reference: topic::reference(&words),
        limits,
        load,
    }
}
