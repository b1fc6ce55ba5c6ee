//! One `[[control]]` table: what a tap does to chosen calls while the control is switched on.

use std::{
    collections::{BTreeMap, HashSet},
    num::NonZeroU64,
    time::Duration,
};

use serde::Deserialize;
use toml::Spanned;

use super::{CallPattern, Problem, Sight, Tap};
use crate::{environment::Environment, names::same_name, workload::some_duration};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Control {
    pub name: Spanned<String>,
    /// Without it, every tap that leads to `to`.
    pub from: Option<String>,
    pub to: Spanned<String>,
    pub call: Option<CallPattern>,
    /// Only each nth of the chosen calls, or of a byte relay's connections.
    pub every: Option<NonZeroU64>,
    /// The environments that switch it on, by their ids, conditions or requirements.
    #[serde(default)]
    pub when: Vec<Spanned<String>>,
    #[serde(default, deserialize_with = "some_duration")]
    pub delay: Option<Duration>,
    pub bandwidth: Option<BytesPerSecond>,
    /// With this or `body` the tap answers by itself.
    pub status: Option<u16>,
    pub body: Option<String>,
    /// Fields of the upstream's JSON answer, and the values to put there.
    #[serde(default)]
    pub set: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    pub drop: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct BytesPerSecond(pub u64);

impl Control {
    pub fn is_at(&self, tap: &Tap) -> bool {
        tap.ends().is_some() && tap.to == self.to && self.from.as_ref().is_none_or(|from| from == tap.from.get_ref())
    }

    pub fn answers(&self) -> bool {
        self.status.is_some() || self.body.is_some()
    }

    pub fn is_on_in(&self, environment: &Environment) -> bool {
        self.when.iter().any(|when| Self::means(when.get_ref(), environment))
    }

    /// Whether an entry of `when` means this environment.
    pub fn means(when: &str, environment: &Environment) -> bool {
        let metrics = environment.object_metric_pairs.iter().map(|pair| &pair.metric);
        let mut ids = metrics.chain(&environment.constraints).map(|parameter| &parameter.requirement);
        // A `[[requirement]]` called `pay` gives the ids `pay.p95` and so on.
        let is_meant = |id: &String| id.strip_prefix(when).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        when.eq_ignore_ascii_case(&environment.id) || same_name(when, &environment.condition) || ids.any(is_meant)
    }
}

pub(super) fn check<'a>(controls: &'a [Control], taps: &[Tap]) -> Result<(), Problem<'a>> {
    let mut names = HashSet::new();
    for control in controls {
        let own: Vec<_> = taps.iter().filter(|tap| control.is_at(tap)).collect();
        if own.is_empty() {
            let from = control.from.as_ref().map(|from| format!(" from `{from}`")).unwrap_or_default();
            return Err((&control.to, format!("no tap leads{from} to `{}`", control.to.get_ref())));
        }
        let changes = [control.answers(), !control.set.is_empty(), control.drop].into_iter().filter(|is| *is).count();
        let reads_http = control.answers() || !control.set.is_empty() || control.call.is_some();
        let problem = if !names.insert(control.name.get_ref()) {
            "an earlier control has this name"
        } else if changes == 0 && control.delay.is_none() && control.bandwidth.is_none() {
            "this control does nothing; give it `delay`, `bandwidth`, `status`, `body`, `set` or `drop`"
        } else if changes > 1 {
            "a control can answer (`status`, `body`), change the answer (`set`) or `drop`, but only one of these"
        } else if control.status.is_some_and(|status| !(200..600).contains(&status)) {
            "`status` must be from 200 to 599"
        } else if control.when.iter().any(|when| when.get_ref().trim().is_empty()) {
            "an entry of `when` is empty"
        } else if reads_http && own.iter().any(|tap| tap.sight() != Sight::Values) {
            "`call`, `status`, `body` and `set` need a tap with an HTTP upstream"
        } else {
            continue;
        };
        return Err((&control.name, problem.to_owned()));
    }
    Ok(())
}

impl TryFrom<String> for BytesPerSecond {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let (scale, unit) = [("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9), ("", 1.0)]
            .into_iter()
            .find_map(|(prefix, scale)| Some((scale, unit.strip_prefix(prefix)?)))
            .unwrap_or_default();
        let bytes = match unit {
            "B/s" => Some(scale),
            "bit/s" | "bps" => Some(scale / 8.0),
            _ => None,
        };
        let rate = bytes.zip(number.trim().parse::<f64>().ok()).map(|(bytes, number)| bytes * number);
        let rate = rate.filter(|rate| *rate >= 1.0).map(|rate| Self(rate as u64));
        rate.ok_or_else(|| format!("`{text}` is not a bandwidth like \"64kB/s\" or \"1.5Mbit/s\", from 1B/s"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bandwidth_is_in_bits_or_bytes() {
        let read = |text: &str| BytesPerSecond::try_from(text.to_owned()).ok().map(|rate| rate.0);
        assert_eq!(["64kB/s", "1.5 Mbit/s", "8bps"].map(read), [Some(64_000), Some(187_500), Some(1)]);
        assert_eq!(["0B/s", "1Mb", "fast", "-1kB/s"].map(read), [None; 4]);
    }
}
