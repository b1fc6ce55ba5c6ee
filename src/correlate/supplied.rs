//! The `[[value]]` tables of `loadsmith.toml`: which of them is for a sink, and what it supplies.

use std::collections::{BTreeSet, HashMap};

use super::{
    Correlator, Notes,
    sinks::Sink,
    variables::{self, Definition, Explanation},
};
use crate::{
    Error, Result,
    config::{Config, Key, OwnExtractor, Supply},
    data::Pool,
    value::{Generator, Reply, Source, Text, Transform},
};

/// How the tables fared in one test.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// For each table that met its place, by position: whether it gave a value each time.
    met: HashMap<usize, bool>,
    /// The test case, step and place of each sink, to suggest the nearest.
    seen: [BTreeSet<String>; 3],
}

impl Correlator<'_> {
    pub(super) fn supplied(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let (config, replay) = (self.config, &self.replays[0]);
        config.values.first()?;
        let step = replay.steps.get(self.traffic[sink.at].step);
        let (module, label) = (step.and_then(|step| step.module.as_ref()), step.map(|step| &step.label));
        let seen = &mut self.notes.usage.seen;
        seen[0].extend([&replay.test].into_iter().chain(module).cloned());
        seen[1].extend(label.cloned());
        seen[2].insert(sink.place.clone());
        let allows = |key: &Option<Key>, names: &[Option<&String>]| {
            key.as_ref().is_none_or(|key| names.contains(&Some(key.get_ref())))
        };
        let fitting = config.values.iter().enumerate().filter(|(_, entry)| {
            *entry.place.get_ref() == sink.place
                && allows(&entry.test_case, &[Some(&replay.test), module])
                && allows(&entry.step, &[label])
        });
        let (index, entry) = fitting.min_by_key(|(_, entry)| (entry.step.is_none(), entry.test_case.is_none()))?;
        let text = match &entry.supply {
            Supply::Text(text) => Some(Text::literal(text)),
            Supply::Column(title) => self.data.pool.column(title).map(|name| Source::Column(name.to_owned()).into()),
            &Supply::Random(length) => {
                let random = Generator::Random { length, alphabet: "0123456789abcdef".to_owned() };
                let made = self.made_before(values).unwrap_or_else(|| self.generated(random, values, sink));
                Some(self.remember_made(values, made, sink))
            }
            Supply::Extracted(own) => self.by_own_extractor(own, values, sink),
        };
        self.notes.supplied.push(sink.place.clone());
        *self.notes.usage.met.entry(index).or_insert(true) &= text.is_some();
        text
    }

    fn by_own_extractor(&mut self, own: &OwnExtractor, sent: &[String], sink: &Sink) -> Option<Text> {
        let read = |reply: &Reply| {
            Transform::apply_all(&own.transforms, &own.extractor.extract(reply, &|_| None).ok()?, Some(&reply.url))
        };
        let earlier = self.traffic[..sink.at].iter().enumerate().rev();
        let sources = earlier.filter(|(_, aligned)| match &own.from {
            Some(name) => aligned.name() == *name.get_ref(),
            None => aligned.is_primary(),
        });
        let found = sources.filter_map(|(at, aligned)| {
            Some((at, aligned.opened().map(|reply| read(&reply)).collect::<Option<Vec<_>>>()?))
        });
        let (at, values) = found.clone().find(|(_, values)| values == sent).or_else(|| found.clone().next())?;
        if values != sent {
            self.notes.notice(format!("{}: your extractor gives another value than the browser sent", sink.place));
        }
        let explanation = Explanation { at, extractor: own.extractor.clone(), transforms: own.transforms.clone() };
        Some(variables::reference(self.variables.define(Definition::Extracted(explanation), &values, &sink.key)))
    }
}

pub fn check_columns(config: &Config, pool: &Pool) -> Result<()> {
    for entry in &config.values {
        if let Supply::Column(column) = &entry.supply
            && pool.column(column).is_none()
        {
            return Err(
                config.fault(&entry.place, format!("the data has no column `{column}` for \"{}\"", entry.place))
            );
        }
    }
    Ok(())
}

/// A table that met no sink is an error. If tests are missing it may be theirs, and gets a notice.
pub fn check_usage(config: &Config, notes: &mut [Notes], tests_are_missing: bool) -> Result<()> {
    for (index, entry) in config.values.iter().enumerate() {
        let outcomes: Vec<_> = notes.iter().filter_map(|notes| notes.usage.met.get(&index).copied()).collect();
        if outcomes.contains(&false) {
            let from = if let Supply::Extracted(own) = &entry.supply { own.from.as_ref() } else { None };
            let searched = from.map_or_else(|| "any response".to_owned(), |name| format!("a response to \"{name}\""));
            let problem = format!("the extractor finds nothing in {searched} before \"{}\"", entry.place);
            return Err(config.fault(from.unwrap_or(&entry.place), problem));
        }
        if outcomes.is_empty() {
            let error = unused(config, [entry.test_case.as_ref(), entry.step.as_ref(), Some(&entry.place)], notes);
            if !tests_are_missing {
                return Err(error);
            }
            notes.iter_mut().take(1).for_each(|notes| notes.notice(error.message.clone()));
        }
    }
    Ok(())
}

fn unused(config: &Config, keys: [Option<&Key>; 3], notes: &[Notes]) -> Error {
    let seen = |kind: usize| notes.iter().flat_map(move |notes| &notes.usage.seen[kind]);
    let given = || keys.iter().enumerate().filter_map(|(kind, key)| Some((kind, (*key)?)));
    let is_unknown = |(kind, key): &(usize, &Key)| seen(*kind).all(|name| name != key.get_ref());
    match (given().find(is_unknown), given().next()) {
        (Some((kind, key)), _) => {
            let what = ["there is no test case", "no request comes from a step", "no request has the place"][kind];
            config.mismatch(key, format!("{what} \"{key}\""), seen(kind))
        }
        (None, Some((_, key))) => {
            config.fault(key, "the place is not in this test case or step, or an earlier table has it")
        }
        (None, None) => Error::input("a value has no place"),
    }
}
