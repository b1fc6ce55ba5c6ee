//! One `[[requirement]]` table of `loadsmith.toml`.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, Visitor},
};

use super::{
    SYSTEM,
    cell::{self, Metric},
    limit::Limit,
    quantity::percentile_name,
};

const LABELS: [&str; 3] = ["id", "object", "condition"];
const METRICS: [&str; 11] =
    ["users", "median", "mean", "max", "throughput", "error_rate", "memory", "cpu", "cores", "disk", "bandwidth"];

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub id: Option<String>,
    pub object: String,
    pub condition: String,
    /// By key, `users` among them.
    pub(crate) limits: Vec<(String, Limit)>,
}

// By hand, because the keys of percentiles are open-ended and a flattened map would lose the line of an error.
impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Table)
    }
}

struct Table;

impl<'de> Visitor<'de> for Table {
    type Value = Target;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a [[requirement]] table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Target, A::Error> {
        let mut target = Target { id: None, object: SYSTEM.to_owned(), condition: String::new(), limits: Vec::new() };
        while let Some(Key(key)) = table.next_key()? {
            match key.as_str() {
                "id" => target.id = Some(table.next_value::<Name>()?.0),
                "object" => target.object = table.next_value::<Name>()?.0,
                "condition" => target.condition = table.next_value()?,
                _ => target.limits.push((key.clone(), table.next_value_seed(LimitOf(&key))?)),
            }
        }
        if target.limits.is_empty() {
            return Err(A::Error::custom("this requirement sets no limit; add one such as `p95 = \"2s\"`"));
        }
        Ok(target)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Key(String);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let known = [&LABELS[..], &METRICS].concat();
        if known.contains(&key.as_str()) || percentile_name(&key).is_some_and(|share| (1.0..=100.0).contains(&share)) {
            return Ok(Self(key));
        }
        Err(format!("unknown field `{key}`, expected a percentile such as `p95`, or one of `{}`", known.join("`, `")))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Name(String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if name.trim().is_empty() { Err("this is empty; give a name, or leave the key out") } else { Ok(Self(name)) }
    }
}

struct LimitOf<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for LimitOf<'_> {
    type Value = Limit;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Limit, D::Error> {
        let key = self.0;
        let text = match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) => super::limit::decimal(number),
            toml::Value::Table(_) => return Err(D::Error::custom("write a percentile with decimals like `p99_9`")),
            other => return Err(D::Error::custom(format!("`{key}` cannot be a {}", other.type_str()))),
        };
        let metric = Metric::named(&percentile_name(key).map_or(key.to_owned(), |share| format!("p{share}")));
        let limit = cell::limit(&text, "", &metric).and_then(|limit| match limit.bound {
            None => Err("holds no number".to_owned()),
            Some(_) if key == "users" && !limit.is_load() => Err("is not a number of users".to_owned()),
            Some(_) => Ok(limit),
        });
        limit.map_err(|problem| D::Error::custom(format!("{key}: `{text}` {problem}")))
    }
}
