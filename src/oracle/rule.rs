//! What one field must be like: learning that from its values, and judging new ones.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};
use toml::Value as Toml;

use super::{
    fields::{Field, Type},
    secrets::Secrets,
};

/// A range is widened at each end by this many times its width, as a few plays show little of it.
const MARGIN: f64 = 3.0;
const LONGEST_LIST: usize = 20;

/// Dates, times of day, and seconds or finer since 1970. They are constant only while the oracles are learned.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let dates = r"\d{4}[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\b\d\d?,? [[:alpha:] ]*20\d\d\b|^20\d\d[01]\d[0-3]\d";
    Regex::new(&format!(r"{dates}|\b\d\d?:\d\d\b|^[1-3]\d{{9}}(\d{{3}})*(\.\d+)?$")).expect("valid")
});

/// A key that is left out allows anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rule {
    #[serde(rename = "type", skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<Type>,
    /// One value for all, or a list that the values use up in any order.
    pub equals: Option<Toml>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub one_of: Vec<Toml>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// A data column, or a field that passed earlier.
    pub same_as: Option<String>,
}

impl Rule {
    /// From the field's values in each play, in the order of the plays. `source` is what they always equalled.
    pub fn learn(plays: &[Vec<Field>], source: Option<String>, secrets: &Secrets) -> Self {
        let all = || plays.iter().flatten();
        let mut types = all().map(|field| field.kind).collect_vec();
        // Other data can be any string.
        if source.is_some() && types.iter().any(|kind| kind.is_text()) {
            types.extend([Type::Text, Type::Empty]);
        }
        if types.iter().filter(|kind| kind.is_text()).unique().count() > 1 {
            types.iter_mut().filter(|kind| kind.is_text()).for_each(|kind| *kind = Type::Text);
        }
        let mut rule = Self { types: types.into_iter().sorted().dedup().collect(), same_as: source, ..Self::default() };
        let valued = || all().filter(|field| field.has_value());
        if rule.same_as.is_some() || valued().any(|field| CLOCK.is_match(&field.text) || !secrets.may_show(field)) {
            return rule;
        }
        let lists = plays.iter().map(|fields| fields.iter().filter(|field| field.has_value()));
        let mut lists = lists.map(|fields| fields.sorted_by_key(|field| &field.text).map(written).collect_vec());
        if valued().map(|field| &field.text).all_equal() {
            rule.equals = valued().next().map(written);
        } else if let Some(list) = lists.all_equal_value().ok().filter(|list| list.len() <= LONGEST_LIST) {
            rule.equals = Some(list.into());
        } else if valued().all(|field| field.kind == Type::Number) {
            (rule.min, rule.max) = range(plays);
        }
        rule
    }

    /// The position of the first value that breaks the rule, and what it should be. `source` is sorted.
    pub fn judge(&self, fields: &[&Field], source: Option<&[String]>) -> Option<(usize, String)> {
        let mut unused = self.equals.as_ref().and_then(Toml::as_array).map(|list| list.iter().map(text).counts());
        fields.iter().enumerate().find_map(|(position, field)| {
            let allows = |kind: &Type| *kind == field.kind || (*kind == Type::Text && field.kind.is_text());
            if !self.types.is_empty() && !self.types.iter().any(allows) {
                return Some((position, self.types.iter().map(|kind| kind.word()).join(" or ")));
            }
            if !field.has_value() && !self.types.is_empty() {
                return None;
            }
            let is_equal = match &mut unused {
                None => self.equals.as_ref().is_none_or(|value| text(value) == field.text),
                Some(unused) => unused.get_mut(&field.text).filter(|left| **left > 0).map(|left| *left -= 1).is_some(),
            };
            let expected = if !is_equal {
                format!("{}{}", if unused.is_some() { "once each of " } else { "" }, self.equals.as_ref()?)
            } else if !self.one_of.is_empty() && self.one_of.iter().all(|value| text(value) != field.text) {
                self.one_of.iter().join(" or ")
            } else if let Some(min) = self.min.filter(|min| field.number().is_none_or(|number| number < *min)) {
                format!("at least {min}")
            } else if let Some(max) = self.max.filter(|max| field.number().is_none_or(|number| number > *max)) {
                format!("at most {max}")
            } else if source.is_some_and(|values| values.binary_search(&field.text).is_err()) {
                format!("the same as `{}`", self.same_as.as_ref()?)
            } else {
                return None;
            };
            Some((position, expected))
        })
    }
}

/// A number that only rose or only fell is a counter, of which no more is known than its sign.
fn range(plays: &[Vec<Field>]) -> (Option<f64>, Option<f64>) {
    let numbers = |fields: &[Field]| fields.iter().filter_map(Field::number).collect_vec();
    let Some((least, most)) = plays.iter().flat_map(|fields| numbers(fields)).minmax().into_option() else {
        return (None, None);
    };
    let floor = (least >= 0.0).then_some(0.0);
    let trends = [f64::min, f64::max]
        .map(|end| plays.iter().filter_map(|play| numbers(play).into_iter().reduce(end)).collect_vec());
    let drifts = |trend: &Vec<f64>| !trend.iter().all_equal() && (trend.is_sorted() || trend.iter().rev().is_sorted());
    if trends.iter().any(drifts) {
        return (floor, None);
    }
    let margin = MARGIN * (most - least);
    (Some((least - margin).max(floor.unwrap_or(f64::MIN))), Some(most + margin))
}

fn written(field: &Field) -> Toml {
    let plain = match field.kind {
        Type::Number => field.text.parse::<i64>().ok().map(Toml::from),
        Type::Boolean => field.text.parse::<bool>().ok().map(Toml::from),
        _ => None,
    };
    plain.unwrap_or_else(|| field.text.as_str().into())
}

fn text(value: &Toml) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
