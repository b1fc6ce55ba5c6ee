//! Applies the guidelines of PRO-TEST to each requirement and each model.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    Requirement, Requirements,
    models::{Entry, Model, Models},
};
use crate::environment::{Aspect, Finding, SYSTEM, limit::Limit};

/// How many other objects a question names.
const NAMED_OBJECTS: usize = 5;

impl Requirements {
    pub fn check(&self) -> Vec<Finding> {
        let models = Models::of(self);
        let mut findings: Vec<_> = self.list.iter().flat_map(faults).collect();
        findings.extend(models.iter().flat_map(conflicts));
        let mut members = vec![Vec::new(); models.iter().count()];
        for requirement in self.list.iter().filter(|requirement| !requirement.statement.limits.is_empty()) {
            if let Some(position) = models.position_of(requirement) {
                members[position].push(requirement);
            }
        }
        let aspects =
            |model: &Model| -> HashSet<Aspect> { model.constraints.iter().map(|entry| entry.limit.aspect).collect() };
        let own: Vec<_> = models.iter().map(aspects).collect();
        let measured = models.iter().filter(|model| !model.metrics.is_empty() && !model.object.is_empty());
        let measured = measured.map(|model| model.object).unique().take(NAMED_OBJECTS).join(", ");
        for (model, members) in models.iter().zip(&members).filter(|(model, _)| !model.object.is_empty()) {
            let constraints = models.lineage(model).into_iter().flat_map(|(index, _)| &own[index]).copied().collect();
            findings.extend(gaps(model, members, &constraints, &measured));
        }
        findings
    }
}

pub fn finding(code: &str, about: &[&Requirement], message: String, question: String) -> Finding {
    Finding {
        code: code.to_owned(),
        ids: about.iter().map(|requirement| requirement.id.clone()).unique().collect(),
        rows: about.iter().filter_map(|requirement| requirement.row).unique().collect(),
        message,
        question,
    }
}

fn faults(requirement: &Requirement) -> Vec<Finding> {
    let statement = &requirement.statement;
    let mut found = Vec::new();
    let mut report = |code, message: &str, question: &str| {
        found.push(finding(code, &[requirement], message.to_owned(), question.to_owned()));
    };
    if statement.limits.is_empty() {
        report(
            "not-performance",
            "it fits no aspect of performance, so it is left out",
            "Is there a limit on time, throughput, errors, capacity or a resource behind this?",
        );
    } else if statement.object.is_empty() {
        report(
            "no-object",
            "it does not say what it applies to",
            "Which function is meant, or is it the whole system?",
        );
    }
    if let Some(reference) = statement.reference.as_ref().filter(|_| requirement.dangles()) {
        let message = format!("it leaves its target to \"{reference}\" and states none, so it cannot be modelled");
        report("dangling", &message, "Where is the missing requirement, and what are its numbers?");
    } else {
        for limit in statement.limits.iter().filter(|limit| limit.bound.is_none()) {
            let message = format!("its {} has no number ({})", spoken(limit.aspect), limit.description());
            report("unquantified", &message, &asking_for(limit));
        }
    }
    if let Some(phrase) = &statement.vague {
        let question = format!("Which measurable limit does \"{phrase}\" mean? State it as a requirement of its own.");
        report("ambiguous", &format!("\"{phrase}\" stands in for a target"), &question);
    }
    found
}

fn spoken(aspect: Aspect) -> String {
    aspect.name().replace('_', " ")
}

fn asking_for(limit: &Limit) -> String {
    let counted = |usual| if limit.counted.is_empty() { usual } else { limit.counted.as_str() };
    match limit.aspect {
        Aspect::Time => "Within how many seconds, and for what share of cases?".to_owned(),
        Aspect::Throughput => format!("How many {} in what time?", counted("requests")),
        Aspect::Capacity if limit.counted == "network" => "Which bandwidth and delay must be borne?".to_owned(),
        Aspect::Capacity => format!("How many {} must be borne?", counted("users")),
        Aspect::Resource => format!("How much {} may be used?", counted("of which resource")),
        Aspect::Efficiency => "What result is expected of what amount of which resource?".to_owned(),
        Aspect::ErrorRate => "What share of requests may fail?".to_owned(),
    }
}

fn name(model: &Model) -> String {
    if model.condition.is_empty() {
        format!("`{}`", model.object)
    } else {
        format!("`{}` ({})", model.object, model.condition)
    }
}

fn conflicts(model: &Model) -> Vec<Finding> {
    conflicting(model)
        .into_iter()
        .map(|entries| {
            let values = entries.iter().map(|entry| entry.limit.description()).unique().join(" and ");
            let message = format!("the {} of {} is given as {values}", spoken(entries[0].limit.aspect), name(model));
            let question = "Which value holds, or under which condition does each?".to_owned();
            finding("conflict", &entries.iter().map(|entry| entry.requirement).collect_vec(), message, question)
        })
        .collect()
}

/// The groups of limits that give different values for one thing.
pub fn conflicting<'a>(model: &Model<'a>) -> Vec<Vec<Entry<'a>>> {
    let mut topics: IndexMap<_, Vec<Entry>> = IndexMap::new();
    for entry in model.constraints.iter().chain(&model.metrics).filter(|_| !model.object.is_empty()) {
        if let Some(topic) = entry.topic() {
            topics.entry(topic).or_default().push(*entry);
        }
    }
    let value = |entry: &Entry| entry.limit.bound.map(|bound| bound.value);
    topics.into_values().filter(|entries| !entries.iter().map(value).all_equal()).collect()
}

/// `constraints` includes the inherited ones. `measured` names the objects that have a metric.
fn gaps(model: &Model, members: &[&Requirement], constraints: &HashSet<Aspect>, measured: &str) -> Vec<Finding> {
    let name = name(model);
    let mut found = Vec::new();
    let mut report = |code, message, question| found.push(finding(code, members, message, question));
    if model.metrics.is_empty() && !model.constraints.is_empty() {
        let stated = model.constraints.iter().map(|entry| entry.limit.description()).unique().join(", ");
        let mut question = format!("What must {name} achieve under these constraints?");
        if model.object != SYSTEM && !measured.is_empty() {
            question += &format!(" Should they apply to other objects too ({measured})?");
        }
        report("incomplete", format!("{name} has constraints ({stated}) but no metric"), question);
    } else if constraints.is_empty() && !model.metrics.is_empty() {
        let question = format!("With how many users, and on what resources, must {name} achieve this?");
        report("incomplete", format!("{name} has a metric but no constraint"), question);
    }
    if !constraints.contains(&Aspect::Capacity) {
        report("missing", format!("{name} has no capacity constraint"), format!("How many users must {name} bear?"));
    }
    if !constraints.contains(&Aspect::Resource) {
        let question = format!("How much memory, CPU or storage may {name} use?");
        report("missing", format!("{name} has no resource constraint"), question);
    }
    if !model.metrics.iter().any(|entry| matches!(entry.limit.aspect, Aspect::Time | Aspect::Throughput)) {
        let question = format!("How fast must {name} respond, or how much work must it do in what time?");
        report("missing", format!("{name} has no time or throughput metric"), question);
    }
    found
}
