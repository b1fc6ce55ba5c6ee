//! The commands about HTTP requests, responses and connections.

use super::Compiled;
use super::expressions::Functions;
use super::labels::Labels;
use super::names::Symbols;
use super::statement::Statement;
use crate::program::{Command, IntegerExpression, LoadCommand, RequestCommand, ResponsePart, Type};

const METHODS: [&str; 3] = ["GET", "POST", "HEAD"];
const PARTS: [(&str, ResponsePart); 2] = [("HEADER", ResponsePart::Header), ("BODY", ResponsePart::Body)];

/// Returns `None`, with nothing consumed, for a command of another kind.
pub fn read(statement: &mut Statement, symbols: &Symbols, labels: &mut Labels) -> Compiled<Option<Command>> {
    let is_request = statement.sees("PRIMARY")
        || METHODS.iter().any(|method| statement.sees(method))
        || statement.peek_at(1).is_some_and(|second| second.is("URI"));
    Ok(Some(if is_request {
        Command::Request(Box::new(request(statement, symbols)?))
    } else if statement.accept("LOAD RESPONSE_INFO") {
        Command::LoadResponse(Box::new(load(statement, symbols)?))
    } else if statement.accept("CONNECT") {
        statement.expect("TO")?;
        let address = symbols.operand(statement, Type::Character)?;
        Command::Connect { address, connection: connection(statement, symbols, "ON")? }
    } else if statement.accept("DISCONNECT ALL") {
        Command::DisconnectAll
    } else if statement.accept("DISCONNECT") {
        Command::Disconnect(connection(statement, symbols, "FROM")?)
    } else if statement.accept("SYNCHRONIZE") {
        synchronize(statement, symbols, labels)?
    } else {
        return Ok(None);
    }))
}

fn connection(statement: &mut Statement, symbols: &Symbols, preposition: &str) -> Compiled<IntegerExpression> {
    statement.expect(preposition)?;
    symbols.integer_expression(statement, Functions::Refused)
}

fn request(statement: &mut Statement, symbols: &Symbols) -> Compiled<RequestCommand> {
    let text = |statement: &mut Statement| symbols.text_expression(statement, Functions::Refused);
    let result = |statement: &mut Statement| symbols.place(statement, Type::Integer);

    let primary = statement.accept("PRIMARY");
    let method = METHODS.into_iter().find(|method| statement.accept(method));
    let method = method.ok_or_else(|| statement.expected("GET, POST or HEAD"))?;
    statement.expect("URI")?;
    let uri = text(statement)?;
    let connection = connection(statement, symbols, "ON")?;
    statement.expect("HEADER")?;
    let header = symbols.operand(statement, Type::Character)?;
    let with = statement.clause(", WITH", |statement| {
        statement.expect("{")?;
        let items = statement.list(text)?;
        statement.expect("}")?;
        Ok(items)
    })?;
    let without = statement.clause(", WITHOUT", |statement| symbols.text_literal(statement))?;
    let body = statement.clause(", BODY", text)?;
    if body.is_some() && method != "POST" {
        return Err(statement.error("only POST takes a BODY"));
    }
    let timer = statement.clause(", RESPONSE TIMER", |statement| symbols.timer(statement))?;
    let status = statement.clause(", RETURNING STATUS", result)?;
    let code = statement.clause(", RETURNING CODE", result)?;
    if statement.accept(",") {
        return Err(statement.error(
            "the clauses come once, in the order WITH, WITHOUT, BODY, RESPONSE TIMER, \
             RETURNING STATUS, RETURNING CODE",
        ));
    }
    let (with, body) = (with.unwrap_or_default(), body.unwrap_or_default());
    Ok(RequestCommand { primary, method, uri, connection, header, with, without, body, timer, status, code })
}

fn load(statement: &mut Statement, symbols: &Symbols) -> Compiled<LoadCommand> {
    let part = statement.choose(&PARTS).ok_or_else(|| statement.expected("HEADER or BODY"))?;
    let connection = connection(statement, symbols, "ON")?;
    statement.expect("INTO")?;
    let into = symbols.place(statement, Type::Character)?;
    let with = statement.clause(", WITH", |s| symbols.operand(s, Type::Character))?;
    let status = statement.clause(", RETURNING STATUS", |s| symbols.place(s, Type::Integer))?;
    Ok(LoadCommand { part, connection, into, with, status })
}

fn synchronize(statement: &mut Statement, symbols: &Symbols, labels: &mut Labels) -> Compiled<Command> {
    statement.expect("REQUESTS")?;
    let timeout = statement.clause(", WITH TIMEOUT", |s| symbols.operand(s, Type::Integer))?;
    let on_timeout = match timeout {
        Some(_) => statement.clause(", ON TIMEOUT GOTO", |s| labels.target(s))?,
        None => None,
    };
    Ok(Command::Synchronize { timeout, on_timeout })
}
