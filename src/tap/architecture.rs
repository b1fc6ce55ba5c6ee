//! The components and their connections, and which components the taps cannot tell apart.

use itertools::Itertools;
use serde::Serialize;

use super::Tap;
use crate::session::Origin;

/// The names that are used where no tap gives any.
const USER: &str = "user";
const APP: &str = "app";

/// How much of a connection can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sight {
    Nothing,
    Times,
    Values,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub sight: Sight,
    /// The script is the caller, and it is never a suspect.
    pub is_scripts: bool,
}

#[derive(Clone, Debug)]
pub struct Architecture {
    /// One for each tap, in order, and then those that are implied.
    pub links: Vec<Link>,
    /// The link by which the script comes in.
    pub entrance: usize,
    /// No tap is on that link, so the player times it.
    pub entrance_is_implied: bool,
}

pub(super) fn link_name(from: &str, to: &str) -> String {
    format!("{from} -> {to}")
}

impl Link {
    pub fn name(&self) -> String {
        link_name(&self.from, &self.to)
    }
}

impl Architecture {
    pub fn new(taps: &[Tap], origins: &[Origin]) -> Self {
        let is_called = |name: &str| taps.iter().any(|tap| tap.to.get_ref() == name);
        let link = |tap: &Tap| Link {
            from: tap.from.get_ref().clone(),
            to: tap.to.get_ref().clone(),
            sight: tap.sight(),
            is_scripts: !is_called(tap.from.get_ref()) && origins.iter().any(|origin| tap.serves(&origin.url)),
        };
        let mut links = taps.iter().map(link).collect_vec();
        let inner = links.iter().filter(|link| !link.is_scripts).map(|link| link.from.clone()).unique().collect_vec();
        let uncalled = inner.iter().filter(|name| !is_called(name)).collect_vec();
        let tapped = links.iter().position(|link| link.is_scripts);
        if tapped.is_none() {
            let to = uncalled.first().copied().or(inner.first()).map_or(APP, String::as_str).to_owned();
            let is_taken = inner.iter().any(|name| name == USER) || is_called(USER);
            let from = if is_taken { "the script" } else { USER }.to_owned();
            links.push(Link { from, to, sight: Sight::Times, is_scripts: true });
        }
        let entrance = tapped.unwrap_or(taps.len());
        // Something makes such a component act, and it can only be the script, in a way that is not described.
        let entry = links[entrance].to.clone();
        let unexplained = uncalled.into_iter().filter(|name| **name != entry);
        let implied =
            |to: &String| Link { from: entry.clone(), to: to.clone(), sight: Sight::Nothing, is_scripts: false };
        links.extend(unexplained.map(implied));
        Self { links, entrance, entrance_is_implied: tapped.is_none() }
    }

    /// The component and all that it calls unseen. Their times cannot be told apart.
    pub fn behind<'a>(&'a self, component: &'a str) -> Vec<&'a str> {
        self.reach(component, |link| (link.sight == Sight::Nothing).then_some([(&link.from, &link.to); 2]))
    }

    /// The component and all with which it trades values unseen. Any of them can be the cause of a wrong one.
    pub fn around<'a>(&'a self, component: &'a str) -> Vec<&'a str> {
        let both_ways = |link: &'a Link| [(&link.from, &link.to), (&link.to, &link.from)];
        self.reach(component, |link| (link.sight != Sight::Values && !link.is_scripts).then(|| both_ways(link)))
    }

    fn reach<'a>(
        &'a self,
        start: &'a str,
        steps: impl Fn(&'a Link) -> Option<[(&'a String, &'a String); 2]>,
    ) -> Vec<&'a str> {
        let (mut reached, mut next) = (vec![start], 0);
        while let Some(&here) = reached.get(next) {
            for (from, to) in self.links.iter().filter_map(&steps).flatten() {
                if from == here && !reached.contains(&to.as_str()) {
                    reached.push(to);
                }
            }
            next += 1;
        }
        reached
    }
}
