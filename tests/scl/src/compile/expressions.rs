//! Operands and expressions, type-checked as they are read.

use super::lexer::Token;
use super::names::{Symbol, Symbols};
use super::statement::Statement;
use super::{Compiled, MAX_NESTING};
use crate::CompileError;
use crate::program::{IntegerExpression, Operand, Operator, Place, Text, TextTerm, Type, Value, VariableId};

const OPERATORS: [(&str, Operator); 8] = [
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("%", Operator::Remainder),
    ("&", Operator::And),
    ("|", Operator::Or),
    ("^", Operator::Xor),
];

/// Functions are legal only in SET.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Functions {
    Allowed,
    Refused,
}

impl Symbols {
    pub fn type_of(&self, operand: &Operand) -> Type {
        match operand {
            Operand::Literal(value) => value.kind(),
            Operand::Variable(place) => self.variables[place.variable].kind,
        }
    }

    /// A literal, a constant, a variable or an array element, of either type.
    pub fn any_operand(&self, statement: &mut Statement) -> Compiled<Operand> {
        match statement.peek() {
            Some(Token::Text(_)) => Ok(Operand::Literal(Value::text(statement.quoted()?))),
            Some(Token::Number(_) | Token::Symbol("-")) => Ok(Operand::Literal(Value::Integer(statement.number()?))),
            Some(Token::Function(name)) => {
                Err(statement.error(format!("~{name} is legal only in SET, and not as an argument")))
            }
            _ => match self.named_operand(statement)? {
                Operand::Variable(place) => self.subscript(statement, place.variable).map(Operand::Variable),
                constant => Ok(constant),
            },
        }
    }

    pub fn operand(&self, statement: &mut Statement, wanted: Type) -> Compiled<Operand> {
        let operand = self.any_operand(statement)?;
        check_type(statement, self.type_of(&operand), wanted)?;
        Ok(operand)
    }

    /// A literal, or a constant in its place.
    pub fn literal(&self, statement: &mut Statement, wanted: Type) -> Compiled<Value> {
        match self.operand(statement, wanted)? {
            Operand::Literal(value) => Ok(value),
            Operand::Variable(_) => Err(statement.error("expected a literal, found a variable")),
        }
    }

    pub fn text_literal(&self, statement: &mut Statement) -> Compiled<Text> {
        match self.literal(statement, Type::Character)? {
            Value::Text(text) => Ok(text),
            Value::Integer(_) => Err(mismatch(statement, Type::Character)),
        }
    }

    pub fn any_place(&self, statement: &mut Statement) -> Compiled<Place> {
        let variable = self.variable(statement)?;
        self.subscript(statement, variable)
    }

    pub fn place(&self, statement: &mut Statement, wanted: Type) -> Compiled<Place> {
        let place = self.any_place(statement)?;
        check_type(statement, self.variables[place.variable].kind, wanted)?;
        Ok(place)
    }

    /// A variable that is not an array.
    pub fn scalar(&self, statement: &mut Statement) -> Compiled<VariableId> {
        let id = self.variable(statement)?;
        self.refuse_array(statement, id)?;
        Ok(id)
    }

    fn refuse_array(&self, statement: &Statement, id: VariableId) -> Compiled<()> {
        let variable = &self.variables[id];
        match variable.bounds {
            Some(_) => Err(statement.error(format!("`{}` is an array", variable.name))),
            None => Ok(()),
        }
    }

    fn named_operand(&self, statement: &mut Statement) -> Compiled<Operand> {
        self.resolve(statement, "a variable or a literal", |symbol| match symbol {
            Symbol::Variable(id) => Some(Operand::Variable(Place::scalar(*id))),
            Symbol::Constant(value) => Some(Operand::Literal(value.clone())),
            _ => None,
        })
    }

    fn subscript(&self, statement: &mut Statement, variable: VariableId) -> Compiled<Place> {
        if self.variables[variable].bounds.is_none() {
            return Ok(Place::scalar(variable));
        }
        statement.expect("[")?;
        let index = match statement.peek() {
            Some(Token::Word(_)) => self.named_operand(statement)?,
            _ => Operand::Literal(Value::Integer(statement.number()?)),
        };
        if let Operand::Variable(place) = &index {
            self.refuse_array(statement, place.variable)?;
        }
        check_type(statement, self.type_of(&index), Type::Integer)?;
        statement.expect("]")?;
        Ok(Place { variable, index: Some(Box::new(index)) })
    }

    pub fn integer_expression(&self, statement: &mut Statement, functions: Functions) -> Compiled<IntegerExpression> {
        let mut expression = self.integer_chain(statement, functions, 0)?;
        if statement.accept(", CASE_BLIND") {
            let IntegerExpression::Locate { case_blind, .. } = &mut expression else {
                return Err(statement.error("CASE_BLIND needs a ~LOCATE that stands alone"));
            };
            *case_blind = true;
        }
        Ok(expression)
    }

    fn integer_chain(
        &self,
        statement: &mut Statement,
        functions: Functions,
        depth: usize,
    ) -> Compiled<IntegerExpression> {
        let first = self.integer_term(statement, functions, depth)?;
        let mut rest = Vec::new();
        while let Some(operator) = statement.choose(&OPERATORS) {
            rest.push((operator, self.integer_term(statement, functions, depth)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let additive = rest.iter().all(|(op, _)| matches!(op, Operator::Add | Operator::Subtract));
        let chain = IntegerExpression::Chain(Box::new(first), rest);
        if !additive && calls_function(&chain) {
            return Err(statement.error("a function's result combines only with `+` and `-`"));
        }
        Ok(chain)
    }

    fn integer_term(
        &self,
        statement: &mut Statement,
        functions: Functions,
        depth: usize,
    ) -> Compiled<IntegerExpression> {
        if statement.accept("(") {
            check_bracket_depth(statement, depth)?;
            let inner = self.integer_chain(statement, functions, depth + 1)?;
            statement.expect(")")?;
            return Ok(inner);
        }
        let Some(function) = open_function(statement, functions)? else {
            return self.operand(statement, Type::Integer).map(IntegerExpression::Operand);
        };
        Ok(match function.as_str() {
            "LENGTH" => IntegerExpression::Length(self.argument(statement, Type::Character, ")")?),
            "LOCATE" => IntegerExpression::Locate {
                needle: self.argument(statement, Type::Character, ",")?,
                text: self.argument(statement, Type::Character, ")")?,
                case_blind: false,
            },
            _ => return Err(statement.error(format!("~{function} is not an integer function"))),
        })
    }

    pub fn text_expression(&self, statement: &mut Statement, functions: Functions) -> Compiled<Vec<TextTerm>> {
        let mut terms = vec![self.text_term(statement, functions)?];
        while statement.accept("+") {
            terms.push(self.text_term(statement, functions)?);
        }
        if statement.accept("-") {
            return Err(statement.error("`-` on strings is not supported"));
        }
        Ok(terms)
    }

    fn text_term(&self, statement: &mut Statement, functions: Functions) -> Compiled<TextTerm> {
        let Some(function) = open_function(statement, functions)? else {
            return self.operand(statement, Type::Character).map(TextTerm::Operand);
        };
        Ok(match function.as_str() {
            "EXTRACT" => TextTerm::Extract {
                offset: self.argument(statement, Type::Integer, ",")?,
                length: self.argument(statement, Type::Integer, ",")?,
                text: self.argument(statement, Type::Character, ")")?,
            },
            "LTRIM" => TextTerm::TrimLeft(self.argument(statement, Type::Character, ")")?),
            "LEFTSTR" => TextTerm::Left {
                count: self.argument(statement, Type::Integer, ",")?,
                text: self.argument(statement, Type::Character, ")")?,
            },
            "RIGHTSTR" => TextTerm::Right {
                count: self.argument(statement, Type::Integer, ",")?,
                text: self.argument(statement, Type::Character, ")")?,
            },
            _ => return Err(statement.error(format!("~{function} is not a character function"))),
        })
    }

    fn argument(&self, statement: &mut Statement, kind: Type, closer: &str) -> Compiled<Operand> {
        let operand = self.operand(statement, kind)?;
        refuse_operator(statement, "a function's argument")?;
        statement.expect(closer)?;
        Ok(operand)
    }
}

/// Explains an operator after an operand that must stand alone.
pub fn refuse_operator(statement: &mut Statement, role: &str) -> Compiled<()> {
    match statement.choose(&OPERATORS) {
        Some(_) => Err(statement.error(format!("{role} cannot be an expression"))),
        None => Ok(()),
    }
}

pub fn check_bracket_depth(statement: &Statement, depth: usize) -> Compiled<()> {
    if depth == MAX_NESTING {
        return Err(statement.error(format!("parentheses nest deeper than {MAX_NESTING}")));
    }
    Ok(())
}

/// Consumes `~NAME(` and returns the name.
fn open_function(statement: &mut Statement, functions: Functions) -> Compiled<Option<String>> {
    match statement.peek() {
        Some(Token::Function(name)) if functions == Functions::Allowed => {
            let name = name.clone();
            statement.advance();
            statement.expect("(")?;
            Ok(Some(name))
        }
        _ => Ok(None),
    }
}

fn calls_function(expression: &IntegerExpression) -> bool {
    match expression {
        IntegerExpression::Operand(_) => false,
        IntegerExpression::Length(_) | IntegerExpression::Locate { .. } => true,
        IntegerExpression::Chain(first, rest) => {
            calls_function(first) || rest.iter().any(|(_, term)| calls_function(term))
        }
    }
}

fn check_type(statement: &Statement, found: Type, wanted: Type) -> Compiled<()> {
    if found == wanted { Ok(()) } else { Err(mismatch(statement, wanted)) }
}

fn mismatch(statement: &Statement, wanted: Type) -> CompileError {
    statement.error(match wanted {
        Type::Integer => "type mismatch: expected an integer, found a string",
        Type::Character => "type mismatch: expected a string, found an integer",
    })
}
