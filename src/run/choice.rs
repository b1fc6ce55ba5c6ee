//! Which environments a command asks for, and which of them can run.

use std::path::Path;

use itertools::Itertools;

use crate::{
    Error, Result,
    environment::{self, Environment, Environments, Finding, Parameter},
    input::{LARGEST_DATA, read_text},
    results::{Judgement, Verdict},
    stored,
};

pub const ALL: &str = "all";

const HELP: &str = "give requirements to `loadsmith convert --requirements FILE`";

pub fn read(folder: &Path) -> Result<Environments> {
    let empty = || Error::input(format!("{} has no environments", folder.join(environment::FILE).display())).help(HELP);
    Some(read_any(folder)?).filter(|all| !all.environments.is_empty()).ok_or_else(empty)
}

/// There may be none.
pub fn read_any(folder: &Path) -> Result<Environments> {
    let path = folder.join(environment::FILE);
    let text = read_text(&path, LARGEST_DATA).map_err(|error| error.help(HELP))?;
    stored::from_json(&path.to_string_lossy(), &text, environment::VERSION)
}

pub fn choose<'a>(all: &'a Environments, wanted: &str) -> Result<Vec<&'a Environment>> {
    if wanted == ALL {
        return Ok(all.environments.iter().collect());
    }
    let found = all.environments.iter().find(|environment| environment.id.eq_ignore_ascii_case(wanted));
    found.map(|environment| vec![environment]).ok_or_else(|| {
        let ids = all.environments.iter().map(|environment| &environment.id).join(", ");
        Error::input(format!("there is no environment `{wanted}`")).help(format!("give `{ALL}` or one of {ids}"))
    })
}

/// Why the environment cannot run. The lack of a capacity is no reason, as the users can come from elsewhere.
pub fn obstacle(environment: &Environment, findings: &[Finding]) -> Option<String> {
    if environment.runnable {
        return None;
    }
    let holds = |id: &String| parameters(environment).any(|parameter| parameter.requirement == *id);
    let conflict = findings.iter().find(|finding| finding.code == "conflict" && finding.ids.iter().all(holds));
    let reason = if let Some(vague) = parameters(environment).find(|parameter| parameter.value.is_none()) {
        format!("{} has no number", vague.requirement)
    } else if let Some(conflict) = conflict {
        format!("{} conflict", conflict.ids.join(" and "))
    } else if environment.object_metric_pairs.is_empty() {
        "it has nothing to measure".to_owned()
    } else if environment.users().is_some() {
        "`loadsmith requirements check` says why".to_owned()
    } else {
        return None;
    };
    Some(format!("{} cannot run: {reason}", environment.id))
}

/// The requirements whose faults kept them out of every environment.
pub fn left_out(all: &Environments) -> Vec<Verdict> {
    let is_placed = |id: &str| all.environments.iter().flat_map(parameters).any(|placed| placed.requirement == id);
    let faults = all.errors.iter().flat_map(|finding| finding.ids.iter().map(move |id| (id, finding)));
    let verdict = |(id, finding): (&String, &Finding)| Verdict {
        requirement: id.clone(),
        environment: None,
        verdict: Judgement::NotJudged,
        measured: None,
        limit: None,
        unit: None,
        description: "in no environment".to_owned(),
        reason: finding.message.clone(),
    };
    faults.filter(|(id, _)| !is_placed(id)).unique_by(|(id, _)| *id).map(verdict).collect()
}

fn parameters(environment: &Environment) -> impl Iterator<Item = &Parameter> {
    environment.constraints.iter().chain(environment.object_metric_pairs.iter().map(|pair| &pair.metric))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        environment::{Aspect, Scope},
        scope::examples::{environment, parameter},
    };

    #[test]
    fn an_environment_runs_without_a_capacity_but_not_with_an_unknown_one() {
        let with = |constraints| Environment {
            runnable: false,
            ..environment(constraints, Scope::System, parameter(Aspect::Time, 1.0))
        };
        assert_eq!(obstacle(&with(vec![]), &[]), None);
        let unknown = Parameter { value: None, ..parameter(Aspect::Capacity, 0.0) };
        assert_eq!(obstacle(&with(vec![unknown]), &[]).unwrap(), "E1 cannot run: Capacity has no number");
    }
}
