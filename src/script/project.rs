//! All the tests of one file, and choosing among them.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::{Command, Dialogs, Flow, Operation, Script, Template, Test};
use crate::{Error, Result, error::nearest};

pub struct Project {
    pub(super) file: String,
    pub(super) name: String,
    pub(super) base_url: String,
    /// By name. One that cannot be replayed is an error only when it is needed.
    pub(super) tests: Vec<(String, Result<Test>)>,
    pub(super) suites: Vec<Suite>,
}

pub(super) struct Suite {
    pub name: String,
    /// Positions in the project.
    pub tests: Vec<usize>,
    /// Whether its tests follow one another in one browser.
    pub shares_browser: bool,
    pub is_parallel: bool,
}

/// Which tests to take. With neither name, all of them.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub tests: Vec<String>,
    pub suite: Option<String>,
}

impl Choice {
    /// Refuses a name that none of the inputs has.
    pub fn check(&self, inputs: &str, tests: &[&str], suites: &[&str]) -> Result<()> {
        let check = |kind: &str, name: &String, known: &[&str]| match known {
            _ if known.contains(&name.as_str()) => Ok(()),
            [] => Err(Error::input(format!("{inputs} has no {kind} \"{name}\""))),
            _ => Err(Error::input(format!("{inputs} has no {kind} \"{name}\""))
                .help(format!("it has: {}", known.join(", ")))),
        };
        self.suite.iter().try_for_each(|name| check("suite", name, suites))?;
        self.tests.iter().try_for_each(|name| check("test", name, tests))
    }

    pub fn takes(&self, test: &str) -> bool {
        self.tests.is_empty() || self.tests.iter().any(|name| name == test)
    }
}

impl Project {
    pub fn test_names(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().map(|(name, _)| name.as_str())
    }

    pub fn suite_names(&self) -> impl Iterator<Item = &str> {
        self.suites.iter().map(|suite| suite.name.as_str())
    }

    /// Unless it is asked for by name, a test that others run is no test case, and those of a suite that shares its
    /// browser are one.
    pub fn choose(&self, choice: &Choice) -> Result<Script> {
        let positions: HashMap<_, _> = self.test_names().zip(0..).collect_vec().into_iter().rev().collect();
        let suites = self.suites.iter().filter(|suite| choice.suite.as_ref().is_none_or(|name| *name == suite.name));
        let mut chosen = match choice.suite {
            Some(_) => suites.clone().flat_map(|suite| suite.tests.clone()).unique().collect_vec(),
            None => (0..self.tests.len()).collect(),
        };
        chosen.retain(|&at| choice.takes(&self.tests[at].0));
        let mut tests = Vec::new();
        if choice.tests.is_empty() {
            tests.extend(
                suites.clone().filter(|suite| suite.shares_browser).filter_map(|suite| self.in_one_browser(suite)),
            );
            let callers = chosen.iter().filter_map(|&at| self.tests[at].1.as_ref().ok()).chain(&tests);
            let called: BTreeSet<_> =
                callers.flat_map(runs).filter_map(|(_, name)| positions.get(name.as_literal()?)).collect();
            chosen.retain(|at| !called.contains(at));
        }
        for &at in &chosen {
            tests.extend(Some(self.test(at)?).filter(|test| !test.commands.is_empty()).cloned());
        }
        let parallel: BTreeSet<_> = suites.filter(|suite| suite.is_parallel).flat_map(|suite| &suite.tests).collect();
        Ok(Script {
            name: self.name.clone(),
            base_url: self.base_url.clone(),
            modules: self.modules(&tests, &positions)?,
            is_parallel: chosen.len() == tests.len() && chosen.iter().all(|at| parallel.contains(at)),
            tests,
        })
    }

    fn test(&self, at: usize) -> Result<&Test> {
        self.tests[at].1.as_ref().map_err(Error::clone)
    }

    fn in_one_browser(&self, suite: &Suite) -> Option<Test> {
        let run = |(&at, number): (&usize, usize)| {
            let name = &self.tests[at].0;
            Command::new(number, "run", name, Operation::Flow(Flow::Run(Template::text(name))))
        };
        let dialogs = suite.tests.iter().find_map(|&at| self.test(at).ok()).map_or(Dialogs::Wait, |test| test.dialogs);
        Test::new(&suite.name, suite.tests.iter().zip(1..).map(run).collect(), dialogs)
            .ok()
            .filter(|_| suite.tests.len() > 1)
    }

    /// The tests that these run, and those that they run in turn.
    fn modules(&self, tests: &[Test], positions: &HashMap<&str, usize>) -> Result<Vec<Test>> {
        let (mut found, mut callers) = (BTreeSet::new(), tests.iter().collect_vec());
        let mut takes_all = false;
        while let Some(caller) = callers.pop() {
            for (command, name) in runs(caller) {
                let Some(name) = name.as_literal() else {
                    takes_all = true;
                    continue;
                };
                let at = *positions.get(name).ok_or_else(|| {
                    let help = nearest(name, self.test_names()).map(|near| format!("did you mean \"{near}\"?"));
                    let problem = (command.number, format!("there is no test \"{name}\" to run"));
                    at_step(&self.file, &caller.name, problem)
                        .help(help.unwrap_or_else(|| "name a test of this file".into()))
                })?;
                if found.insert(at) {
                    callers.push(self.test(at)?);
                }
            }
        }
        let wanted = (0..self.tests.len()).filter(|at| takes_all || found.contains(at));
        Ok(wanted.filter_map(|at| self.test(at).ok()).cloned().collect())
    }
}

fn runs(test: &Test) -> impl Iterator<Item = (&Command, &Template)> {
    test.commands.iter().filter_map(|command| match &command.operation {
        Operation::Flow(Flow::Run(name)) => Some((command, name)),
        _ => None,
    })
}

pub(super) fn at_step(file: &str, test: &str, (number, problem): (usize, String)) -> Error {
    Error::input(format!("{file}: test \"{test}\", step {number}: {problem}"))
}
