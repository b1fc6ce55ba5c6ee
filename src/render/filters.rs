//! The filters that templates can use besides Tera's own.

use serde::{Serialize, de::DeserializeOwned};
use tera::{Kwargs, State, Tera, TeraResult, Value};

use super::jmeter;

pub fn register(tera: &mut Tera) {
    add(tera, "jmeter", |text| jmeter::property(&text));
    add(tera, "jmeter_url", |text| jmeter::url(&text));
    add(tera, "jexl", |text| jmeter::jexl(&text));
    add(tera, "xml", |text: String| jmeter::xml(&text));
}

fn add<Input: DeserializeOwned, Output: Serialize>(
    tera: &mut Tera,
    name: &'static str,
    filter: impl Fn(Input) -> Output + Send + Sync + 'static,
) {
    tera.register_filter(name, move |value: &Value, _: Kwargs, _: &State| -> TeraResult<Value> {
        let input = serde_json::to_value(value).and_then(serde_json::from_value);
        Value::try_from_serializable(&filter(
            input.map_err(|_| tera::Error::message(format!("`{name}` cannot take this {}", value.name())))?,
        ))
    });
}
