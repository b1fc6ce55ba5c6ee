//! The DEFINITIONS section: variables and their pools, constants and timers.

use std::path::Path;

use super::lexer::{self, Token};
use super::names::{Symbol, Symbols};
use super::statement::Statement;
use super::{Compiled, source};
use crate::error::Location;
use crate::program::{MAX_TEXT_BYTES, Scope, Type, Value, Values, Variable};

const MAX_VARIABLES: usize = 8000;
const MAX_TIMERS: usize = 1020;
const MAX_DATA_FILES: usize = 256;
const SCOPES: [(&str, Scope); 4] =
    [("LOCAL", Scope::Local), ("THREAD", Scope::Thread), ("SCRIPT", Scope::Script), ("GLOBAL", Scope::Global)];

pub fn read(repository: &Path, statements: Vec<Statement>) -> Compiled<Symbols> {
    let mut reader = Reader { repository, symbols: Symbols::default(), data_files: 0 };
    for mut statement in statements {
        reader.definition(&mut statement)?;
        statement.finish()?;
    }
    Ok(reader.symbols)
}

struct Reader<'a> {
    repository: &'a Path,
    symbols: Symbols,
    data_files: usize,
}

impl Reader<'_> {
    fn definition(&mut self, statement: &mut Statement) -> Compiled<()> {
        if statement.accept("INTEGER") {
            self.variable(statement, Type::Integer, 0)
        } else if statement.accept("CHARACTER") {
            let size = statement.clause("*", Statement::number)?.unwrap_or(1);
            match usize::try_from(size) {
                Ok(size @ 1..=MAX_TEXT_BYTES) => self.variable(statement, Type::Character, size),
                _ => Err(statement.error(format!("the size must be from 1 to {MAX_TEXT_BYTES}"))),
            }
        } else if statement.accept("CONSTANT") {
            let name = self.symbols.new_name(statement)?;
            statement.expect("=")?;
            let value = match statement.peek() {
                Some(Token::Text(_)) => Value::text(statement.quoted()?),
                _ => Value::Integer(statement.number()?),
            };
            self.symbols.declare(&name, Symbol::Constant(value));
            Ok(())
        } else if statement.accept("TIMER") {
            let name = self.symbols.new_name(statement)?;
            if self.symbols.timers.len() == MAX_TIMERS {
                return Err(statement.error(format!("more than {MAX_TIMERS} timers")));
            }
            self.symbols.declare(&name, Symbol::Timer(self.symbols.timers.len()));
            self.symbols.timers.push(name);
            Ok(())
        } else {
            Err(statement.expected("INTEGER, CHARACTER, CONSTANT or TIMER"))
        }
    }

    fn variable(&mut self, statement: &mut Statement, kind: Type, size: usize) -> Compiled<()> {
        let name = self.symbols.new_name(statement)?;
        if self.symbols.variables.len() == MAX_VARIABLES {
            return Err(statement.error(format!("more than {MAX_VARIABLES} variables")));
        }
        let mut variable = Variable { name, kind, size, scope: Scope::Local, bounds: None, values: None };
        if statement.accept("[") {
            variable.bounds = Some(bounds(statement)?);
        } else if statement.accept("(") {
            variable.values = Some(self.values(statement, &variable)?);
        }
        self.options(statement, &mut variable)?;
        self.symbols.declare(&variable.name, Symbol::Variable(self.symbols.variables.len()));
        self.symbols.variables.push(variable);
        Ok(())
    }

    fn options(&mut self, statement: &mut Statement, variable: &mut Variable) -> Compiled<()> {
        let mut scoped = false;
        while statement.accept(",") {
            if statement.accept("FILE =") {
                if variable.values.is_some() || variable.bounds.is_some() {
                    return Err(statement.error("FILE goes with no array, values or other FILE"));
                }
                variable.values = Some(self.pool(statement, variable)?);
            } else if let Some(scope) = statement.choose(&SCOPES) {
                if std::mem::replace(&mut scoped, true) {
                    return Err(statement.error("the variable has two scopes"));
                }
                variable.scope = scope;
            } else {
                return Err(statement.expected("a scope or FILE"));
            }
        }
        Ok(())
    }

    fn values(&self, statement: &mut Statement, variable: &Variable) -> Compiled<Values> {
        let list = statement.list(|statement| {
            let value = self.symbols.literal(statement, variable.kind)?;
            fitting(value, variable).map_err(|why| statement.error(why))
        })?;
        let values = match list[..] {
            [Value::Integer(low)] if statement.accept("-") => match self.symbols.literal(statement, Type::Integer)? {
                Value::Integer(high) if low <= high => Values::Range(low, high),
                _ => return Err(statement.error("the range is empty")),
            },
            _ => Values::List(list),
        };
        statement.expect(")")?;
        Ok(values)
    }

    fn pool(&mut self, statement: &mut Statement, variable: &Variable) -> Compiled<Values> {
        let file = format!("Data/{}.fvr", source::file_name(statement)?);
        self.data_files += 1;
        if self.data_files > MAX_DATA_FILES {
            return Err(statement.error(format!("more than {MAX_DATA_FILES} data files")));
        }
        let content = source::read_file(self.repository, &file, &statement.at)?;
        if content.is_empty() {
            return Err(statement.error(format!("{file} is empty")));
        }
        let file = Location::whole_file(&file);
        let rows = source::numbered_lines(&content)
            .map(|(line, number)| row(line, variable).map_err(|why| file.on_line(number).compile_error(why)));
        rows.collect::<Compiled<_>>().map(Values::File)
    }
}

fn bounds(statement: &mut Statement) -> Compiled<(i32, i32)> {
    let first = statement.number()?;
    let (low, high) = match statement.clause(":", Statement::number)? {
        Some(high) => (first, high),
        None => (1, first),
    };
    statement.expect("]")?;
    if low > high {
        return Err(statement.error("the array has no elements"));
    }
    Ok((low, high))
}

fn row(line: &[u8], variable: &Variable) -> Result<Value, String> {
    match (lexer::plain_ascii(line)?, variable.kind) {
        ("", _) => Err("the pool has an empty line".into()),
        (text, Type::Character) => fitting(Value::text(text), variable),
        (text, Type::Integer) => text.parse().map(Value::Integer).map_err(|_| format!("`{text}` is not an integer")),
    }
}

fn fitting(value: Value, variable: &Variable) -> Result<Value, String> {
    match &value {
        Value::Text(text) if text.len() > variable.size => {
            Err(format!("a value of {} bytes does not fit `{}`", text.len(), variable.name))
        }
        _ => Ok(value),
    }
}
