//! Pairs the items of a list across the replays: fields, headers, and JSON members.

use std::collections::{HashMap, VecDeque};

use itertools::Itertools;

use super::Sink;
use crate::{correlate::Correlator, session::Role};

/// A name and the content that goes with it.
pub type Item<'a> = (&'a str, &'a [u8]);

impl Correlator<'_> {
    /// For each item to send, in the first replay's order, its index in every replay.
    pub(super) fn pair_up(&mut self, lists: &[Vec<Item>], sink: &Sink) -> Vec<Vec<usize>> {
        let paired = pair_up(lists, self.traffic[sink.at].role == Role::Call);
        if lists.iter().any(|list| list.len() > paired.len()) {
            self.notes.notice(format!(
                "{}: the replays sent lists of different items; only common ones are sent",
                sink.place
            ));
        }
        paired
    }
}

fn pair_up(lists: &[Vec<Item>], is_by_script: bool) -> Vec<Vec<usize>> {
    let by_name = lists.iter().map(|list| (0..list.len()).into_group_map_by(|&index| list[index].0)).collect_vec();
    let is_everywhere = |name: &str| by_name.iter().all(|groups| groups.contains_key(name));
    let mut paired = Vec::new();
    for name in by_name[0].keys().filter(|name| is_everywhere(name)) {
        let groups = by_name.iter().map(|groups| &groups[name]).collect_vec();
        let common = with_equal_content(lists, &groups);
        let in_place = transpose(&groups);
        // A list that mirrors shared state moves up when someone adds to it.
        let has_moved = |group: &Vec<usize>| in_place.binary_search(group).is_err();
        let is_a_changing_list = !groups.iter().map(|group| group.len()).all_equal()
            || (common.len() * 2 > in_place.len() && common.iter().all(has_moved));
        paired.extend(match is_a_changing_list {
            true if is_by_script && are_numbered_records(lists, &groups) => {
                let content = |group: &Vec<usize>| lists[0][group[0]].1;
                common.into_iter().min_by_key(|group| (content(group).len(), content(group))).into_iter().collect()
            }
            true => common,
            false => in_place,
        });
    }
    // What is left has names that differ, and so corresponds by position if at all.
    let renamed =
        lists.iter().map(|list| list.iter().positions(|(name, _)| !is_everywhere(name)).collect_vec()).collect_vec();
    if renamed.iter().map(Vec::len).all_equal() {
        paired.extend(transpose(&renamed.iter().collect_vec()));
    }
    paired.sort();
    paired
}

/// A script that lists the app's records lists what earlier plays left, too. Only the oldest is there for good.
fn are_numbered_records(lists: &[Vec<Item>], groups: &[&Vec<usize>]) -> bool {
    let items = || lists.iter().zip(groups).flat_map(|(list, group)| group.iter().map(|&index| list[index].1));
    let without_digits = |item: &[u8]| item.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect_vec();
    items().all(|item| item.iter().any(u8::is_ascii_digit)) && items().map(without_digits).all_equal()
}

fn transpose(groups: &[&Vec<usize>]) -> Vec<Vec<usize>> {
    (0..groups[0].len())
        .map_while(|position| groups.iter().map(|group| group.get(position).copied()).collect())
        .collect()
}

fn with_equal_content(lists: &[Vec<Item>], groups: &[&Vec<usize>]) -> Vec<Vec<usize>> {
    let mut waiting: Vec<HashMap<&[u8], VecDeque<usize>>> = vec![HashMap::new(); lists.len()];
    for (replay, group) in groups.iter().enumerate() {
        group.iter().for_each(|&index| waiting[replay].entry(lists[replay][index].1).or_default().push_back(index));
    }
    let partners =
        |&index: &usize| waiting.iter_mut().map(|waiting| waiting.get_mut(lists[0][index].1)?.pop_front()).collect();
    groups[0].iter().filter_map(partners).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(a: &str, b: &str) -> Vec<Vec<usize>> {
        paired_as(a, b, false)
    }

    fn paired_as(a: &str, b: &str, is_by_script: bool) -> Vec<Vec<usize>> {
        let items = |query: &'_ str| {
            query
                .split('&')
                .map(|item| item.split_once('=').unwrap())
                .map(|(n, v)| (n.to_owned(), v.to_owned()))
                .collect_vec()
        };
        let owned = [items(a), items(b)];
        pair_up(
            &owned.iter().map(|list| list.iter().map(|(n, v)| (n.as_str(), v.as_bytes())).collect()).collect_vec(),
            is_by_script,
        )
    }

    #[test]
    fn lists_keep_their_common_items() {
        assert_eq!(paired("p=1&t=a", "p=5&p=1&t=b"), [[0, 1], [1, 2]]);
        assert_eq!(paired("p=3&p=2&p=1", "p=4&p=3&p=2"), [[0, 1], [1, 2]]);
    }

    #[test]
    fn a_scripts_growing_list_of_records_keeps_its_oldest() {
        assert_eq!(paired_as("p=n-10&p=n-9&t=a", "p=n-11&p=n-10&p=n-9&t=a", true), [[1, 2], [2, 3]]);
        assert_eq!(paired_as("p=red&p=blue", "p=red&p=blue&p=pink", true), [[0, 0], [1, 1]]);
    }

    #[test]
    fn values_and_names_that_differ_pair_by_position() {
        assert_eq!(paired("id=1&id=2", "id=2&id=3"), [[0, 0], [1, 1]]);
        assert_eq!(paired("a=1&f7=x", "a=1&f8=x"), [[0, 0], [1, 1]]);
    }
}
