//! Reads a limit from a short value such as `<= 1,5 s`, strictly: what is not understood is an error.

use super::{
    Aspect, Comparator, Unit,
    limit::{Limit, MOST_USERS},
    quantity::{Kind, Quantity, noun, quantities},
    words::{Phrase, Words},
};

pub static MEAN: Phrase = Phrase::anywhere("mean|averag~|avg");
pub static SUCCESS: Phrase = Phrase::anywhere("succe~|without (?:an |any )?(?:error|failure)s?|error free");
pub static ERRORS: Phrase = Phrase::anywhere("errors?|fail~|5xx|# xx|time ?outs?|time out|rejected|dropped");
static WORST: Phrase = Phrase::whole("max|maximum|worst|worst case");
static NO_NUMBER_YET: Phrase = Phrase::first("\\?|(?:<|<=|>|>=) \\?|[a-z]~|- $");

static ASPECTS: [(Aspect, Phrase); 6] = [
    (Aspect::Efficiency, Phrase::anywhere("efficiency")),
    (Aspect::ErrorRate, Phrase::anywhere("errors?|failures?|failed|success~")),
    (Aspect::Throughput, Phrase::anywhere("throughput|rate|[trq]p[smh]|(?:per|/) (?:s|sec|second|min|minute|h|hour)")),
    (Aspect::Time, Phrase::anywhere("times?|timing|latency|duration|response|speed|delay|elapsed")),
    (Aspect::Resource, Phrase::anywhere("resources?")),
    (Aspect::Capacity, Phrase::anywhere("capacity|users|vus|concurren~|load|scalability|volume|sessions")),
];

static RESOURCES: [(&str, Phrase); 7] = [
    ("memory", Phrase::anywhere("memory|ram|heap|rss|resident")),
    ("cores", Phrase::anywhere("cores?|vcpus?")),
    ("cpu", Phrase::anywhere("cpus?|processors?|processing power")),
    ("gpu", Phrase::anywhere("gpus?")),
    ("disk", Phrase::anywhere("disks?|disc|storage|drive|space")),
    (
        "bandwidth",
        Phrase::anywhere("bandwidth|network (?:traffic|usage|capacity|utili~)|mobile data|data (?:usage|plan)"),
    ),
    ("battery", Phrase::anywhere("battery")),
];

/// Longer phrases first, where one holds another.
static COMPARATORS: [(Comparator, Phrase); 4] = [
    (
        Comparator::AtMost,
        Phrase::anywhere(
            "<=|< =|≦|lte?q|lte|le|at (?:the )?most|within|up to|max|maximum|(?:less than|below|under) or equal to|\
             at or (?:below|under)|equal to or less than|or (?:less|fewer|faster|lower|better|under|below)|\
             limited to|capped at|ceiling",
        ),
    ),
    (
        Comparator::AtLeast,
        Phrase::anywhere(
            ">=|> =|gte|ge|at least|min of|minimum|(?:more|greater) than or equal to|at or above|\
             or (?:more|higher|greater|above)",
        ),
    ),
    (
        Comparator::Below,
        Phrase::anywhere(
            "<|lt|under|below|beneath|(?:less|fewer|lower|faster|shorter|quicker|smaller) (?:[a-z]+ )?than",
        ),
    ),
    (
        Comparator::Above,
        Phrase::anywhere(
            ">|gt|over|above|beyond|exceed~|surpass~|in excess of|\
             (?:more|greater|higher|longer|slower|later|larger|bigger|worse) (?:[a-z]+ )?th[ae]n|later|longer",
        ),
    ),
];
pub static NEGATION: Phrase = Phrase::anywhere("not|no|never|none|cannot|neither|nor|without|[a-z]+n't");

/// What a metric's name, a column's title or a key says about its values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metric {
    pub aspect: Option<Aspect>,
    pub percentile: Option<f64>,
    pub mean: bool,
    pub counted: String,
    pub counts_successes: bool,
}

impl Metric {
    pub fn named(name: &str) -> Self {
        let words = Words::new(name);
        let resource = resource(&words, 0..words.end());
        let stated = ASPECTS.iter().find(|(_, names)| words.mentions(names)).map(|(aspect, _)| *aspect);
        let aspect =
            if resource.is_some() && stated != Some(Aspect::Efficiency) { Some(Aspect::Resource) } else { stated };
        let is_share = |found: &Quantity| found.is(Unit::Percent) && stated == Some(Aspect::Time);
        let percentile = quantities(&words).into_iter().find(|found| found.kind == Kind::Percentile || is_share(found));
        let is_worst = words.has(&WORST, 0..1) && aspect.is_none_or(|aspect| aspect == Aspect::Time);
        let percentile = percentile.map(|found| found.value).or(is_worst.then_some(100.0));
        let mean = words.mentions(&MEAN);
        Self {
            aspect: aspect.or((percentile.is_some() || mean).then_some(Aspect::Time)),
            percentile,
            mean,
            counted: resource.unwrap_or_default().to_owned(),
            counts_successes: words.mentions(&SUCCESS),
        }
    }
}

pub fn resource(words: &Words, within: std::ops::Range<usize>) -> Option<&'static str> {
    RESOURCES.iter().find(|(_, names)| words.has(names, within.clone())).map(|(name, _)| *name)
}

/// The last comparison among the words, with where it is. A negation before it is not applied.
pub fn comparison(words: &Words, within: std::ops::Range<usize>) -> Option<(Comparator, std::ops::Range<usize>)> {
    let last = |phrase| {
        let first = words.find(phrase, within.clone());
        std::iter::successors(first, |found| words.find(phrase, found.end..within.end)).last()
    };
    let found = COMPARATORS.iter().rev().filter_map(|(comparator, phrase)| Some((*comparator, last(phrase)?)));
    found.max_by_key(|(_, at)| (at.end, at.len()))
}

pub fn comparator(text: &str) -> Option<Comparator> {
    let words = Words::new(text);
    if words.word(0) == "min" {
        return Some(Comparator::AtLeast);
    }
    let (comparator, at) = comparison(&words, 0..words.end())?;
    Some(if words.has(&NEGATION, 0..at.start) { comparator.negated() } else { comparator })
}

/// `95`, `95%`, `p95`, `95th`, `median`, `max` or `mean`.
pub fn statistic(text: &str) -> Result<Metric, String> {
    let named = Metric::named(text);
    let words = Words::new(text);
    match named.percentile.or_else(|| Some(words.number(0)?.value)) {
        None if named.mean => Ok(named),
        Some(percentile) if (1.0..=100.0).contains(&percentile) => Ok(Metric { percentile: Some(percentile), ..named }),
        _ => Err("is not a percentile from 1 to 100, such as `95`, `p95`, `median` or `mean`".to_owned()),
    }
}

/// `unit` is the unit where it is given apart from the value. An error completes "`value` ...".
pub fn limit(value: &str, unit: &str, metric: &Metric) -> Result<Limit, String> {
    let (words, own) = (Words::new(value), Metric::named(value));
    let percentile = metric.percentile.or(own.percentile.filter(|_| !words.has(&WORST, 0..1)));
    let is_share = |found: &Quantity| found.is(Unit::Percent) && metric.aspect == Some(Aspect::Time);
    let (shares, amounts): (Vec<_>, Vec<_>) =
        quantities(&words).into_iter().partition(|found| found.kind == Kind::Percentile || is_share(found));
    let mut limit = match (&amounts[..], metric.aspect.or(own.aspect)) {
        ([found], _) if shares.len() < 2 => bounded(&words, &with_unit(&words, found, unit)?, metric, &own)?,
        ([], Some(aspect))
            if !shares.iter().any(is_share) && (words.end() == 0 || value == "-" || words.mentions(&NO_NUMBER_YET)) =>
        {
            Limit::unquantified(aspect, &unknown_count(&words, aspect, &own))
        }
        ([], _) => return Err(format!("is not {}", example(metric.aspect))),
        _ => return Err("holds more than one number; give each limit a row of its own".to_owned()),
    };
    let counts_cores = metric.counted == "cpu" && limit.counted == "cores";
    if !metric.counted.is_empty() && !counts_cores {
        limit.counted.clone_from(&metric.counted);
    }
    if limit.aspect == Aspect::Time {
        limit.percentile = percentile.or(shares.first().map(|share| share.value));
        if limit.percentile.is_some_and(|percentile| !(1.0..=100.0).contains(&percentile)) {
            return Err("has a percentile outside 1 to 100".to_owned());
        }
    }
    limit.mean = (metric.mean || own.mean) && limit.percentile.is_none();
    Ok(limit)
}

/// The `users` of `? simultaneous users`.
fn unknown_count(words: &Words, aspect: Aspect, named: &Metric) -> String {
    match aspect {
        Aspect::Capacity | Aspect::Throughput => noun(words, usize::from(words.word(0) == "?")).1,
        _ => named.counted.clone(),
    }
}

fn with_unit(words: &Words, found: &Quantity, unit: &str) -> Result<Quantity, String> {
    let read = |number: &str| quantities(&Words::new(&format!("{number} {unit}"))).into_iter().next();
    let Some(one) = read("1").filter(|one| one.kind != Kind::Bare) else { return Ok(found.clone()) };
    if found.kind == Kind::Bare || (found.kind == Kind::Things && one.is(Unit::PerS) && one.counted.is_empty()) {
        let joined = read(words.as_written(found.at.clone())).unwrap_or(one);
        return Ok(Quantity { at: found.at.clone(), ..joined });
    }
    if (found.kind, found.scale) == (one.kind, one.scale) {
        Ok(found.clone())
    } else {
        Err("has a unit of its own, which differs from the one given for it".to_owned())
    }
}

fn bounded(words: &Words, found: &Quantity, metric: &Metric, own: &Metric) -> Result<Limit, String> {
    static STRAY: Phrase = Phrase::anywhere("[0-9№:]~|per|/");
    let implied = match found.kind {
        _ if found.per_resource.is_some() && !found.is(Unit::Bytes) => Some(Aspect::Efficiency),
        Kind::Measure(Unit::Ms) => Some(Aspect::Time),
        Kind::Measure(Unit::PerS) => Some(Aspect::Throughput),
        Kind::Measure(Unit::Users) => Some(Aspect::Capacity),
        Kind::Measure(Unit::Bytes) => Some(Aspect::Resource),
        _ => own.aspect,
    };
    let aspect = metric.aspect.or(implied).ok_or("does not say what it limits; name the metric, or add a unit")?;
    let resource = if metric.counted.is_empty() { &own.counted } else { &metric.counted };
    let unit = match (aspect, found.kind) {
        (Aspect::Capacity, Kind::Bare) => {
            (resource.is_empty() || noun(&Words::new(resource), 0).0 != Kind::Things).then_some(Unit::Users)
        }
        (Aspect::Resource, Kind::Bare)
            if !matches!(resource.as_str(), "" | "memory" | "cpu" | "disk" | "bandwidth") =>
        {
            None
        }
        (Aspect::Resource, Kind::Things) if own.counted == "cores" || metric.counted.is_empty() => None,
        (Aspect::Efficiency, Kind::Bare) if !resource.is_empty() => None,
        (Aspect::Capacity | Aspect::Efficiency, Kind::Things) => None,
        (Aspect::Time, Kind::Measure(unit @ Unit::Ms))
        | (Aspect::Throughput, Kind::Measure(unit @ Unit::PerS))
        | (Aspect::ErrorRate, Kind::Measure(unit @ Unit::Percent))
        | (Aspect::Resource, Kind::Measure(unit @ (Unit::Bytes | Unit::Percent | Unit::PerS)))
        | (Aspect::Capacity, Kind::Measure(unit @ (Unit::Users | Unit::Bytes | Unit::Percent | Unit::PerS)))
        | (Aspect::Efficiency, Kind::Measure(unit)) => Some(unit),
        _ => return Err(format!("is not {}", example(Some(aspect)))),
    };
    let is_share = aspect == Aspect::ErrorRate;
    let before = found.at.start.wrapping_sub(1);
    if found.is_doubtful {
        return Err(
            "can be read with a decimal mark or with a thousands mark; write it like `1500` or `1.5`".to_owned()
        );
    } else if matches!(words.word(before), "-" | "№")
        || words.word(0) == "№"
        || (words.has(&STRAY, found.at.end..words.end()) && matches!(found.kind, Kind::Bare | Kind::Things))
        || (found.value <= 0.0 && !is_share)
        || (is_share && found.value > 100.0)
        || (unit == Some(Unit::Users) && (found.value.fract() != 0.0 || found.value > MOST_USERS))
    {
        return Err(format!("is not {}", example(Some(aspect))));
    }
    let comparator = match comparator(words.as_written(0..words.end())) {
        Some(Comparator::AtMost) if aspect == Aspect::Capacity && words.word(0) != "<=" => Comparator::AtLeast,
        stated => stated.unwrap_or(aspect.usual_comparator()),
    };
    if is_share && (metric.counts_successes || own.counts_successes) {
        return Ok(Limit::of_successes(comparator, found.value));
    }
    let counted = match (aspect, &found.per_resource) {
        (Aspect::Resource, _) if !own.counted.is_empty() => own.counted.clone(),
        (Aspect::Efficiency, Some(resource)) => format!("{} per {resource}", found.counted),
        _ if found.kind == Kind::Bare && unit.is_some() => "users".to_owned(),
        _ => found.counted.clone(),
    };
    Ok(Limit::new(aspect, &counted, comparator, found.value, unit))
}

fn example(aspect: Option<Aspect>) -> &'static str {
    match aspect {
        Some(Aspect::Time) => "a time such as `2 s` or `800 ms`",
        Some(Aspect::Throughput) => "a rate such as `10000/h` or `50 requests/s`",
        Some(Aspect::ErrorRate) => "a share such as `1%`",
        Some(Aspect::Capacity) => "a whole number such as `50` or `50 users`",
        Some(Aspect::Resource) => "an amount such as `4 GB`, `70%` or `2 cores`",
        Some(Aspect::Efficiency) => "a result per resource such as `500 requests/s per core`",
        None => "a number with a unit, such as `2 s`",
    }
}
