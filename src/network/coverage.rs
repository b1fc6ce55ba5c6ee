//! Picks the tests that meet a coverage criterion, and names what no test can cover.

use std::collections::{HashMap, HashSet};

use itertools::{Itertools, iproduct};
use serde::Serialize;

use super::{Application, Cell, Goal, NOISE, Space, cell::thousandths, space::Pair};
use crate::environment::{Aim, Class, Condition};

/// One in twenty measurements lies more deviations than this above the mean.
const DEVIATIONS: f64 = 1.645;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Criterion {
    /// A test for each class.
    Ue,
    /// Within each class, each pair of values of the discrete inputs.
    Ueii,
}

#[derive(Debug, Default, Serialize)]
pub struct Suite {
    #[serde(skip)]
    pub tests: Vec<(Condition, Aim)>,
    /// By the position of their goal.
    #[serde(skip)]
    pub(super) pairs: HashSet<(usize, Pair)>,
    pub cannot_occur: Vec<Gap>,
    /// These occur only so near an edge of the class that a run would often miss it.
    pub borderline: Vec<Gap>,
    pub evaluations: u64,
}

/// A class with no test: at all, or for the two values that are given.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gap {
    pub class: Class,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stations: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Never,
    Borderline,
    Reliable,
}

struct Candidate<'a> {
    subject: usize,
    cell: &'a Cell,
    /// The experience nearest to the class's middle that the cell can give.
    target: f64,
    /// Known where that is at an end of the cell's range.
    lambda: Option<f64>,
    reach: Reach,
}

pub fn generate(app: &dyn Application, space: &Space, criterion: Criterion) -> Suite {
    let (subjects, evaluations_before) = (app.subjects(), app.evaluations().get());
    let mut ranges = HashMap::new();
    let mut suite = Suite::default();
    for (position, Goal { class, subjects: wanted }) in space.goals.iter().enumerate() {
        let mut candidates = Vec::new();
        for (&subject, cell) in iproduct!(wanted, &space.cells) {
            let ends = || [0.0, cell.highest_lambda()].map(|lambda| app.experience(subject, cell, lambda));
            let range = *ranges.entry((subject, cell.rate, cell.stations)).or_insert_with(ends);
            candidates.push(Candidate::new(app, subject, cell, range, *class));
        }
        suite.note_gaps(*class, &candidates, criterion, &subjects);

        candidates.retain(|candidate| candidate.reach == Reach::Reliable);
        let miss = |candidate: &Candidate| (candidate.target - class.middle()).abs();
        candidates.sort_by(|one, other| miss(one).total_cmp(&miss(other)));
        let chosen = match criterion {
            Criterion::Ue => candidates.iter().take(1).collect(),
            Criterion::Ueii => without_redundant(greedy_cover(&candidates)),
        };
        for candidate @ &Candidate { subject, cell, target, .. } in chosen {
            let lambda = candidate.lambda.unwrap_or_else(|| thousandths(app.invert(subject, cell, target)));
            let predicted = app.experience(subject, cell, lambda);
            suite.tests.push((cell.at(lambda), Aim { subject: subjects[subject].clone(), class: *class, predicted }));
            suite.pairs.extend(candidate.pairs().map(|pair| (position, pair)));
        }
    }
    suite.evaluations = app.evaluations().get() - evaluations_before;
    suite
}

impl<'a> Candidate<'a> {
    fn new(app: &dyn Application, subject: usize, cell: &'a Cell, [best, worst]: [f64; 2], class: Class) -> Self {
        let (target, lambda) = match class.middle() {
            middle if middle <= best => (best, Some(0.0)),
            middle if middle >= worst => (worst, Some(cell.highest_lambda())),
            middle => (middle, None),
        };
        let is_clear_of_edges = || {
            let margin = NOISE * target + DEVIATIONS * app.deviation(subject, cell, target);
            class.contains((target - margin).max(0.0)) && class.contains(target + margin)
        };
        let reach = match class.contains(target) {
            false => Reach::Never,
            true if is_clear_of_edges() => Reach::Reliable,
            true => Reach::Borderline,
        };
        Self { subject, cell, target, lambda, reach }
    }

    fn pairs(&self) -> [Pair; 3] {
        Pair::all_of(self.subject, self.cell)
    }
}

impl Suite {
    fn note_gaps(&mut self, class: Class, candidates: &[Candidate], criterion: Criterion, subjects: &[String]) {
        let best = candidates.iter().map(|candidate| candidate.reach).max().unwrap_or(Reach::Never);
        let reaches = if criterion == Criterion::Ue || best == Reach::Never {
            HashMap::from([(Pair { subject: None, rate: None, stations: None }, best)])
        } else {
            let all = candidates.iter().flat_map(|candidate| candidate.pairs().map(|pair| (pair, candidate.reach)));
            all.into_grouping_map().max()
        };
        let in_order = |(pair, _): &(Pair, Reach)| (pair.subject, pair.rate.is_none(), *pair);
        for (Pair { subject, rate, stations }, reach) in reaches.into_iter().sorted_by_key(in_order) {
            let gap = Gap { class, subject: subject.map(|subject| subjects[subject].clone()), rate, stations };
            match reach {
                Reach::Never => self.cannot_occur.push(gap),
                Reach::Borderline => self.borderline.push(gap),
                Reach::Reliable => {}
            }
        }
    }
}

/// Always takes the first candidate with the most new pairs. That number only falls, so three passes find them all.
fn greedy_cover<'a, 'b>(candidates: &'a [Candidate<'b>]) -> Vec<&'a Candidate<'b>> {
    let (mut covered, mut chosen) = (HashSet::new(), Vec::new());
    for (wanted, candidate) in iproduct!([3, 2, 1], candidates) {
        if candidate.pairs().iter().filter(|pair| !covered.contains(*pair)).count() == wanted {
            covered.extend(candidate.pairs());
            chosen.push(candidate);
        }
    }
    chosen
}

/// Later picks can cover all the pairs of an earlier one.
fn without_redundant<'a, 'b>(mut chosen: Vec<&'a Candidate<'b>>) -> Vec<&'a Candidate<'b>> {
    let mut covers = chosen.iter().flat_map(|candidate| candidate.pairs()).counts();
    chosen.retain(|candidate| {
        let is_needed = candidate.pairs().iter().any(|pair| covers[pair] == 1);
        for pair in candidate.pairs().into_iter().filter(|_| !is_needed) {
            covers.entry(pair).and_modify(|count| *count -= 1);
        }
        is_needed
    });
    chosen
}
