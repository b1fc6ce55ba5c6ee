//! Seeds one fault into one component's own code. The component does not know of it, and neither do the others.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{Json, Router, extract::State, routing::get};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Deserialize)]
pub struct Fault {
    pub component: String,
    /// A route that it serves, as `GET /orders/{id}`, or a call that it makes there, as
    /// `POST /orders > payment POST /charges`.
    pub site: String,
    #[serde(flatten)]
    pub mistake: Mistake,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Mistake {
    /// In the route's answer or the call's request, at a JSON pointer.
    WrongValue {
        pointer: String,
        operator: Operator,
    },
    MissingCall,
    ExtraCalls {
        count: usize,
    },
    Error {
        status: u16,
    },
    Slow {
        milliseconds: u64,
    },
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    /// One more, or the last character changed.
    Nudge,
    /// Negated, or backwards.
    Reverse,
    /// A hundred times as much, or twice as long.
    Inflate,
    /// Zero or empty.
    Clear,
    Null,
}

#[derive(Default)]
pub(super) struct Seeder(Mutex<Seeded>);

#[derive(Default, Serialize)]
struct Seeded {
    #[serde(skip)]
    fault: Option<Fault>,
    /// How often the fault has made a difference.
    hits: usize,
    /// By component, the sites that were reached, and the pointers to their values.
    sites: BTreeMap<&'static str, BTreeMap<String, BTreeSet<String>>>,
}

/// `PUT /fault` seeds one, or none with `null`. `GET /fault` tells its hits, and where faults can go.
pub(super) fn router(seeder: Arc<Seeder>) -> Router {
    let tell = async |State(seeder): State<Arc<Seeder>>| Json(json!(*seeder.state()));
    let seed = async |State(seeder): State<Arc<Seeder>>, Json(fault): Json<Option<Fault>>| seeder.seed(fault);
    Router::new().route("/fault", get(tell).put(seed)).with_state(seeder)
}

impl Seeder {
    fn state(&self) -> MutexGuard<'_, Seeded> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn seed(&self, fault: Option<Fault>) {
        let mut state = self.state();
        (state.fault, state.hits) = (fault, 0);
    }

    /// Returns a mistake at this site for the caller to make. A wrong value is made in `message` at once.
    pub fn pass(&self, component: &'static str, site: &str, message: &mut Value) -> Option<Mistake> {
        let mut state = self.state();
        add_pointers(
            String::new(),
            message,
            state.sites.entry(component).or_default().entry(site.to_owned()).or_default(),
        );
        let mistake =
            state.fault.as_ref().filter(|fault| fault.component == component && fault.site == site)?.mistake.clone();
        if let Mistake::WrongValue { pointer, operator } = &mistake {
            let value = message.pointer_mut(pointer)?;
            *value = Some(operator.apply(value)).filter(|wrong| wrong != value)?;
        }
        state.hits += 1;
        Some(mistake)
    }
}

fn add_pointers(at: String, value: &Value, pointers: &mut BTreeSet<String>) {
    match value {
        Value::Null => {}
        Value::Object(object) => {
            object.iter().for_each(|(key, inner)| add_pointers(format!("{at}/{key}"), inner, pointers))
        }
        Value::Array(items) => {
            items.iter().zip(0..).for_each(|(item, n)| add_pointers(format!("{at}/{n}"), item, pointers))
        }
        _ => drop(pointers.insert(at)),
    }
}

impl Operator {
    fn apply(self, value: &Value) -> Value {
        let (number, text) = (value.as_i64().unwrap_or_default(), value.as_str().unwrap_or_default());
        match (self, value) {
            (Self::Null, _) => Value::Null,
            (_, Value::Bool(truth)) => json!(!truth),
            (Self::Nudge, Value::Number(_)) => json!(number + 1),
            (Self::Reverse, Value::Number(_)) => json!(-number),
            (Self::Inflate, Value::Number(_)) => json!(number * 100),
            (Self::Clear, Value::Number(_)) => json!(0),
            (Self::Nudge, _) => {
                let mut nudged = text.to_owned();
                let last = if nudged.pop() == Some('a') { 'b' } else { 'a' };
                json!(format!("{nudged}{last}"))
            }
            (Self::Reverse, _) => json!(text.chars().rev().collect::<String>()),
            (Self::Inflate, _) => json!(text.repeat(2)),
            (Self::Clear, _) => json!(""),
        }
    }
}
