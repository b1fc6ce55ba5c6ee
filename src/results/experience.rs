//! What users experienced in a run under a network condition, beside what the model said.

use serde::Serialize;

use super::{Row, Sample};
use crate::{
    environment::{Aim, Network},
    network::{Step, Wait},
};

const EXPECTED_PERCENT_IN_CLASS: f64 = 90.0;

#[derive(Clone, Debug, Serialize)]
pub struct Experience {
    #[serde(flatten)]
    pub network: Network,
    #[serde(flatten)]
    pub wait: Wait,
    pub transactions: Vec<Forecast>,
    /// For a condition that aims at a transaction's time.
    pub landings: Option<Landings>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    pub label: String,
    pub predicted_ms: f64,
    /// The mean.
    pub measured_ms: f64,
}

/// How often the transaction that was aimed at succeeded within its class.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Landings {
    pub samples: u64,
    pub in_class: u64,
}

impl Landings {
    pub fn add(&mut self, aim: &Aim, sample: &Sample) {
        if sample.is_transaction && sample.label == aim.subject {
            self.samples += 1;
            self.in_class += u64::from(sample.success && aim.class.contains(f64::from(sample.elapsed) / 1000.0));
        }
    }
}

impl Experience {
    pub fn new(network: Network, wait: Wait, steps: &[Step], rows: &[Row], landings: Option<Landings>) -> Self {
        let compare = |row: &Row| {
            let predicted_ms = steps.iter().find(|step| step.label == row.label)?.seconds(&wait) * 1000.0;
            Some(Forecast { label: row.label.clone(), predicted_ms, measured_ms: row.mean_ms })
        };
        Self { network, wait, transactions: rows.iter().filter_map(compare).collect(), landings }
    }

    pub fn summary(&self) -> String {
        let (Network { id, condition, .. }, wait) = (&self.network, &self.wait);
        let landed = self.network.purpose().zip(self.landings).map(|(purpose, Landings { samples, in_class })| {
            format!(" Aimed at {purpose}, where {in_class} of {samples} samples landed.")
        });
        format!("Network {id}: {condition}; {wait}.{}", landed.unwrap_or_default())
    }

    pub fn missed_its_class(&self) -> bool {
        self.landings.is_some_and(|Landings { samples, in_class }| {
            samples == 0 || (in_class as f64) * 100.0 < EXPECTED_PERCENT_IN_CLASS * samples as f64
        })
    }
}
