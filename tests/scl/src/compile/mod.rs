//! Turns a script's source into a [`Program`], section by section.

mod commands;
mod conditions;
mod definitions;
mod expressions;
mod flow;
mod labels;
mod lexer;
mod names;
mod requests;
mod source;
mod statement;

use std::path::Path;
use std::time::Duration;

use crate::CompileError;
use crate::error::Location;
use crate::program::Program;
use statement::Statement;

type Compiled<T> = Result<T, CompileError>;

/// The limit for IF and DO, also applied to brackets to bound the parser's recursion.
const MAX_NESTING: usize = 100;
const SECTIONS: [&str; 3] = ["ENVIRONMENT", "DEFINITIONS", "CODE"];

pub fn compile(repository: &Path, name: &str) -> Compiled<Program> {
    let origin = Location::whole_file(&format!("Scripts/{name}.htp"));
    names::check_spelling(name).map_err(|why| origin.compile_error(why))?;
    let statements = source::read_script(repository, &origin)?;
    let [environment, definitions, code] = split_sections(statements)?;
    let missing = |section| origin.compile_error(format!("the {section} section is missing"));

    let wait_unit = read_environment(environment.ok_or_else(|| missing("ENVIRONMENT"))?)?;
    let definitions = definitions.map(|section| section.statements).unwrap_or_default();
    let mut symbols = definitions::read(repository, definitions)?;
    let (code, labels) = flow::read(&mut symbols, code.ok_or_else(|| missing("CODE"))?)?;
    Ok(Program {
        origin,
        wait_unit,
        variables: symbols.variables,
        timers: symbols.timers,
        subroutines: symbols.subroutines,
        code,
        labels,
    })
}

struct Section {
    at: Location,
    statements: Vec<Statement>,
}

fn split_sections(statements: Vec<Statement>) -> Compiled<[Option<Section>; 3]> {
    let mut sections = [None, None, None];
    for mut statement in statements {
        if let Some(index) = SECTIONS.iter().position(|name| statement.accept(name)) {
            statement.finish()?;
            if sections[index..].iter().any(Option::is_some) || index > 0 && sections[0].is_none() {
                let order = SECTIONS.join(", ");
                return Err(statement.error(format!("the sections come once, in the order {order}")));
            }
            sections[index] = Some(Section { at: statement.at, statements: Vec::new() });
        } else if let Some(current) = sections.iter_mut().flatten().last() {
            current.statements.push(statement);
        } else {
            return Err(statement.expected("`ENVIRONMENT`"));
        }
    }
    Ok(sections)
}

/// Checks the section and returns the unit of WAIT.
fn read_environment(section: Section) -> Compiled<Duration> {
    const UNITS: [(&str, Duration); 2] =
        [("SECONDS", Duration::from_secs(1)), ("MILLISECONDS", Duration::from_millis(1))];
    let (mut description, mut mode, mut unit) = (None, None, None);
    for mut statement in section.statements {
        let repeated = if statement.accept("DESCRIPTION") {
            description.replace(statement.quoted()?).is_some()
        } else if statement.accept("MODE") {
            statement.expect("HTTP")?;
            mode.replace(()).is_some()
        } else if statement.accept("WAIT UNIT") {
            let chosen = statement.choose(&UNITS);
            unit.replace(chosen.ok_or_else(|| statement.expected("SECONDS or MILLISECONDS"))?).is_some()
        } else {
            return Err(statement.expected("DESCRIPTION, MODE or WAIT UNIT"));
        };
        statement.finish()?;
        if repeated {
            return Err(statement.error("this setting is given twice"));
        }
    }
    if description.is_none() {
        return Err(section.at.compile_error("ENVIRONMENT needs a DESCRIPTION"));
    }
    Ok(unit.unwrap_or(Duration::from_secs(1)))
}
