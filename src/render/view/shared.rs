//! Tera's values are cheap to copy and JSON's are not, so the large parts of the view are held as Tera's.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value as Json;
use tera::{Value, value::Key};

/// Keeps each key once.
#[derive(Default)]
pub struct Keys(HashSet<Arc<str>>);

impl Keys {
    pub fn value(&mut self, json: &Json) -> Value {
        match json {
            Json::Array(items) => items.iter().map(|item| self.value(item)).collect::<Vec<_>>().into(),
            Json::Object(members) => {
                let member = |(name, member): (&String, _)| (self.key(name), self.value(member));
                members.iter().map(member).collect::<tera::Map>().into()
            }
            scalar => Value::from_serializable(scalar),
        }
    }

    fn key(&mut self, name: &str) -> Key<'static> {
        let key = self.0.get(name).map_or_else(|| name.into(), Arc::clone);
        self.0.insert(Arc::clone(&key));
        Key::String(key)
    }
}

/// The object with more members, which are not copied.
pub fn with<const N: usize>(object: &Json, members: [(&'static str, Value); N]) -> Value {
    let mut map = Value::from_serializable(object).into_map().unwrap_or_default();
    map.extend(members.map(|(name, member)| (name.into(), member)));
    map.into()
}
