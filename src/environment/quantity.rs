//! Finds the quantities in a text: numbers with their units, as rates, ranges and sums too.

mod noun;

use std::ops::Range;

pub use noun::{PEOPLE, noun, noun_end};

use super::{
    Unit,
    limit::tidy,
    words::{Phrase, Words, fraction},
};

static PERCENT: Phrase = Phrase::first("%|percent|per cent|pct");
static PERCENTILE: Phrase = Phrase::first("(?:(?:th|st|nd|rd|%|\\.) )?(?:percentile|centile|pctl?|% ile|ile|line)");
static PER: Phrase = Phrase::first("per|/|(?:in|within) (?:a|an|any|each|every)(?: single| given)?|a|an|each|every");
static OUT_OF: Phrase = Phrase::first("(?:[a-z]+ )?(?:out of|in|of every)(?: every)? #|of #");
/// Between a number and its unit, as in `200 or more users`.
pub static OR_BEYOND: Phrase = Phrase::anywhere("or (?:more|fewer|less)");
static BARE_RANK: Phrase = Phrase::first("# th (?:[,.;:)<]|<=|shall|must|should|is|below|under|within)");
static HALF_MORE: Phrase = Phrase::first("and a half");
static PER_RESOURCE: Phrase = Phrase::first(
    "(?:per|/|(?:on|for|from) (?:each|every)) (?:# )?(?:[a-z]+ )?(?:v?cpu|core|processor|server|node|instance|pod|\
     container|gpu|machine|host|worker|watt|kwh|joule|dollar|[mg]i?b|gigabyte)s?",
);
static ONE_FOLLOWS: Phrase = Phrase::last("within|inside|under|than|in|exceeds?|below|most|about|to|takes?|of|once");
static RANGE: Phrase = Phrase::whole("-|to|up to|or|\\. \\.|…");
static SUM: Phrase = Phrase::whole("plus|\\+");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Measure(Unit),
    /// A count of something other than users.
    Things,
    Percentile,
    Bare,
}

#[derive(Clone, Debug)]
pub struct Quantity {
    pub at: Range<usize>,
    pub kind: Kind,
    /// In the unit of its kind.
    pub value: f64,
    /// The size of the written unit.
    pub scale: f64,
    pub counted: String,
    /// The `core` of `500 requests a second per core`.
    pub per_resource: Option<String>,
    /// Whether the number could be a thousand times more or less in another country.
    pub is_doubtful: bool,
}

impl Quantity {
    pub fn is(&self, unit: Unit) -> bool {
        self.kind == Kind::Measure(unit)
    }
}

/// In order. A range gives its upper end.
pub fn quantities(words: &Words) -> Vec<Quantity> {
    let (mut found, mut at) = (Vec::<Quantity>::new(), 0);
    while at < words.end() {
        let Some(mut next) = quantity(words, at) else {
            at += 1;
            continue;
        };
        at = next.at.end;
        if let Some(first) = found.pop_if(|last| is_range(words, last, &next)) {
            next.at.start = first.at.start;
            next.value = next.value.max(if first.kind == Kind::Bare { 0.0 } else { first.value });
        } else if let Some(first) = found.pop_if(|last| is_sum(words, last, &next)) {
            (next.at.start, next.value) = (first.at.start, first.value + next.value);
        } else if let Some(first) = found.pop_if(|last| is_restated(words, last, &next)) {
            next = Quantity { at: first.at.start..next.at.end + 1, ..first };
        }
        found.push(next);
    }
    found
}

fn is_range(words: &Words, first: &Quantity, second: &Quantity) -> bool {
    let gap = first.at.end..second.at.start;
    let is_between = words.as_written(gap.clone()) == "and" && words.word(first.at.start.wrapping_sub(1)) == "between";
    (first.kind == Kind::Bare || first.kind == second.kind) && (is_between || words.has(&RANGE, gap))
}

/// "Ninety percent (90%)".
fn is_restated(words: &Words, first: &Quantity, second: &Quantity) -> bool {
    (first.kind, first.value) == (second.kind, second.value)
        && words.as_written(first.at.end..second.at.start) == "("
        && words.word(second.at.end) == ")"
}

fn is_sum(words: &Words, first: &Quantity, second: &Quantity) -> bool {
    let gap = words.as_written(first.at.end..second.at.start);
    let is_compound_time =
        first.is(Unit::Ms) && second.is(Unit::Ms) && first.scale > second.scale && first.scale >= 6e4;
    if is_compound_time {
        return matches!(gap, "" | "and");
    }
    second.is(Unit::Users)
        && matches!(first.kind, Kind::Things | Kind::Bare | Kind::Measure(Unit::Users))
        && words.has(&SUM, first.at.end..second.at.start)
}

fn quantity(words: &Words, start: usize) -> Option<Quantity> {
    let of = |kind, value, end| Quantity {
        at: start..end,
        kind,
        value,
        scale: 1.0,
        counted: String::new(),
        per_resource: None,
        is_doubtful: false,
    };
    let Some(number) = words.number(start) else {
        let (word, next) = (words.word(start), words.word(start + 1));
        let second = |end| Some(of(Kind::Measure(Unit::Ms), 1e3, end));
        return match word {
            "median" => Some(of(Kind::Percentile, 50.0, start + 1)),
            "half" if matches!(next, "of" | "the" | "all") => Some(of(Kind::Measure(Unit::Percent), 50.0, start + 1)),
            "a" if words.word(start + 2) == "of"
                && let Some(part) = fraction(next) =>
            {
                Some(of(Kind::Measure(Unit::Percent), part * 100.0, start + 2))
            }
            "every" | "each" if next.len() > 3 => {
                Some(Quantity { at: start + 1..start + 2, ..of(Kind::Measure(Unit::Ms), milliseconds(next)?, start) })
            }
            "subsecond" => second(start + 1),
            "sub" if next == "second" => second(start + 2),
            "a" | "an" if words.has(&ONE_FOLLOWS, start.saturating_sub(1)..start) && next.len() > 3 => {
                let (count, end) = words.skip(&HALF_MORE, start + 2).map_or((1.0, start + 2), |end| (1.5, end));
                Some(of(Kind::Measure(Unit::Ms), count * milliseconds(next)?, end))
            }
            _ => Some(of(Kind::Percentile, percentile_name(word)?, start + 1)),
        };
    };
    if let Some(end) = words.skip(&PERCENTILE, start + 1) {
        return Some(of(Kind::Percentile, number.value, end));
    }
    if words.skip(&BARE_RANK, start).is_some() && (50.0..100.0).contains(&number.value) {
        return Some(of(Kind::Percentile, number.value, start + 2));
    }
    if words.word(start + 1) == "quantile" && number.value < 1.0 {
        return Some(of(Kind::Percentile, tidy(number.value * 100.0), start + 2));
    }
    if words.word(start + 1) == "nines" {
        return Some(of(Kind::Measure(Unit::Percent), tidy(100.0 - 10f64.powf(2.0 - number.value)), start + 2));
    }
    if let Some(part) = fraction(words.word(start + 1)).filter(|_| words.word(start + 2) == "of") {
        return Some(of(Kind::Measure(Unit::Percent), number.value * part * 100.0, start + 2));
    }
    if let Some(end) = words.skip(&OUT_OF, start + 1).filter(|&end| milliseconds(words.word(end)).is_none())
        && let Some(whole) =
            words.number(end - 1).filter(|whole| whole.value > number.value && whole.value % 5.0 == 0.0)
        && milliseconds(words.word(start + 1)).is_none()
        && (end == start + 3 || words.word(end - 2) != "in" || number.value == 1.0)
    {
        return Some(of(Kind::Measure(Unit::Percent), number.value * 100.0 / whole.value, end));
    }
    let mut found = of(Kind::Bare, number.value, start + 1);
    read_unit(words, &mut found);
    // Nobody counts users to three decimals, nor writes `1,500 ms` for one and a half.
    let is_count = matches!(found.kind, Kind::Things | Kind::Measure(Unit::Users)) && found.scale == 1.0;
    let is_fine = found.is(Unit::PerS) || found.scale == 1.0 || (found.is(Unit::Bytes) && found.scale < 1e9);
    let is_fine = is_fine && !found.is(Unit::Percent);
    match number.doubtful_mark {
        Some('.') if is_count => found.value = (found.value * 1e3).round(),
        Some('.') => found.is_doubtful = is_fine,
        Some(_) => found.is_doubtful = !is_count && (!is_fine || (found.is(Unit::PerS) && number.value % 10.0 != 0.0)),
        None => {}
    }
    found.value *= found.scale;
    Some(found)
}

/// `p95` or `p99.9`.
pub fn percentile_name(word: &str) -> Option<f64> {
    let digits = word.strip_prefix('p').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))?;
    // By custom `p999` is the 99.9th.
    let digits = match digits.strip_prefix("99") {
        Some(rest) if rest.starts_with(['5', '9']) => format!("99.{rest}"),
        _ => digits.replace([',', '_'], "."),
    };
    digits.parse().ok()
}

fn read_unit(words: &Words, found: &mut Quantity) {
    let mut at = found.at.end;
    if words.word(at) == "+" && words.number(at + 1).is_none() {
        at += 1;
    }
    if words.has(&OR_BEYOND, at..at + 2) && noun(words, at + 2).0 != Kind::Bare {
        at += 2;
    }
    let counts_millions = words.word(at) == "m" && noun(words, at + 1).1.ends_with('s');
    if counts_millions || words.as_written(at..at + 1) == "M" {
        (found.scale, at) = (1e6, at + 1);
    }
    let unit = words.word(at);
    let (kind, scale, counted, end) = if let Some(end) = words.skip(&PERCENT, at) {
        (Kind::Measure(Unit::Percent), 1.0, String::new(), end)
    } else if let Some(scale) = milliseconds(unit) {
        (Kind::Measure(Unit::Ms), scale, String::new(), at + 1)
    } else if let Some(scale) = bytes(unit).filter(|_| words.as_written(at..at + 1) != "mi") {
        (Kind::Measure(Unit::Bytes), scale, String::new(), at + 1)
    } else if let Some((scale, counted)) = abbreviated_rate(unit) {
        (Kind::Measure(Unit::PerS), scale, counted.to_owned(), at + 1)
    } else {
        let (kind, counted, end) = noun(words, at);
        (kind, 1.0, counted, end)
    };
    (found.kind, found.scale, found.counted, found.at.end) = (kind, found.scale * scale, counted, end);
    if matches!(kind, Kind::Measure(Unit::Ms | Unit::Percent)) {
        return;
    }
    read_per_resource(words, found);
    if let Some((period, end)) = period(words, found.at.end).filter(|_| !found.is(Unit::PerS)) {
        if found.is(Unit::Bytes) {
            found.counted = "bytes".to_owned();
        }
        (found.kind, found.scale, found.at.end) = (Kind::Measure(Unit::PerS), found.scale * 1e3 / period, end);
        read_per_resource(words, found);
    }
}

fn read_per_resource(words: &Words, found: &mut Quantity) {
    let end = words.skip(&PER_RESOURCE, found.at.end);
    if let Some(end) = end.filter(|_| milliseconds(words.word(found.at.end + 1)).is_none()) {
        (found.per_resource, found.at.end) = (Some(words.word(end - 1).to_owned()), end);
    }
}

/// The milliseconds of `per hour` or `every 5 minutes`, and where it ends.
pub fn period(words: &Words, start: usize) -> Option<(f64, usize)> {
    static VERB: Phrase = Phrase::first("(?:(?:shall|must|should|will|can) be )?[a-z]+ed");
    static ASIDE: Phrase = Phrase::first("(?:of|from|to|for)(?: [a-z]+){1,3} (?:per|each|every)");
    static IN_ONE: Phrase = Phrase::first("(?:in|within) #");
    let start = words.skip(&VERB, start).or_else(|| Some(words.skip(&ASIDE, start)? - 1)).unwrap_or(start);
    match words.word(start) {
        "hourly" => return Some((3.6e6, start + 1)),
        "daily" => return Some((8.64e7, start + 1)),
        _ => {}
    }
    let in_one = || words.skip(&IN_ONE, start).filter(|_| words.number(start + 1).is_some_and(|one| one.value == 1.0));
    let at = words.skip(&PER, start).or_else(in_one)?;
    let (count, at) = words.number(at).map_or((1.0, at), |number| (number.value, at + 1));
    let at = at + usize::from(matches!(words.word(at), "peak" | "busy" | "business" | "working"));
    Some((milliseconds(words.word(at))? * count, at + 1)).filter(|(period, _)| *period >= 1e-3)
}

pub fn milliseconds(unit: &str) -> Option<f64> {
    Some(match unit.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(unit) {
        "ns" | "nanosecond" => 1e-6,
        "usec" | "µsec" | "μsec" | "µs" | "μs" | "µ" | "μ" | "us" | "microsecond" => 1e-3,
        "ms" | "msec" | "milli" | "millisec" | "millisecond" => 1.0,
        "s" | "sec" | "second" => 1e3,
        "m" | "min" | "minute" => 6e4,
        "h" | "hr" | "hour" => 3.6e6,
        "d" | "day" => 8.64e7,
        "week" => 7.0 * 8.64e7,
        "month" => 30.0 * 8.64e7,
        "year" => 365.0 * 8.64e7,
        _ => return None,
    })
}

pub const SIZES: [(&str, &str, f64); 11] = [
    ("PB", "petabyte", 1e15),
    ("PiB", "pebibyte", (1u64 << 50) as f64),
    ("TB", "terabyte", 1e12),
    ("TiB", "tebibyte", (1u64 << 40) as f64),
    ("GB", "gigabyte", 1e9),
    ("GiB", "gibibyte", (1 << 30) as f64),
    ("MB", "megabyte", 1e6),
    ("MiB", "mebibyte", (1 << 20) as f64),
    ("kB", "kilobyte", 1e3),
    ("KiB", "kibibyte", 1024.0),
    ("B", "byte", 1.0),
];

fn bytes(unit: &str) -> Option<f64> {
    let unit = unit.trim_end_matches('s');
    if let Some(prefix) = unit.strip_suffix("bit").filter(|prefix| !prefix.is_empty()) {
        return Some(bytes(&format!("{prefix}{}", if prefix.len() > 2 { "byte" } else { "b" }))? / 8.0);
    }
    // Kubernetes writes `Mi` for `MiB`; `mi` is miles.
    if matches!(unit, "ki" | "mi" | "gi" | "ti") {
        return bytes(&format!("{unit}b"));
    }
    SIZES.iter().find(|(symbol, name, _)| symbol.eq_ignore_ascii_case(unit) || *name == unit).map(|size| size.2)
}

pub fn abbreviated_rate(unit: &str) -> Option<(f64, &'static str)> {
    Some(match unit {
        "tps" => (1.0, "transactions"),
        "tpm" => (1.0 / 60.0, "transactions"),
        "tph" => (1.0 / 3600.0, "transactions"),
        "rps" => (1.0, "requests"),
        "rpm" => (1.0 / 60.0, "requests"),
        "qps" => (1.0, "queries"),
        "fps" => (1.0, "frames"),
        "eps" => (1.0, "events"),
        "pps" => (1.0, "packets"),
        "iops" => (1.0, "operations"),
        "kbps" => (125.0, "bytes"),
        "mbps" => (125e3, "bytes"),
        "gbps" => (125e6, "bytes"),
        _ => return None,
    })
}
