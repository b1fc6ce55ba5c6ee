//! Compares the requests of a test case, and their parameters.

use std::collections::HashSet;

use itertools::Itertools;

use super::{
    Changes, Kind, Place,
    pairing::{Pairing, out_of_order},
    parameters::{Parameter, Provenance, Sent, Site, traits, without_tokens},
};
use crate::session::{Request, Role, TestCase};

/// Requests for which it gives equal words are taken for the same.
type Likeness<'a> = &'a dyn Fn(&Sent) -> Option<Vec<String>>;

/// The position of the likeness that asks only for the same method and path.
const BY_ADDRESS: usize = 2;

pub fn key(request: &Request) -> String {
    if request.role == Role::Resource {
        super::files::without_stamps(&request.name)
    } else {
        without_tokens(&request.name)
    }
}

/// The method and the segments that do not vary.
fn fixed_words(sent: &Sent) -> Vec<String> {
    key(sent.request).split('/').filter(|segment| !segment.is_empty() && *segment != "*").map(str::to_owned).collect()
}

/// `actions` has the new position of each old action.
pub(super) fn compare([old, new]: [&[Sent]; 2], actions: &[Option<usize>], case: &TestCase, changes: &mut Changes) {
    let mut requests = Pairing::new(old, new);
    let names = |sent: &Sent| {
        sent.parameters.iter().filter(|one| one.site != Site::Check).map(|one| one.name.clone()).sorted().collect_vec()
    };
    let likenesses: [Likeness; 6] = [
        &|sent| {
            Some(
                sent.parameters
                    .iter()
                    .map(|one| format!("{}={}", one.name, one.outline))
                    .chain([key(sent.request)])
                    .collect(),
            )
        },
        &|sent| Some([vec![key(sent.request)], names(sent)].concat()),
        &|sent| Some(vec![key(sent.request)]),
        &|sent| Some(fixed_words(sent)),
        &|sent| Some([vec![sent.request.method.clone()], names(sent)].concat()).filter(|words| words.len() > 2),
        &|sent| Some(vec![sent.request.method.clone()]).filter(|_| sent.request.role == Role::Document),
    ];
    let kept_actions: HashSet<_> = actions.iter().flatten().collect();
    for (strictness, likeness) in likenesses.iter().enumerate() {
        requests.by_each(
            |sent| actions[sent.action_at].zip(likeness(sent)),
            |sent| Some(sent.action_at).zip(likeness(sent)),
        );
        if strictness == BY_ADDRESS {
            // The same request in another action is more telling than a like one in the same.
            let of_kept = |is_kept: bool, sent| likeness(sent).filter(|_| is_kept);
            requests.by_each(
                |sent| of_kept(actions[sent.action_at].is_some(), sent),
                |sent| of_kept(kept_actions.contains(&sent.action_at), sent),
            );
        }
    }
    let partners = requests.partners();
    let place = |sent: &Sent| Place::of(case, sent.action);
    // The requests of an action that came or went are listed with it.
    for sent in requests.removed().into_iter().filter(|sent| actions[sent.action_at].is_some()) {
        changes.add(Kind::Removed, format!("request {}", sent.request.name), Some(place(sent)));
    }
    for sent in requests.added().into_iter().filter(|sent| kept_actions.contains(&sent.action_at)) {
        changes.add(Kind::Added, format!("request {}", sent.request.name), Some(place(sent)));
    }
    let pairs = old.iter().zip(&partners).filter_map(|(before, at)| Some((before, (*at)?)));
    let (stayed, left): (Vec<_>, Vec<_>) =
        pairs.partition(|(before, at)| actions[before.action_at] == Some(new[*at].action_at));
    for (before, at) in left {
        changes.add(
            Kind::Moved,
            format!("request {} from \"{}\"", before.request.name, before.action.name),
            Some(place(&new[at])),
        );
    }
    // A page's calls race, and one that has come to depend on another shows that by its parameters.
    let stayed = stayed.into_iter().filter(|(before, _)| before.request.role == Role::Document).collect_vec();
    for in_action in stayed.chunk_by(|a, b| a.0.action_at == b.0.action_at) {
        for at in out_of_order(&in_action.iter().map(|(_, at)| *at).collect_vec()) {
            changes.add(
                Kind::Moved,
                format!("request {} within its action", new[at].request.name),
                Some(place(&new[at])),
            );
        }
    }
    for (before, after) in requests.pairs() {
        let place = Place { request: Some(after.request.name.clone()), ..place(after) };
        for (kind, what) in differences(before, after, &partners) {
            changes.add(kind, what, Some(place.clone()));
        }
    }
}

/// `partners` has the new position of each old request.
fn differences(old: &Sent, new: &Sent, partners: &[Option<usize>]) -> Vec<(Kind, String)> {
    let source = |value: &Provenance, is_old: bool| {
        let request = value.request.as_ref().map(|(at, _)| if is_old { partners[*at] } else { Some(*at) });
        (request, value.how.clone())
    };
    let content = |one: &Parameter, is_old| {
        (one.outline.clone(), one.values.iter().map(|value| source(value, is_old)).collect_vec())
    };
    let is_named = |one: &Parameter| one.site != Site::Check;
    let mut parameters = Pairing::new(&old.parameters, &new.parameters);
    parameters.by_each(
        |one| Some((one.site, &one.name, content(one, true))),
        |one| Some((one.site, &one.name, content(one, false))),
    );
    parameters.by(|one| is_named(one).then_some((one.site, &one.name)));
    let varies = |one: &Parameter| is_named(one) && !one.values.is_empty();
    parameters.by_each(|one| varies(one).then(|| content(one, true)), |one| varies(one).then(|| content(one, false)));
    // A token that is renamed is mostly renamed in its page too, so its extractor changes with it.
    let requests = |one: &Parameter, is_old| {
        varies(one).then(|| content(one, is_old).1.into_iter().map(|(request, _)| request).collect_vec())
    };
    let extracted =
        |one: &Parameter, is_old| requests(one, is_old).filter(|requests| requests.iter().all(Option::is_some));
    parameters.by_each(|one| Some((one.site, extracted(one, true)?)), |one| Some((one.site, extracted(one, false)?)));
    parameters.by_each(|one| extracted(one, true), |one| extracted(one, false));

    // What a list holds is a matter of the app's data, as long as the list is there.
    let [in_old, in_new] = [old, new]
        .map(|sent| sent.parameters.iter().filter(|one| is_named(one)).counts_by(|one| (one.site, &one.name)));
    let is_in_a_list = |one: &Parameter| {
        let counts = in_old.get(&(one.site, &one.name)).zip(in_new.get(&(one.site, &one.name)));
        counts.is_some_and(|(before, after)| *before.max(after) > 1)
    };
    let mut found = Vec::new();
    let mut path_has_changed = false;
    for (before, after) in parameters.pairs() {
        if before.site != after.site {
            path_has_changed |= [before.site, after.site].contains(&Site::Path);
            let named = if before.site == Site::Path { after } else { before };
            found.push((Kind::Moved, format!("`{}` from {} to {}", named.name, before.site.name(), after.site.name())));
        } else if before.name != after.name && before.site != Site::Path {
            found.push((Kind::Renamed, format!("{} to `{}`", before.title(), after.name)));
        } else if content(before, true) != content(after, false) && (varies(before) || !is_in_a_list(before)) {
            let part = if before.outline == after.outline { "the source of " } else { "" };
            found.push((
                Kind::Changed,
                format!("{part}{} from {} to {}", before.title(), before.described(), after.described()),
            ));
        }
    }
    for (kind, single) in [(Kind::Removed, parameters.removed()), (Kind::Added, parameters.added())] {
        let single = single.into_iter().filter(|one| !is_in_a_list(one));
        found.extend(single.map(|one| (kind, format!("{}: {}", one.title(), one.described()))));
    }
    if fixed_words(old) != fixed_words(new) || (key(old.request) != key(new.request) && !path_has_changed) {
        found.push((Kind::Changed, format!("the address from {} to {}", old.request.name, new.request.name)));
    }
    if old.request.url.origin() != new.request.url.origin() {
        let [before, after] = [old, new].map(|sent| sent.request.url.origin().unwrap_or_default());
        found.push((Kind::Moved, format!("requests from the origin {before} to {after}")));
    }
    let [before, after] = [old, new].map(|sent| traits(sent.request));
    for name in before.keys().chain(after.keys()).unique().sorted().filter(|name| before.get(*name) != after.get(*name))
    {
        let [before, after] = [&before, &after].map(|traits| traits.get(name).map_or("none", String::as_str));
        found.push((Kind::Changed, format!("{name} from {before} to {after}")));
    }
    found
}
