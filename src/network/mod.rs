//! From the experience to be tested to the WiFi conditions that give it. `docs/network.md` has the models.

mod browsing;
mod cell;
mod coverage;
mod erlang;
mod follow_ups;
mod profiles;
mod random;
mod space;
mod steps;
mod streaming;

pub use self::{
    browsing::{Browsing, Prediction, Step, classes_of_requirements},
    cell::{Cell, RATES, Wait},
    coverage::{Criterion, Gap, Suite, generate},
    erlang::HyperErlang,
    follow_ups::follow_ups,
    profiles::{built_in, find},
    random::{RandomTesting, test_at_random},
    space::{Application, Goal, Space},
    steps::{Baseline, Source, steps},
    streaming::{Buffer, Player, Streaming},
};

/// The share by which a measurement may stray from the model.
const NOISE: f64 = 0.1;
