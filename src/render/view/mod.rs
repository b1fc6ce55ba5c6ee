//! The context that templates get: the session, with what every target would otherwise work out for itself.
//! `docs/templates.md` describes it.

mod annotations;
mod dialects;
mod layout;
mod needs;
mod pieces;
mod request;
mod shared;
mod sharing;
mod steps;

use std::{collections::HashMap, time::Duration};

use itertools::Itertools;
use serde_json::{Value as Json, json};
use tera::Value;

pub use self::pieces::{Named, Piece, Pieces};
use self::{
    layout::{Layout, Module, Node},
    needs::Needs,
    request::View,
    shared::{Keys, with},
    steps::Steps,
};
use super::Material;
use crate::{
    names::{Namespace, identifier},
    scope::action_label,
    session::{Phase, PoolFile, Request, TestCase},
    value::{LONG_VALUE, Source, Text, multipart},
    workload::DEFAULT_THINK,
};

pub fn context(material: &Material) -> Value {
    let Material { session, workload, .. } = material;
    let variables = session.test_cases.iter().flat_map(TestCase::requests).flat_map(Request::variables);
    let columns = session.pools.iter().flat_map(|pool| &pool.columns).map(String::as_str);
    let origins = session.origins.iter().map(|origin| origin.name.as_str());
    let mut names = Namespace::reserving(variables.chain(columns).chain(origins));
    let mut alike = session.test_cases.clone();
    sharing::make_alike(&mut alike, &mut names);
    let layout = Layout::of(&alike, layout::identity);
    let requests = alike.iter().flat_map(TestCase::requests).collect_vec();
    let mut view = View::new(&requests, names);
    let flat = flat_actions(&alike, &layout, &mut view, material);
    let steps = Steps::new(&alike, &layout, &flat.actions);
    let (mut ids, mut class_names, mut total_weight) = (Namespace::default(), Namespace::default(), 0);
    let mut cases = Vec::new();
    for (index, case) in alike.iter().enumerate() {
        let (mut json, parts) = test_case(index, &alike, &layout, &flat, &steps, material);
        let id = ids.claim(&identifier(&case.name, "test"));
        json["file_name"] = super::scl::name(&id, "").to_uppercase().into();
        let capitalised = id.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).join("");
        json["class_name"] = class_names.claim(&capitalised).into();
        json["id"] = id.into();
        json["weight_before"] = total_weight.into();
        total_weight += case.weight;
        cases.push(with(&json, [("parts", parts), ("actions", flat.actions[index].clone().into())]));
    }
    let seconds = |duration: Option<Duration>| duration.unwrap_or_default().as_millis().div_ceil(1000);
    let running = session.running_cases().count();
    let context = json!({
        "name": session.name,
        "problems": session.problems,
        "origins": session.origins,
        "trust": session.trust,
        "pools": session.pools.iter().map(|file| pool(file, material)).collect_vec(),
        "think": think(workload.think.unwrap_or(DEFAULT_THINK)),
        "workload": {
            "users": workload.users.map_or(running, |users| users.get() as usize),
            "loops": workload.loops.filter(|_| workload.duration.is_none()).map_or(0, u32::from),
            "seconds": seconds(workload.duration),
            "rampup": seconds(workload.rampup),
            "steps": workload.steps,
            "rate": workload.rate.map_or(0.0, |rate| rate.per_hour()),
            "pool": workload.pool,
            "first_use_alone": workload.first_use_alone,
            "total_weight": total_weight,
        },
        "environments": annotations::environments(material),
        "boundary": multipart::BOUNDARY,
        "shared_headers": view.shared_headers.clone().into_iter().map(|header| view.header(header)).collect_vec(),
        "uses": view.uses,
    });
    with(&context, [("test_cases", cases.into()), ("modules", steps.modules().into())])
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

fn think(mean: Duration) -> Json {
    json!({ "shortest_ms": mean.as_millis() / 2, "longest_ms": mean.as_millis() * 3 / 2 })
}

/// The test cases' actions, unfolded.
struct Flat {
    actions: Vec<Vec<Value>>,
    /// The names of the transformed values in each action.
    derived: Vec<Vec<Vec<String>>>,
    module_needs: Vec<Needs>,
}

fn flat_actions(cases: &[TestCase], layout: &Layout, view: &mut View, material: &Material) -> Flat {
    // A module's actions have the same ids in all of its callers.
    let (mut taken, mut shared_ids) = (Namespace::default(), HashMap::new());
    for action in cases.iter().flat_map(TestCase::actions).filter(|action| action.module.is_some()) {
        shared_ids
            .entry((action.module_name(), &action.name))
            .or_insert_with(|| taken.claim(&identifier(&action.name, "step")));
    }
    let mut keys = Keys::default();
    let of_case = |case| {
        let (mut taken, mut ids) = (taken.clone(), shared_ids.clone());
        let action = |action| {
            let request = |request: &Request| {
                let mut json = view.request(request);
                json["variants"] = json!([]);
                json
            };
            let label = action_label(material.session, case, action);
            let id = ids.entry((action.module_name(), &action.name));
            let mut json = json!({
                "name": action.name,
                "id": id.or_insert_with(|| taken.claim(&identifier(&action.name, "step"))),
                "step": action.step,
                "command": action.command,
                "thresholds": annotations::thresholds(material, &label),
                "label": label,
                "think": action.think.map(think),
            });
            json["requests"] = action.requests.iter().map(request).collect();
            (keys.value(&json), std::mem::take(&mut view.derived_variables))
        };
        case.actions().map(action).unzip()
    };
    let (actions, derived): (_, Vec<Vec<_>>) = cases.iter().map(of_case).unzip();
    let needs = |module: &Module| {
        let occasions = module.runs.iter().cartesian_product(0..module.length).map(|(run, offset)| run.later(offset));
        Needs::of(occasions.map(|occasion| (occasion.action(cases), &derived[occasion.case][occasion.at])))
    };
    Flat { actions, module_needs: layout.modules.iter().map(needs).collect(), derived }
}

/// Without its actions, and with its parts beside it.
fn test_case(
    index: usize,
    cases: &[TestCase],
    layout: &Layout,
    flat: &Flat,
    steps: &Steps,
    material: &Material,
) -> (Json, Value) {
    let (case, actions) = (&cases[index], &flat.actions[index]);
    let part = |(phase, nodes): &(Phase, Vec<Node>)| {
        let in_part = case.actions().zip(actions).filter(|(action, _)| action.phase == *phase);
        let in_part = in_part.map(|(_, view)| view.clone()).collect_vec();
        with(&json!({ "name": phase }), [("actions", in_part.into()), ("steps", steps.of(nodes))])
    };
    let in_init = case.actions().filter(|action| action.phase == Phase::Init).flat_map(|action| &action.requests);
    let init_sources = in_init.flat_map(Request::texts_sent).flat_map(Text::sources);

    // A script that holds a module holds its other callers' variants too.
    let nodes = layout.cases[index].iter().flat_map(|(_, nodes)| nodes).flat_map(Node::leaves);
    let modules = nodes
        .filter_map(|node| if let Node::Call { module, .. } = node { Some(*module) } else { None })
        .unique()
        .collect_vec();
    let mut needs = Needs::of(case.actions().zip(&flat.derived[index]));
    modules.iter().for_each(|module| needs.add(&flat.module_needs[*module]));

    let transactions = actions.iter().unique_by(|action| action.get_from_path("id").and_then(Value::as_str));
    let view = json!({
        "name": case.name,
        "weight": case.weight,
        "thresholds": annotations::thresholds(material, &case.name),
        "has_parts": layout.cases[index].len() > 1,
        "transactions": transactions.map(|action| json!({ "id": action.get_from_path("id"), "thresholds": action.get_from_path("thresholds") })).collect_vec(),
        "thinks": case.actions().filter_map(|action| action.think).map(think).unique().collect_vec(),
        "modules": modules.iter().map(|module| steps.module(*module)).collect_vec(),
        "init_columns": init_sources.filter(|source| matches!(source, Source::Column(_))).filter_map(Source::name).unique().collect_vec(),
        "variables": needs.variables(),
        "files": needs.files(material.uploads.keys()),
    });
    (view, layout.cases[index].iter().map(part).collect_vec().into())
}
