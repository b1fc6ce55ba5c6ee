//! Ties a script to a data pool: its variables to columns, and typed literals to the columns that hold them.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Command, Gesture, Operation, Piece, Probe, Script, Strategy, Template, Test};
use crate::{
    Error, Result,
    data::Pool,
    error::nearest,
    names::{same_name, split_words},
};

/// A shorter literal, or a number, could be in a column by chance.
const DISTINCTIVE_LENGTH: usize = 4;

impl Script {
    /// The variables that the script reads without having stored them.
    pub fn free_variables(&self) -> Vec<&str> {
        self.tests.iter().flat_map(Test::free_variables).map(|(_, name)| name).unique().collect()
    }

    pub fn bind(&mut self, pool: &Pool) -> Result<()> {
        for test in &mut self.tests {
            if let Some((command, name)) =
                test.free_variables().into_iter().find(|(_, name)| pool.column(name).is_none())
            {
                return Err(missing_column(test, command, name, pool));
            }
            test.bind_literals(pool);
        }
        Ok(())
    }
}

impl Test {
    fn free_variables(&self) -> Vec<(&Command, &str)> {
        let mut stored = HashSet::new();
        let mut free = Vec::new();
        for command in &self.commands {
            let read = command.operation.templates().into_iter().flat_map(Template::variables);
            free.extend(read.filter(|name| !stored.contains(name)).map(|name| (command, name)));
            stored.extend(command.operation.stores());
        }
        free
    }

    fn bind_literals(&mut self, pool: &Pool) {
        let mut bound: Vec<(String, String)> = Vec::new();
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
                Operation::Act(_, Gesture::Type(text) | Gesture::SendKeys(text)) => (command.target.as_str(), text),
                other => {
                    follow_bound_literals(other, &bound);
                    continue;
                }
            };
            if let Some(piece) = text.literal_mut()
                && let Piece::Text(literal) = &*piece
                && let Some(column) = column_holding(literal, field, pool)
            {
                bound.push((literal.clone(), column.to_owned()));
                *piece = Piece::Variable(column.to_owned());
            }
        }
    }
}

fn column_holding<'a>(literal: &str, field: &str, pool: &'a Pool) -> Option<&'a str> {
    let field_words = split_words(field);
    let named_alike = |column: &str| {
        let short = |word: &String| word.len() < 3;
        field_words.iter().any(|word| same_name(word, column) || !short(word) && column.contains(word.as_str()))
    };
    let distinctive = literal.len() >= DISTINCTIVE_LENGTH && !literal.bytes().all(|b| b.is_ascii_digit());
    let mut holders = pool.columns_holding(literal).peekable();
    let first = holders.peek().copied();
    holders.find(|column| named_alike(column)).or(first.filter(|_| distinctive))
}

/// With another data row, the app shows that row's value where the script expects the literal.
fn follow_bound_literals(operation: &mut Operation, bound: &[(String, String)]) {
    let locator = match operation {
        Operation::Act(locator, _) => locator,
        Operation::Assert(condition) | Operation::Wait(condition, _) => {
            if let Some(expected) = condition.expected.first() {
                let with_data =
                    bound.iter().fold(expected.clone(), |text, (literal, column)| replace(text, literal, column));
                if with_data != *expected {
                    condition.expected.insert(0, with_data);
                }
            }
            let Probe::Element(locator, _) = &mut condition.probe else { return };
            locator
        }
        _ => return,
    };
    let by_text = matches!(locator.strategy, Strategy::LinkText | Strategy::PartialLinkText);
    if let Some((_, column)) = bound.iter().find(|(literal, _)| by_text && locator.query == Template::text(literal)) {
        locator.query = Template::variable(column);
    }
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
