//! Tera's values are cheap to copy and JSON's are not, so the large parts of the view are held as Tera's.

use serde_json::Value as Json;
use tera::{Value, value::Key};

use crate::value::Interner;

/// Keeps each key once.
#[derive(Default)]
pub struct Keys(Interner);

impl Keys {
    pub fn value(&mut self, json: &Json) -> Value {
        match json {
            Json::Array(items) => items.iter().map(|item| self.value(item)).collect::<Vec<_>>().into(),
            Json::Object(members) => {
                let member = |(name, member): (&String, _)| (Key::String(self.0.get(name)), self.value(member));
                members.iter().map(member).collect::<tera::Map>().into()
            }
            scalar => Value::from_serializable(scalar),
        }
    }
}

/// The object with more members, which are not copied.
pub fn with<const N: usize>(object: &Json, members: [(&'static str, Value); N]) -> Value {
    let mut map = Value::from_serializable(object).into_map().unwrap_or_default();
    map.extend(members.map(|(name, member)| (name.into(), member)));
    map.into()
}
