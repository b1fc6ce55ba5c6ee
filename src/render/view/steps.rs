//! The folded steps of test cases and modules, as templates see them.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value as Json, json};
use tera::Value;

use super::{
    layout::{Layout, Node, Occasion, Within, identity},
    shared::with,
};
use crate::{
    names::{Namespace, identifier},
    session::TestCase,
};

pub struct Steps<'a> {
    cases: &'a [TestCase],
    layout: &'a Layout,
    /// For each test case, the view of each of its actions.
    actions: &'a [Vec<Value>],
    /// What a caller knows of each module.
    modules: Vec<Json>,
}

impl<'a> Steps<'a> {
    pub fn new(cases: &'a [TestCase], layout: &'a Layout, actions: &'a [Vec<Value>]) -> Self {
        let mut steps = Self { cases, layout, actions, modules: Vec::new() };
        let mut ids = Namespace::default();
        for module in &layout.modules {
            let id = ids.claim(&identifier(&module.name, "module"));
            let has_variants = module.nodes.iter().flat_map(Node::leaves).any(|node| match node {
                Node::Action(occasions, _) => steps.variants(occasions).any(|variants| variants.len() > 1),
                _ => false,
            });
            steps.modules.push(json!({
                "name": module.name,
                "file_name": crate::render::scl::name(&id, "M_").to_uppercase(),
                "id": id,
                "has_variants": has_variants,
                "is_called_in_loop": module.is_called_in_loop,
            }));
        }
        steps
    }

    pub fn modules(&self) -> Vec<Value> {
        let modules = self.modules.iter().zip(&self.layout.modules);
        modules.map(|(view, module)| with(view, [("steps", self.of(&module.nodes))])).collect()
    }

    pub fn module(&self, index: usize) -> &Json {
        &self.modules[index]
    }

    pub fn of(&self, nodes: &[Node]) -> Value {
        let step = |node: &Node| match node {
            Node::Action(occasions, within) => {
                with(&json!({ "kind": "action" }), [("action", self.action(occasions, *within))])
            }
            Node::Loop { count, body } => with(&json!({ "kind": "loop", "count": count }), [("steps", self.of(body))]),
            Node::Call { module, call, in_loop } => {
                with(&json!({ "kind": "call", "module": self.modules[*module], "call": call, "in_loop": in_loop }), [])
            }
        };
        nodes.iter().map(step).collect_vec().into()
    }

    fn action(&self, occasions: &[Occasion], within: Within) -> Value {
        let flat = |occasion: &Occasion| &self.actions[occasion.case][occasion.at];
        if occasions.len() == 1 {
            return flat(&occasions[0]).clone();
        }
        let mut action = json!(flat(&occasions[0]));
        let counters = [("call", within.module), ("pass", within.repeat)];
        let key = |occasion: &Occasion| {
            let values = [occasion.call, occasion.pass].into_iter().zip(counters);
            values.filter(|(_, (_, counts))| *counts).map(|(value, _)| value).collect_vec()
        };
        let counters = counters.iter().filter(|(_, counts)| *counts).map(|(name, _)| name).collect_vec();
        for (position, variants) in self.variants(occasions).enumerate() {
            let shared = |users: &[Occasion]| {
                json!(flat(&users[0]).get_from_path("requests").and_then(|requests| requests.as_array()?.get(position)))
            };
            let variant = |(index, users): (usize, &Vec<Occasion>)| {
                let is_last = index + 1 == variants.len();
                let listed = if is_last { &variants[..index] } else { &variants[index..=index] };
                let keys = listed.iter().flatten().map(key).collect_vec();
                json!({ "request": shared(users), "counters": counters, "keys": keys, "otherwise": is_last })
            };
            action["requests"][position] = shared(&variants[variants.len() - 1]);
            if variants.len() > 1 {
                action["requests"][position]["variants"] = variants.iter().enumerate().map(variant).collect();
            }
        }
        Value::from_serializable(&action)
    }

    /// For each request of the action, the occasions that share each of its forms. The commonest form comes last.
    fn variants(&self, occasions: &[Occasion]) -> impl Iterator<Item = Vec<Vec<Occasion>>> {
        (0..occasions[0].action(self.cases).requests.len()).map(move |position| {
            let mut variants: IndexMap<_, Vec<_>> = IndexMap::new();
            for occasion in occasions {
                variants.entry(identity(&occasion.action(self.cases).requests[position])).or_default().push(*occasion);
            }
            variants.into_values().sorted_by_key(Vec::len).collect()
        })
    }
}
