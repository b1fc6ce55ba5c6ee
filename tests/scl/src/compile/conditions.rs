//! The conditions of IF and ELSEIF.

use super::Compiled;
use super::expressions::{check_bracket_depth, refuse_operator};
use super::names::Symbols;
use super::statement::Statement;
use crate::program::{Comparison, Condition, Connective, Type};

const CONNECTIVES: [(&str, Connective); 2] = [("AND", Connective::And), ("OR", Connective::Or)];
const COMPARISONS: [(&str, Comparison); 8] = [
    ("=", Comparison::Equal),
    ("<>", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
    ("CONTAINS", Comparison::Contains),
    ("NOT_CONTAINS", Comparison::NotContains),
];

impl Symbols {
    pub fn condition(&self, statement: &mut Statement) -> Compiled<Condition> {
        self.condition_chain(statement, 0)
    }

    fn condition_chain(&self, statement: &mut Statement, depth: usize) -> Compiled<Condition> {
        let first = self.bracketed(statement, depth)?;
        let mut rest = Vec::new();
        while let Some(connective) = statement.choose(&CONNECTIVES) {
            rest.push((connective, self.bracketed(statement, depth)?));
        }
        Ok(if rest.is_empty() { first } else { Condition::Chain(Box::new(first), rest) })
    }

    fn bracketed(&self, statement: &mut Statement, depth: usize) -> Compiled<Condition> {
        let negated = statement.accept("NOT");
        statement.expect("(")?;
        check_bracket_depth(statement, depth)?;
        let inner = if statement.sees("(") || statement.sees("NOT") {
            self.condition_chain(statement, depth + 1)?
        } else {
            self.comparison(statement)?
        };
        statement.expect(")")?;
        Ok(if negated { Condition::Not(Box::new(inner)) } else { inner })
    }

    fn comparison(&self, statement: &mut Statement) -> Compiled<Condition> {
        let left = self.any_operand(statement)?;
        refuse_operator(statement, "an operand of IF")?;
        let comparison = statement.choose(&COMPARISONS);
        let comparison = comparison.ok_or_else(|| statement.expected("a comparison"))?;
        let kind = self.type_of(&left);
        let right = self.operand(statement, kind)?;
        refuse_operator(statement, "an operand of IF")?;
        let case_blind = statement.accept(", CASE_BLIND");
        let searches = matches!(comparison, Comparison::Contains | Comparison::NotContains);
        if kind == Type::Integer && (case_blind || searches) {
            return Err(statement.error("type mismatch: CONTAINS and CASE_BLIND need strings"));
        }
        Ok(Condition::Compare { left, comparison, right, case_blind })
    }
}
