//! Says what each requirement's object is in a session: the system, a test case, or actions.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::{
    Error, Result, config,
    environment::{Environments, SYSTEM, Scope},
    names::{same_name, stems},
    scope::action_label,
    session::Session,
};

/// Words that say what kind of thing an object is, or how a script acts, and not which one is meant.
const FILLERS: &str =
    "the a an of each every all page screen request response transaction action operation function time step click";

const NEAREST_SHOWN: usize = 3;

/// `chosen` is the tester's own mapping. Returns a notice for each object that matches nothing.
pub fn map_objects(
    environments: &mut Environments,
    session: &Session,
    chosen: &BTreeMap<String, String>,
) -> Result<Vec<String>> {
    if let Some(name) = chosen.values().find(|name| by_name(name, session).is_none()) {
        return Err(Error::input(format!(
            "{}: [objects] names \"{name}\", which is no test case or action",
            config::FILE
        ))
        .help(format!("the nearest are {}", nearest(name, session))));
    }
    let mut unmatched = Vec::new();
    for pair in environments.environments.iter_mut().flat_map(|environment| &mut environment.object_metric_pairs) {
        let name =
            chosen.iter().find(|(object, _)| same_name(object, &pair.object)).map_or(&pair.object, |(_, name)| name);
        pair.scope = by_name(name, session).or_else(|| by_words(name, session));
        unmatched.extend(pair.scope.is_none().then(|| (pair.object.clone(), pair.metric.requirement.clone())));
    }
    let notice = |(object, requirement): (String, String)| {
        let advice =
            format!("map it under [objects] in {}; the nearest are {}", config::FILE, nearest(&object, session));
        format!(
            "requirement {requirement} is about \"{object}\", which matches no single test case or action: {advice}"
        )
    };
    Ok(unmatched.into_iter().unique().map(notice).collect())
}

/// Each action's name and label.
fn actions(session: &Session) -> impl Iterator<Item = (&str, String)> {
    session.test_cases.iter().flat_map(move |case| {
        case.actions().map(move |action| (action.name.as_str(), action_label(session, case, action)))
    })
}

/// The names of the test cases and of their actions, each once.
fn names(session: &Session) -> impl Iterator<Item = &str> {
    session.test_cases.iter().map(|case| case.name.as_str()).chain(actions(session).map(|(name, _)| name)).unique()
}

fn by_name(name: &str, session: &Session) -> Option<Scope> {
    if same_name(name, SYSTEM) {
        return Some(Scope::System);
    }
    if let Some(case) = session.test_cases.iter().find(|case| same_name(&case.name, name)) {
        return Some(Scope::TestCase(case.name.clone()));
    }
    let labels = actions(session)
        .filter(|(action, label)| same_name(action, name) || same_name(label, name))
        .map(|(_, label)| label)
        .collect_vec();
    (!labels.is_empty()).then_some(Scope::Actions(labels))
}

/// "the search page" and "searches" are the action "Search". Words that fit several names fit none.
fn by_words(object: &str, session: &Session) -> Option<Scope> {
    let words = |name: &str| {
        let telling = stems(name).into_iter().filter(|word| FILLERS.split(' ').all(|filler| filler != word));
        telling
            .map(|word| word.strip_suffix("ing").unwrap_or(&word).trim_end_matches('e').to_owned())
            .sorted()
            .collect_vec()
    };
    let wanted = words(object);
    let names = names(session).collect_vec();
    let only = |fits: &dyn Fn(&[String]) -> bool| {
        names.iter().filter(|name| !wanted.is_empty() && fits(&words(name))).exactly_one().ok()
    };
    by_name(
        only(&|words| words == wanted).or_else(|| only(&|words| wanted.iter().all(|word| words.contains(word))))?,
        session,
    )
}

fn nearest(object: &str, session: &Session) -> String {
    let likeness = |name: &&str| strsim::sorensen_dice(&object.to_lowercase(), &name.to_lowercase());
    names(session)
        .sorted_by(|a, b| likeness(b).total_cmp(&likeness(a)))
        .take(NEAREST_SHOWN)
        .map(|name| format!("\"{name}\""))
        .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_found_by_its_telling_words_unless_several_names_fit() {
        let session = Session::from_json("", include_str!("../../tests/formats/session-1.json")).unwrap();
        let scope = |object| by_name(object, &session).or_else(|| by_words(object, &session));
        for (object, action) in [
            ("searches", "Search"),
            ("the sign-in page", "Sign in"),
            ("placing an order", "Place order"),
            ("product", "View product"),
        ] {
            assert_eq!(scope(object), Some(Scope::Actions(vec![action.to_owned()])), "{object}");
        }
        assert_eq!(scope("order a kettle"), Some(Scope::TestCase("Order a kettle".to_owned())));
        assert_eq!([scope("cart"), scope("pages"), scope("invoice")], [None, None, None]);
    }
}
