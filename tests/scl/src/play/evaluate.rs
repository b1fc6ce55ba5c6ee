//! Evaluates operands, expressions and conditions.

use std::cmp::Ordering;
use std::io::BufRead;

use super::variables::Variables;
use crate::program::{Comparison, Condition, Connective, IntegerExpression, Operand, Operator, Text, TextTerm, Value};

impl Variables<'_> {
    pub fn value(&mut self, operand: &Operand) -> Result<Value, String> {
        match operand {
            Operand::Literal(value) => Ok(value.clone()),
            Operand::Variable(place) => self.get(place),
        }
    }

    pub fn integer(&mut self, operand: &Operand) -> Result<i32, String> {
        match self.value(operand)? {
            Value::Integer(integer) => Ok(integer),
            Value::Text(_) => Err("expected an integer".into()),
        }
    }

    pub fn text(&mut self, operand: &Operand) -> Result<Text, String> {
        match self.value(operand)? {
            Value::Text(text) => Ok(text),
            Value::Integer(_) => Err("expected a string".into()),
        }
    }

    /// An integer that must not be negative.
    pub fn count(&mut self, operand: &Operand, role: &str) -> Result<u32, String> {
        let integer = self.integer(operand)?;
        u32::try_from(integer).map_err(|_| format!("{role} is negative: {integer}"))
    }

    pub fn calculate(&mut self, expression: &IntegerExpression) -> Result<i32, String> {
        match expression {
            IntegerExpression::Operand(operand) => self.integer(operand),
            IntegerExpression::Length(text) => Ok(self.text(text)?.len() as i32),
            IntegerExpression::Locate { needle, text, case_blind } => {
                let offset = locate(&self.text(needle)?, &self.text(text)?, *case_blind)?;
                Ok(offset.map_or(-1, |offset| offset as i32))
            }
            IntegerExpression::Chain(first, rest) => {
                let mut result = self.calculate(first)?;
                for (operator, term) in rest {
                    result = apply(result, *operator, self.calculate(term)?)?;
                }
                Ok(result)
            }
        }
    }

    pub fn join(&mut self, terms: &[TextTerm]) -> Result<Vec<u8>, String> {
        let mut joined = Vec::new();
        for term in terms {
            match term {
                TextTerm::Operand(text) => joined.extend_from_slice(&self.text(text)?),
                TextTerm::Extract { offset, length, text } => {
                    let length = self.count(length, "the length of ~EXTRACT")? as usize;
                    let (offset, text) = (self.integer(offset)?, self.text(text)?);
                    joined.extend_from_slice(extract(offset, length, &text)?);
                }
                TextTerm::TrimLeft(text) => {
                    let text = self.text(text)?;
                    let spaces = text.iter().take_while(|byte| **byte == b' ').count();
                    joined.extend_from_slice(&text[spaces..]);
                }
                TextTerm::Left { count, text } => {
                    let (count, text) = self.count_within(count, text)?;
                    joined.extend_from_slice(&text[..count]);
                }
                TextTerm::Right { count, text } => {
                    let (count, text) = self.count_within(count, text)?;
                    joined.extend_from_slice(&text[text.len() - count..]);
                }
            }
        }
        Ok(joined)
    }

    fn count_within(&mut self, count: &Operand, text: &Operand) -> Result<(usize, Text), String> {
        let (count, text) = (self.count(count, "the count")? as usize, self.text(text)?);
        if count > text.len() {
            return Err(format!("the count {count} exceeds a text of {} bytes", text.len()));
        }
        Ok((count, text))
    }

    /// The line that REPORT or LOG writes.
    pub fn message(&mut self, items: &[Operand]) -> Result<String, String> {
        let mut line = Vec::new();
        for item in items {
            match self.value(item)? {
                Value::Integer(integer) => line.extend(integer.to_string().bytes()),
                Value::Text(text) => line.extend_from_slice(&text),
            }
        }
        Ok(String::from_utf8_lossy(&line).into_owned())
    }

    pub fn holds(&mut self, condition: &Condition) -> Result<bool, String> {
        match condition {
            Condition::Compare { left, comparison, right, case_blind } => {
                compare(&self.value(left)?, *comparison, &self.value(right)?, *case_blind)
            }
            Condition::Not(inner) => Ok(!self.holds(inner)?),
            Condition::Chain(first, rest) => {
                let mut result = self.holds(first)?;
                // The manual promises no short circuit, so a script may not rely on one.
                for (connective, next) in rest {
                    match connective {
                        Connective::And => result &= self.holds(next)?,
                        Connective::Or => result |= self.holds(next)?,
                    }
                }
                Ok(result)
            }
        }
    }
}

pub fn apply(left: i32, operator: Operator, right: i32) -> Result<i32, String> {
    let result = match operator {
        Operator::Divide | Operator::Remainder if right == 0 => {
            return Err("division by zero".into());
        }
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Divide => left.checked_div(right),
        Operator::Remainder => left.checked_rem(right),
        Operator::And => Some(left & right),
        Operator::Or => Some(left | right),
        Operator::Xor => Some(left ^ right),
    };
    result.ok_or_else(|| "integer overflow".into())
}

fn compare(left: &Value, comparison: Comparison, right: &Value, case_blind: bool) -> Result<bool, String> {
    let ordering = match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => left.cmp(right),
        (Value::Text(left), Value::Text(right)) => match comparison {
            Comparison::Contains | Comparison::NotContains => {
                let found = locate(right, left, case_blind)?.is_some();
                return Ok(found == (comparison == Comparison::Contains));
            }
            _ if case_blind => {
                let upper = u8::to_ascii_uppercase;
                left.iter().map(upper).cmp(right.iter().map(upper))
            }
            _ => left.cmp(right),
        },
        _ => return Err("the operands differ in type".into()),
    };
    Ok(match ordering {
        Ordering::Less => {
            matches!(comparison, Comparison::Less | Comparison::LessOrEqual | Comparison::NotEqual)
        }
        Ordering::Equal => {
            matches!(comparison, Comparison::Equal | Comparison::LessOrEqual | Comparison::GreaterOrEqual)
        }
        Ordering::Greater => {
            matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual | Comparison::NotEqual)
        }
    })
}

fn extract(offset: i32, length: usize, text: &[u8]) -> Result<&[u8], String> {
    match usize::try_from(offset) {
        Ok(start) if start < text.len() => Ok(&text[start..text.len().min(start + length)]),
        _ => Err(format!("~EXTRACT offset {offset} is outside a text of {} bytes", text.len())),
    }
}

fn locate(needle: &[u8], text: &[u8], case_blind: bool) -> Result<Option<usize>, String> {
    let first = *needle.first().ok_or("the text to search for is empty")?;
    if case_blind {
        return Ok(text.windows(needle.len()).position(|part| part.eq_ignore_ascii_case(needle)));
    }
    // skip_until uses the library's optimised byte search, which a debug build would lack.
    let mut rest = text;
    while let Ok(1..) = rest.skip_until(first) {
        let offset = text.len() - rest.len() - 1;
        if text[offset..].starts_with(needle) {
            return Ok(Some(offset));
        }
    }
    Ok(None)
}
