//! The context that templates get: the session, with what every target would otherwise work out for itself.
//! `docs/templates.md` describes it.

mod annotations;
mod dialects;
mod pieces;
mod request;

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value as Json, json};

pub use self::pieces::{Named, Piece, Pieces};
use self::request::View;
use super::Material;
use crate::{
    names::{Namespace, identifier},
    scope::action_label,
    session::{Action, Payload, Phase, PoolFile, Request, TestCase},
    value::{LONG_VALUE, Source, Text, multipart},
};

pub fn context(material: &Material) -> Json {
    let Material { session, workload, .. } = material;
    let requests = session.test_cases.iter().flat_map(TestCase::requests).collect_vec();
    let columns = session.pools.iter().flat_map(|pool| &pool.columns).map(String::as_str);
    let origins = session.origins.iter().map(|origin| origin.name.as_str());
    let names =
        Namespace::reserving(requests.iter().flat_map(|request| request.variables()).chain(columns).chain(origins));
    let mut view = View::new(&requests, names);
    let (mut ids, mut class_names, mut total_weight) = (Namespace::default(), Namespace::default(), 0);
    let mut cases = Vec::new();
    for case in &session.test_cases {
        let mut json = test_case(case, &mut view, material);
        let id = ids.claim(&identifier(&case.name, "test"));
        json["file_name"] = super::scl::name(&id, "").to_uppercase().into();
        let capitalised = id.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).join("");
        json["class_name"] = class_names.claim(&capitalised).into();
        json["id"] = id.into();
        json["weight_before"] = total_weight.into();
        total_weight += case.weight;
        cases.push(json);
    }
    let think = workload.think.as_millis();
    let seconds = |duration: Option<std::time::Duration>| duration.unwrap_or_default().as_millis().div_ceil(1000);
    let running = session.running_cases().count();
    json!({
        "name": session.name,
        "problems": session.problems,
        "origins": session.origins,
        "trust": session.trust,
        "pools": session.pools.iter().map(|file| pool(file, material)).collect_vec(),
        "think": { "shortest_ms": think / 2, "longest_ms": think * 3 / 2 },
        "workload": {
            "users": workload.users.map_or(running, |users| users.get() as usize),
            "loops": workload.loops.filter(|_| workload.duration.is_none()).map_or(0, u32::from),
            "seconds": seconds(workload.duration),
            "rampup": seconds(workload.rampup),
            "steps": workload.steps,
            "rate": workload.rate.map_or(0.0, |rate| rate.per_hour()),
            "pool": workload.pool,
            "total_weight": total_weight,
        },
        "environments": annotations::environments(material),
        "boundary": multipart::BOUNDARY,
        "shared_headers": view.shared_headers.clone().into_iter().map(|header| view.header(header)).collect_vec(),
        "test_cases": cases,
        "uses": view.uses,
    })
}

fn pool(file: &PoolFile, material: &Material) -> Json {
    let is_long = |index: usize| material.pool.rows.iter().any(|row| row[index].len() > LONG_VALUE);
    let long_columns = material.pool.names().enumerate().filter(|(index, _)| is_long(*index)).map(|(_, name)| name);
    // In the order of the file, which the tester may have changed.
    let columns = if material.pool.columns.is_empty() {
        file.columns.clone()
    } else {
        material.pool.names().map(str::to_owned).collect()
    };
    json!({ "name": file.name, "columns": columns, "key_columns": file.key_columns, "long_columns": long_columns.collect_vec() })
}

fn test_case(case: &TestCase, view: &mut View, material: &Material) -> Json {
    let mut ids = Namespace::default();
    let first_write = case.requests().find(|request| request.writes()).filter(|_| material.workload.first_write_alone);
    let action = |action: &Action| {
        let request = |request: &Request| {
            let mut json = view.request(request);
            json["first_write"] = first_write.is_some_and(|first| std::ptr::eq(first, request)).into();
            json
        };
        let label = action_label(material.session, case, action);
        json!({
            "name": action.name,
            "id": ids.claim(&identifier(&action.name, "step")),
            "step": action.step,
            "command": action.command,
            "thresholds": annotations::thresholds(material, &label),
            "label": label,
            "requests": action.requests.iter().map(request).collect_vec(),
        })
    };
    let actions = case.actions().map(action).collect_vec();
    let by_phase = case.actions().zip(&actions).chunk_by(|(action, _)| action.phase);
    let parts = by_phase
        .into_iter()
        .map(|(phase, actions)| json!({ "name": phase, "actions": actions.map(|(_, json)| json).collect_vec() }))
        .collect_vec();

    let in_init = case.actions().filter(|action| action.phase == Phase::Init).flat_map(|action| &action.requests);
    let init_sources = in_init.flat_map(Request::texts_sent).flat_map(Text::sources);
    let extractions = case.requests().flat_map(|request| &request.extract);
    let long: HashSet<_> = extractions.filter(|found| found.long).map(|found| found.variable.as_str()).collect();
    let own = case.requests().flat_map(Request::variables).map(|name| (name.to_owned(), long.contains(name)));
    let derived = std::mem::take(&mut view.derived_variables).into_iter().map(|name| (name, true));
    json!({
        "name": case.name,
        "weight": case.weight,
        "thresholds": annotations::thresholds(material, &case.name),
        "has_parts": parts.len() > 1,
        "parts": parts,
        "actions": actions,
        "init_columns": init_sources.filter(|source| matches!(source, Source::Column(_))).filter_map(Source::name).unique().collect_vec(),
        "variables": own.chain(derived).unique().map(|(name, long)| json!({ "name": name, "long": long })).collect_vec(),
        "files": files(case, material),
    })
}

/// The files that a test case may upload.
fn files<'a>(case: &TestCase, material: &'a Material) -> Vec<&'a String> {
    let names_in = |payload: &'_ Payload| match payload {
        Payload::File(name) => vec![name.clone()],
        _ => payload
            .fields()
            .iter()
            .filter(|field| field.upload.as_ref().is_some_and(|upload| upload.from_file))
            .map(|field| field.value.clone())
            .collect(),
    };
    let names = case.requests().flat_map(|request| &request.payload).flat_map(names_in).collect_vec();
    material
        .uploads
        .keys()
        .filter(|file| names.iter().any(|name| name.as_literal().is_none_or(|name| name == *file)))
        .collect()
}
