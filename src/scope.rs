//! Which of a session's transactions a requirement speaks of.

use itertools::Itertools;

use crate::{
    environment::Scope,
    session::{Action, Phase, Role, Session, TestCase},
};

/// A transaction that counts towards a throughput.
#[derive(Clone, Debug, PartialEq)]
pub struct Counted {
    /// The position of its test case in the session.
    pub case: usize,
    pub label: String,
    /// How many of the counted things one such transaction stands for.
    pub worth: f64,
}

/// The name of an action's transaction in scripts and results.
pub fn action_label(session: &Session, case: &TestCase, action: &Action) -> String {
    let owner = action.module_name().or((session.test_cases.len() > 1).then_some(&case.name));
    owner.map_or_else(|| action.name.clone(), |owner| format!("{owner}: {}", action.name))
}

impl Scope {
    /// The labels that a time limit is judged on, each by itself.
    pub fn timed(&self, session: &Session) -> Vec<String> {
        let things = if *self == Self::System { "transactions" } else { "iterations" };
        self.counted(session, things).into_iter().map(|counted| counted.label).unique().collect()
    }

    /// What a throughput of `things` adds up. An unknown thing, such as `orders`, is an iteration. A label is listed
    /// as often as an iteration of each test case reaches it.
    pub fn counted(&self, session: &Session, things: &str) -> Vec<Counted> {
        let worth_of = worth_of_action(things);
        let in_case = |(index, case): (usize, &TestCase)| {
            let counted = |label, worth: usize| Counted { case: index, label, worth: worth as f64 };
            let actions =
                case.actions().filter(|action| action.phase == Phase::Loop || matches!(self, Self::Actions(_)));
            let actions = actions.map(|action| (action_label(session, case, action), action));
            match (self, worth_of) {
                (Self::Actions(labels), _) => {
                    actions.filter(|(label, _)| labels.contains(label)).map(|(label, _)| counted(label, 1)).collect()
                }
                (Self::TestCase(name), _) if *name != case.name => Vec::new(),
                (_, Some(worth)) => actions.map(|(label, action)| counted(label, worth(action))).collect(),
                (_, None) => vec![counted(case.name.clone(), 1)],
            }
        };
        let running = session.test_cases.iter().enumerate().filter(|(_, case)| case.weight > 0);
        running.flat_map(in_case).filter(|counted| counted.worth > 0.0).collect()
    }
}

fn worth_of_action(things: &str) -> Option<fn(&Action) -> usize> {
    things.to_lowercase().split_whitespace().find_map(|word| -> Option<fn(&Action) -> usize> {
        match word.trim_end_matches('s') {
            "request" | "req" => Some(|action| action.requests.len()),
            // The hops of a redirect end in one page.
            "page" => Some(|action| action.requests.iter().any(|request| request.role == Role::Document).into()),
            "transaction" => Some(|_| 1),
            _ => None,
        }
    })
}

#[cfg(test)]
pub(crate) mod examples {
    use crate::{
        environment::{Aspect, Comparator, Environment, Pair, Parameter, Scope, Unit},
        session::{Action, Request, Session, Step, TestCase},
    };

    /// Each test case has the actions `Open`, of one request, and `Pay`, of three.
    pub fn session(cases: &[&str]) -> Session {
        let action = |(name, requests): (&str, usize)| {
            let requests = vec![Request::default(); requests];
            Step::Action(Action { name: name.into(), command: "click".into(), step: 1, requests, ..Action::default() })
        };
        let case = |name: &&str| TestCase::new((*name).into(), [("Open", 1), ("Pay", 3)].map(action).into());
        Session { test_cases: cases.iter().map(case).collect(), ..Session::default() }
    }

    pub fn parameter(aspect: Aspect, value: f64) -> Parameter {
        let (comparator, unit) = match aspect {
            Aspect::Capacity => (Comparator::AtLeast, Unit::Users),
            Aspect::Resource | Aspect::Efficiency => (Comparator::AtMost, Unit::Bytes),
            Aspect::Time => (Comparator::AtMost, Unit::Ms),
            Aspect::Throughput => (Comparator::AtLeast, Unit::PerS),
            Aspect::ErrorRate => (Comparator::AtMost, Unit::Percent),
        };
        Parameter {
            requirement: format!("{aspect:?}"),
            description: value.to_string(),
            att_class: aspect,
            comparator: Some(comparator),
            value: Some(value),
            unit: Some(unit),
            percentile: None,
            mean: false,
            counted: String::new(),
        }
    }

    pub fn environment(constraints: Vec<Parameter>, scope: Scope, metric: Parameter) -> Environment {
        let object_metric_pairs = vec![Pair { object: "it".into(), metric, scope: Some(scope) }];
        Environment { id: "E1".into(), condition: String::new(), runnable: true, constraints, object_metric_pairs }
    }
}
