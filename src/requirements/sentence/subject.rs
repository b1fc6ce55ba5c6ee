//! Finds what a sentence applies to, and under which condition.

use std::ops::Range;

use crate::environment::{
    Aspect, SYSTEM,
    quantity::{PEOPLE, noun_end},
    words::{Phrase, Words},
};

static WHOLE_SYSTEM: Phrase = Phrase::whole(
    "(?:(?:the|our|this|whole|entire|overall|web|new|online) )*(?:system|software|product|application|app|site|\
     website|platform|service|solution|server|portal|program|shop|store|all|overall|everything|\\*)(?: \\.)?",
);
/// In a sentence these name every request. In a table they may be the name of an action.
static ANY_WORK: Phrase = Phrase::whole(
    "(?:(?:web|user|http|api|application|web application|database) )?(?:requests?|responses?|pages?|transactions?|\
     operations?|actions?|calls?|interactions?|tasks?|screens?|servers?|inputs?|time|first byte|cases|usage|utili~|\
     consumption|load|footprint)",
);
pub static LEAD_IN: Phrase =
    Phrase::first("with|when|while|under|during|at|on|in|for|if|after|before|given|even|once|upon|from|over|across|as");
static DETERMINERS: Phrase = Phrase::first(
    "(?:at least|at most|no more than|fewer than|less than|more than|up to|between # and|half(?: of)?|\
     # (?:%|percent|per cent) of|# (?:out of|in)(?: every)? #|\
     (?:#|none|all|each) of|# (?:th )?percentile(?: of)?|p[0-9]~|the|a|an|all|any|each|every|no|our|its|their|average|\
     mean|median|(?:maximum|minimum) of|maximum|max|minimum|peak|total|typical|overall|idle|single|#|\\(|\\))",
);
static MEASURE: Phrase = Phrase::anywhere(
    "(?:(?:response|load|loading|processing|execution|wait|round trip|completion) )?times?(?: taken| needed)?|\
     latenc~|throughput|duration|speed|(?:error|failure|success) rates?|(?:cpu|memory|disk|ram|heap|processor|\
     bandwidth|storage|resident|network)(?: (?:memory|space))?(?: (?:usage|use|utili~|consumption|footprint|load))?",
);
static OF: Phrase = Phrase::first("of|for|on|to");
static ROLE: Phrase = Phrase::last("(?:administrator|admin|manager|owner|supervisor|analyst)s?");
static PRONOUN: Phrase = Phrase::whole("it|this|that|they|these|those|there");
static ENABLES: Phrase = Phrase::first(
    "(?:not |never )?(?:be (?:able to|capable of) |(?:allow|enable) (?:[a-z]+ ){1,3}to |\
     let (?:(?:the|an?|existing|new) )*[a-z]+ )?(?:[a-z]+ly )?[a-z]+",
);
static NAMES_NO_WORK: Phrase =
    Phrase::last("be|have|take|support|handle|remain|stay|feel|keep|maintain|meet|achieve|ensure|sustain");
static CONDITION: Phrase = Phrase::anywhere(
    "(?:during|under|at|in|on|outside|throughout) (?:(?:the|a|an) )?(?:(?:[a-z]+ )?(?:peak|normal|heavy|high|low|\
     light|typical|busy|busiest|quiet|business|office|working|holiday|sales?|nominal|stress|month end|year end|\
     off)(?: (?:operating|usage|shopping|business|trading))? (?:hours?|loads?|periods?|seasons?|times?|days?|\
     traffic|conditions|operations?|usage|demand|events?)|(?:off )?peak|night|weekends?|black friday|cyber monday|\
     (?:month|year|quarter) end|(?:flash )?sales?)",
);

const LONGEST_OBJECT: usize = 6;

/// An object as a table or a setting names it.
pub fn object_name(name: &str) -> String {
    if Words::new(name).mentions(&WHOLE_SYSTEM) { SYSTEM } else { name.trim() }.to_owned()
}

pub fn condition(words: &Words) -> String {
    // "Under a peak load of 500 users" is a number of users, and no more.
    let Some(found) = words.locate(&CONDITION).filter(|found| words.word(found.end) != "of") else {
        return String::new();
    };
    let start = found.start + usize::from(words.word(found.start) != "outside");
    let start = start + usize::from(matches!(words.word(start), "the" | "a" | "an"));
    words.as_written(start..found.end).to_lowercase()
}

/// Empty where the sentence names nothing.
pub fn object(words: &Words, verb: Option<Range<usize>>, aspect: Aspect) -> String {
    let end = verb.as_ref().map_or(words.end(), |verb| verb.start);
    let subject = skip_determiners(words, subject_start(words, end));
    if words.has(&PRONOUN, subject..end) {
        return if aspect.is_constraint() { SYSTEM } else { "" }.to_owned();
    }
    let mut name = noun_phrase(words, subject, end);
    let is_person = !name.is_empty() && (words.has(&PEOPLE, name.end - 1..name.end) || words.has(&ROLE, name.clone()));
    if let Some(measure) = words.find(&MEASURE, name.clone()) {
        // "The checkout latency", or "the latency of checkout".
        name = match words.skip(&OF, measure.end) {
            Some(start) if measure.start == name.start => noun_phrase(words, skip_determiners(words, start), end),
            _ => name.start..measure.start,
        };
    } else if is_person || words.has(&WHOLE_SYSTEM, name.clone()) {
        name = verb.filter(|_| aspect == Aspect::Time).and_then(|verb| work(words, verb.end)).unwrap_or(0..0);
    } else if name.is_empty() && !aspect.is_constraint() {
        return String::new();
    }
    if name.is_empty() || words.has(&WHOLE_SYSTEM, name.clone()) || words.has(&ANY_WORK, name.clone()) {
        return SYSTEM.to_owned();
    }
    object_name(&words.as_written(name).to_lowercase())
}

/// After an opening phrase such as "With 50 users,".
fn subject_start(words: &Words, verb: usize) -> usize {
    if !words.has(&LEAD_IN, 0..1) || words.word(1) == "least" || words.word(1) == "most" {
        return 0;
    }
    let last = |marks: &[&str]| (1..verb).rev().find(|&at| marks.contains(&words.word(at)) && at + 1 < verb);
    last(&[","]).map(|comma| comma + 1).or_else(|| last(&["the", "a", "an", "each", "every", "all"])).unwrap_or(0)
}

fn skip_determiners(words: &Words, start: usize) -> usize {
    std::iter::successors(Some(start), |&at| words.skip(&DETERMINERS, at)).last().unwrap_or(start)
}

/// With what it is "for" or "of", as in "request for status information".
fn noun_phrase(words: &Words, start: usize, end: usize) -> Range<usize> {
    let mut head = noun_end(words, start, LONGEST_OBJECT);
    // "Opening a ticket", or the "render the map" of "the time to render the map".
    if head == start + 1 && matches!(words.word(head), "a" | "an" | "the") {
        head = noun_end(words, head + 1, LONGEST_OBJECT);
    }
    let is_joined = head > start && matches!(words.word(head), "for" | "of" | "to");
    let rest = if is_joined { skip_determiners(words, head + 1) } else { head };
    let tail = noun_end(words, rest, LONGEST_OBJECT);
    let is_whole = is_joined && tail > rest && !words.has(&WHOLE_SYSTEM, rest..tail) && !words.has(&PEOPLE, rest..tail);
    start..if is_whole { tail } else { head }.min(end).max(start)
}

/// The "search results" of "shall display the search results".
fn work(words: &Words, predicate: usize) -> Option<Range<usize>> {
    let end = words.skip(&ENABLES, predicate)?;
    if words.has(&NAMES_NO_WORK, predicate..end) {
        return None;
    }
    let verb = end - 1..noun_end(words, end - 1, 2);
    if matches!(words.word(end - 1), "log" | "sign") && verb.len() == 2 {
        return Some(verb);
    }
    let start = skip_determiners(words, end + usize::from(words.word(end) == "to"));
    Some(start..noun_end(words, start, LONGEST_OBJECT)).filter(|name| !words.has(&MEASURE, name.clone()))
}
