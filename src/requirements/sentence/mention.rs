//! A quantity in its place in a sentence, and how the words around it compare it.

use std::ops::Range;

use crate::environment::{
    Aspect, Comparator, Unit,
    cell::{self, NEGATION},
    limit::tidy,
    quantity::{Kind, OR_BEYOND, Quantity},
    words::{Phrase, Words},
};

static CLAUSE_BREAK: Phrase = Phrase::anywhere(",|;|and|but|while|whereas");
static TRAILING_BOUND: Phrase = Phrase::first(
    "(?:\\( )?(?:or (?:less|fewer|faster|lower|better|under|below|more|higher|greater|above)|\
     (?:at (?:the )?most|at least|max|maximum|minimum)(?: [.,;)])?(?: \\.)? $|at (?:the )?most|maximum|max)",
);
/// "2 s is the most that ..."
static NAMED_BOUND: Phrase = Phrase::first(
    "(?:[a-z]+ ){0,4}(?:is|are|be) (?:the|an?|our) (?:[a-z]+ )?(?:most|longest|max|maximum|limit|ceiling|cap|bound|\
     budget|least|minimum|floor)|(?:[a-z]+ ){0,5}(?:not|never) (?:to )?be exceeded",
);
static NOT_REACHED: Phrase = Phrase::last("(?:not|never) (?:reach|hit)");
static LOWER_BOUND: Phrase = Phrase::anywhere("least|minimum|floor|lower");
static EXCEPTED: Phrase = Phrase::last("all but|(?:except|save)(?: for| in)?");
static SUPPORTED: Phrase =
    Phrase::anywhere("(?:be|is|are) (?:supported|handled|served|accommodated|sustained|catered for|possible)");
static HELD: Phrase = Phrase::anywhere("(?:be|is|are) (?:held|stored|hosted|managed|indexed)");
/// Words that can stand between a comparison and its number.
static FILLER: Phrase = Phrase::whole(
    "(?:(?:a|an|the|of|be|is|about|around|approximately|roughly|just|only|total|average|mean|maximum|rate|:|=) ?)+",
);
static SUPERLATIVE: Phrase = Phrase::whole("max|maximum|minimum");
pub static SUPPORTS: Phrase = Phrase::anywhere(
    "support~|handl~|serv(?:e|es|ed|ing|ice|icing)|accommodat~|sustain~|cope|bear|carry|withstand|scal~|cater~|\
     capacity|capable|concurren~|simultaneous~|at (?:once|a time|the same time)|in parallel|grow~|load|increase~|\
     (?:room|space|storage) for|(?:sized|dimensioned|designed|built|provisioned) for",
);
pub static HOLDS: Phrase =
    Phrase::anywhere("hold~|keeps?|maintain~|stor(?:e|es|ed|ing)|manag~|contain~|host~|index~|process~");
static PACE: Phrase = Phrase::last("(?:slower|faster|worse) than");
static SHARE_OF_LOAD: Phrase = Phrase::first(
    "(?:(?:of|the|its|peak|full|max|maximum|rated|nominal|normal|expected|design|system) )*(?:load|capacity|utili~)",
);
static CONJUNCTION: Phrase = Phrase::anywhere(";|and|but|while|whereas|so");
static SHARE_OF_CASES: Phrase = Phrase::first("of|(?:[a-z]+ )?[a-z]+s|shall|must|should|will|within|in|under|<|<=");

/// A quantity among its neighbours.
pub struct Mention<'a> {
    pub words: &'a Words<'a>,
    pub quantity: &'a Quantity,
    /// The words since the previous quantity.
    pub before: Range<usize>,
    /// The words up to the next quantity or clause.
    pub after: Range<usize>,
    /// Where the words that describe it end: past the "one core" of "15% of one core".
    pub described_until: usize,
    /// Whether a time comes next in the same clause.
    pub has_deadline: bool,
    /// The clause up to the quantity.
    pub clause: Range<usize>,
}

impl<'a> Mention<'a> {
    pub fn new(words: &'a Words, all: &'a [Quantity], index: usize) -> Self {
        let quantity = &all[index];
        let (start, end) = (quantity.at.start, quantity.at.end);
        let previous = index.checked_sub(1).map_or(0, |previous| all[previous].at.end);
        let next = all.get(index + 1).map_or(words.end(), |next| next.at.start);
        let clause_start = (previous..start).rev().find(|&at| words.has(&CLAUSE_BREAK, at..at + 1));
        let clause_end = words.find(&CLAUSE_BREAK, end..next).map_or(next, |found| found.start);
        Self {
            words,
            quantity,
            has_deadline: clause_end == next && all.get(index + 1).is_some_and(|next| next.is(Unit::Ms)),
            described_until: if words.as_written(end..next) == "of" {
                all.get(index + 1).map_or(next, |next| next.at.end)
            } else {
                clause_end
            },
            before: previous..start,
            after: end..clause_end,
            clause: clause_start.unwrap_or(previous)..start,
        }
    }

    pub fn follows(&self, phrase: &Phrase) -> bool {
        self.words.has(phrase, self.before.clone())
    }

    pub fn precedes(&self, phrase: &Phrase) -> bool {
        self.words.has(phrase, self.after.clone())
    }

    pub fn is_near(&self, phrase: &Phrase) -> bool {
        self.words.has(phrase, self.clause.start..self.after.end)
    }

    pub fn is_share_of_cases(&self) -> bool {
        self.quantity.kind == Kind::Percentile
            || (self.quantity.is(Unit::Percent)
                && !self.precedes(&SHARE_OF_LOAD)
                && (self.precedes(&SHARE_OF_CASES) || self.after.is_empty() || self.quantity.value >= 50.0))
    }

    /// "All but 1%" is 99%.
    pub fn share(&self) -> f64 {
        if self.follows(&EXCEPTED) { tidy(100.0 - self.quantity.value) } else { self.quantity.value }
    }

    pub fn is_supported(&self) -> bool {
        self.follows(&SUPPORTS) || self.precedes(&SUPPORTED)
    }

    pub fn is_held(&self) -> bool {
        self.follows(&HOLDS) || self.precedes(&HELD)
    }

    /// The comparison as worded, and whether a negation turned it round.
    pub fn comparison(&self) -> Option<(Comparator, bool)> {
        let (words, at) = (self.words, &self.quantity.at);
        if words.word(at.start).starts_with("sub") || words.word(at.start.wrapping_sub(1)) == "sub" {
            return Some((Comparator::Below, false));
        }
        if let Some(trailing) = words.find(&TRAILING_BOUND, self.after.clone()) {
            return Some((cell::comparison(words, trailing)?.0, false));
        }
        if self.follows(&NOT_REACHED) {
            return Some((Comparator::Below, false));
        }
        if let Some(inner) = words.find(&OR_BEYOND, at.clone()) {
            return Some((cell::comparison(words, inner)?.0, false));
        }
        self.leading_comparison().or_else(|| {
            let is_lower = words.has(&LOWER_BOUND, words.find(&NAMED_BOUND, self.after.clone())?);
            Some((if is_lower { Comparator::AtLeast } else { Comparator::AtMost }, false))
        })
    }

    fn leading_comparison(&self) -> Option<(Comparator, bool)> {
        let (words, at) = (self.words, &self.quantity.at);
        let (comparator, cue) = cell::comparison(words, self.before.clone())?;
        let gap = cue.end..at.start;
        if !gap.is_empty() && !words.has(&FILLER, gap) && !words.has(&SUPERLATIVE, cue.clone()) {
            return None;
        }
        // "No page shall take more than 3 s" negates from afar, but "No page shall fail to load within 3 s" must not.
        let is_strict = matches!(comparator, Comparator::Above | Comparator::Below);
        let scope = if comparator == Comparator::Above { self.before.start } else { cue.start.saturating_sub(4) };
        let is_negated = is_strict && words.has(&NEGATION, scope.max(self.before.start)..cue.start)
            || (comparator == Comparator::Above && self.is_negated_across_an_aside(cue.start));
        Some((if is_negated { comparator.negated() } else { comparator }, is_negated))
    }

    /// "No page shall, with 90 users, take more than 6 s".
    fn is_negated_across_an_aside(&self, cue: usize) -> bool {
        let words = self.words;
        words.find(&NEGATION, 0..self.before.start).is_some_and(|negation| {
            self.quantity.is(Unit::Ms)
                && cell::comparison(words, negation.end..negation.end + 3).is_none()
                && !words.has(&CONJUNCTION, negation.end..cue)
        })
    }

    /// A load to be supported is a least amount, even when worded "up to".
    pub fn comparator(&self, aspect: Aspect) -> Comparator {
        let usual = aspect.usual_comparator();
        match self.comparison() {
            Some((Comparator::Below, false)) if !usual.is_upper() && self.follows(&PACE) => Comparator::Above,
            Some((stated, is_negated))
                if stated.is_upper()
                    && !usual.is_upper()
                    && (!is_negated || self.follows(&PACE) || self.follows(&SUPPORTS)) =>
            {
                usual
            }
            Some((stated, _)) => stated,
            None => usual,
        }
    }
}
