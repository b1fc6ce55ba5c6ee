//! One parameter of a requirement, and how it is put in words.

use super::{Aspect, Comparator, Parameter, Unit, quantity::SIZES};

/// The most users that one requirement can ask for.
pub const MOST_USERS: f64 = 4e9;

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub aspect: Aspect,
    /// Absent when the requirement gives no number.
    pub bound: Option<Bound>,
    pub percentile: Option<f64>,
    pub mean: bool,
    pub counted: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub comparator: Comparator,
    pub value: f64,
    pub unit: Option<Unit>,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Capacity => "capacity",
            Self::Resource => "resource",
            Self::Time => "time",
            Self::Throughput => "throughput",
            Self::Efficiency => "efficiency",
            Self::ErrorRate => "error_rate",
        }
    }

    /// Constraints are set up; the other aspects are measured.
    pub fn is_constraint(self) -> bool {
        matches!(self, Self::Capacity | Self::Resource)
    }

    /// What a bare figure means.
    pub fn usual_comparator(self) -> Comparator {
        match self {
            Self::Capacity | Self::Throughput | Self::Efficiency => Comparator::AtLeast,
            Self::Resource | Self::Time | Self::ErrorRate => Comparator::AtMost,
        }
    }
}

impl Comparator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Below => "<",
            Self::AtMost => "<=",
            Self::Above => ">",
            Self::AtLeast => ">=",
        }
    }

    pub fn is_upper(self) -> bool {
        matches!(self, Self::Below | Self::AtMost)
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Below => Self::AtLeast,
            Self::AtMost => Self::Above,
            Self::Above => Self::AtMost,
            Self::AtLeast => Self::Below,
        }
    }
}

impl Limit {
    pub fn unquantified(aspect: Aspect, counted: &str) -> Self {
        Self { aspect, bound: None, percentile: None, mean: false, counted: counted.to_owned() }
    }

    pub fn new(aspect: Aspect, counted: &str, comparator: Comparator, value: f64, unit: Option<Unit>) -> Self {
        Self { bound: Some(Bound { comparator, value: tidy(value), unit }), ..Self::unquantified(aspect, counted) }
    }

    /// The limit on errors that a share of successes implies.
    pub fn of_successes(comparator: Comparator, percent: f64) -> Self {
        let comparator = if comparator == Comparator::Above { Comparator::Below } else { Comparator::AtMost };
        Self::new(Aspect::ErrorRate, "", comparator, ((100.0 - percent) * 1e9).round() / 1e9, Some(Unit::Percent))
    }

    pub fn users(count: f64) -> Self {
        Self::new(Aspect::Capacity, "users", Comparator::AtLeast, count, Some(Unit::Users))
    }

    /// Whether this is a number of users at the same time, which a load tool can play.
    pub fn is_load(&self) -> bool {
        self.aspect == Aspect::Capacity
            && self.bound.is_some_and(|bound| bound.unit == Some(Unit::Users))
            && !self.counted.starts_with("registered")
    }

    /// Equal for two limits on the same thing, whatever their values.
    pub fn subject(&self) -> String {
        let side = self.bound.map(|bound| (bound.unit, bound.comparator.is_upper()));
        format!("{:?}", (self.aspect, self.percentile, self.mean, self.counted.trim_end_matches('s'), side))
    }

    pub fn parameter(&self, requirement: &str) -> Parameter {
        let is_unplayable = |unit: &Unit| *unit == Unit::Users && self.aspect == Aspect::Capacity && !self.is_load();
        Parameter {
            requirement: requirement.to_owned(),
            description: self.description(),
            att_class: self.aspect,
            comparator: self.bound.map(|bound| bound.comparator),
            value: self.bound.map(|bound| bound.value),
            unit: self.bound.and_then(|bound| bound.unit).filter(|unit| !is_unplayable(unit)),
            percentile: self.percentile,
            mean: self.mean,
            counted: self.counted.clone(),
        }
    }

    pub fn description(&self) -> String {
        let statistic = match self.percentile {
            Some(percentile) => format!("p{percentile}"),
            None if self.mean => "mean".to_owned(),
            None => String::new(),
        };
        let (name, things) = match self.aspect {
            Aspect::Resource => (self.counted.as_str(), ""),
            Aspect::ErrorRate => ("error rate", ""),
            _ => ("", self.counted.as_str()),
        };
        let amount = match self.bound {
            None => format!("? {things}"),
            Some(bound) if self.aspect == Aspect::Capacity && bound.comparator == Comparator::AtLeast => {
                amount(bound, things)
            }
            Some(bound) => format!("{} {}", bound.comparator.symbol(), amount(bound, things)),
        };
        format!("{statistic} {name} {amount}").split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn amount(Bound { value, unit, .. }: Bound, things: &str) -> String {
    // The first unit that gives a short number, or else the last.
    let scaled = |units: &[(&'static str, f64)]| {
        let is_short = |number: f64| number >= 1.0 && (number * 10.0 - (number * 10.0).round()).abs() < 1e-6;
        let (symbol, size) = units.iter().find(|(_, size)| is_short(value / size)).unwrap_or(&units[units.len() - 1]);
        (decimal(significant(value / size, 10)), *symbol)
    };
    let (number, symbol) = match unit {
        Some(Unit::Ms) => scaled(&[("s", 1e3), ("ms", 1.0)]),
        Some(Unit::Bytes) => scaled(&SIZES.map(|(symbol, _, size)| (symbol, size))),
        Some(Unit::PerS) => {
            let (number, period) =
                scaled(&[("s", 1.0), ("min", 1.0 / 60.0), ("h", 1.0 / 3600.0), ("day", 1.0 / 86400.0), ("s", 1.0)]);
            let (things, resource) = things.split_at(things.find(" per ").unwrap_or(things.len()));
            return format!("{number} {things}/{period}{resource}").replace(" /", "/");
        }
        Some(Unit::Percent) => return format!("{}% {things}", decimal(value)),
        Some(Unit::Users) | None => (decimal(value), ""),
    };
    format!("{number} {symbol} {things}")
}

fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Drops the noise of binary fractions, so that `1.1 s` equals `1100 ms`.
pub fn tidy(value: f64) -> f64 {
    if value.fract() == 0.0 { value } else { significant(value, 12) }
}

/// Never with exactly three decimals, which some countries read as thousands.
pub fn decimal(value: f64) -> String {
    let text = tidy(value).to_string();
    let is_doubtful = text.split_once('.').is_some_and(|(whole, fraction)| whole != "0" && fraction.len() == 3);
    if is_doubtful { text + "0" } else { text }
}
