//! Statements, and calls of the test's own methods.

use tree_sitter::Node;

use super::{Machine, Value, children};
use crate::Result;

impl<'a> Machine<'a> {
    /// Gives a value if the statement returned.
    pub(super) fn statement(&mut self, node: Node<'a>) -> Result<Option<Value>> {
        self.nested(node, |machine| {
            let inner = children(node);
            match node.kind() {
                "block" | "finally_clause" | "using_statement" => {
                    let had_browser = machine.has_browser;
                    let mut returned = None;
                    for child in inner {
                        if returned.is_none() {
                            returned = machine.statement(child)?;
                        }
                    }
                    machine.has_browser &= had_browser || node.kind() != "using_statement";
                    return Ok(returned);
                }
                // A test that needs its `catch` has failed.
                "try_statement" => {
                    let parts = inner.into_iter().filter(|part| part.kind() != "catch_clause");
                    return parts.map(|part| machine.statement(part)).try_fold(None, |first, next| Ok(first.or(next?)));
                }
                "return_statement" | "arrow_expression_clause" => {
                    return inner.first().map_or(Ok(Value::Nothing), |value| machine.evaluate(*value)).map(Some);
                }
                "if_statement" => return machine.guarded(node),
                "variable_declaration" => machine.declare(node)?,
                "local_declaration_statement" => {
                    inner.last().map_or(Ok(()), |declaration| machine.declare(*declaration))?
                }
                "expression_statement" => inner.first().map_or(Ok(()), |inner| machine.evaluate(*inner).map(drop))?,
                "empty_statement" => {}
                kind if let Some(word) = kind.strip_suffix("_statement") => {
                    return Err(machine.refuse(node, &format!("`{}`", word.replace('_', " "))));
                }
                _ => drop(machine.evaluate(node)?),
            }
            Ok(None)
        })
    }

    /// Only a condition that does not depend on the page, such as `browser != null` in a tear-down.
    fn guarded(&mut self, node: Node<'a>) -> Result<Option<Value>> {
        let Value::Bool(holds) = self.evaluate_field(node, "condition")? else { return Err(self.refuse(node, "`if`")) };
        let branch = node.child_by_field_name(if holds { "consequence" } else { "alternative" });
        branch.map_or(Ok(None), |branch| self.statement(branch))
    }

    pub(super) fn declare(&mut self, declaration: Node<'a>) -> Result<()> {
        for variable in children(declaration).into_iter().filter(|child| child.kind() == "variable_declarator") {
            let value = match children(variable).get(1) {
                Some(initial) => self.evaluate(*initial)?,
                None => Value::Nothing,
            };
            let value = self.settled(value, variable);
            self.locals.insert(self.source.field(variable, "name"), value);
        }
        Ok(())
    }

    pub(super) fn call_own(&mut self, call: Node<'a>, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let fits =
            |method: &Node| self.source.field(*method, "name") == name && parameters(*method).len() == arguments.len();
        let method = self.class.methods.iter().map(|(method, _)| *method).find(fits);
        let method = method.ok_or_else(|| self.refuse(call, &format!("`{name}`, which is not in this class,")))?;
        let outer = self.module.clone();
        self.module.get_or_insert_with(|| name.to_owned());
        let returned = self.enter(method, arguments);
        self.module = outer;
        returned
    }

    pub(super) fn enter(&mut self, method: Node<'a>, arguments: Vec<Value>) -> Result<Value> {
        let arguments: Vec<_> = arguments.into_iter().map(|argument| self.settled(argument, method)).collect();
        let names = parameters(method).into_iter().map(|parameter| self.source.field(parameter, "name"));
        let callers = std::mem::replace(&mut self.locals, names.zip(arguments).collect());
        let returned = method.child_by_field_name("body").map_or(Ok(None), |body| self.statement(body));
        self.locals = callers;
        Ok(returned?.unwrap_or(Value::Nothing))
    }
}

fn parameters(method: Node<'_>) -> Vec<Node<'_>> {
    method.child_by_field_name("parameters").map(children).unwrap_or_default()
}
