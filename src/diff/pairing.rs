//! Pairs the items of two lists, by ever looser keys.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
};

pub struct Pairing<'a, T> {
    old: &'a [T],
    new: &'a [T],
    /// For each old item, the position of its new one.
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a, T> Pairing<'a, T> {
    pub fn new(old: &'a [T], new: &'a [T]) -> Self {
        Self { old, new, partners: vec![None; old.len()], is_taken: vec![false; new.len()] }
    }

    pub fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a T) -> Option<K>) {
        self.by_each(&key, &key);
    }

    /// Pairs, in order, the items that are still single and have equal keys.
    pub fn by_each<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(&'a T) -> Option<K>,
        new_key: impl Fn(&'a T) -> Option<K>,
    ) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, item) in self.new.iter().enumerate().filter(|(at, _)| !self.is_taken[*at]) {
            new_key(item).into_iter().for_each(|key| waiting.entry(key).or_default().push_back(at));
        }
        for (item, partner) in self.old.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            *partner = old_key(item).and_then(|key| waiting.get_mut(&key)?.pop_front());
            partner.iter().for_each(|at| self.is_taken[*at] = true);
        }
    }

    pub fn partners(&self) -> Vec<Option<usize>> {
        self.partners.clone()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&'a T, &'a T)> {
        self.old.iter().zip(&self.partners).filter_map(|(old, partner)| Some((old, &self.new[(*partner)?])))
    }

    pub fn removed(&self) -> Vec<&'a T> {
        self.old.iter().zip(&self.partners).filter(|(_, partner)| partner.is_none()).map(|(old, _)| old).collect()
    }

    pub fn added(&self) -> Vec<&'a T> {
        self.new.iter().zip(&self.is_taken).filter(|(_, is_taken)| !**is_taken).map(|(new, _)| new).collect()
    }

    /// The new positions of the fewest items whose moving explains the new order.
    pub fn moved(&self) -> Vec<usize> {
        out_of_order(&self.partners.iter().flatten().copied().collect::<Vec<_>>())
    }
}

/// The numbers outside a longest rising subsequence.
pub fn out_of_order(numbers: &[usize]) -> Vec<usize> {
    let (mut ends, mut before): (Vec<usize>, Vec<Option<usize>>) = (Vec::new(), Vec::new());
    for (at, number) in numbers.iter().enumerate() {
        let length = ends.partition_point(|end| numbers[*end] < *number);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        ends.splice(length..ends.len().min(length + 1), [at]);
    }
    let mut stays = vec![false; numbers.len()];
    std::iter::successors(ends.last().copied(), |at| before[*at]).for_each(|at| stays[at] = true);
    numbers.iter().zip(stays).filter(|(_, stays)| !stays).map(|(number, _)| *number).collect()
}
