//! Decides which aspect of performance a quantity limits, if any.

use super::{
    mention::{HOLDS, Mention, SUPPORTS},
    topic,
};
use crate::environment::{
    Aspect, Unit,
    cell::{self, ERRORS, MEAN, SUCCESS},
    limit::{Limit, MOST_USERS},
    quantity::{Kind, PEOPLE},
    words::Phrase,
};

static CONCURRENT: Phrase = Phrase::anywhere("concurren~|simultaneous~|parallel|at (?:once|a time|the same time)");
static PRESENT: Phrase = Phrase::anywhere("online|connected|active|(?:logged|signed) (?:in|on)");
static TEST_PANEL: Phrase = Phrase::first("out of|in #|of (?:the |every )?#");
static NOT_A_LOAD: Phrase = Phrase::anywhere(
    "(?:language|browser|currenc|character|digit|colou?r|format|locale|level|role|attempt|click|step|version|type|\
     bit|pixel|platform|method|time|zone|countr|theme|field|way|kind|factor|decimal|place|release|line)(?:s|y|ies)?|\
     [ap] ?m|x[0-9]*|th|st|nd|rd",
);
static PERIOD: Phrase = Phrase::last(
    "(?:for|over|after|during|per|last|next|first|past|previous|any|each|before|until|since|spanning|lasting|old|\
     (?:period|window|interval|duration|run|test) of)(?: (?:a|an|the|at least|up to|more than|about))*|for at most",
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
static TIMING: Phrase = Phrase::anywhere("time|duration|respon~|budget|target|deadline|limit");
static ALLOWANCE: Phrase = Phrase::last("has|have|gets?|is (?:allowed|given)");
static ONE_RESOURCE: Phrase = Phrase::anywhere(
    "(?:each|every|per|a single) (?:[a-z]+ ){0,2}(?:v?cpu|core|processor|server|node|instance|gpu|pod|container|\
     worker|watt|gigabyte|gb)",
);
static MACHINE_WORK: Phrase = Phrase::anywhere(
    "batch~|jobs?|runs?|process~|import~|export~|generat~|comput~|calculat~|index~|reindex~|backups?|load~|\
     synchroni~|reports?|quer~|migrat~|nightly|overnight|respon~ times?|finish~|complet~|(?:re)?build~|\
     compil~|render~|simulat~|analy[sz]~|reconcil~|replicat~|transcod~|convert~|transfer~|upload~|download~|scan~",
);
static GROWTH: Phrase = Phrase::anywhere("grow~|increase~|more (?:users|traffic|load)|scal~");
static USES: Phrase =
    Phrase::anywhere("us(?:e|es|ed|age|ing)|consum~|occup~|footprint|utili~|fit|requir~|allocat~|take|size|weigh~");
static COPULA: Phrase = Phrase::first("is|are|(?:shall|must|should|will) be");
static PERMITS: Phrase = Phrase::anywhere("allow~|permit~|limit~|restrict~|may|can");
static NETWORK: Phrase = Phrase::anywhere("bandwidth|connection|link|line|modem|network");

const DAY: f64 = 8.64e7;
const HOUR: f64 = 3.6e6;

impl Mention<'_> {
    pub fn limit(&self, is_timed: bool) -> Option<Limit> {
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
            Kind::Measure(Unit::PerS) if quantity.counted == "bytes" && self.is_bandwidth() => {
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
                        || (self.is_supported() && quantity.value >= 10.0)
                        || ((self.is_near(&HOLDS) || self.is_held()) && is_big)) =>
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
        let names_time =
            words.mentions(&topic::SPEED) || (value < 6e4 && (self.follows(&TIMING) || self.is_near(&TIMING)));
        let is_allowance = value < 6e4 && self.follows(&ALLOWANCE) && words.word(self.after.start) == "to";
        is_ceiling || !is_period && (is_compared || is_allowance || self.follows(&DEADLINE) || names_time)
    }

    /// A rate that the network must carry is a throughput.
    fn is_bandwidth(&self) -> bool {
        self.words.mentions(&NETWORK) && (self.follows(&USES) || !self.is_supported())
    }

    fn is_rate_of_work(&self) -> bool {
        let is_occasional = self.quantity.value < 50.0 / 86_400.0 && !self.is_supported();
        // A small allowance guards against abuse, and is no load.
        let is_quota = self.quantity.value < 1.0
            && self.follows(&PERMITS)
            && self.quantity.value / self.quantity.scale <= 20.0
            && self.comparison().is_some_and(|(comparator, _)| comparator.is_upper());
        !is_occasional && !is_quota && !matches!(self.quantity.counted.as_str(), "times" | "attempts" | "tries")
    }

    fn is_user_count(&self) -> bool {
        static PREMISE: Phrase =
            Phrase::last("(?:with|for|at|under|when|while|by|given|from|allow|are)(?: [a-z]+){0,3}");
        static ADMITS: Phrase = Phrase::anywhere("takes?|accept~|admit~|allow~|permit~|fit|seat");
        let value = self.quantity.value;
        let is_panel = self.words.has(&TEST_PANEL, self.before.end.saturating_sub(2)..self.quantity.at.end);
        value.fract() == 0.0
            && (2.0..=MOST_USERS).contains(&value)
            && !is_panel
            && (self.words.mentions(&SUPPORTS)
                || (value >= 100.0 && self.follows(&ADMITS))
                || (value >= 10.0
                    && (self.follows(&PREMISE)
                        || self.is_near(&PRESENT)
                        || self.before.start == 0 && self.before.len() <= 3
                        || self.words.mentions(&HOLDS)
                        || self.words.mentions(&topic::SPEED))))
    }

    fn resource(&self) -> Option<&'static str> {
        let following = self.after.start..self.described_until.min(self.after.start + 5);
        // "60% is the ceiling for the database's CPU."
        let named_later = if self.precedes(&COPULA) { self.after.clone() } else { 0..0 };
        [following, self.clause.clone(), self.before.clone(), named_later]
            .into_iter()
            .find_map(|range| cell::resource(self.words, range))
    }

    fn size(&self) -> Option<(Aspect, String)> {
        let resource = self.resource();
        let is_ceiling = self.comparison().is_some_and(|(comparator, is_negated)| comparator.is_upper() && is_negated);
        let is_borne = (self.is_supported() || self.is_held()) && !is_ceiling && !self.is_near(&USES);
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
