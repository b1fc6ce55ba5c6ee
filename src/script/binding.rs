//! Ties a script to a data pool: its variables to columns, and typed literals to the columns that hold them.

use std::{cmp::Reverse, collections::HashSet, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::{Command, Flow, Gesture, Operation, Piece, Probe, Script, Syntax, Template, Test};
use crate::{
    Error, Result,
    data::{Pool, may_fill},
    error::nearest,
};

/// `${env:NAME}` reads an environment variable.
pub const ENVIRONMENT_PREFIX: &str = "env:";

/// Selenese scripts can set variables through this object.
static STORED_BY_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"storedVars(?:\.|\[['"])(\w+)(?:['"]\])?\s*=[^=]"#).expect("valid"));

/// A literal, and the column that stands for it.
type Bound = Vec<(String, String)>;

/// A variable that a command reads before anything has stored it.
type Free<'a> = (&'a Test, &'a Command, &'a str);

impl Script {
    /// The variables that the script reads without having stored them.
    pub fn free_variables(&self) -> Vec<&str> {
        self.free().into_iter().map(|(.., name)| name).unique().collect()
    }

    fn free(&self) -> Vec<Free<'_>> {
        let mut free = Vec::new();
        for test in &self.tests {
            let (mut stored, mut entered) = (HashSet::new(), HashSet::new());
            let mut waiting = test.commands.iter().rev().map(|command| (test, command)).collect_vec();
            while let Some((test, command)) = waiting.pop() {
                let read = command.operation.templates().into_iter().flat_map(Template::variables);
                // `${order.id}` reads a member of `order`.
                let is_stored = |name: &str| {
                    stored.contains(name) || stored.contains(name.split(['.', '[']).next().unwrap_or(name))
                };
                free.extend(read.filter(|name| !is_stored(name)).map(|name| (test, command, name)));
                stored.extend(command.stores());
                if let Operation::Flow(Flow::Run(name)) = &command.operation {
                    let may_be_meant = |module: &&Test| name.as_literal().is_none_or(|name| name == module.name);
                    let modules =
                        self.modules.iter().filter(may_be_meant).filter(|module| entered.insert(&module.name));
                    let commands =
                        modules.flat_map(|module| module.commands.iter().map(move |command| (module, command)));
                    waiting.extend(commands.collect_vec().into_iter().rev());
                }
            }
        }
        free
    }

    pub fn bind(&mut self, pool: &Pool) -> Result<()> {
        let is_missing = |(.., name): &Free| pool.column(name).is_none() && !name.starts_with(ENVIRONMENT_PREFIX);
        if let Some((test, command, name)) = self.free().into_iter().find(is_missing) {
            return Err(missing_column(test, command, name, pool));
        }
        let shared: Bound = self.modules.iter_mut().flat_map(|module| module.bind_literals(pool)).unique().collect();
        self.modules.iter_mut().for_each(|module| module.follow(&shared));
        for test in &mut self.tests {
            let own = test.bind_literals(pool);
            test.follow(&[own, shared.clone()].concat());
        }
        Ok(())
    }
}

impl Command {
    fn stores(&self) -> impl Iterator<Item = &str> {
        let texts = self.operation.code().into_iter().flat_map(|code| &code.source.0);
        let texts = texts.filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None });
        let by_script = texts
            .flat_map(|text| STORED_BY_SCRIPT.captures_iter(text))
            .filter_map(|found| Some(found.get(1)?.as_str()));
        self.operation
            .stores()
            .into_iter()
            .chain(self.opens_window.as_ref().map(|(name, _)| name.as_str()))
            .chain(by_script)
    }
}

impl Test {
    fn bind_literals(&mut self, pool: &Pool) -> Bound {
        let mut bound = Bound::new();
        for command in &mut self.commands {
            let (field, text) = match &mut command.operation {
                Operation::Store(Probe::Text(text), variable) => {
                    if text.variables().next().is_none() && pool.column(variable).is_some() {
                        // The stored literal stood in for the data.
                        command.operation = Operation::Nothing;
                        continue;
                    }
                    (variable.as_str(), text)
                }
                Operation::Act(_, Gesture::Type(text) | Gesture::SendKeys(text) | Gesture::SetValue(text)) => {
                    (command.target.as_str(), text)
                }
                _ => continue,
            };
            if let Some(piece) = text.literal_mut()
                && let Piece::Text(literal) = &*piece
                && let Some(column) = column_holding(literal, field, pool)
            {
                bound.push((literal.clone(), column.to_owned()));
                *piece = Piece::Variable(column.to_owned());
            }
        }
        bound.into_iter().unique().collect()
    }

    /// With another data row, the app shows that row's value where the script expects the literal.
    fn follow(&mut self, bound: &Bound) {
        for Command { operation, .. } in &mut self.commands {
            if let Operation::Assert(condition) | Operation::Wait(condition, _) = operation
                && let Some(expected) =
                    condition.expected.first().filter(|_| condition.matching.syntax != Syntax::Regex)
            {
                let with_data =
                    bound.iter().fold(expected.clone(), |text, (literal, column)| replace(text, literal, column));
                if with_data != *expected {
                    condition.expected.insert(0, with_data);
                }
            }
            if let Some(locator) = operation.locator_mut() {
                bound.iter().for_each(|(literal, column)| locator.replace_text(literal, &Template::variable(column)));
            }
        }
    }
}

fn column_holding<'a>(literal: &str, field: &str, pool: &'a Pool) -> Option<&'a str> {
    let fitting = pool.columns_holding(literal).filter_map(|column| Some((may_fill(column, field, literal)?, column)));
    fitting.min_by_key(|(fit, _)| Reverse(*fit)).map(|(_, column)| column)
}

fn replace(template: Template, literal: &str, column: &str) -> Template {
    let split = |piece| match piece {
        Piece::Text(text) => {
            let between = text.split(literal).map(|text| Piece::Text(text.to_owned()));
            Itertools::intersperse(between, Piece::Variable(column.to_owned())).collect()
        }
        other => vec![other],
    };
    Template(template.0.into_iter().flat_map(split).collect())
}

fn missing_column(test: &Test, command: &Command, name: &str, pool: &Pool) -> Error {
    let place = format!("test \"{}\", step {} ({})", test.name, command.number, command.label());
    if pool.columns.is_empty() {
        return Error::input(format!("{place} uses ${{{name}}}, which nothing sets"))
            .help(format!("pass --data with a CSV file that has a column `{name}`"));
    }
    let titles = || pool.columns.iter().map(|column| column.title.as_str());
    let help = match nearest(name, titles()) {
        Some(title) => format!("rename the column `{title}` to `{name}`, or add one"),
        None => format!("add it; the columns are {}", titles().join(", ")),
    };
    Error::input(format!("{place} uses ${{{name}}}, but {} has no column `{name}`", pool.source)).help(help)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::side::tests::script_of;

    fn bound(commands: &[[&str; 3]], csv: &str) -> Vec<Operation> {
        let mut script = script_of(commands).unwrap();
        script.bind(&Pool::from_csv("users.csv", csv, &[]).unwrap()).unwrap();
        script.tests.remove(0).commands.into_iter().map(|command| command.operation).collect()
    }

    #[test]
    fn a_literal_binds_to_the_column_named_like_its_field() {
        let operations = bound(
            &[["type", "id=user", "admin"], ["type", "id=password", "admin"], ["type", "id=quantity", "1"]],
            "password,username,row\nadmin,admin,1\n",
        );
        let typed: Vec<_> = operations.iter().map(|operation| operation.templates()[1].clone()).collect();
        assert_eq!(typed, [Template::variable("username"), Template::variable("password"), Template::text("1")]);
    }

    #[test]
    fn an_assertion_accepts_the_other_rows_value() {
        let operations = bound(&[["type", "id=u", "user01"], ["assertText", "id=who", "Hi user01"]], "name\nuser01\n");
        let Operation::Assert(condition) = &operations[1] else { panic!("not an assertion") };
        assert_eq!(condition.expected[0].variables().collect::<Vec<_>>(), ["name"]);
        assert_eq!(condition.expected[1], Template::text("Hi user01"));
    }
}
