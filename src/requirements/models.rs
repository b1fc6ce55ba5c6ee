//! Groups the parameters into models: one object under one condition.

use indexmap::IndexMap;

use super::{Requirement, Requirements};
use crate::environment::{Parameter, SYSTEM, limit::Limit};

/// A limit, with the requirement that states it.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub requirement: &'a Requirement,
    pub limit: &'a Limit,
    /// The place in the input.
    pub order: usize,
    /// Whether this only says with how many users another limit must hold.
    pub is_premise: bool,
}

pub struct Model<'a> {
    pub object: &'a str,
    pub condition: &'a str,
    pub constraints: Vec<Entry<'a>>,
    pub metrics: Vec<Entry<'a>>,
}

pub struct Models<'a>(IndexMap<(String, String), Model<'a>>);

impl Entry<'_> {
    pub fn parameter(&self) -> Parameter {
        let Requirement { id, load_id, .. } = self.requirement;
        self.limit.parameter(load_id.as_ref().filter(|_| self.is_premise).unwrap_or(id))
    }

    /// The users with whom this limit must hold.
    pub fn load(&self) -> Option<u64> {
        Some(self.requirement.statement.load.as_ref()?.bound?.value as u64)
    }

    /// Two limits of one model conflict if they agree in this and differ in value.
    pub fn topic(&self) -> Option<(String, Option<u64>)> {
        (self.limit.bound.is_some() && !self.is_premise).then(|| (self.limit.subject(), self.load()))
    }
}

impl<'a> Models<'a> {
    pub fn of(requirements: &'a Requirements) -> Self {
        let (mut models, mut order) = (IndexMap::new(), 0);
        for requirement in &requirements.list {
            let statement = &requirement.statement;
            if statement.limits.is_empty() {
                continue;
            }
            let (object, condition) = (statement.object.as_str(), statement.condition.as_str());
            let model = models.entry((key(object), key(condition))).or_insert_with(|| Model {
                object,
                condition,
                constraints: Vec::new(),
                metrics: Vec::new(),
            });
            if requirement.dangles() {
                continue;
            }
            let premise = statement.load.iter().map(|load| (load, true));
            for (limit, is_premise) in premise.chain(statement.limits.iter().map(|limit| (limit, false))) {
                let side = if limit.aspect.is_constraint() { &mut model.constraints } else { &mut model.metrics };
                side.push(Entry { requirement, limit, order, is_premise });
                order += 1;
            }
        }
        Self(models)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Model<'a>> {
        self.0.values()
    }

    pub fn position_of(&self, requirement: &Requirement) -> Option<usize> {
        self.0.get_index_of(&(key(&requirement.statement.object), key(&requirement.statement.condition)))
    }

    /// The models whose constraints apply to `model`: itself and the system, with its condition or none.
    pub fn lineage(&self, model: &Model) -> Vec<(usize, &Model<'a>)> {
        let keys = [model.object, SYSTEM].map(|object| [model.condition, ""].map(|when| (key(object), key(when))));
        let mut found: Vec<_> = keys.iter().flatten().filter_map(|key| self.0.get_index_of(key)).collect();
        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|index| (index, &self.0[index])).collect()
    }
}

impl Requirement {
    /// Whether it leaves its target to a text that is not in the input.
    pub(super) fn dangles(&self) -> bool {
        self.statement.reference.is_some() && self.statement.limits.iter().all(|limit| limit.bound.is_none())
    }
}

/// The same for `Check-out` and `checkouts`.
pub fn key(name: &str) -> String {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    match letters.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => letters.trim_end_matches('s').trim_end_matches('e').to_owned(),
    }
}
