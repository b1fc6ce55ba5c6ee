//! The rules for names, and the table of the declared ones.

use std::collections::HashMap;

use super::Compiled;
use super::lexer::is_name_character;
use super::statement::Statement;
use crate::program::{Subroutine, TimerId, Value, Variable, VariableId};

const MAX_NAME_LENGTH: usize = 16;
const KEYWORDS: &str = "ACQUIRE ALL AND AUTHENTICATION BASIC BLOB BODY BUILD CALL CASE_BLIND \
    CHARACTER CODE CONNECT CONSTANT CONTAINS CONVERT DATE DEFINITIONS DESCRIPTION DISCONNECT DO \
    DOMAIN ELSE ELSEIF END ENDDO ENDIF ENTRY ENVIRONMENT ERROR EXIT EXTRACT FAIL FILE FOR FORMAT \
    FROM GENERATE GET GLOBAL GOTO HEAD HEADER HTTP IF INCLUDE INTEGER INTO KEEPALIVE LEFTSTR \
    LENGTH LOAD LOCAL LOCATE LOG LTRIM MILLISECONDS MODE MUTEX NEXT NOT NOTE NOT_CONTAINS ON OR \
    PASS PASSWORD POST PRIMARY RADIX RELEASE REPORT REQUESTS RESET RESPONSE RESPONSE_INFO RETURN \
    RETURNING RIGHTSTR SCRIPT SECONDS SET START STATUS SUBROUTINE SYNCHRONIZE TEST-CASE TEST-WIDE \
    THEN THREAD TIME TIMEOUT TIMER TO UNIT URI USER WAIT WITH WITHOUT";

/// Checks what the manual calls a dataname.
pub fn check_spelling(name: &str) -> Result<(), String> {
    let problem = if name.len() > MAX_NAME_LENGTH {
        "is longer than 16 characters"
    } else if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        "does not start with a letter"
    } else if !name.chars().all(is_name_character) {
        "may hold only letters, digits, `_` and `-`"
    } else if name.contains("__") || name.contains("--") {
        "has a doubled `_` or `-`"
    } else if name.ends_with(['_', '-']) {
        "ends in `_` or `-`"
    } else {
        return Ok(());
    };
    Err(format!("the name `{name}` {problem}"))
}

/// Reads a well-formed name that is no keyword.
pub fn name(statement: &mut Statement) -> Compiled<String> {
    let name = statement.word("a name")?;
    check_spelling(&name).map_err(|why| statement.error(why))?;
    if KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(&name)) {
        return Err(statement.error(format!("`{name}` is a keyword, not a name")));
    }
    Ok(name)
}

pub enum Symbol {
    Variable(VariableId),
    Constant(Value),
    Timer(TimerId),
    Subroutine(usize),
}

/// Variables, constants, timers and subroutines, which share one name space.
#[derive(Default)]
pub struct Symbols {
    by_name: HashMap<String, Symbol>,
    pub variables: Vec<Variable>,
    pub timers: Vec<String>,
    pub subroutines: Vec<Subroutine>,
}

impl Symbols {
    /// Reads a name that is not yet taken.
    pub fn new_name(&self, statement: &mut Statement) -> Compiled<String> {
        let name = name(statement)?;
        if self.by_name.contains_key(&name.to_ascii_uppercase()) {
            return Err(statement.error(format!("`{name}` is declared twice")));
        }
        Ok(name)
    }

    pub fn declare(&mut self, name: &str, symbol: Symbol) {
        self.by_name.insert(name.to_ascii_uppercase(), symbol);
    }

    /// Reads a declared name; `select` says whether its symbol is the `what` that is wanted.
    pub fn resolve<T>(
        &self,
        statement: &mut Statement,
        what: &str,
        select: impl FnOnce(&Symbol) -> Option<T>,
    ) -> Compiled<T> {
        let name = statement.word(what)?;
        match self.by_name.get(&name.to_ascii_uppercase()) {
            Some(symbol) => select(symbol).ok_or_else(|| statement.error(format!("`{name}` is not {what}"))),
            None => Err(statement.error(format!("`{name}` is not declared"))),
        }
    }

    pub fn variable(&self, statement: &mut Statement) -> Compiled<VariableId> {
        self.resolve(statement, "a variable", |symbol| match symbol {
            Symbol::Variable(id) => Some(*id),
            _ => None,
        })
    }

    pub fn timer(&self, statement: &mut Statement) -> Compiled<TimerId> {
        self.resolve(statement, "a timer", |symbol| match symbol {
            Symbol::Timer(id) => Some(*id),
            _ => None,
        })
    }

    pub fn subroutine(&self, statement: &mut Statement) -> Compiled<usize> {
        self.resolve(statement, "a subroutine", |symbol| match symbol {
            Symbol::Subroutine(id) => Some(*id),
            _ => None,
        })
    }
}
