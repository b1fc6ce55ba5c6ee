//! Makes the copies of a request in modules and loops alike, so that targets can write it once.
//!
//! Correlation names variables for each test case and each pass. Those that play the same part get one name here,
//! unless a request would then read another value than it did.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use itertools::Itertools;

use super::layout::{Layout, Module, Occasion, nameless_identity};
use crate::{
    names::Namespace,
    session::{Extraction, Phase, Request, Role, Step, TestCase, mentions},
    value::{Extractor, Source, Text},
};

/// `names` holds every name that the session uses.
pub fn make_alike(cases: &mut [TestCase], names: &mut Namespace) {
    cases.iter_mut().for_each(|case| refer_to_pages(case, names));
    let layout = Layout::of(cases, nameless_identity);
    if layout.folded_actions().next().is_none() {
        return;
    }
    // What the copies set is joined first, so that it stays joined where what they read cannot be.
    for joins_inputs in [false, true] {
        let mut classes = Classes::of_copies(cases, &layout, joins_inputs);
        let clashing = cases.iter().enumerate().flat_map(|(index, case)| classes.clashes(index, case)).collect();
        classes.rename(cases, &clashing, names);
    }
    layout.modules.iter().for_each(|module| pool_extractions(module, cases));
}

/// In a loop, a `Referer` needs the last pass's address while this pass has read its own already. So that the two
/// can share a variable, the page keeps its address in another.
fn refer_to_pages(case: &mut TestCase, names: &mut Namespace) {
    let actions = case.actions_mut().map(|action| (action.pass.is_some(), &mut action.requests));
    let mut requests = actions
        .flat_map(|(in_loop, requests)| requests.iter_mut().map(move |request| (in_loop, request)))
        .collect_vec();
    let mut pages: HashMap<Text, (usize, Option<String>)> = HashMap::new();
    for at in 0..requests.len() {
        let referrer = requests[at].1.header("referer").cloned().unwrap_or_default();
        if let Some(((page, variable), origin)) = pages.get_mut(&referrer).zip(referrer.origin())
            && (requests[at].0 || requests[*page].0)
        {
            let variable = variable.get_or_insert_with(|| {
                let variable = names.claim("page");
                let extraction = serde_json::json!({ "variable": variable, "extractor": Extractor::Url });
                requests[*page].1.extract.push(serde_json::from_value(extraction).expect("the rest has defaults"));
                variable
            });
            let address = [Source::Origin(origin.to_owned()), Source::Variable(variable.clone())].map(Text::from);
            for header in requests[at].1.headers.iter_mut().filter(|header| header.name.eq_ignore_ascii_case("referer"))
            {
                header.value = Text::from_iter(address.clone());
            }
        }
        let request = &requests[at].1;
        if request.role == Role::Document && request.payload.is_none() && request.url.variables().next().is_some() {
            pages.insert(request.url.clone(), (at, None));
        }
    }
}

/// A test case, and a name in it.
type Variable = (usize, String);

/// Sets of variables that are to have one name.
#[derive(Default)]
struct Classes {
    variables: IndexSet<Variable>,
    parents: Vec<usize>,
    /// A module sets these in all of its callers, so their names must be free in all.
    set_by_modules: HashSet<usize>,
}

impl Classes {
    fn of_copies(cases: &[TestCase], layout: &Layout, joins_inputs: bool) -> Self {
        let mut classes = Self::default();
        for (index, case) in cases.iter().enumerate() {
            classes.variables.extend(case.requests().flat_map(Request::variables).map(|name| (index, name.to_owned())));
        }
        classes.parents = (0..classes.variables.len()).collect();
        for (occasions, within) in layout.folded_actions() {
            let mut first_in_part = HashMap::new();
            for occasion in occasions {
                for (position, request) in occasion.action(cases).requests.iter().enumerate() {
                    for (part, name) in parts(request, joins_inputs) {
                        let Some(variable) = classes.index(occasion.case, name) else { continue };
                        classes.set_by_modules.extend((within.module && !joins_inputs).then_some(variable));
                        let first = *first_in_part.entry((position, part)).or_insert(variable);
                        let roots = [first, variable].map(|member| classes.root(member));
                        classes.parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
                    }
                }
            }
        }
        classes
    }

    fn index(&self, case: usize, name: &str) -> Option<usize> {
        self.variables.get_index_of(&(case, name.to_owned()))
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// The classes in which one member would overwrite another that is still needed.
    fn clashes(&mut self, index: usize, case: &TestCase) -> Vec<usize> {
        let phases = [Phase::Init, Phase::Loop, Phase::Loop, Phase::End];
        let actions = phases.into_iter().flat_map(|phase| case.actions().filter(move |action| action.phase == phase));
        // A variable that several requests make may be a counter, which reads itself.
        let made = case.requests().flat_map(|request| &request.generate).map(|made| made.variable.as_str());
        let counts_on: HashSet<_> = made.duplicates().collect();
        let (mut holders, mut clashing) = (HashMap::new(), Vec::new());
        for request in actions.flat_map(|action| &action.requests) {
            let sent = request.texts_sent().into_iter().flat_map(Text::variables).collect_vec();
            let mut read_after = request.variables_read();
            for name in &sent {
                read_after.iter().position(|other| other == name).map(|at| read_after.remove(at));
            }
            let generated = request.generate.iter().map(|made| made.variable.as_str()).collect_vec();
            let found = request.variables().filter(|name| !generated.contains(name)).collect_vec();
            let read_after = read_after.iter().map(String::as_str).collect_vec();
            for (names, sets) in [(generated, true), (sent, false), (found, true), (read_after, false)] {
                let mut set_together = HashMap::new();
                for (name, variable) in
                    names.into_iter().filter_map(|name| Some((name, self.index(index, name)?))).collect_vec()
                {
                    let class = self.root(variable);
                    let was_overwritten = holders.get(&class).is_some_and(|holder| *holder != variable);
                    let mut clashes = was_overwritten && (!sets || counts_on.contains(name));
                    if sets {
                        holders.insert(class, variable);
                        clashes |= *set_together.entry(class).or_insert(variable) != variable;
                    }
                    clashing.extend(clashes.then_some(class));
                }
            }
        }
        clashing
    }

    fn rename(&mut self, cases: &mut [TestCase], clashing: &HashSet<usize>, names: &mut Namespace) {
        let all = 0..self.variables.len();
        let class = |variable| Some(self.root(variable)).filter(|root| !clashing.contains(root)).unwrap_or(variable);
        let class_of = all.map(class).collect_vec();
        let sizes = class_of.iter().counts();
        let users = self.variables.iter().map(|(_, name)| name).zip(&class_of).unique().counts_by(|(name, _)| name);
        let mut chosen = HashMap::new();
        let mut new_names = HashMap::new();
        for (variable, &class) in class_of.iter().enumerate() {
            if sizes[&class] > 1 || self.set_by_modules.contains(&variable) {
                let (_, name) = &self.variables[class];
                let uncounted = name.rsplit_once('_').filter(|(_, count)| count.parse::<usize>().is_ok());
                let free = || {
                    if users[name] == 1 { name.clone() } else { names.claim(uncounted.map_or(name, |(stem, _)| stem)) }
                };
                new_names.insert(variable, chosen.entry(class).or_insert_with(free).clone());
            }
        }
        for (index, case) in cases.iter_mut().enumerate() {
            for request in case.actions_mut().flat_map(|action| &mut action.requests) {
                request.rename_variables(&|name| new_names.get(&self.index(index, name)?).cloned());
            }
        }
    }
}

/// The part that each variable plays in a request, in words that are the same for the request's copies.
fn parts(request: &Request, with_inputs: bool) -> Vec<((String, usize), &str)> {
    let made = request.generate.iter().map(|made| (mentions::nameless(made).to_string(), made.variable.as_str()));
    let found = request
        .extract
        .iter()
        .map(|found| (mentions::nameless(&(&found.extractor, &found.transforms)).to_string(), found.variable.as_str()));
    let texts = request.texts_sent().into_iter().chain(request.texts_after()).enumerate().filter(|_| with_inputs);
    let read = texts.flat_map(|(position, text)| {
        text.variables().map(move |name| (format!("{position} {}", text.outline()), name))
    });
    let mut seen = HashMap::new();
    let counted = |(part, name): (String, _)| {
        let earlier = *seen.entry(part.clone()).and_modify(|count| *count += 1).or_insert(0);
        ((part, earlier), name)
    };
    made.chain(found).chain(read).map(counted).collect()
}

/// Test cases that begin with the same requests get the same responses, so each may read what any of them needs.
fn pool_extractions(module: &Module, cases: &mut [TestCase]) {
    let requests = |run: &Occasion, cases: &[TestCase]| {
        (0..module.length).flat_map(|offset| run.later(offset).action(cases).requests.clone()).collect_vec()
    };
    let sent = |request: &Request| request.texts_sent().into_iter().cloned().collect_vec();
    let opening = module.runs.iter().filter(|run| run.at == 0);
    for runs in opening.into_group_map_by(|run| requests(run, cases).iter().map(sent).collect_vec()).into_values() {
        let copies = runs.iter().map(|run| requests(run, cases)).collect_vec();
        let found = copies.iter().flat_map(|copy| copy.iter().enumerate()).flat_map(|(position, request)| {
            request.extract.iter().map(move |found| (&found.variable, position, &found.extractor, &found.transforms))
        });
        if !found.unique().map(|(variable, ..)| variable).all_unique() {
            continue;
        }
        for run in runs {
            let actions = cases[run.case].steps[..module.length].iter_mut();
            for (position, request) in actions.flat_map(|Step::Action(action)| &mut action.requests).enumerate() {
                let copies = copies.iter().map(|copy| &copy[position]);
                request.extract = merged(copies.clone().flat_map(|copy| &copy.extract));
                request.deep = copies.flat_map(|copy| &copy.deep).unique().cloned().collect();
            }
        }
    }
}

fn merged<'a>(extractions: impl Iterator<Item = &'a Extraction>) -> Vec<Extraction> {
    let mut merged = indexmap::IndexMap::new();
    for extraction in extractions {
        let kept = merged.entry(&extraction.variable).or_insert_with(|| extraction.clone());
        kept.optional &= extraction.optional;
        kept.long |= extraction.long;
    }
    merged.into_values().collect()
}
