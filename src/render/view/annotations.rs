//! The test environments, in the words that scripts carry.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::{
    environment::{Aspect, Environment, Network, Pair, Parameter, Scope},
    network::Wait,
    render::Material,
};

fn stated(parameter: &Parameter) -> String {
    format!("{} {} {}", parameter.requirement, parameter.att_class.name(), parameter.description)
}

pub fn environments(material: &Material) -> Vec<Json> {
    let describe = |environment: &Environment| {
        let loads = environment.constraints.iter().filter(|constraint| constraint.users().is_some());
        let metrics =
            environment.object_metric_pairs.iter().map(|pair| format!("{} for {}", stated(&pair.metric), pair.object));
        let sections = [
            ("Condition", environment.condition.clone()),
            ("Load", loads.map(stated).join("; ")),
            ("Precondition, to set up first", environment.preconditions().map(stated).join("; ")),
            ("Judged by", metrics.into_iter().join("; ")),
        ];
        let sections =
            sections.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| format!(" {title}: {text}."));
        let standing = if environment.runnable { "" } else { " (incomplete)" };
        let mut json = json!(environment);
        json["summary"] = format!("Environment {}{standing}.{}", environment.id, sections.format("")).into();
        json["users"] = json!(environment.users());
        json["rate"] = json!(environment.rate(material.session).map(|rate| rate.per_hour()));
        json
    };
    let all = material.environments;
    all.environments.iter().map(describe).chain(all.networks.iter().map(network)).collect()
}

fn network(network: &Network) -> Json {
    let Network { id, condition, .. } = network;
    let wait = Wait::under(*condition).map(|wait| format!("; {wait}")).unwrap_or_default();
    let purpose = network.purpose().map(|purpose| format!(" Meant to give: {purpose}.")).unwrap_or_default();
    json!({
        "id": id,
        "summary": format!("Environment {id}. Network, which `loadsmith run --network` applies: {condition}{wait}.{purpose}"),
        "network": network,
        "condition": "",
        "runnable": true,
        "constraints": [],
        "object_metric_pairs": [],
        "users": null,
        "rate": null,
    })
}

/// A line for each metric that is judged on the transaction with this label.
pub fn thresholds(material: &Material, label: &str) -> Vec<String> {
    let judged_on = |scope: &Scope, metric: &Parameter| match metric.att_class {
        Aspect::Throughput => {
            scope.counted(material.session, &metric.counted).into_iter().map(|counted| counted.label).collect()
        }
        _ => scope.timed(material.session),
    };
    let judges =
        |pair: &&Pair| pair.scope.iter().flat_map(|scope| judged_on(scope, &pair.metric)).any(|judged| judged == label);
    let all = material.environments.environments.iter();
    let aimed = material.environments.networks.iter().filter_map(|network| {
        let aim = network.timed().filter(|aim| aim.subject == label)?;
        Some((format!("meant to take {}", aim.class), &network.id))
    });
    let judging = all
        .flat_map(|environment| {
            environment.object_metric_pairs.iter().filter(judges).map(|pair| (stated(&pair.metric), &environment.id))
        })
        .chain(aimed)
        .collect_vec();
    let line = |metric: &String| {
        format!("{metric}, in {}", judging.iter().filter(|(other, _)| other == metric).map(|(_, id)| id).join(", "))
    };
    judging.iter().map(|(metric, _)| metric).unique().map(line).collect()
}
