//! Generates the test environments of each model, and merges those that are set up alike.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Requirements,
    check::{conflicting, finding},
    models::{Entry, Model, Models, key},
};
use crate::environment::{Environment, Environments, Pair, VERSION};

/// Every metric is repeated for every constraint, so the output can be far larger than the input.
const MOST_ENTRIES: usize = 500_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Breadth {
    Single,
    Pair,
    Combined,
    Unconstrained,
}

struct Draft<'a> {
    condition: &'a str,
    breadth: Breadth,
    /// By their place in the input.
    constraints: HashMap<usize, Entry<'a>>,
    metrics: Vec<(&'a str, Entry<'a>)>,
}

struct Drafts<'a> {
    /// By condition and the values of the constraints.
    merged: IndexMap<(String, Vec<String>), Draft<'a>>,
    room: usize,
}

impl Requirements {
    /// With `pairs`, also an environment for each two constraints that can interact.
    pub fn environments(&self, pairs: bool) -> Environments {
        let (models, mut errors) = (Models::of(self), self.check());
        let mut drafts = Drafts { merged: IndexMap::new(), room: MOST_ENTRIES };
        if models.iter().try_for_each(|model| drafts.add_model(&models, model, pairs)).is_none() {
            let message = format!("the environments would hold more than {MOST_ENTRIES} parameters, so none is made");
            let question = "Can the requirements be split into several files?".to_owned();
            errors.push(finding("too-large", &[], message, question));
            drafts.merged.clear();
        }
        let groups = models.iter().flat_map(conflicting).enumerate();
        let disputes = groups.flat_map(|(group, all)| all.into_iter().map(move |entry| (entry.order, group))).collect();
        let conditions: HashMap<_, _> = drafts.merged.keys().map(|(when, _)| when.clone()).unique().zip(0..).collect();
        let ordered = drafts.merged.into_iter().sorted_by_cached_key(|((when, _), draft)| {
            let places = draft.constraints.keys().copied().sorted().collect_vec();
            (conditions[when], draft.breadth, places.len() * usize::from(draft.breadth == Breadth::Combined), places)
        });
        let environments = ordered.zip(1..).map(|((_, draft), number)| draft.finish(number, &disputes)).collect();
        Environments { version: VERSION, environments, errors, networks: Vec::new() }
    }
}

fn setting(entry: &Entry) -> String {
    format!("{} {}", entry.limit.aspect.name(), entry.limit.description())
}

impl<'a> Drafts<'a> {
    /// Nothing once there is no more room.
    fn add_model(&mut self, models: &Models<'a>, model: &Model<'a>, pairs: bool) -> Option<()> {
        let mut by_load: IndexMap<Option<u64>, Vec<Entry>> = IndexMap::new();
        for metric in &model.metrics {
            by_load.entry(metric.load()).or_default().push(*metric);
        }
        if model.constraints.iter().any(|entry| !entry.is_premise && (entry.limit.is_load() || by_load.is_empty())) {
            by_load.entry(None).or_default();
        }
        let lineage = models.lineage(model);
        for (load, metrics) in by_load {
            self.room = self.room.checked_sub(lineage.iter().map(|(_, model)| model.constraints.len()).sum())?;
            // A metric that names its own load is promised for that load alone.
            let applies = |entry: &&Entry| {
                load.is_none() || !entry.limit.is_load() || entry.limit.bound.map(|bound| bound.value as u64) == load
            };
            let all = lineage.iter().flat_map(|(_, model)| &model.constraints).filter(applies);
            let mut settings: IndexMap<String, Vec<Entry>> = IndexMap::new();
            for entry in all.sorted_by_key(|entry| entry.order) {
                settings.entry(setting(entry)).or_default().push(*entry);
            }
            let settings = settings.iter().collect_vec();
            for one in &settings {
                self.add(model, Breadth::Single, &[*one], &metrics)?;
            }
            if pairs && settings.len() > 2 {
                let subjects = settings.iter().map(|(_, entries)| entries[0].limit.subject()).collect_vec();
                for first in 0..settings.len() {
                    self.room = self.room.checked_sub(first)?;
                    for second in (0..first).filter(|&second| subjects[second] != subjects[first]) {
                        self.add(model, Breadth::Pair, &[settings[second], settings[first]], &metrics)?;
                    }
                }
            }
            match settings.len() {
                0 => self.add(model, Breadth::Unconstrained, &[], &metrics)?,
                1 => {}
                _ => self.add(model, Breadth::Combined, &settings, &metrics)?,
            }
        }
        Some(())
    }

    fn add(
        &mut self,
        model: &Model<'a>,
        breadth: Breadth,
        settings: &[(&String, &Vec<Entry<'a>>)],
        metrics: &[Entry<'a>],
    ) -> Option<()> {
        let constraints = settings.iter().flat_map(|(_, entries)| *entries);
        self.room = self.room.checked_sub(constraints.clone().count() + metrics.len())?;
        let values = settings.iter().map(|(value, _)| (*value).clone()).sorted().collect();
        let draft = self.merged.entry((key(model.condition), values)).or_insert_with(|| Draft {
            condition: model.condition,
            breadth,
            constraints: HashMap::new(),
            metrics: Vec::new(),
        });
        draft.constraints.extend(constraints.map(|entry| (entry.order, *entry)));
        draft.metrics.extend(metrics.iter().map(|metric| (model.object, *metric)));
        Some(())
    }
}

impl Draft<'_> {
    /// `disputes` gives the conflict that an entry is part of.
    fn finish(mut self, number: usize, disputes: &HashMap<usize, usize>) -> Environment {
        // A load is listed once, under the requirement that asks for it in its own right if there is one.
        let mut listed = HashSet::new();
        let constraints = self.constraints.into_values().sorted_by_key(|entry| (entry.is_premise, entry.order));
        let constraints = constraints.filter(|entry| listed.insert(setting(entry)) || !entry.is_premise);
        let constraints = constraints.sorted_by_key(|entry| entry.order).collect_vec();
        self.metrics.sort_by_key(|(_, metric)| metric.order);
        let entries = || constraints.iter().chain(self.metrics.iter().map(|(_, metric)| metric));
        let sides =
            entries().filter_map(|entry| Some((disputes.get(&entry.order)?, entry.limit.bound?.value.to_bits())));
        let runnable = !constraints.is_empty()
            && !self.metrics.is_empty()
            && entries().all(|entry| entry.limit.bound.is_some())
            && sides.unique().map(|(dispute, _)| dispute).all_unique();
        let pair = |(object, metric): &(&str, Entry)| Pair {
            object: if object.is_empty() { "?" } else { object }.to_owned(),
            metric: metric.parameter(),
            scope: None,
        };
        Environment {
            id: format!("E{number}"),
            condition: self.condition.to_owned(),
            runnable,
            constraints: constraints.iter().map(Entry::parameter).collect(),
            object_metric_pairs: self.metrics.iter().map(pair).collect(),
        }
    }
}
