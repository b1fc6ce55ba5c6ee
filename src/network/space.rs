//! The inputs among which tests are looked for, and what is asked of an application's model.

use std::cell::Cell as Counter;

use itertools::{Itertools, iproduct};

use super::{Cell, RATES};
use crate::{Result, environment::Class};

/// A model of what an application's user experiences. That never gets better as lambda grows.
pub trait Application {
    /// The values of its own input, such as the actions of a session. Earlier ones are preferred.
    fn subjects(&self) -> Vec<String>;

    fn experience(&self, subject: usize, cell: &Cell, lambda: f64) -> f64;

    /// The lambda that gives `target`, which is within the cell's reach.
    fn invert(&self, subject: usize, cell: &Cell, target: f64) -> f64;

    /// The standard deviation of single measurements where their mean is `target`.
    fn deviation(&self, subject: usize, cell: &Cell, target: f64) -> f64;

    /// Counts each use of the model, forwards or backwards.
    fn evaluations(&self) -> &Counter<u64>;
}

/// A class to produce, and the subjects to produce it for.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    pub class: Class,
    pub subjects: Vec<usize>,
}

pub struct Space {
    /// Crowded and fast ones first, which are the most usual.
    pub(super) cells: Vec<Cell>,
    pub(super) goals: Vec<Goal>,
}

/// The values of two of the three discrete inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Pair {
    pub subject: Option<usize>,
    pub rate: Option<u32>,
    pub stations: Option<u32>,
}

impl Goal {
    pub fn for_all(classes: Vec<Class>, subjects: usize) -> Vec<Self> {
        classes.into_iter().map(|class| Self { class, subjects: (0..subjects).collect() }).collect()
    }
}

impl Space {
    pub fn new(stations: &[u32], goals: Vec<Goal>) -> Result<Self> {
        let inputs = iproduct!(stations.iter().sorted().rev().dedup(), RATES.into_iter().rev());
        Ok(Self { cells: inputs.map(|(stations, rate)| Cell::new(rate, *stations)).try_collect()?, goals })
    }
}

impl Pair {
    pub fn all_of(subject: usize, cell: &Cell) -> [Self; 3] {
        let all = Self { subject: Some(subject), rate: Some(cell.rate), stations: Some(cell.stations) };
        [Self { subject: None, ..all }, Self { rate: None, ..all }, Self { stations: None, ..all }]
    }
}
