//! A network condition as an environment: the state of a WiFi cell, and the experience that it is meant to give.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// `N1` for browsing, `S1` for streaming, `F1` for a follow-up, or the name of a built-in profile.
    pub id: String,
    #[serde(flatten)]
    pub condition: Condition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aim: Option<Aim>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<Follows>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// In Mbps.
    pub rate: u32,
    pub stations: u32,
    /// The frames a second that each station sends.
    pub lambda: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    /// A transaction's label, or a player's buffer.
    pub subject: String,
    pub class: Class,
    /// In the class's unit.
    pub predicted: f64,
}

/// A band of experience.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub from: f64,
    pub below: f64,
    pub unit: Measure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Seconds,
    PercentStalled,
}

/// A follow-up test has no expected value. It is judged against its seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Follows {
    pub seed: String,
    pub relation: Relation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    MoreFrames,
    MoreStations,
    LowerRate,
    EqualWait,
}

impl Network {
    /// The aim, if it is a transaction's time.
    pub fn timed(&self) -> Option<&Aim> {
        self.aim.as_ref().filter(|aim| aim.class.unit == Measure::Seconds)
    }

    pub fn purpose(&self) -> Option<String> {
        let aimed = |Aim { subject, class, .. }: &Aim| format!("{subject}: {class}");
        let related = |Follows { seed, relation }: &Follows| match relation {
            Relation::MoreFrames => format!("no better than {seed}, as there are more frames"),
            Relation::MoreStations => format!("no better than {seed}, as there are more stations"),
            Relation::LowerRate => format!("no better than {seed}, as the rate is lower"),
            Relation::EqualWait => format!("like {seed}, as the waits are alike"),
        };
        self.aim.as_ref().map(aimed).or_else(|| self.follows.as_ref().map(related))
    }
}

impl Class {
    /// The classes from 0 up to each of these ascending edges.
    pub fn bands(edges: &[f64], unit: Measure) -> Vec<Self> {
        let starts = std::iter::once(&0.0).chain(edges);
        starts.zip(edges).map(|(&from, &below)| Self { from, below, unit }).collect()
    }

    pub fn contains(self, value: f64) -> bool {
        (self.from..self.below).contains(&value)
    }

    pub fn middle(self) -> f64 {
        self.from.midpoint(self.below)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rate, stations, lambda } = self;
        let plural = if *stations == 1 { "" } else { "s" };
        write!(out, "{rate} Mbps, {stations} station{plural} at {lambda} frames/s")
    }
}

impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, below, unit } = self;
        if *from == 0.0 { write!(out, "under {below}{unit}") } else { write!(out, "{from} to {below}{unit}") }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Seconds => " s",
            Self::PercentStalled => "% stalled",
        })
    }
}
