//! The assertions of NUnit and MSTest.

use tree_sitter::Node;

use super::{Machine, Value, expressions::negation};
use crate::script::{Condition, Matching, Operation, Pattern, Probe};

impl Machine<'_> {
    /// Whether `actual` matches `expected`. Where they are alike, either may be the one that the browser is asked for.
    pub(super) fn comparison(&self, actual: &Value, expected: &Value, matching: Matching) -> Option<Value> {
        let condition = match (actual, expected) {
            (Value::Truth(..), Value::Bool(true)) => return Some(actual.clone()),
            (Value::Truth(..), Value::Bool(false)) => return negation(actual.clone()),
            (Value::Reading(probe), _) => {
                Condition::new(probe.clone(), Pattern { text: expected.template()?, matching })
            }
            (_, Value::Reading(_) | Value::Truth(..)) if matching.whole => {
                return self.comparison(expected, actual, matching);
            }
            _ => Condition::new(Probe::Text(actual.template()?), Pattern { text: expected.template()?, matching }),
        };
        Some(Value::Truth(condition, self.commands.len()))
    }

    /// Whatever follows the operands is the message.
    pub(super) fn assertion(&mut self, class: &str, name: &str, arguments: &[Value], node: Node) -> Option<Value> {
        let (truth, negated) = match (class, name, arguments) {
            ("StringAssert", "Contains", [first, second, ..]) => {
                // NUnit takes the part first, and MSTest the whole.
                let is_whole = |value: &Value| value.literal().is_none();
                let whole_first = if is_whole(first) == is_whole(second) {
                    self.source.text.contains("TestMethod")
                } else {
                    is_whole(first)
                };
                let (whole, part) = if whole_first { (first, second) } else { (second, first) };
                (self.comparison(whole, part, Matching::PART)?, false)
            }
            (_, "AreEqual" | "AreNotEqual", [Value::Truth(..), Value::Truth(..), ..]) => return None,
            (_, "AreEqual" | "AreNotEqual", [expected, actual, ..]) => {
                (self.comparison(actual, expected, Matching::EXACT)?, name == "AreNotEqual")
            }
            (_, "That", [actual, Value::Expectation(Pattern { text, matching }, negated), ..]) => {
                (self.comparison(actual, &Value::Text(text.clone()), *matching)?, *negated)
            }
            (_, "That", [truth, Value::Bool(expected), ..]) => (truth.clone(), !expected),
            (_, "That", [_, Value::Name(_), ..]) => return None,
            (_, "IsTrue" | "True" | "That", [truth, ..]) => (truth.clone(), false),
            (_, "IsFalse" | "False", [truth, ..]) => (truth.clone(), true),
            _ => return None,
        };
        // The page may have changed since an answer was put into a variable.
        let Value::Truth(condition, asked) = truth else { return None };
        (asked == self.commands.len()).then(|| self.give(node, name, Operation::Assert(condition.negated_if(negated))))
    }
}

/// Such as `Is.EqualTo(x)`. `path` is what stands before the name.
pub(super) fn expectation(path: &str, name: &str, arguments: &[Value]) -> Option<Value> {
    let [expected] = arguments else { return None };
    let negated = path.ends_with(".Not");
    let matching = match (name, expected) {
        ("EqualTo" | "Equal", Value::Bool(truth)) => return Some(Value::Bool(*truth != negated)),
        ("EqualTo" | "Equal", _) => Matching::EXACT,
        ("Contain" | "StringContaining" | "Substring", _) => Matching::PART,
        ("Match" | "StringMatching", _) => Matching::REGEX,
        _ => return None,
    };
    Some(Value::Expectation(Pattern { text: expected.template()?, matching }, negated))
}
