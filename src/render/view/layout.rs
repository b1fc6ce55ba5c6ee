//! Folds the flat actions of the test cases into shared modules and loops.
//!
//! Folding never changes what a user sends. The copies of a request may still differ, as when each caller of a module
//! reads something else from its last page, and a target then chooses among them by the call and the pass.

use std::{collections::HashMap, time::Duration};

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::session::{Action, Phase, Request, Step, TestCase, mentions};

/// A loop's first and last pass often differ from those between: in the `Referer`, and in what is read for later.
const MOST_VARIANTS: usize = 3;

/// One of the places in the flat session that a folded step stands for.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub case: usize,
    /// The position of its first action.
    pub at: usize,
    /// Counts the places that call its module, from 1.
    pub call: usize,
    pub pass: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Within {
    pub module: bool,
    pub repeat: bool,
}

pub enum Node {
    Action(Vec<Occasion>, Within),
    Loop { count: usize, body: Vec<Node> },
    Call { module: usize, call: usize, in_loop: bool },
}

pub struct Module {
    pub name: String,
    pub runs: Vec<Occasion>,
    /// How many actions it has.
    pub length: usize,
    pub is_called_in_loop: bool,
    pub nodes: Vec<Node>,
    calls: usize,
}

pub struct Layout {
    /// For each test case, its parts.
    pub cases: Vec<Vec<(Phase, Vec<Node>)>>,
    pub modules: Vec<Module>,
}

/// What must be equal for actions to be folded into one.
type Shape<'a> = Vec<(&'a str, Option<Duration>, Vec<&'a str>)>;

struct Folder<'a> {
    cases: &'a [TestCase],
    /// Equal for requests that a target can write once.
    identity: fn(&Request) -> String,
    modules: Vec<Module>,
    by_shape: HashMap<(&'a str, Shape<'a>), usize>,
}

impl Layout {
    pub fn of(cases: &[TestCase], identity: fn(&Request) -> String) -> Self {
        let mut folder = Folder { cases, identity, modules: Vec::new(), by_shape: HashMap::new() };
        let parts = |(index, case): (usize, &TestCase)| {
            // A test case that is left out must not shape a module.
            let within = Within { module: case.weight == 0, repeat: case.weight == 0 };
            let mut at = 0;
            let part = |(length, phase)| {
                at += length;
                (phase, folder.nodes(&[Occasion { case: index, at: at - length, call: 0, pass: 0 }], length, within))
            };
            case.actions().map(|action| action.phase).dedup_with_count().map(part).collect()
        };
        let parts = cases.iter().enumerate().map(parts).collect();
        for index in 0..folder.modules.len() {
            let Module { runs, length, is_called_in_loop, .. } = &folder.modules[index];
            let within = Within { module: true, repeat: *is_called_in_loop };
            folder.modules[index].nodes = folder.nodes(&runs.clone(), *length, within);
        }
        Self { cases: parts, modules: folder.modules }
    }

    /// Each action that stands for several, with those.
    pub fn folded_actions(&self) -> impl Iterator<Item = (&[Occasion], Within)> {
        let of_cases = self.cases.iter().flatten().flat_map(|(_, nodes)| nodes);
        of_cases.chain(self.modules.iter().flat_map(|module| &module.nodes)).flat_map(Node::leaves).filter_map(|node| {
            match node {
                Node::Action(occasions, within) if occasions.len() > 1 => Some((occasions.as_slice(), *within)),
                _ => None,
            }
        })
    }
}

impl Node {
    /// A loop's body, or else the node itself. Loops do not nest.
    pub fn leaves(&self) -> &[Self] {
        if let Self::Loop { body, .. } = self { body } else { std::slice::from_ref(self) }
    }
}

impl Occasion {
    pub fn action(self, cases: &[TestCase]) -> &Action {
        let Step::Action(action) = &cases[self.case].steps[self.at];
        action
    }

    pub fn later(self, actions: usize) -> Self {
        Self { at: self.at + actions, ..self }
    }
}

impl<'a> Folder<'a> {
    /// Folds `length` actions, which have the same shape from each of the `starts` on.
    fn nodes(&mut self, starts: &[Occasion], length: usize, within: Within) -> Vec<Node> {
        let cases = self.cases;
        let actions = (0..length).map(|offset| starts[0].later(offset).action(cases)).collect_vec();
        let (mut nodes, mut offset) = (Vec::new(), 0);
        while offset < length {
            let (rest, here) = (&actions[offset..], starts.iter().map(move |start| start.later(offset)));
            let in_run =
                |action: &&&Action| !within.module && action.module.is_some() && action.module == rest[0].module;
            let run_length = rest.iter().take_while(in_run).count();
            let begins_pass = !within.repeat && (offset == 0 || actions[offset - 1].pass != rest[0].pass);
            let passes = begins_pass.then(|| self.like_passes(rest)).flatten();
            if let Some((each, count)) = passes.filter(|(each, count)| each * count > run_length) {
                let pass = |(start, pass): (Occasion, usize)| Occasion { pass, ..start.later(pass * each) };
                let passes = here.cartesian_product(0..count).map(pass).collect_vec();
                nodes.push(Node::Loop { count, body: self.nodes(&passes, each, Within { repeat: true, ..within }) });
                offset += each * count;
            } else if run_length > 0 {
                nodes.push(self.call(&rest[..run_length], here, within.repeat));
                offset += run_length;
            } else {
                nodes.push(Node::Action(here.collect(), within));
                offset += 1;
            }
        }
        nodes
    }

    fn call(&mut self, run: &[&'a Action], starts: impl Iterator<Item = Occasion>, in_loop: bool) -> Node {
        let name = run[0].module_name().unwrap_or_default();
        let index = *self.by_shape.entry((name, shape(run))).or_insert_with(|| {
            let (name, runs, nodes) = (name.to_owned(), Vec::new(), Vec::new());
            self.modules.push(Module { name, runs, length: run.len(), is_called_in_loop: false, nodes, calls: 0 });
            self.modules.len() - 1
        });
        let module = &mut self.modules[index];
        module.calls += 1;
        module.is_called_in_loop |= in_loop;
        module.runs.extend(starts.map(|start| Occasion { call: module.calls, ..start }));
        Node::Call { module: index, call: module.calls, in_loop }
    }

    /// The actions in a pass, and how many passes from the start of `actions` on send the same requests.
    fn like_passes(&self, actions: &[&Action]) -> Option<(usize, usize)> {
        let of_loop = actions[0].pass?.of_loop;
        let in_loop = |pass: &&[&Action]| pass[0].pass.is_some_and(|pass| pass.of_loop == of_loop);
        let mut passes = actions.chunk_by(|a, b| a.pass == b.pass).take_while(in_loop);
        let first = passes.next()?;
        let each = |pass: &[&Action], describe: fn(&Request) -> String| {
            pass.iter().flat_map(|action| &action.requests).map(describe).collect_vec()
        };
        let first_sent = each(first, sent);
        let mut variants = each(first, self.identity).into_iter().map(|request| vec![request]).collect_vec();
        let mut count = 1;
        for pass in passes.take_while(|pass| shape(pass) == shape(first) && each(pass, sent) == first_sent) {
            let requests = each(pass, self.identity);
            if variants.iter().zip(&requests).any(|(known, new)| known.len() == MOST_VARIANTS && !known.contains(new)) {
                break;
            }
            for (known, request) in variants.iter_mut().zip(requests).filter(|(known, new)| !known.contains(new)) {
                known.push(request);
            }
            count += 1;
        }
        variants.iter().any(|known| known.len() < count).then_some((first.len(), count))
    }
}

fn shape<'a>(actions: &[&'a Action]) -> Shape<'a> {
    let requests = |action: &'a Action| action.requests.iter().map(|request| request.name.as_str()).collect();
    actions.iter().map(|action| (action.name.as_str(), action.think, requests(action))).collect()
}

fn sent(request: &Request) -> String {
    mentions::nameless(&(&request.method, &request.url, &request.payload)).to_string()
}

/// All that a target does for the request.
pub fn identity(request: &Request) -> String {
    essence(json!(request))
}

/// As [`identity`], before the variables of the copies have been given the same names.
pub fn nameless_identity(request: &Request) -> String {
    essence(mentions::nameless(request))
}

/// Without what only the proof needs, the step numbers in the names of checks, and the order of extractions.
fn essence(mut request: Json) -> String {
    for (list, ignored) in [("extract", "own_object"), ("extract", "equals_column"), ("checks", "name")] {
        if let Some(Json::Array(items)) = request.get_mut(list) {
            items.iter_mut().filter_map(Json::as_object_mut).for_each(|item| drop(item.shift_remove(ignored)));
            items.sort_by_cached_key(Json::to_string);
        }
    }
    request.to_string()
}
