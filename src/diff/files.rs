//! Compares the static files of a test case, whose names a build may stamp with hashes and versions.

use std::{collections::HashSet, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::{Changes, Place, pairing::Pairing};
use crate::{
    recording::Recording,
    session::{Action, MAIN_ORIGIN, Session, TestCase},
};

/// A word with a digit, or one of hexadecimal letters, with the mark that joins it to the name.
static STAMP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[-._~@/]?(?:[[:alnum:]]*[0-9][[:alnum:]]*|\b[a-f]{8,}\b)").expect("valid"));

/// A hash in base 64 may be all letters, and hold `-` and `_`. It ends the name, before the extension.
static LAST_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[-.][[:word:]-]{8}((?:\.[a-z]+)*\.[[:alnum:]]+)$").expect("valid"));

struct File<'a> {
    action: &'a Action,
    /// Without the main origin and the query.
    url: String,
}

pub fn without_stamps(url: &str) -> String {
    let (stem, extension) = url.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).unwrap_or((url, ""));
    format!("{}.{extension}", STAMP.replace_all(stem, ""))
}

/// The paths that some replays of a test asked for, and others did not.
pub fn occasional<'a>(tests: impl Iterator<Item = &'a Vec<Recording>>) -> HashSet<String> {
    let of_test = |replays: &Vec<Recording>| {
        let paths =
            replays.iter().flat_map(|replay| replay.exchanges.iter().filter_map(|sent| path_of(&sent.url)).unique());
        paths.counts().into_iter().filter(|(_, count)| *count < replays.len()).map(|(path, _)| path).collect_vec()
    };
    tests.filter(|replays| replays.len() > 1).flat_map(of_test).collect()
}

fn path_of(url: &str) -> Option<String> {
    Some(url::Url::parse(url).ok()?.path().to_owned())
}

pub(super) fn compare(sides: [(&Session, &TestCase); 2], is_occasional: &dyn Fn(&str) -> bool, changes: &mut Changes) {
    let [old, new] = sides.map(|(session, case)| files(session, case));
    let mut pairing = Pairing::new(&old, &new);
    pairing.by(|file| Some(&file.url));
    pairing.by(|file| Some(without_stamps(&file.url)));
    pairing.by(|file| Some(LAST_WORD.replace(&file.url, "-$1").into_owned()));
    // How many pictures a list has is a matter of the app's data.
    let [old_kinds, new_kinds]: [HashSet<_>; 2] =
        [&old, &new].map(|files| files.iter().map(|file| without_stamps(&file.url)).collect());
    for (kind, files, others) in
        [(super::Kind::Removed, pairing.removed(), new_kinds), (super::Kind::Added, pairing.added(), old_kinds)]
    {
        let is_occasional = |file: &File| is_occasional(path_of(&file.url).as_ref().unwrap_or(&file.url));
        for file in
            files.into_iter().filter(|file| !others.contains(&without_stamps(&file.url)) && !is_occasional(file))
        {
            changes.add(kind, format!("static file {}", file.url), Some(Place::of(sides[1].1, file.action)));
        }
    }
}

fn files<'a>(session: &Session, case: &'a TestCase) -> Vec<File<'a>> {
    let of_action = |action: &'a Action| {
        action.requests.iter().flat_map(|request| &request.resources).map(move |file| {
            let origin = session
                .origins
                .iter()
                .find(|origin| origin.name != MAIN_ORIGIN && Some(origin.name.as_str()) == file.url.origin());
            let url = format!("{}{}", origin.map_or("", |origin| &origin.url), file.url.outline());
            File { action, url: url.split('?').next().unwrap_or_default().to_owned() }
        })
    };
    case.actions().flat_map(of_action).unique_by(|file| file.url.clone()).collect()
}
