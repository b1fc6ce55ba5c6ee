//! Joins a number with a unit or a period that stands elsewhere, as in "Orders per hour shall exceed 500".

use std::ops::Range;

use crate::environment::{
    Unit,
    quantity::{Kind, PEOPLE, Quantity, abbreviated_rate, milliseconds, noun, period, quantities},
    words::{Phrase, Words},
};

/// What leads from the name of a measure to its value.
static LINK: Phrase = Phrase::last(
    "be|is|are|at|of|to|:|=|<|<=|>|>=|than|least|most|below|under|above|over|exceeds?|reach(?:es)?|between|max|\
     maximum|min|minimum",
);
static HEAD_COUNT: Phrase = Phrase::anywhere(
    "(?:number|count) of(?: [a-z]+){1,4}|(?:concurrent|simultaneous|active|virtual|parallel)(?: [a-z]+){1,3}|\
     users? (?:count|load|capacity|limit|:)|concurrency",
);
static TIME_UNIT: Phrase = Phrase::anywhere("(?:in|\\() (?:ms|s|secs?|(?:milli|micro)?seconds|minutes)");
static NAMED_PERIOD: Phrase = Phrase::anywhere(
    "(?:hourly|daily) (?:[a-z]+ )?(?:throughput|volume|rate|load|capacity|total|intake|output)|\
     (?:per|/) (?:s|sec|second|min|minute|h|hour|day)",
);
static OPENING_PERIOD: Phrase = Phrase::first("(?:in )?(?:each|every|any)(?: #| given)? (?:second|minute|hour|day)");
static CLOSING_PERIOD: Phrase = Phrase::anywhere("(?:per|each|every) (?:second|minute|hour|day)");

/// `verb` is where the predicate begins.
pub fn completed_quantities(words: &Words, verb: usize) -> Vec<Quantity> {
    let mut found = quantities(words);
    let mut used_periods = Vec::new();
    let mut previous = 0;
    for quantity in &mut found {
        let before = previous..quantity.at.start;
        if quantity.kind == Kind::Bare && words.has(&LINK, before.clone()) {
            take_unit(words, quantity, before.clone());
        }
        if let Some(at) = distant_period(words, quantity, before, verb)
            && let Some((period, end)) = period(words, at)
        {
            make_rate(quantity, 1e3 / period);
            used_periods.push(at..end);
        }
        if quantity.kind != Kind::Percentile {
            previous = quantity.at.end;
        }
    }
    found.retain(|quantity| !used_periods.iter().any(|period| period.contains(&quantity.at.start)));
    found
}

fn take_unit(words: &Words, quantity: &mut Quantity, before: Range<usize>) {
    if let Some((scale, counted)) = before.clone().find_map(|at| abbreviated_rate(words.word(at))) {
        quantity.counted = counted.to_owned();
        make_rate(quantity, scale);
    } else if let Some(scale) =
        words.find(&TIME_UNIT, before.clone()).and_then(|unit| milliseconds(words.word(unit.end - 1)))
    {
        (quantity.kind, quantity.value, quantity.scale) = (Kind::Measure(Unit::Ms), quantity.value * scale, scale);
    } else if let Some(name) = words.find(&HEAD_COUNT, before.clone()) {
        let is_of_users = words.has(&PEOPLE, name.clone()) || words.word(name.start) == "concurrency";
        let start = name.start + if words.word(name.start + 1) == "of" { 2 } else { 0 };
        let (kind, counted, _) = noun(words, start);
        (quantity.kind, quantity.counted) =
            if is_of_users { (Kind::Measure(Unit::Users), "users".to_owned()) } else { (kind, counted) };
    } else if let Some(rate) = words.find(&NAMED_PERIOD, before) {
        (quantity.kind, quantity.counted) = (Kind::Things, noun(words, rate.start.saturating_sub(1)).1);
    }
}

/// Where the period of a count begins, if it is not next to the count.
fn distant_period(words: &Words, quantity: &Quantity, before: Range<usize>, verb: usize) -> Option<usize> {
    let is_count = quantity.kind == Kind::Things;
    if !is_count && !quantity.is(Unit::Bytes) {
        return None;
    }
    let named = words.find(&NAMED_PERIOD, before.clone()).filter(|_| words.has(&LINK, before));
    let opening = || words.locate(&OPENING_PERIOD).filter(|found| is_count && found.end <= quantity.at.start);
    // "500 claims must be checked by the engine every minute."
    let closing = || {
        let rest = words.find(&CLOSING_PERIOD, verb..words.end()).filter(|_| is_count && quantity.at.end <= verb)?;
        (quantity.at.end..rest.start).all(|at| words.number(at).is_none()).then_some(rest)
    };
    Some(named.or_else(opening).or_else(closing)?.start)
}

fn make_rate(quantity: &mut Quantity, factor: f64) {
    if quantity.is(Unit::Bytes) {
        quantity.counted = "bytes".to_owned();
    }
    quantity.kind = Kind::Measure(Unit::PerS);
    quantity.value *= factor;
    quantity.scale *= factor;
}
