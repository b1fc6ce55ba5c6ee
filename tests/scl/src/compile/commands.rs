//! The commands that compile to one instruction each.

use super::expressions::Functions;
use super::labels::Labels;
use super::names::{self, Symbols};
use super::statement::Statement;
use super::{Compiled, requests};
use crate::program::{Command, MutexName, Operand, TextTerm, Type, Value, Values, VariableId};

pub fn read(statement: &mut Statement, symbols: &Symbols, labels: &mut Labels) -> Compiled<Command> {
    if let Some(command) = requests::read(statement, symbols, labels)? {
        return Ok(command);
    }
    let keyword = statement.word("a command")?.to_ascii_uppercase();
    Ok(match keyword.as_str() {
        "SET" => set(statement, symbols)?,
        "CONVERT" => convert(statement, symbols, labels)?,
        "NEXT" => Command::Next(variable_with_values(statement, symbols)?),
        "RESET" => Command::Reset(variable_with_values(statement, symbols)?),
        "GENERATE" => generate(statement, symbols)?,
        "LOAD" if statement.accept("DATE INTO") => Command::LoadDate(symbols.any_place(statement)?),
        "LOAD" if statement.accept("TIME INTO") => Command::LoadTime(symbols.any_place(statement)?),
        "LOAD" => return Err(statement.expected("RESPONSE_INFO, DATE INTO or TIME INTO")),
        "BUILD" => basic_authentication(statement, symbols)?,
        "GOTO" => Command::Goto(labels.target(statement)?),
        "CALL" => call(statement, symbols)?,
        "RETURN" => Command::Return,
        "ON" => {
            statement.expect("ERROR GOTO")?;
            Command::OnError(labels.target(statement)?)
        }
        "EXIT" => {
            if statement.peek().is_some_and(|next| !next.is(",")) {
                symbols.operand(statement, Type::Integer)?;
            }
            Command::Exit { keep_alive: statement.accept(", KEEPALIVE") }
        }
        "ACQUIRE" => Command::Acquire(mutex(statement, symbols)?),
        "RELEASE" => Command::Release(mutex(statement, symbols)?),
        "WAIT" => Command::Wait(symbols.operand(statement, Type::Integer)?),
        "START" if statement.accept("TIMER") => Command::StartTimer(symbols.timer(statement)?),
        "END" if statement.accept("TIMER") => Command::EndTimer(symbols.timer(statement)?),
        "START" | "END" => return Err(statement.expected("TIMER or TEST-CASE")),
        "REPORT" => Command::Report(message_items(statement, symbols)?),
        "LOG" => Command::Log(message_items(statement, symbols)?),
        _ => return Err(statement.error(format!("`{keyword}` is not a supported command"))),
    })
}

fn set(statement: &mut Statement, symbols: &Symbols) -> Compiled<Command> {
    let target = symbols.any_place(statement)?;
    statement.expect("=")?;
    if symbols.variables[target.variable].kind == Type::Integer {
        let expression = symbols.integer_expression(statement, Functions::Allowed)?;
        return Ok(Command::SetInteger(target, expression));
    }
    let mut terms = symbols.text_expression(statement, Functions::Allowed)?;
    Ok(match terms.first() {
        Some(TextTerm::Operand(Operand::Variable(first)))
            if first.variable == target.variable && target.index.is_none() =>
        {
            Command::Append(target.variable, terms.split_off(1))
        }
        _ => Command::SetText(target, terms),
    })
}

fn convert(statement: &mut Statement, symbols: &Symbols, labels: &mut Labels) -> Compiled<Command> {
    let from = symbols.any_place(statement)?;
    statement.expect("TO")?;
    let other_type = match symbols.variables[from.variable].kind {
        Type::Integer => Type::Character,
        Type::Character => Type::Integer,
    };
    let to = symbols.place(statement, other_type)?;
    let radix = match statement.clause(", RADIX =", Statement::number)? {
        None => 10,
        Some(16) => 16,
        Some(_) => return Err(statement.error("only RADIX=16 is supported")),
    };
    let on_error = statement.clause(", ON ERROR GOTO", |statement| labels.target(statement))?;
    Ok(Command::Convert { from, to, radix, on_error })
}

fn variable_with_values(statement: &mut Statement, symbols: &Symbols) -> Compiled<VariableId> {
    let id = symbols.variable(statement)?;
    let variable = &symbols.variables[id];
    match variable.values {
        Some(_) => Ok(id),
        None => Err(statement.error(format!("`{}` has no values to draw from", variable.name))),
    }
}

fn generate(statement: &mut Statement, symbols: &Symbols) -> Compiled<Command> {
    let id = variable_with_values(statement, symbols)?;
    match symbols.variables[id].values {
        Some(Values::File(_)) => Err(statement.error("GENERATE cannot draw from a file")),
        _ => Ok(Command::Generate(id)),
    }
}

fn basic_authentication(statement: &mut Statement, symbols: &Symbols) -> Compiled<Command> {
    statement.expect("AUTHENTICATION BLOB FOR BASIC FROM USER")?;
    let user = symbols.operand(statement, Type::Character)?;
    statement.expect("PASSWORD")?;
    let password = symbols.operand(statement, Type::Character)?;
    statement.expect("DOMAIN")?;
    if !symbols.text_literal(statement)?.is_empty() {
        return Err(statement.error("only an empty DOMAIN is supported"));
    }
    statement.expect("INTO")?;
    let into = symbols.place(statement, Type::Character)?;
    Ok(Command::BasicAuthentication { user, password, into })
}

fn call(statement: &mut Statement, symbols: &Symbols) -> Compiled<Command> {
    if statement.accept("SCRIPT") {
        return Err(statement.error("CALL SCRIPT is not supported"));
    }
    let id = symbols.subroutine(statement)?;
    let mut arguments = Vec::new();
    if statement.accept("[") {
        arguments = statement.list(|statement| symbols.any_operand(statement))?;
        statement.expect("]")?;
    }
    statement.finish()?;
    let parameters = &symbols.subroutines[id].parameters;
    if arguments.len() != parameters.len() {
        let (wanted, given) = (parameters.len(), arguments.len());
        return Err(statement.error(format!("the subroutine takes {wanted} values, not {given}")));
    }
    for (argument, parameter) in arguments.iter().zip(parameters) {
        let parameter = &symbols.variables[*parameter];
        if symbols.type_of(argument) != parameter.kind {
            return Err(statement.error(format!("type mismatch for `{}`", parameter.name)));
        }
    }
    Ok(Command::Call(id, arguments))
}

fn mutex(statement: &mut Statement, symbols: &Symbols) -> Compiled<MutexName> {
    let test_wide = statement.choose(&[("LOCAL", false), ("TEST-WIDE", true)]).unwrap_or(false);
    statement.expect("MUTEX")?;
    let name = String::from_utf8_lossy(&symbols.text_literal(statement)?).into_owned();
    names::check_spelling(&name).map_err(|why| statement.error(why))?;
    Ok(MutexName { name, test_wide })
}

fn message_items(statement: &mut Statement, symbols: &Symbols) -> Compiled<Vec<Operand>> {
    statement.list(|statement| match symbols.any_operand(statement)? {
        Operand::Literal(Value::Integer(_)) => Err(statement.error("an item must be a variable or a string")),
        item => Ok(item),
    })
}
