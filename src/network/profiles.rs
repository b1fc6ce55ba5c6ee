//! Everyday conditions that need no generating.

use itertools::Itertools;

use crate::{
    Error, Result,
    environment::{Condition, Network},
};

const PROFILES: [(&str, u32, u32, f64); 6] = [
    ("home-wifi", 54, 3, 100.0),
    ("office-wifi", 54, 10, 100.0),
    ("cafe-wifi", 24, 20, 50.0),
    ("crowded-wifi", 12, 30, 18.5),
    ("weak-wifi", 6, 5, 70.0),
    ("conference-wifi", 6, 50, 5.4),
];

pub fn built_in() -> Vec<Network> {
    let network = |(id, rate, stations, lambda): (&str, _, _, _)| Network {
        id: id.to_owned(),
        condition: Condition { rate, stations, lambda },
        aim: None,
        follows: None,
    };
    PROFILES.map(network).into()
}

/// Among the generated conditions, and then the built-in ones.
pub fn find(id: &str, generated: &[Network]) -> Result<Network> {
    generated.iter().cloned().chain(built_in()).find(|network| network.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
        let names = PROFILES.iter().map(|(name, ..)| name).join(", ");
        Error::input(format!("there is no network `{id}`"))
            .help(format!("give one of {names}, or an id from `loadsmith network generate DIR`"))
    })
}
