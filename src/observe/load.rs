//! Taps under load: they keep figures, and no calls.

use std::sync::{Arc, Mutex};

use itertools::Itertools;

use super::{idle_control, through_taps};
use crate::{
    Result,
    config::Config,
    convert::Connection,
    environment::Environment,
    output::Folder,
    proxy::{
        Route,
        taps::{Taps, Watcher, lock},
    },
    results::{Run, TapFigures, TapTally},
    session::{Origin, Session},
    tap::{Architecture, Call, Control, Sight, trace},
};

impl Watcher for Mutex<TapTally> {
    fn ended(&self, _: usize, call: Call) {
        lock(self).add(&call);
    }
}

/// The taps of `loadsmith.toml`, if it has any, for as long as this lives.
pub struct Watch {
    pub taps: Taps,
    /// Where to send the load, so that it passes a tap that is in front of the app.
    pub origins: Vec<Origin>,
    /// What to tell the tester.
    pub announcements: Vec<String>,
    architecture: Architecture,
    tally: Arc<Mutex<TapTally>>,
}

impl Watch {
    /// With the controls that the environment switches on.
    pub fn for_run(
        folder: &Folder,
        config: &Config,
        session: &Session,
        origins: &[Origin],
        environment: Option<&Environment>,
    ) -> Result<Self> {
        let is_on = |control: &&Control| environment.is_some_and(|environment| control.is_on_in(environment));
        let route = if config.taps.is_empty() {
            Route::default()
        } else {
            Connection::default().or_as_recorded(session, folder).route()?
        };
        Self::start(
            config,
            &config.controls.iter().filter(is_on).collect_vec(),
            &route,
            trace::labels(session),
            origins,
        )
    }

    pub(super) fn start(
        config: &Config,
        controls: &[&Control],
        route: &Route,
        actions: Vec<String>,
        origins: &[Origin],
    ) -> Result<Self> {
        let tally = Arc::new(Mutex::new(TapTally::new(actions)));
        let taps = Taps::start(&config.taps, controls, route, Arc::<Mutex<TapTally>>::clone(&tally))?;
        let listening = taps.addresses().map(|(tap, address)| format!("Tap {} listens at {address}", tap.name()));
        let switched_on = controls.iter().map(|control| format!("Control \"{}\" is on", control.name.get_ref()));
        Ok(Self {
            announcements: listening.chain(switched_on).collect(),
            origins: through_taps(origins, &taps),
            architecture: Architecture::new(&config.taps, origins),
            taps,
            tally,
        })
    }

    pub fn figures(&self) -> Vec<TapFigures> {
        self.taps.end_turns();
        lock(&self.tally).figures(&self.architecture)
    }

    /// A control without effect is a problem, as the run was not what its environment asks for.
    pub fn report_to(self, run: &mut Run) {
        if self.taps.addresses().next().is_none() {
            return;
        }
        run.taps = self.figures();
        run.problems.extend(self.taps.idle_controls().map(|name| idle_control(name)));
        for tap in run.taps.iter().filter(|tap| tap.sees != Sight::Nothing) {
            let TapFigures { from, to, .. } = tap;
            if tap.all.calls == 0 {
                run.notices.push(format!("no call passed the tap {from} -> {to}"));
            } else if tap.sees == Sight::Values && tap.actions.is_empty() {
                run.notices.push(format!(
                    "calls from {from} to {to} lack the script's traceparent, so their actions are unknown"
                ));
            }
        }
    }
}

/// A misspelt `when` would let a requirement pass without its control.
pub fn check_switches(config: &Config, environments: &[Environment]) -> Result<()> {
    let mut switches = config.controls.iter().flat_map(|control| &control.when).filter(|_| !environments.is_empty());
    match switches.find(|when| !environments.iter().any(|environment| Control::means(when.get_ref(), environment))) {
        None => Ok(()),
        Some(when) => {
            let known = environments.iter().flat_map(|environment| [&environment.id, &environment.condition]);
            let problem = format!("no environment has the id, condition or requirement \"{}\"", when.get_ref());
            Err(config.mismatch(when, problem, known.filter(|name| !name.is_empty())))
        }
    }
}
