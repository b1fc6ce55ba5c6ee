//! Gives each quantity of a sentence its part: a limit, a percentile, a load, or nothing to do with performance.

use std::ops::Range;

use super::topic;
use crate::environment::{
    Aspect, Comparator, Unit,
    cell::{self, ERRORS, MEAN, NEGATION, SUCCESS},
    limit::{Limit, MOST_USERS, tidy},
    quantity::{Kind, PEOPLE, Quantity, quantities},
    words::{Phrase, Words},
};

static CLAUSE_BREAK: Phrase = Phrase::anywhere(",|;|and|but|while|whereas");
static TRAILING_BOUND: Phrase = Phrase::first(
    "(?:\\( )?(?:or (?:less|fewer|faster|lower|better|under|below|more|higher|greater|above)|\
     (?:at (?:the )?most|at least|max|maximum|minimum)(?: [.,;)])?(?: \\.)? $|at (?:the )?most|maximum|max)",
);
/// Words that can stand between a comparison and its number.
static FILLER: Phrase = Phrase::whole(
    "(?:(?:a|an|the|of|be|is|about|around|approximately|roughly|just|only|total|average|mean|maximum|rate|:|=) ?)+",
);
static SUPERLATIVE: Phrase = Phrase::whole("max|maximum|minimum");
static SUPPORTS: Phrase = Phrase::anywhere(
    "support~|handl~|serv(?:e|es|ed|ing|ice|icing)|accommodat~|sustain~|cope|bear|carry|withstand|scal~|cater~|\
     capacity|capable|concurren~|simultaneous~|at (?:once|a time|the same time)|in parallel|grow~|load|increase~",
);
static HOLDS: Phrase =
    Phrase::anywhere("hold~|keeps?|maintain~|stor(?:e|es|ed|ing)|manag~|contain~|host~|index~|process~");
static CONCURRENT: Phrase = Phrase::anywhere("concurren~|simultaneous~|parallel|at (?:once|a time|the same time)");
static TEST_PANEL: Phrase = Phrase::first("out of|in #|of (?:the |every )?#");
static NOT_A_LOAD: Phrase = Phrase::anywhere(
    "(?:language|browser|currenc|character|digit|colou?r|format|locale|level|role|attempt|click|step|version|type|\
     bit|pixel|platform|method|time|zone|countr|theme|field|way|kind|factor|decimal|place|release|line)(?:s|y|ies)?|\
     [ap] ?m|x[0-9]*|th|st|nd|rd",
);
static PERIOD: Phrase = Phrase::last(
    "(?:for|over|after|during|per|last|next|first|past|previous|any|each|before|until|since|spanning|lasting|old|\
     (?:period|window|interval|duration|run|test) of)(?: (?:a|an|the|at least|up to|more than|about))*",
);
static PERIOD_AFTER: Phrase = Phrase::first(
    "period|window|interval|test|run|soak|old|ago|before|prior|a day|per day|of (?:inactivity|idle~|data|history|\
     video|audio)",
);
static PERIODIC: Phrase = Phrase::last("every|each|once");
static REFRESHES: Phrase = Phrase::anywhere("refresh~|updat~|poll~|synchroni~|sync~|redraw~");
static DEADLINE: Phrase = Phrase::last(
    "(?:in|within|inside|inside of|by|takes?|taking|between)(?: (?:about|around|approximately|an average of|only))?|\
     sub",
);
static TIMING: Phrase = Phrase::anywhere("time|duration|respon~|budget|target");
static PACE: Phrase = Phrase::last("(?:slower|faster|worse) than");
static ONE_RESOURCE: Phrase = Phrase::anywhere(
    "(?:each|every|per|a single) (?:[a-z]+ ){0,2}(?:v?cpu|core|processor|server|node|instance|gpu|pod|container|\
     worker|watt|gigabyte|gb)",
);
static MACHINE_WORK: Phrase = Phrase::anywhere(
    "batch~|jobs?|runs?|process~|import~|export~|generat~|comput~|calculat~|index~|reindex~|backups?|load~|\
     synchroni~|reports?|quer~|migrat~|nightly|overnight|respon~ times?",
);
static SHARE_OF_CASES: Phrase = Phrase::first("of|(?:[a-z]+ )?[a-z]+s|shall|must|should|will|within|in|under|<|<=");
static GROWTH: Phrase = Phrase::anywhere("grow~|increase~|more (?:users|traffic|load)|scal~");
static USES: Phrase =
    Phrase::anywhere("us(?:e|es|ed|age|ing)|consum~|occup~|footprint|utili~|fit|requir~|allocat~|take|size|weigh~");
static NETWORK: Phrase = Phrase::anywhere("bandwidth|connection|link|line|modem|network");

const DAY: f64 = 8.64e7;
const HOUR: f64 = 3.6e6;

/// A quantity among its neighbours.
struct Mention<'a> {
    words: &'a Words<'a>,
    quantity: &'a Quantity,
    /// The words since the previous quantity.
    before: Range<usize>,
    /// The words up to the next quantity or clause.
    after: Range<usize>,
    /// Where the words that describe it end: past the "one core" of "15% of one core".
    described_until: usize,
    /// Whether a time comes next in the same clause.
    has_deadline: bool,
    /// The clause up to the quantity.
    clause: Range<usize>,
}

/// The limits, the main one first, and the load under which they hold. `verb` is where the predicate begins.
pub fn stated(words: &Words, verb: usize) -> (Vec<Limit>, Option<Limit>) {
    let found = quantities(words);
    let mentions: Vec<_> = (0..found.len()).map(|index| Mention::new(words, &found, index)).collect();
    let is_timed = !topic::has_other_deadline(words);
    let is_excluded = topic::is_other_quality(words);
    let mut shares = Vec::new();
    let mut limits: Vec<(usize, Limit)> = Vec::new();
    for (index, mention) in mentions.iter().enumerate().filter(|_| !is_excluded) {
        match mention.limit(is_timed) {
            Some(limit) => limits.push((index, limit)),
            None if mention.is_share_of_cases() => shares.push((index, mention.quantity.value)),
            None => {}
        }
    }
    attach_percentiles(&mut limits, &shares);
    // "If it takes longer than 5 s" and "for at least an hour" promise no speed.
    limits.retain(|(_, limit)| {
        limit.aspect != Aspect::Time || limit.bound.is_some_and(|bound| bound.comparator.is_upper())
    });
    let has_other = limits.iter().any(|(_, limit)| limit.aspect != Aspect::Capacity);
    let load = limits.iter().position(|(_, limit)| has_other && limit.is_load()).map(|at| limits.remove(at).1);
    // What comes before the verb, as in "At 500 requests a second, ...", is seldom the point.
    let is_aside =
        |index: usize, limit: &Limit| (limit.aspect == Aspect::Capacity && has_other, found[index].at.start < verb);
    limits.sort_by_key(|(index, limit)| is_aside(*index, limit));
    let mut limits: Vec<_> = limits.into_iter().map(|(_, limit)| limit).collect();
    let premise = |load: Limit| load.bound.map(|bound| Limit::users(bound.value));
    // "With 200 users, search shall be fast" is about speed, though only the users have a number.
    if let ([only], [first, ..]) = (&limits[..], &found[..])
        && only.is_load()
        && first.at.end < verb
        && let Some(metric) = topic::unquantified(words).filter(|limit| !limit.aspect.is_constraint())
    {
        return (vec![metric], limits.pop().and_then(premise));
    }
    (limits, load.and_then(premise))
}

/// Shares come either before their times ("95% within 2 s and 99% within 5 s") or after them.
fn attach_percentiles(limits: &mut [(usize, Limit)], shares: &[(usize, f64)]) {
    let mut times: Vec<_> = limits.iter_mut().filter(|(_, limit)| limit.aspect == Aspect::Time).collect();
    for &(at, share) in shares.iter().filter(|(_, share)| *share > 0.0 && *share <= 100.0) {
        let free = times.iter_mut().filter(|(_, limit)| limit.percentile.is_none() && !limit.mean);
        let Some((_, limit)) = free.min_by_key(|(index, _)| index.abs_diff(at)) else { return };
        limit.percentile = Some(share).filter(|share| *share >= 1.0);
        // "At most 5% may take longer than 2 s."
        if let Some(bound) = limit.bound.as_mut().filter(|bound| share < 50.0 && !bound.comparator.is_upper()) {
            bound.comparator = bound.comparator.negated();
            limit.percentile = Some(tidy(100.0 - share));
        }
    }
}

impl<'a> Mention<'a> {
    fn new(words: &'a Words, all: &'a [Quantity], index: usize) -> Self {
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

    fn follows(&self, phrase: &Phrase) -> bool {
        self.words.has(phrase, self.before.clone())
    }

    fn precedes(&self, phrase: &Phrase) -> bool {
        self.words.has(phrase, self.after.clone())
    }

    fn is_near(&self, phrase: &Phrase) -> bool {
        self.words.has(phrase, self.clause.start..self.after.end)
    }

    fn is_share_of_cases(&self) -> bool {
        self.quantity.kind == Kind::Percentile
            || (self.quantity.is(Unit::Percent) && (self.precedes(&SHARE_OF_CASES) || self.after.is_empty()))
    }

    /// The comparison as worded, and whether a negation turned it round.
    fn comparison(&self) -> Option<(Comparator, bool)> {
        let (words, at) = (self.words, &self.quantity.at);
        if words.word(at.start).starts_with("sub") || words.word(at.start.wrapping_sub(1)) == "sub" {
            return Some((Comparator::Below, false));
        }
        if let Some(trailing) = words.find(&TRAILING_BOUND, self.after.clone()) {
            return Some((cell::comparison(words, trailing)?.0, false));
        }
        let (comparator, cue) = cell::comparison(words, self.before.clone())?;
        let gap = cue.end..at.start;
        if !gap.is_empty() && !words.has(&FILLER, gap) && !words.has(&SUPERLATIVE, cue.clone()) {
            return None;
        }
        // "No page shall take more than 3 s" negates from afar, but "No page shall fail to load within 3 s" must not.
        let is_strict = matches!(comparator, Comparator::Above | Comparator::Below);
        let scope = if comparator == Comparator::Above { self.before.start } else { cue.start.saturating_sub(4) };
        let is_negated = is_strict && words.has(&NEGATION, scope.max(self.before.start)..cue.start);
        Some((if is_negated { comparator.negated() } else { comparator }, is_negated))
    }

    /// A load to be supported is a least amount, even when worded "up to".
    fn comparator(&self, aspect: Aspect) -> Comparator {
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

    fn limit(&self, is_timed: bool) -> Option<Limit> {
        let Self { words, quantity, .. } = self;
        let is_big = quantity.value >= 100.0;
        let (aspect, counted) = match quantity.kind {
            _ if quantity.value <= 0.0 && !quantity.is(Unit::Percent) => return None,
            Kind::Measure(Unit::Ms) if is_timed && self.is_time_limit() => (Aspect::Time, String::new()),
            Kind::Measure(Unit::Percent) => return self.percentage(),
            Kind::Measure(Unit::Bytes) => self.size()?,
            Kind::Measure(Unit::PerS | Unit::Users) | Kind::Things if let Some(resource) = self.per_resource() => {
                (Aspect::Efficiency, format!("{} per {resource}", quantity.counted))
            }
            Kind::Measure(Unit::PerS) if quantity.counted == "bytes" && words.mentions(&NETWORK) => {
                (Aspect::Resource, "bandwidth".to_owned())
            }
            Kind::Measure(Unit::PerS) if self.is_rate_of_work() => (Aspect::Throughput, quantity.counted.clone()),
            Kind::Measure(Unit::Users) if self.is_user_count() => (Aspect::Capacity, quantity.counted.clone()),
            Kind::Things
                if matches!(cell::resource(words, quantity.at.clone()), Some("cores" | "cpu"))
                    && words.as_written(self.before.clone()) != "of" =>
            {
                (Aspect::Resource, "cores".to_owned())
            }
            Kind::Things
                if !words.has(&NOT_A_LOAD, quantity.at.clone())
                    && quantity.counted.ends_with('s')
                    && (self.is_near(&CONCURRENT) && quantity.value > 1.0
                        || (self.follows(&SUPPORTS) && quantity.value >= 10.0)
                        || (self.is_near(&HOLDS) && is_big)) =>
            {
                (Aspect::Capacity, quantity.counted.clone())
            }
            _ => return None,
        };
        let unit = if let Kind::Measure(unit) = quantity.kind { Some(unit) } else { None };
        let mut limit = Limit::new(aspect, &counted, self.comparator(aspect), quantity.value, unit);
        limit.mean = aspect == Aspect::Time && self.is_near(&MEAN);
        // `10.000 orders an hour` could be ten or ten thousand.
        if quantity.is_doubtful && quantity.is(Unit::PerS) && words.as_written(quantity.at.clone()).contains('.') {
            limit.bound = None;
        }
        Some(limit)
    }

    /// From "500 requests a second per core" and from "Each core shall serve 500 requests a second".
    fn per_resource(&self) -> Option<&str> {
        let named =
            self.words.find(&ONE_RESOURCE, 0..self.quantity.at.start).filter(|_| self.quantity.kind != Kind::Things);
        self.quantity.per_resource.as_deref().or(named.map(|found| self.words.word(found.end - 1)))
    }

    fn is_time_limit(&self) -> bool {
        let (words, value) = (self.words, self.quantity.value);
        if value > DAY
            || (value >= HOUR && !self.follows(&PERIODIC) && !words.mentions(&MACHINE_WORK))
            || self.precedes(&PERIOD_AFTER)
        {
            return false;
        }
        if self.follows(&PERIODIC) {
            return words.mentions(&REFRESHES);
        }
        let comparison = self.comparison();
        let is_ceiling = comparison.is_some_and(|(_, is_negated)| is_negated);
        let is_compared = comparison.is_some();
        let is_period =
            self.follows(&PERIOD) && !(words.word(self.before.end.wrapping_sub(1)) == "over" && value < 6e4);
        let names_time = words.mentions(&topic::SPEED) || (value < 6e4 && self.follows(&TIMING));
        is_ceiling || !is_period && (is_compared || self.follows(&DEADLINE) || names_time)
    }

    fn is_rate_of_work(&self) -> bool {
        let is_occasional = self.quantity.value < 50.0 / 86_400.0 && !self.follows(&SUPPORTS);
        !is_occasional && !matches!(self.quantity.counted.as_str(), "times" | "attempts" | "tries")
    }

    fn is_user_count(&self) -> bool {
        static PREMISE: Phrase =
            Phrase::last("(?:with|for|at|under|when|while|by|given|from|allow|are)(?: [a-z]+){0,3}");
        let value = self.quantity.value;
        let is_panel = self.words.has(&TEST_PANEL, self.before.end.saturating_sub(2)..self.quantity.at.end);
        value.fract() == 0.0
            && (2.0..=MOST_USERS).contains(&value)
            && !is_panel
            && (self.words.mentions(&SUPPORTS)
                || (value >= 10.0
                    && (self.follows(&PREMISE)
                        || self.before.start == 0 && self.before.len() <= 3
                        || self.words.mentions(&HOLDS)
                        || self.words.mentions(&topic::SPEED))))
    }

    fn resource(&self) -> Option<&'static str> {
        let following = self.after.start..self.described_until.min(self.after.start + 5);
        [following, self.clause.clone(), self.before.clone()]
            .into_iter()
            .find_map(|range| cell::resource(self.words, range))
    }

    fn size(&self) -> Option<(Aspect, String)> {
        let resource = self.resource();
        let is_ceiling = self.comparison().is_some_and(|(comparator, is_negated)| comparator.is_upper() && is_negated);
        let is_borne = (self.follows(&SUPPORTS) || self.follows(&HOLDS)) && !is_ceiling && !self.is_near(&USES);
        match resource {
            None | Some("disk") if is_borne => Some((Aspect::Capacity, "data".to_owned())),
            Some(resource) => Some((Aspect::Resource, resource.to_owned())),
            None if self.is_near(&USES) || self.comparison().is_some() => Some((Aspect::Resource, "size".to_owned())),
            None => None,
        }
    }

    fn percentage(&self) -> Option<Limit> {
        let Self { words, quantity, .. } = self;
        let of = |aspect, counted| {
            Some(Limit::new(aspect, counted, self.comparator(aspect), quantity.value, Some(Unit::Percent)))
        };
        // "95% of uploads shall succeed within 2 s" gives a percentile.
        let has_deadline = self.has_deadline;
        let is_of_people = words.has(&PEOPLE, self.after.start..self.after.end.min(self.after.start + 4));
        if let Some(resource) = self.resource().filter(|_| !self.is_share_of_cases() || !has_deadline) {
            of(Aspect::Resource, if resource == "cores" { "cpu" } else { resource })
        } else if self.is_near(&GROWTH) && words.mentions(&topic::DEMAND) {
            of(Aspect::Capacity, "growth")
        } else if quantity.value > 100.0 || is_of_people || (quantity.value >= 50.0 && has_deadline) {
            None
        } else if self.is_near(&SUCCESS) && quantity.value >= 50.0 {
            Some(Limit::of_successes(self.comparator(Aspect::Capacity), quantity.value))
        } else if self.is_near(&ERRORS) && quantity.value < 50.0 {
            of(Aspect::ErrorRate, "")
        } else {
            None
        }
    }
}
