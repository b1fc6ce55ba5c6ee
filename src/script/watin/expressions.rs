//! Expressions: literals, names, operators and calls.

use itertools::Itertools;
use tree_sitter::Node;

use super::{Machine, Value, children, last_name};
use crate::{
    Result,
    script::{Constraint, Matching, Operation, Pattern, Piece, Template},
};

/// Joining a value to itself again and again would fill the memory.
const LARGEST_VALUE: usize = 1 << 20;

impl<'a> Machine<'a> {
    pub(super) fn evaluate_field(&mut self, node: Node<'a>, field: &str) -> Result<Value> {
        let child = node.child_by_field_name(field).ok_or_else(|| self.refuse(node, "this expression"))?;
        self.evaluate(child)
    }

    pub(super) fn evaluate(&mut self, node: Node<'a>) -> Result<Value> {
        self.nested(node, |machine| {
            let text = machine.source.of(node);
            let value = match node.kind() {
                "string_literal" => unescaped(text).map(|text| Value::Text(Template::text(&text))),
                "verbatim_string_literal" => {
                    text.get(2..text.len() - 1).map(|text| Value::Text(Template::text(&text.replace("\"\"", "\""))))
                }
                "integer_literal" => text.parse().ok().map(Value::Number),
                "boolean_literal" => Some(Value::Bool(text == "true")),
                "null_literal" => Some(Value::Nothing),
                "identifier" | "predefined_type" | "this" => Some(machine.lookup(text)),
                "parenthesized_expression" | "argument" => {
                    children(node).pop().map(|inner| machine.evaluate(inner)).transpose()?
                }
                "cast_expression" => Some(machine.evaluate_field(node, "value")?),
                "prefix_unary_expression" if text.starts_with('!') => {
                    children(node).pop().map(|inner| machine.evaluate(inner)).transpose()?.and_then(negation)
                }
                "binary_expression" => machine.binary(node)?,
                "assignment_expression" => machine.assignment(node)?,
                "member_access_expression" => {
                    let owner = machine.evaluate_field(node, "expression")?;
                    let name = machine.source.field(node, "name");
                    return machine.member(owner, name, node).ok_or_else(|| machine.refuse(node, &format!("`{name}`")));
                }
                "invocation_expression" => return machine.invocation(node),
                "object_creation_expression" => return machine.creation(node),
                _ => None,
            };
            value.ok_or_else(|| machine.refuse(node, &format!("this {}", node.kind().replace('_', " "))))
        })
    }

    fn lookup(&self, name: &str) -> Value {
        self.locals.get(name).or(self.fields.get(name)).cloned().unwrap_or_else(|| Value::Name(name.to_owned()))
    }

    fn arguments(&mut self, call: Node<'a>) -> Result<Vec<Value>> {
        let list = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        list.into_iter().map(|argument| self.evaluate(argument)).collect()
    }

    fn creation(&mut self, node: Node<'a>) -> Result<Value> {
        let class = last_name(self.source.field(node, "type"));
        let arguments = self.arguments(node)?;
        let created = match (class, arguments.as_slice()) {
            ("IE" | "FireFox", _) if self.has_browser => return Err(self.refuse(node, "a second browser")),
            ("IE" | "FireFox", _) => self.new_browser(arguments.first(), node),
            ("Uri", [address @ Value::Text(_)]) => Some(address.clone()),
            ("Regex", [Value::Text(text), options @ ..]) => {
                let any_case = matches!(options, [Value::Name(option)] if option.ends_with("IgnoreCase"));
                let matching = Matching { any_case, ..Matching::REGEX };
                (any_case || options.is_empty()).then(|| Value::Pattern(Pattern { text: text.clone(), matching }))
            }
            _ => None,
        };
        created.ok_or_else(|| self.refuse(node, &format!("`new {class}`")))
    }

    fn invocation(&mut self, node: Node<'a>) -> Result<Value> {
        let function = node.child_by_field_name("function").unwrap_or(node);
        let (owner, name) = match function.kind() {
            "member_access_expression" => {
                (self.evaluate_field(function, "expression")?, self.source.field(function, "name"))
            }
            _ => (Value::Name("this".to_owned()), self.source.of(function)),
        };
        let class = if let Value::Name(class) = &owner { last_name(class) } else { "" };
        if matches!(class, "Console" | "Debug" | "Trace") || (class, name) == ("Environment", "Exit") {
            return Ok(Value::Nothing);
        }
        let arguments = self.arguments(node)?;
        let result = match (&owner, class, name, arguments.as_slice()) {
            (_, "this", ..) => return self.call_own(node, name, arguments),
            (_, "Find", ..) => super::browser::constraint(name, &arguments).map(Value::Constraint),
            (_, "Assert" | "StringAssert", ..) => self.assertion(class, name, &arguments, node),
            (_, "Thread", "Sleep", [time @ Value::Number(_)]) => {
                time.template().map(|time| self.give(node, name, Operation::Pause(time)))
            }
            (Value::Name(path), ..) => super::assertions::expectation(path, name, &arguments),
            (Value::Place(place), ..) => self.call_on(place, name, &arguments, node),
            (Value::Constraint(_), _, "And", [other]) => combined(owner.clone(), "&&", other.clone()),
            (Value::Constraint(_), _, "Or", [other]) => combined(owner.clone(), "||", other.clone()),
            (Value::Reading(_), _, "Trim" | "ToString", []) => Some(owner.clone()),
            (Value::Reading(_) | Value::Text(_), _, "Contains", [part]) => {
                self.comparison(&owner, part, Matching::PART)
            }
            (Value::Reading(_) | Value::Text(_), _, "Equals", [other]) => {
                self.comparison(&owner, other, Matching::EXACT)
            }
            _ => None,
        };
        result.ok_or_else(|| {
            self.refuse(function.child_by_field_name("name").unwrap_or(node), &format!("this use of `{name}`"))
        })
    }

    fn member(&mut self, owner: Value, name: &str, node: Node) -> Option<Value> {
        match owner {
            Value::Place(place) => self.property(&place, name, node),
            Value::Name(class) => Some(match (last_name(&class), name) {
                ("this", _) => self.fields.get(name)?.clone(),
                ("Find", "Any") => Value::Constraint(Constraint::Any),
                ("string" | "String", "Empty") => Value::Text(Template::default()),
                ("Environment", "NewLine") => Value::Text(Template::text("\n")),
                ("Is", "True" | "False") => Value::Bool(name == "True"),
                _ => Value::Name(format!("{class}.{name}")),
            }),
            _ => None,
        }
    }

    fn assignment(&mut self, node: Node<'a>) -> Result<Option<Value>> {
        let Some(left) = node.child_by_field_name("left").filter(|_| self.source.field(node, "operator") == "=") else {
            return Ok(None);
        };
        let (owner, name) = match left.kind() {
            "identifier" => (None, self.source.of(left)),
            _ => (Some(self.evaluate_field(left, "expression")?), self.source.field(left, "name")),
        };
        if matches!(&owner, Some(Value::Name(class)) if class.split('.').any(|part| part == "Settings")) {
            return Ok(Some(Value::Nothing));
        }
        let value = self.evaluate_field(node, "right")?;
        let value = self.settled(value, node);
        match owner {
            None if self.locals.contains_key(name) => self.locals.insert(name, value.clone()),
            Some(Value::Place(place)) => return Ok(self.set(&place, name, &value, node)),
            Some(Value::Name(class)) if class != "this" => return Ok(None),
            _ => self.fields.insert(name, value.clone()),
        };
        Ok(Some(value))
    }

    fn binary(&mut self, node: Node<'a>) -> Result<Option<Value>> {
        let (left, right) = (self.evaluate_field(node, "left")?, self.evaluate_field(node, "right")?);
        Ok(match (self.source.field(node, "operator"), left, right) {
            ("+", Value::Number(a), Value::Number(b)) => a.checked_add(b).map(Value::Number),
            ("*", Value::Number(a), Value::Number(b)) => a.checked_mul(b).map(Value::Number),
            ("+", left, right) => {
                let texts = self.settled(left, node).template().zip(self.settled(right, node).template());
                let size = |text: &Template| {
                    text.0
                        .iter()
                        .map(|piece| if let Piece::Text(text) = piece { text.len() } else { 64 })
                        .sum::<usize>()
                };
                texts.filter(|(a, b)| size(a) + size(b) <= LARGEST_VALUE).map(|(mut text, more)| {
                    text.append(more);
                    Value::Text(text)
                })
            }
            (operator @ ("==" | "!="), left, right) => {
                let equal = match (&left, &right) {
                    (Value::Place(_) | Value::Nothing, Value::Nothing) => {
                        Some(Value::Bool(matches!(left, Value::Nothing)))
                    }
                    _ => self.comparison(&left, &right, Matching::EXACT),
                };
                if operator == "==" { equal } else { equal.and_then(negation) }
            }
            (operator, left, right) => combined(left, operator, right),
        })
    }
}

fn combined(left: Value, operator: &str, right: Value) -> Option<Value> {
    const MOST_TESTS: usize = 64;
    let (Value::Constraint(left), Value::Constraint(right)) = (left, right) else { return None };
    let both =
        Some(Box::new([left, right])).filter(|both| both.iter().map(Constraint::size).sum::<usize>() < MOST_TESTS)?;
    match operator {
        "&&" | "&" => Some(Value::Constraint(Constraint::And(both))),
        "||" | "|" => Some(Value::Constraint(Constraint::Or(both))),
        _ => None,
    }
}

pub(super) fn negation(value: Value) -> Option<Value> {
    match value {
        Value::Bool(truth) => Some(Value::Bool(!truth)),
        Value::Constraint(Constraint::Not(constraint)) => Some(Value::Constraint(*constraint)),
        Value::Constraint(constraint) => Some(Value::Constraint(Constraint::Not(Box::new(constraint)))),
        Value::Truth(condition, asked) => Some(Value::Truth(condition.negated_if(true), asked)),
        _ => None,
    }
}

/// The text of a literal in quotes.
fn unescaped(literal: &str) -> Option<String> {
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?.chars().peekable();
    let mut units = Vec::new();
    while let Some(next) = rest.next() {
        let hex = |rest: &mut std::iter::Peekable<std::str::Chars>, most| {
            let digits = std::iter::from_fn(|| rest.next_if(char::is_ascii_hexdigit)).take(most).join("");
            u32::from_str_radix(&digits, 16).ok()
        };
        let code = match (next, rest.next_if(|_| next == '\\')) {
            (_, None) => next.into(),
            (_, Some('u' | 'x')) => hex(&mut rest, 4)?,
            (_, Some('U')) => hex(&mut rest, 8)?,
            (_, Some(letter)) => {
                let named = "0abfnrtv".chars().zip([0, 7, 8, 12, 10, 13, 9, 11]).find(|(known, _)| *known == letter);
                named.map_or(letter.into(), |(_, code)| code)
            }
        };
        match char::from_u32(code) {
            Some(character) => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
            None => units.push(u16::try_from(code).ok()?),
        }
    }
    String::from_utf16(&units).ok()
}
