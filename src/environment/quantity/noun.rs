//! Finds noun phrases, and tells whether they count users or other things.

use super::Kind;
use crate::environment::{
    Unit,
    words::{Phrase, Words},
};

/// Ends a noun phrase.
static FUNCTION_WORD: Phrase = Phrase::first(
    "[^a-z\\x{80}-\\x{10ffff} ]~|a|an|the|of|in|on|at|to|for|from|by|with|within|without|per|each|every|and|or|plus|\
     but|if|when|while|during|under|over|after|before|across|between|that|which|who|than|as|is|are|be|was|were|has|\
     have|shall|must|should|will|may|can|cannot|not|no|up|into|through|using|below|above|less|more|hourly|daily|\
     [a-z]+ously|concurrently|[a-z]+fully|quickly|promptly|instantly|fast|via|\
     once|max|maximum|minimum",
);
pub static PEOPLE: Phrase = Phrase::anywhere(
    "(?:user|customer|visitor|shopper|client|student|employee|agent|operator|member|subscriber|player|viewer|buyer|\
     person|participant|attendee|guest|reader|learner|caller|driver|clerk|editor|patient|vu|vuser|\
     nurse|doctor|teacher|pupil|cashier|teller|analyst|citizen|resident|passenger|applicant|candidate|respondent|\
     accountant|assistant|consultant|merchant|trainee|colleague|author|fan|pilot|rep|representative|individual|adult|\
     parent|spectator|[a-z]+(?:[gcmn]ist|[ai]list|[cr]ian))s?|people|staff|personnel|children",
);
/// Most nouns in -er and -or name someone who acts, but not these.
static NOT_AN_ACTOR: Phrase = Phrase::whole(
    "(?:order|transfer|server|sensor|container|cluster|number|letter|folder|filter|meter|printer|router|scanner|\
     processor|monitor|error|offer|answer|reminder|trigger|timer|counter|buffer|layer|header|parameter|character|\
     browser|computer|controller|worker|vector|door|floor|colou?r|voucher|tracker|charger|detector|cursor)s",
);
static ACTOR: Phrase = Phrase::whole("[a-z]{2,}[eo]rs");
static TOGETHER: Phrase = Phrase::anywhere(
    "concurren~|simultaneous~|active|online|connected|at (?:once|a time|the same time)|together|in parallel",
);
/// Whatever does this is a user.
static AT_WORK: Phrase = Phrase::first(
    "(?:(?:who|are|all|is|being|[a-z]+ly) )*(?:(?:logg|sign)(?:ed|ing) (?:in|on|into)|browsing|typing|shopping|\
     watching|working|using the)",
);
/// A virtual user can stand in for each of these.
static SEATS: Phrase = Phrase::anywhere("(?:session|connection|node|station|workstation|terminal|thread)s?");
static ON_FILE: Phrase = Phrase::anywhere("registered|enrolled|named|stored");

/// How many words can describe what is counted, as in `500 concurrent logged in users`.
const LONGEST_NOUN: usize = 5;

/// Where the noun phrase that begins at `start` ends.
pub fn noun_end(words: &Words, start: usize, longest: usize) -> usize {
    let is_particle = |at: usize| {
        at > start
            && matches!(words.word(at), "in" | "on" | "up")
            && matches!(words.word(at - 1), "log" | "logged" | "sign" | "signed" | "check")
    };
    let last = words.end().min(start + longest).max(start);
    (start..last).find(|&at| words.has(&FUNCTION_WORD, at..at + 1) && !is_particle(at)).unwrap_or(last)
}

/// What the words at `start` count.
pub fn noun(words: &Words, start: usize) -> (Kind, String, usize) {
    static ADVERB_OF_STATE: Phrase = Phrase::first("(?:concurrently|simultaneously) (?:active|open|[a-z]+(?:ed|ing))");
    let first = start + usize::from(words.skip(&ADVERB_OF_STATE, start).is_some());
    let end = noun_end(words, first, LONGEST_NOUN);
    let is_plural = |at: &usize| {
        let word = words.word(*at);
        matches!(word, "people" | "staff" | "personnel" | "children")
            || (word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us"))
    };
    let Some(head) = (start..end).find(is_plural).or((start..end).last()) else {
        return (Kind::Bare, String::new(), start);
    };
    let is_people = words.has(&PEOPLE, head..head + 1) || words.word(head) == "concurrent" || acts_as_user(words, head);
    let (kind, counted) = match words.word(head) {
        _ if is_people && words.has(&ON_FILE, start..head) => (Kind::Measure(Unit::Users), "registered users"),
        _ if is_people => (Kind::Measure(Unit::Users), "users"),
        seats if words.has(&SEATS, head..head + 1) => (Kind::Measure(Unit::Users), seats),
        "req" | "reqs" => (Kind::Things, "requests"),
        things => (Kind::Things, things),
    };
    (kind, counted.to_owned(), head + 1)
}

fn acts_as_user(words: &Words, head: usize) -> bool {
    let is_actor = words.has(&ACTOR, head..head + 1) && !words.has(&NOT_AN_ACTOR, head..head + 1);
    let is_at_work = words.skip(&AT_WORK, head + 1).is_some() && !words.has(&SEATS, head..head + 1);
    is_at_work || (is_actor && words.mentions(&TOGETHER))
}
