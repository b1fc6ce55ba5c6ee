//! Walks through a test: its branches, its loops, and the tests that it runs.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    page::{Setback, retry},
    runner::Runner,
};
use crate::{
    Error, Result,
    recording::{Pass, Step},
    script::{Code, Command, Flow, Operation, Test},
};

const DEEPEST_RUN: usize = 32;

/// How far one test has come.
struct Position<'a> {
    test: &'a Test,
    at: usize,
    /// How many rounds each loop has begun, by the command that counts them.
    rounds: HashMap<usize, usize>,
}

enum Next<'a> {
    At(usize),
    Enter(&'a Test),
}

/// The pass of the outermost loop, which is known by its test's depth and its start.
#[derive(Default)]
struct Passes(Option<((usize, usize), Pass)>);

impl<'a> Position<'a> {
    fn new(test: &'a Test) -> Self {
        Self { test, at: 0, rounds: HashMap::new() }
    }

    fn flow_at(&self, at: usize) -> Option<&'a Flow> {
        if let Operation::Flow(flow) = &self.test.commands[at].operation { Some(flow) } else { None }
    }

    fn round(&self) -> usize {
        self.rounds.get(&self.at).copied().unwrap_or_default()
    }

    /// Goes to `again` for another round of the loop that this command counts, or else to `out`.
    fn repeat(&mut self, repeats: bool, most: usize, [again, out]: [usize; 2]) -> Result<Next<'a>, Setback> {
        let round = self.round();
        if !repeats {
            self.rounds.remove(&self.at);
            return Ok(Next::At(out));
        }
        if round >= most {
            return Err(Setback::Final(format!("the loop has taken {most} rounds, which is its limit")));
        }
        self.rounds.insert(self.at, round + 1);
        Ok(Next::At(again))
    }
}

impl Passes {
    fn at(&mut self, stack: &[Position], steps: usize) -> Option<Pass> {
        let start_of =
            |(depth, position): (usize, &Position)| Some((depth, position.test.links.outer_loop(position.at)?));
        let outermost = stack.iter().enumerate().find_map(start_of);
        self.0 = outermost.map(|place| match self.0 {
            Some((before, pass)) if before == place => {
                let is_at_start = (stack.len() - 1, stack[stack.len() - 1].at) == place;
                (place, Pass { number: pass.number + usize::from(is_at_start), ..pass })
            }
            _ => (place, Pass { first_step: steps, number: 0 }),
        });
        self.0.map(|(_, pass)| pass)
    }
}

impl<'a> Runner<'a> {
    /// Stops at the first failure: a test that fails is not converted, so nothing after it is of use.
    pub async fn play(&mut self, test: &'a Test, on_step: &dyn Fn(&Command)) -> Result<()> {
        self.answers.dialogs = test.dialogs;
        let (mut stack, mut passes) = (vec![Position::new(test)], Passes::default());
        while let Some(position) = stack.last() {
            let (current, at, depth) = (position.test, position.at, stack.len() - 1);
            let Some(command) = current.commands.get(at) else {
                stack.pop();
                stack.last_mut().into_iter().for_each(|caller| caller.at += 1);
                continue;
            };
            on_step(command);
            let pass = passes.at(&stack, self.steps.len());
            let next = match &command.operation {
                Operation::Flow(flow) => self.follow(flow, &mut stack[depth], depth).await.map_err(Error::from),
                _ => {
                    let module = stack.get(1).map(|called| called.test.name.clone()).or(command.module.clone());
                    self.step(command, Step { module, pass, ..Step::default() }).await.map(|()| Next::At(at + 1))
                }
            };
            match next {
                Ok(Next::At(next)) => stack[depth].at = next,
                Ok(Next::Enter(module)) => stack.push(Position::new(module)),
                Err(mut error) => {
                    let within = if depth > 0 { format!(" of \"{}\"", current.name) } else { String::new() };
                    let (name, number, label) = (&test.name, command.number, command.label());
                    error.message = format!("test \"{name}\", step {number}{within} ({label}): {}", error.message);
                    return Err(error);
                }
            }
        }
        self.finish().await;
        Ok(())
    }

    async fn follow(&mut self, flow: &Flow, position: &mut Position<'a>, depth: usize) -> Result<Next<'a>, Setback> {
        let (at, links) = (position.at, &position.test.links);
        let partner = links.partner(at);
        let (into_or_past, back_or_on) = ([at + 1, partner + 1], [partner, at + 1]);
        match flow {
            Flow::If(_) => {
                let mut branch = at;
                while let Some(Flow::If(condition) | Flow::ElseIf(condition)) = position.flow_at(branch)
                    && !self.holds(condition).await?
                {
                    branch = links.partner(branch);
                }
                Ok(Next::At(branch + 1))
            }
            // The branch before it was taken, so each of these leads on to the end.
            Flow::ElseIf(_) | Flow::Else => Ok(Next::At(partner)),
            Flow::End if position.flow_at(partner).is_some_and(Flow::starts_loop) => Ok(Next::At(partner)),
            Flow::End | Flow::Do | Flow::Label(_) => Ok(Next::At(at + 1)),
            Flow::While(condition, most) => position.repeat(self.holds(condition).await?, *most, into_or_past),
            Flow::RepeatIf(condition, most) => position.repeat(self.holds(condition).await?, *most, back_or_on),
            Flow::Times(count, most) => {
                position.repeat((position.round() as u64) < self.number(count)?, *most, into_or_past)
            }
            Flow::ForEach { array, item } => {
                let Some(Value::Array(items)) = self.variables.value(array) else {
                    return Err(Setback::Final(format!("`{array}` is not an array")));
                };
                let next = items.into_iter().nth(position.round());
                next.iter().for_each(|next| self.variables.store_from_page(item, next.clone()));
                position.repeat(next.is_some(), usize::MAX, into_or_past)
            }
            Flow::Goto { when: None, .. } => position.repeat(true, Flow::MOST_ROUNDS, back_or_on),
            Flow::Goto { when: Some(condition), .. } => {
                position.repeat(self.holds(condition).await?, Flow::MOST_ROUNDS, back_or_on)
            }
            Flow::Run(_) if depth >= DEEPEST_RUN => {
                Err(Setback::Final(format!("tests run one another over {DEEPEST_RUN} deep")))
            }
            Flow::Run(name) => {
                let name = self.variables.text(name);
                let module = self.settings.modules.iter().find(|module| module.name == name);
                module
                    .map(Next::Enter)
                    .ok_or_else(|| Setback::Final(format!("there is no test \"{name}\" that can be run")))
            }
        }
    }

    /// As JavaScript judges it.
    async fn holds(&mut self, condition: &Code) -> Result<bool, Setback> {
        self.traffic.settle().await;
        Ok(match retry(self.wait, async || self.evaluate(condition).await).await? {
            Value::Null => false,
            Value::Bool(truth) => truth,
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::String(text) => !text.is_empty(),
            Value::Array(_) | Value::Object(_) => true,
        })
    }
}
