//! The load of a run, from the command line, the environment and the tester's defaults.

use std::time::Duration;

use crate::{
    Error, Result,
    environment::Environment,
    jmeter,
    rate::Rate,
    results::{Length, Load},
    session::{Origin, Session},
    workload::Workload,
};

/// With the default think times, a few users get 20 samples of each action of a short journey in this time.
const ENVIRONMENT_SECONDS: u64 = 300;
const LONGEST_DEFAULT_RAMPUP_SECONDS: u64 = 60;
const STEERED_OVERTIME_SECONDS: u64 = 30;

/// Each has an option of the same name.
const LOAD_PROPERTIES: [&str; 6] = ["users", "loops", "duration", "rampup", "rate", "think"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub users: Option<u32>,
    pub loops: Option<u32>,
    /// It wins over `loops` where both are set.
    pub duration: Option<Duration>,
    pub rampup: Option<Duration>,
    pub rate: Option<Rate>,
}

impl Settings {
    pub(super) fn of(environment: &Environment, session: &Session) -> Self {
        Self { users: environment.users(), rate: environment.rate(session), ..Self::default() }
    }

    pub(super) fn of_workload(workload: &Workload) -> Self {
        let Workload { users, loops, duration, rampup, rate, .. } = *workload;
        Self { users: users.map(u32::from), loops: loops.map(u32::from), duration, rampup, rate }
    }

    /// Fills the gaps from `other`. Loops and duration are one choice, and come from one side.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let length = if self.loops.is_some() || self.duration.is_some() { self } else { other };
        Self {
            users: self.users.or(other.users),
            loops: length.loops,
            duration: length.duration,
            rampup: self.rampup.or(other.rampup),
            rate: self.rate.or(other.rate),
        }
    }

    pub(super) fn load(self, session: &Session, is_judged: bool) -> Result<Load> {
        let length = match (self.duration, self.loops) {
            (Some(duration), _) => Length::Seconds(whole_seconds(duration).max(1)),
            (None, Some(loops)) => Length::Loops(loops),
            (None, None) if is_judged => Length::Seconds(ENVIRONMENT_SECONDS),
            (None, None) => Length::Loops(1),
        };
        let rampup_seconds = match (self.rampup.map(whole_seconds), length) {
            (Some(rampup), Length::Seconds(seconds)) if rampup >= seconds => {
                let message = format!("a ramp-up of {rampup} s leaves nothing of a duration of {seconds} s");
                return Err(Error::input(message).help("the duration includes the ramp-up"));
            }
            (Some(rampup), _) => rampup,
            (None, Length::Seconds(seconds)) => (seconds / 10).min(LONGEST_DEFAULT_RAMPUP_SECONDS),
            (None, Length::Loops(_)) => 0,
        };
        let users = self.users.unwrap_or(session.running_cases().count() as u32);
        Ok(Load { users, length, rampup_seconds, rate: self.rate })
    }
}

fn whole_seconds(duration: Duration) -> u64 {
    duration.as_secs_f64().ceil() as u64
}

/// What the plan reads.
pub(super) fn properties(load: &Load, think: Option<f64>, origins: &[Origin]) -> Vec<(String, String)> {
    let (loops, duration) = match load.length {
        Length::Loops(loops) => (i64::from(loops), 0),
        Length::Seconds(seconds) => (-1, seconds),
    };
    let values = [
        ("users", load.users.to_string()),
        ("loops", loops.to_string()),
        ("duration", duration.to_string()),
        ("rampup", load.rampup_seconds.to_string()),
        ("rate", load.rate.map_or(0.0, Rate::per_hour).to_string()),
    ];
    (values.into_iter().chain(think.map(|factor| ("think", factor.to_string()))))
        .chain(origins.iter().map(|origin| (origin.name.as_str(), origin.url.clone())))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// The plan starts no users itself, and ends those that it is given a little after the run should have.
pub(super) fn steered_properties(load: &Load, think: Option<f64>, origins: &[Origin]) -> Vec<(String, String)> {
    let length = match load.length {
        Length::Seconds(seconds) => Length::Seconds(seconds + STEERED_OVERTIME_SECONDS),
        loops => loops,
    };
    let mut properties = properties(&Load { users: 0, length, ..*load }, think, origins);
    properties.push(("steps".to_owned(), "0".to_owned()));
    properties
}

/// These would change the load or its hosts behind the back of what is printed and judged.
pub(super) fn refuse_own_property(name: &str, origins: &[Origin]) -> Result<()> {
    let help = if LOAD_PROPERTIES.contains(&name) {
        format!("use --{name}")
    } else if name.starts_with("users.") {
        "use --users, and weights in loadsmith.toml".to_owned()
    } else if origins.iter().any(|origin| origin.name == name) {
        "use --base-url or --map".to_owned()
    } else if jmeter::is_reserved_property(name) {
        "loadsmith needs its own value to follow the run".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::input(format!("-J cannot set `{name}`")).help(help))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scope::examples::session;

    fn lasting(seconds: u64) -> Settings {
        Settings { duration: Some(Duration::from_secs(seconds)), ..Settings::default() }
    }

    #[test]
    fn loops_that_were_asked_for_replace_a_default_duration() {
        let asked = Settings { loops: Some(3), ..Settings::default() };
        let load = asked.or(Settings { users: Some(7), ..lasting(60) }).load(&session(&["A"]), true).unwrap();
        assert_eq!(load, Load { users: 7, length: Length::Loops(3), rampup_seconds: 0, rate: None });
    }

    #[test]
    fn the_rampup_is_a_tenth_of_the_duration_and_a_minute_at_most() {
        let rampup = |settings: Settings| settings.load(&session(&["A"]), true).map(|load| load.rampup_seconds).ok();
        assert_eq!([lasting(100), lasting(3600), Settings::default()].map(rampup), [Some(10), Some(60), Some(30)]);
        assert_eq!(rampup(Settings { rampup: Some(Duration::from_secs(9)), ..lasting(9) }), None);
    }
}
