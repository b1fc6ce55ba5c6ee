//! Several recordings of one journey, which need not have taken the same steps.

use std::collections::HashMap;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::{
    data::Pool,
    recording::{EntryKind, Provider, Recording, Step},
};

/// What a step is known by in another run, in which numbers differ.
fn outline(step: &Step) -> (&str, String) {
    (&step.command, step.label.replace(|c: char| c.is_ascii_digit(), ""))
}

/// The positions of the steps that correspond.
fn pairs(first: &[Step], other: &[Step]) -> Vec<(usize, usize)> {
    let [old, new] = [first, other].map(|steps| steps.iter().map(outline).collect_vec());
    let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
    let stretches = changes.iter().map(|change| change.as_tag_tuple());
    // A step that names its object has another name in each run.
    let kept = stretches.filter(|(tag, a, b)| *tag == DiffTag::Equal || a.len() == b.len());
    kept.flat_map(|(_, a, b)| a.zip(b)).filter(|&(a, b)| old[a].0 == new[b].0).collect()
}

/// From 0 to 1: the share of the steps that are the same, with a little more for typing the same.
pub fn likeness(a: &Recording, b: &Recording) -> f64 {
    let same = pairs(&a.steps, &b.steps).into_iter().map(|(x, y)| (&a.steps[x], &b.steps[y]));
    let worth = |(x, y): (&Step, &Step)| {
        let typed = |step: &Step| step.entry.as_ref().map(|entry| entry.text());
        match (outline(x) == outline(y), x.label == y.label && typed(x) == typed(y)) {
            (_, true) => 1.0,
            (true, false) => 0.9,
            (false, false) => 0.4,
        }
    };
    2.0 * same.map(worth).sum::<f64>() / (a.steps.len() + b.steps.len()).max(1) as f64
}

/// Keeps the steps that all the recordings have. The requests of any other fall to the step before it.
pub fn align_steps(recordings: &mut [Recording]) {
    let Some((first, others)) = recordings.split_first() else { return };
    let partners: Vec<HashMap<_, _>> =
        others.iter().map(|other| pairs(&first.steps, &other.steps).into_iter().collect()).collect();
    let in_all = |at: usize| {
        std::iter::once(Some(at))
            .chain(partners.iter().map(|partner| partner.get(&at).copied()))
            .collect::<Option<Vec<_>>>()
    };
    let common = (0..first.steps.len()).filter_map(in_all).collect_vec();
    for (index, recording) in recordings.iter_mut().enumerate() {
        recording.steps = common.iter().map(|positions| recording.steps[positions[index]].clone()).collect();
        for pass in recording.steps.iter_mut().filter_map(|step| step.pass.as_mut()) {
            pass.first_step = common.partition_point(|positions| positions[index] < pass.first_step);
        }
    }
}

/// What people typed differently in two recordings is data: each recording gives a row.
pub fn differences_to_columns(recordings: &mut [Recording], pool: &mut Pool) {
    let is_new = pool.rows.is_empty();
    let mut columns: HashMap<Vec<String>, String> = HashMap::new();
    for step in 0..recordings.first().map_or(0, |first| first.steps.len()) {
        let entries: Option<Vec<_>> = recordings.iter().map(|recording| recording.steps[step].entry.as_ref()).collect();
        let Some(entries) = entries else { continue };
        let texts = entries.iter().map(|entry| entry.text()).collect_vec();
        let is_literal = entries.iter().all(|entry| {
            entry.kind != EntryKind::Choice && matches!(&entry.pieces[..], [piece] if piece.from == Provider::Script)
        });
        if !is_literal || texts.iter().all_equal() {
            continue;
        }
        let field = entries[0].field.clone();
        let column = columns.entry(texts.clone()).or_insert_with(|| pool.add_column(&field, &texts));
        for (index, (recording, text)) in recordings.iter_mut().zip(texts).enumerate() {
            recording.steps[step]
                .entry
                .iter_mut()
                .for_each(|entry| entry.pieces[0].from = Provider::Column(column.clone()));
            recording.row.insert(column.clone(), text);
            if is_new {
                recording.row_index = index;
            }
        }
    }
}
