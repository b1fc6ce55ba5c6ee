//! Runs the tester's commands that set an environment up and tear it down.

use std::{path::Path, time::Duration};

use itertools::Itertools;

use super::Progress;
use crate::{
    config,
    environment::Environment,
    precondition::Precondition,
    process::{self, Interrupts, ProcessTree},
};

const POLL: Duration = Duration::from_millis(20);

pub struct Preconditions<'a> {
    pub known: &'a [Precondition],
    pub folder: &'a Path,
    pub interrupts: &'a Interrupts,
    pub progress: &'a dyn Progress,
}

/// The preconditions whose set-up was started, and why it got no further.
pub struct SetUp<'a> {
    started: Vec<&'a Precondition>,
    pub failure: Option<String>,
}

impl<'a> Preconditions<'a> {
    /// Names a precondition that has no set-up command.
    pub fn lack(&self, environment: &Environment) -> Option<String> {
        let lacking = environment.preconditions().find(|needed| self.setups(&needed.requirement).next().is_none())?;
        let (id, description) = (&lacking.requirement, &lacking.description);
        Some(format!("precondition {id} ({description}) is not set up: give it a `setup` in {}", config::FILE))
    }

    pub async fn set_up(&self, environment: &Environment) -> SetUp<'a> {
        let mut started = Vec::new();
        let ids = environment.preconditions().map(|needed| needed.requirement.as_str()).unique();
        for (precondition, command) in ids.flat_map(|id| self.setups(id)) {
            started.push(precondition);
            if let Err(failure) = self.execute("set-up", precondition, command, 0).await {
                return SetUp { started, failure: Some(failure) };
            }
        }
        SetUp { started, failure: None }
    }

    /// In reverse order, and also where the set-up got only half way. Returns what failed.
    pub async fn tear_down(&self, set_up: SetUp<'_>) -> Vec<String> {
        let mut failures = Vec::new();
        for precondition in set_up.started.into_iter().rev() {
            if let Some(command) = &precondition.teardown {
                // The first Ctrl-C asks for the tear-down. Only a further one ends it.
                let ignored = self.interrupts.count().max(1);
                failures.extend(self.execute("tear-down", precondition, command, ignored).await.err());
            }
        }
        failures
    }

    fn setups(&self, id: &str) -> impl Iterator<Item = (&'a Precondition, &'a str)> {
        let own = self.known.iter().filter(move |known| known.requirement == id);
        own.filter_map(|known| Some((known, known.setup.as_deref()?)))
    }

    async fn execute(
        &self,
        step: &str,
        of: &Precondition,
        line: &str,
        ignored_interrupts: usize,
    ) -> Result<(), String> {
        let name = format!("the {step} of {}", of.requirement);
        self.progress.say(&format!("Running {name}: {line}"));
        // Standard output is for the results.
        let child = ProcessTree::spawn(process::shell(line).current_dir(self.folder).stdout(std::io::stderr()));
        let mut child = child.map_err(|cause| format!("{name} did not start: {cause}"))?;
        while self.interrupts.count() <= ignored_interrupts {
            if let Some(status) = child.exit_status() {
                // It may have restarted the app in the background.
                child.release();
                return if status.success() { Ok(()) } else { Err(format!("{name} failed ({status})")) };
            }
            tokio::time::sleep(POLL).await;
        }
        Err(format!("{name} was interrupted"))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{cell::RefCell, fs};

    use super::*;
    use crate::{
        environment::{Aspect, Parameter, Scope},
        run::Status,
        scope::examples::{environment, parameter},
    };

    impl Progress for RefCell<Vec<String>> {
        fn say(&self, line: &str) {
            self.borrow_mut().push(line.to_owned());
        }

        fn status(&self, _: &Status) {}
    }

    /// Sets up and tears down R1, R2 and R3. Returns the failure, the commands' trace and what was said.
    async fn cycle(second_setup: &str, interrupts: &Interrupts) -> (Option<String>, String, Vec<String>) {
        let known = [("R1", "true"), ("R2", second_setup), ("R3", "true")].map(|(id, then)| Precondition {
            requirement: id.into(),
            setup: Some(format!("printf +{id} >> trace; {then}")),
            teardown: Some(format!("printf %s -{id} >> trace")),
        });
        let needs = |id: &str| Parameter { requirement: id.into(), ..parameter(Aspect::Resource, 1.0) };
        let environment = environment(["R1", "R2", "R3"].map(needs).into(), Scope::System, needs("R4"));
        let (folder, said) = (tempfile::tempdir().unwrap(), RefCell::default());
        let preconditions = Preconditions { known: &known, folder: folder.path(), interrupts, progress: &said };
        assert_eq!(preconditions.lack(&environment), None);
        let set_up = preconditions.set_up(&environment).await;
        let failure = set_up.failure.clone();
        assert!(preconditions.tear_down(set_up).await.is_empty());
        (failure, fs::read_to_string(folder.path().join("trace")).unwrap(), said.take())
    }

    #[tokio::test]
    async fn what_was_started_is_torn_down_in_reverse() {
        let (failure, trace, said) = cycle("true", &Interrupts::default()).await;
        assert_eq!((failure, trace.as_str()), (None, "+R1+R2+R3-R3-R2-R1"));
        assert_eq!(said[0], "Running the set-up of R1: printf +R1 >> trace; true");

        let (failure, trace, _) = cycle("exit 3", &Interrupts::default()).await;
        assert_eq!(
            (failure.as_deref(), trace.as_str()),
            (Some("the set-up of R2 failed (exit status: 3)"), "+R1+R2-R2-R1")
        );
    }

    #[tokio::test]
    async fn an_interrupt_ends_the_setup_but_not_the_teardown() {
        let interrupts = Interrupts::default();
        interrupts.add();
        let (failure, trace, _) = cycle("true", &interrupts).await;
        assert_eq!(failure.as_deref(), Some("the set-up of R1 was interrupted"));
        assert!(trace.ends_with("-R1") && !trace.contains("R2"), "{trace}");
    }
}
