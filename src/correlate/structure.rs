//! Marks each action with the module and the loop that the script was in, and with the pause that followed it.
//!
//! The marks change no request. Targets fold what they mark, where the requests allow it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::{
    names::Namespace,
    recording::{Recording, Step},
    session::{ModuleRun, Pass, TestCase},
};

pub fn mark(cases: &mut [TestCase], tests: &[Vec<Recording>]) {
    let replays: HashMap<_, _> = tests.iter().map(|replays| (replays[0].test.as_str(), &replays[0])).collect();
    let all_steps = replays.values().flat_map(|replay| &replay.steps);
    let modules: HashSet<_> = all_steps.filter_map(|step| step.module.as_deref()).collect();
    for case in cases {
        if let Some(replay) = replays.get(case.name.as_str()) {
            mark_case(case, &replay.steps, modules.contains(case.name.as_str()));
        }
    }
}

/// For each action, the position of the step that caused it. A step's number comes again in loops and modules.
pub fn causes(case: &TestCase, steps: &[Step]) -> Vec<Option<usize>> {
    let mut next = 0;
    let cause = |action: &crate::session::Action| {
        let is_it = |step: &Step| step.number == action.step && step.command == action.command;
        let name = action.script_name.as_ref().unwrap_or(&action.name);
        let at = next + steps[next..].iter().position(|step| is_it(step) && name.starts_with(&step.label))?;
        next = at + 1;
        Some(at)
    };
    case.actions().map(cause).collect()
}

fn mark_case(case: &mut TestCase, steps: &[Step], is_module: bool) {
    let Some(causes) = causes(case, steps).into_iter().collect::<Option<Vec<_>>>() else { return };
    // A test that others run, and that is a test case too, is one run of its own module.
    let runs =
        if is_module { vec![Some(ModuleRun { name: case.name.clone(), run: 0 }); steps.len()] } else { runs(steps) };
    let mut loops = HashMap::new();
    let mut names = Names { case: case.name.clone(), ..Names::default() };
    let ends = causes.iter().copied().skip(1).chain([steps.len()]);
    for (action, (at, end)) in case.actions_mut().zip(causes.iter().copied().zip(ends)) {
        action.module.clone_from(&runs[at]);
        action.pass = steps[at].pass.map(|pass| {
            let next = loops.len();
            Pass { of_loop: *loops.entry(pass.first_step).or_insert(next), number: pass.number }
        });
        action.pause_ms = steps[at..end].iter().filter_map(|step| step.pause_ms).reduce(u64::saturating_add);
        action.name = names.of(&steps[at], action.module.as_ref(), action.pass);
    }
}

/// The run of a module that each step is in.
fn runs(steps: &[Step]) -> Vec<Option<ModuleRun>> {
    let (mut count, mut first) = (0, 0);
    let run = |(at, step): (usize, &Step)| {
        let name = step.module.clone()?;
        let goes_on = at > 0 && steps[at - 1].module == step.module;
        let repeats_within = step.pass.is_some_and(|pass| pass.first_step > first);
        let starts_again = (step.number, &step.label) == (steps[first].number, &steps[first].label) && !repeats_within;
        if !goes_on || starts_again {
            (count, first) = (count + 1, at);
        }
        Some(ModuleRun { name, run: count - 1 })
    };
    steps.iter().enumerate().map(run).collect_vec()
}

/// Gives a step of the script one name, however often it is played.
#[derive(Default)]
struct Names {
    case: String,
    namespaces: HashMap<Option<String>, Namespace>,
    given: HashMap<(Identity, usize), String>,
    /// How often each step has been met in each run and pass.
    met: HashMap<(Identity, Option<usize>, Option<usize>), usize>,
}

/// A step's module, number and label.
type Identity = (Option<String>, usize, String);

impl Names {
    fn of(&mut self, step: &Step, module: Option<&ModuleRun>, pass: Option<Pass>) -> String {
        let owner = module.map(|module| module.name.clone());
        let identity = (owner.clone(), step.number, step.label.clone());
        let occasion = (identity.clone(), module.map(|module| module.run), pass.map(|pass| pass.number));
        let times = self.met.entry(occasion).and_modify(|times| *times += 1).or_default();
        let reserved = owner.clone().unwrap_or_else(|| self.case.clone());
        let namespace = self.namespaces.entry(owner).or_insert_with(|| Namespace::reserving([reserved]));
        self.given.entry((identity, *times)).or_insert_with(|| namespace.claim_label(&step.label)).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{recording, session};

    /// A step's label, number, module and pass. Those in lower case send nothing.
    type Played = (&'static str, usize, Option<&'static str>, Option<(usize, usize)>);

    fn marked(script: &[Played]) -> Vec<String> {
        let step = |&(label, number, module, pass): &Played| Step {
            label: label.into(),
            number,
            module: module.map(str::to_owned),
            pass: pass.map(|(first_step, number)| recording::Pass { first_step, number }),
            pause_ms: Some(10),
            ..Step::default()
        };
        let steps = script.iter().map(step).collect_vec();
        let action =
            |step: &Step| session::Action { name: step.label.clone(), step: step.number, ..Default::default() };
        let sending = steps.iter().filter(|step| step.label.starts_with(char::is_uppercase));
        let mut case = TestCase::new("Case".into(), sending.map(action).map(session::Step::Action).collect());
        mark_case(&mut case, &steps, false);
        let line = |action: &session::Action| {
            let run = action.module.as_ref().map(|module| format!(" {}#{}", module.name, module.run));
            let pass = action.pass.map(|pass| format!(" loop {}.{}", pass.of_loop, pass.number));
            format!(
                "{}{}{} {}",
                action.name,
                run.unwrap_or_default(),
                pass.unwrap_or_default(),
                action.pause_ms.unwrap()
            )
        };
        case.actions().map(line).collect()
    }

    #[test]
    fn a_step_keeps_its_name_in_each_run_and_pass_and_gathers_the_pauses_until_the_next() {
        let login =
            [("Open", 1, Some("Login"), None), ("type", 2, Some("Login"), None), ("Go", 3, Some("Login"), None)];
        let rest = [("Go", 3, None, Some((6, 0))), ("Go", 3, None, Some((6, 1))), ("Go", 5, None, None)];
        assert_eq!(
            marked(&[login, login, rest].concat()),
            [
                "Open Login#0 20",
                "Go Login#0 10",
                "Open Login#1 20",
                "Go Login#1 10",
                "Go loop 0.0 10",
                "Go loop 0.1 10",
                "Go (2) 10"
            ]
        );
    }
}
