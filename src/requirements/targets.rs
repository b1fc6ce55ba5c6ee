//! Requirements from the `[[requirement]]` tables of a TOML file.

use serde::Deserialize;
use toml::Spanned;

use super::{Requirement, Requirements, Statement, refuse_too_many, sentence::object_name};
use crate::{Error, Result, config, environment::Target};

impl Requirements {
    /// Each limit becomes a requirement, `ID.KEY` or `OBJECT.CONDITION.KEY`. A repeated id is an error.
    pub fn from_targets(targets: &[Target]) -> Result<Self> {
        refuse_too_many(config::FILE, targets.len())?;
        Self::new(targets.iter().flat_map(|target| requirements(target, config::FILE, None)).collect())
    }

    /// Ignores all but the `[[requirement]]` tables.
    pub fn from_toml(file: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tables {
            #[serde(default)]
            requirement: Vec<Spanned<Target>>,
        }
        let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |offset: usize| breaks.partition_point(|&at| at < offset) as u64 + 1;
        let Tables { requirement: tables } = toml::from_str(text).map_err(|cause| Error::toml(file, text, &cause))?;
        if tables.is_empty() {
            return Err(Error::input(format!("{file} has no [[requirement]] table"))
                .help("add one, with a limit such as `p95 = \"2s\"`"));
        }
        refuse_too_many(file, tables.len())?;
        let located = |table: &Spanned<Target>| requirements(table.get_ref(), file, Some(line(table.span().start)));
        Self::new(tables.iter().flat_map(located).collect())
    }
}

fn requirements(target: &Target, file: &str, row: Option<u64>) -> Vec<Requirement> {
    let (object, condition) = (object_name(&target.object), target.condition.trim());
    let stem = match &target.id {
        Some(id) => id.clone(),
        None if condition.is_empty() => object.clone(),
        None => format!("{object}.{condition}"),
    };
    // Beside a metric, `users` says when the metric must hold. Without one it is a requirement itself.
    let has_metric = target.limits.iter().any(|(_, limit)| !limit.aspect.is_constraint());
    let (load, limits): (Vec<_>, Vec<_>) = target.limits.iter().partition(|(_, limit)| has_metric && limit.is_load());
    let load = load.first().map(|(_, limit)| limit);
    let requirements = limits.into_iter().map(|(key, limit)| Requirement {
        id: format!("{stem}.{key}"),
        file: file.to_owned(),
        row,
        text: String::new(),
        load_id: Some(format!("{stem}.users")),
        statement: Statement {
            object: object.clone(),
            condition: condition.to_owned(),
            limits: vec![limit.clone()],
            load: load.filter(|_| !limit.aspect.is_constraint()).cloned(),
            ..Statement::default()
        },
    });
    requirements.collect()
}
