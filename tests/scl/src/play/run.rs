//! One run of the script by one user: the instruction loop, calls and error handling.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use super::exchanges::Exchanges;
use super::variables::Variables;
use super::{Fault, Stage, clock, encoding, evaluate};
use crate::error::Location;
use crate::program::{
    Command, Instruction, LabelId, Loop, Operand, Operator, Place, Program, TimerId, Type, Value, Values, VariableId,
};
use crate::{Outcome, RunError};

const MAX_CALL_DEPTH: usize = 10;
const MAX_OPEN_POOLS: usize = 10;
/// Ends a runaway loop, yet leaves room for hundreds of steps on each byte of a full variable.
const MAX_STEPS: u64 = 50_000_000;
/// Ends far sooner a runaway loop that sleeps, sends or fills the outcome.
const MAX_EFFECTS: u32 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exit,
    KeepAlive,
    /// An untrapped error, which also ends the user.
    Aborted,
}

#[derive(Default)]
struct Frame {
    /// `None` in the main code.
    subroutine: Option<usize>,
    return_to: usize,
    on_error: Option<LabelId>,
    /// The last value and the step that each DO loop began with, by the label of its body.
    loop_limits: BTreeMap<LabelId, (i32, i32)>,
}

pub struct Run<'a, 'stage> {
    pub variables: &'a mut Variables<'stage>,
    pub outcome: &'a mut Outcome,
    pub exchanges: Exchanges,
    stage: &'a Stage<'stage>,
    program: &'a Program,
    user: usize,
    position: usize,
    frame: Frame,
    callers: Vec<Frame>,
    running_timers: BTreeSet<TimerId>,
    open_pools: BTreeSet<VariableId>,
    test_case: Option<&'a str>,
    steps: u64,
    effects: u32,
}

impl<'a, 'stage> Run<'a, 'stage> {
    pub fn new(
        stage: &'a Stage<'stage>,
        user: usize,
        variables: &'a mut Variables<'stage>,
        outcome: &'a mut Outcome,
    ) -> Self {
        Self {
            variables,
            outcome,
            exchanges: Exchanges::default(),
            stage,
            program: stage.program,
            user,
            position: 0,
            frame: Frame::default(),
            callers: Vec::new(),
            running_timers: BTreeSet::new(),
            open_pools: BTreeSet::new(),
            test_case: None,
            steps: 0,
            effects: 0,
        }
    }

    pub fn play(mut self) -> Ending {
        let ending = loop {
            let instruction = &self.program.code[self.position];
            self.position += 1;
            match self.step(instruction) {
                Ok(None) => {}
                Ok(Some(ending)) => break ending,
                Err(fault) if fault.trappable && self.traps_errors() => {
                    self.trap(blame(fault, &instruction.at));
                }
                Err(fault) => {
                    self.outcome.errors.push(blame(fault, &instruction.at));
                    break Ending::Aborted;
                }
            }
        };
        self.outcome.failed.extend(self.test_case.map(str::to_owned));
        if let Err(fault) = self.disconnect_all() {
            self.outcome.errors.push(blame(fault, &self.program.origin));
        }
        ending
    }

    pub fn routine(&self) -> Option<usize> {
        self.frame.subroutine
    }

    pub fn traps_errors(&self) -> bool {
        self.frame.on_error.is_some() || self.callers.iter().any(|frame| frame.on_error.is_some())
    }

    pub fn count_timer(&mut self, timer: TimerId) {
        *self.outcome.timers.entry(self.program.timers[timer].clone()).or_default() += 1;
    }

    /// Unwinds to the innermost routine with a handler and jumps to it.
    fn trap(&mut self, error: RunError) {
        self.effects += 1;
        self.outcome.trapped.push(error);
        while self.frame.on_error.is_none()
            && let Some(caller) = self.callers.pop()
        {
            self.frame = caller;
        }
        if let Some(label) = self.frame.on_error {
            self.jump(label);
        }
    }

    fn jump(&mut self, label: LabelId) {
        self.position = self.program.labels[label];
    }

    fn check_progress(&mut self, command: &Command) -> Result<(), Fault> {
        use Command::{Connect, LoadResponse, Log, Report, Request, StartTestCase, Wait};
        self.steps += 1;
        if let Request(_) | LoadResponse(_) | Connect { .. } | Wait(_) | Report(_) | Log(_) | StartTestCase(_) = command
        {
            self.effects += 1;
        }
        let excess = if self.steps > MAX_STEPS {
            format!("{MAX_STEPS} steps")
        } else if self.effects > MAX_EFFECTS {
            format!("{MAX_EFFECTS} requests, waits, results and errors")
        } else {
            return Ok(());
        };
        Err(Fault::untrappable(format!("runaway script: more than {excess} in one run")))
    }

    fn step(&mut self, instruction: &'a Instruction) -> Result<Option<Ending>, Fault> {
        self.check_progress(&instruction.command)?;
        match &instruction.command {
            Command::SetInteger(place, expression) => {
                let integer = self.variables.calculate(expression)?;
                self.variables.set(place, Value::Integer(integer))?;
            }
            Command::SetText(place, terms) => {
                let text = self.variables.join(terms)?;
                self.variables.set(place, Value::text(text))?;
            }
            Command::Append(variable, terms) => {
                let tail = self.variables.join(terms)?;
                self.variables.append(*variable, &tail);
            }
            Command::Convert { from, to, radix, on_error } => {
                match (encoding::convert(&self.variables.get(from)?, *radix), on_error) {
                    (Err(message), Some(label)) => {
                        self.effects += 1;
                        self.outcome.trapped.push(instruction.at.run_error(message));
                        self.jump(*label);
                    }
                    (converted, _) => self.variables.set(to, converted?)?,
                }
            }
            Command::Next(variable) => self.next_value(*variable)?,
            Command::Reset(variable) => self.variables.reset(*variable),
            Command::Generate(variable) => self.variables.generate(*variable),
            Command::LoadDate(place) => self.load_clock(place, clock::date)?,
            Command::LoadTime(place) => self.load_clock(place, clock::time)?,
            Command::BasicAuthentication { user, password, into } => {
                let (user, password) = (self.variables.text(user)?, self.variables.text(password)?);
                self.variables.set(into, encoding::basic_authorization(&user, &password))?;
            }

            Command::Goto(label) => self.jump(*label),
            Command::GotoIf(condition, label) => {
                if self.variables.holds(condition)? {
                    self.jump(*label);
                }
            }
            Command::Do(repeated) => self.start_loop(repeated)?,
            Command::EndDo(repeated) => self.repeat_loop(repeated)?,
            Command::Call(subroutine, arguments) => self.call(*subroutine, arguments)?,
            Command::Return => {
                self.position = self.frame.return_to;
                self.frame = self.callers.pop().unwrap_or_default();
            }
            Command::OnError(label) => self.frame.on_error = Some(*label),
            Command::Exit { keep_alive: true } => return Ok(Some(Ending::KeepAlive)),
            Command::Exit { keep_alive: false } => return Ok(Some(Ending::Exit)),

            Command::Acquire(mutex) => self.stage.mutexes.acquire(mutex, self.user)?,
            Command::Release(mutex) => self.stage.mutexes.release(mutex, self.user)?,
            Command::Wait(length) => self.wait(length)?,
            Command::StartTimer(timer) => self.start_timer(*timer)?,
            Command::EndTimer(timer) => self.end_timer(*timer)?,
            Command::StartTestCase(text) => self.start_test_case(text)?,
            Command::EndTestCase { passed, then } => self.end_test_case(*passed, *then)?,
            Command::Report(items) => self.outcome.reports.push(self.variables.message(items)?),
            Command::Log(items) => self.outcome.logs.push(self.variables.message(items)?),

            Command::Request(command) => self.request(command, &instruction.at)?,
            Command::LoadResponse(command) => self.load_response(command, &instruction.at)?,
            Command::Connect { address, connection } => {
                let id = self.variables.calculate(connection)?;
                let address = self.variables.text(address)?;
                self.connect(&address, id)?;
            }
            Command::Disconnect(connection) => {
                let id = self.variables.calculate(connection)?;
                self.disconnect(id)?;
            }
            Command::DisconnectAll => self.disconnect_all()?,
            Command::Synchronize { timeout, on_timeout } => {
                self.synchronize(timeout.as_ref(), *on_timeout)?;
            }
        }
        Ok(None)
    }

    fn next_value(&mut self, variable: VariableId) -> Result<(), String> {
        if let Some(Values::File(_)) = self.program.variables[variable].values {
            self.open_pools.insert(variable);
            if self.open_pools.len() > MAX_OPEN_POOLS {
                self.open_pools.remove(&variable);
                return Err(format!("more than {MAX_OPEN_POOLS} data files are open"));
            }
        }
        self.variables.next(variable);
        Ok(())
    }

    fn load_clock(&mut self, place: &Place, read: fn(Duration, Type) -> Value) -> Result<(), String> {
        self.variables.set(place, read(clock::now(), self.program.variables[place.variable].kind))
    }

    fn limits(&mut self, repeated: &Loop) -> Result<(i32, i32), String> {
        match (self.variables.integer(&repeated.last)?, self.variables.integer(&repeated.step)?) {
            (_, 0) => Err("the step of DO is 0".into()),
            limits => Ok(limits),
        }
    }

    fn start_loop(&mut self, repeated: &Loop) -> Result<(), String> {
        let limits = self.limits(repeated)?;
        self.frame.loop_limits.insert(repeated.body, limits);
        let first = self.variables.integer(&repeated.first)?;
        self.enter_pass(repeated, first, limits)
    }

    fn repeat_loop(&mut self, repeated: &Loop) -> Result<(), String> {
        // It is unknown whether OpenSTA reads the limits once or on every pass.
        let limits @ (_, step) = self.limits(repeated)?;
        if self.frame.loop_limits.get(&repeated.body) != Some(&limits) {
            return Err("the last value or the step of DO changed inside the loop".into());
        }
        let counter = self.variables.integer(&Operand::Variable(repeated.counter.clone()))?;
        self.enter_pass(repeated, evaluate::apply(counter, Operator::Add, step)?, limits)
    }

    fn enter_pass(&mut self, repeated: &Loop, counter: i32, (last, step): (i32, i32)) -> Result<(), String> {
        let within = if step > 0 { counter <= last } else { counter >= last };
        self.jump(if within { repeated.body } else { repeated.end });
        self.variables.set(&repeated.counter, Value::Integer(counter))
    }

    fn call(&mut self, id: usize, arguments: &[Operand]) -> Result<(), String> {
        if self.callers.len() == MAX_CALL_DEPTH {
            return Err(format!("calls nest deeper than {MAX_CALL_DEPTH}"));
        }
        let subroutine = &self.program.subroutines[id];
        let values: Result<Vec<_>, _> = arguments.iter().map(|a| self.variables.value(a)).collect();
        for (parameter, value) in subroutine.parameters.iter().zip(values?) {
            self.variables.set(&Place::scalar(*parameter), value)?;
        }
        let frame = Frame { subroutine: Some(id), return_to: self.position, ..Frame::default() };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.jump(subroutine.start);
        Ok(())
    }

    fn wait(&mut self, length: &Operand) -> Result<(), String> {
        let length = self.program.wait_unit * self.variables.count(length, "WAIT")?;
        self.outcome.waited += length;
        if self.stage.options.think {
            thread::sleep(length);
        }
        Ok(())
    }

    fn start_timer(&mut self, timer: TimerId) -> Result<(), String> {
        if !self.running_timers.insert(timer) {
            return Err(format!("the timer `{}` is already running", self.program.timers[timer]));
        }
        Ok(())
    }

    fn end_timer(&mut self, timer: TimerId) -> Result<(), String> {
        if !self.running_timers.remove(&timer) {
            return Err(format!("the timer `{}` is not running", self.program.timers[timer]));
        }
        self.count_timer(timer);
        Ok(())
    }

    fn start_test_case(&mut self, text: &'a str) -> Result<(), String> {
        if let Some(open) = self.test_case {
            return Err(format!("test cases cannot nest: {open:?} is still open"));
        }
        self.test_case = Some(text);
        Ok(())
    }

    fn end_test_case(&mut self, passed: bool, then: LabelId) -> Result<(), String> {
        let text = self.test_case.take().ok_or("no test case is open")?;
        let results = if passed { &mut self.outcome.passed } else { &mut self.outcome.failed };
        results.push(text.to_owned());
        self.jump(then);
        Ok(())
    }

    fn synchronize(&mut self, timeout: Option<&Operand>, on_timeout: Option<LabelId>) -> Result<(), Fault> {
        let seconds = timeout.map(|seconds| self.variables.count(seconds, "TIMEOUT")).transpose()?;
        if !self.settle(None, seconds.map(|seconds| Duration::from_secs(seconds.into())))? {
            self.jump(on_timeout.ok_or_else(|| "SYNCHRONIZE REQUESTS timed out".to_owned())?);
        }
        Ok(())
    }
}

fn blame(fault: Fault, current: &Location) -> RunError {
    fault.at.as_ref().unwrap_or(current).run_error(fault.message)
}
