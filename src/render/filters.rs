//! The filters and functions that templates can use besides Tera's own.

use std::collections::BTreeMap;

use encoding_rs::mem::decode_latin1;
use itertools::Itertools;
use serde::{Serialize, de::DeserializeOwned};
use tera::{Error, Kwargs, State, Tera, TeraResult, Value};

use super::{Material, Remark, Remarks, jmeter, python, scl};
use crate::value::Transform;

const COMMENT_WIDTH: usize = 110;

pub fn register(tera: &mut Tera, files: &BTreeMap<&str, &str>, material: Option<&Material>, remarks: &Remarks) {
    add(tera, "jmeter", |text, _| Ok(jmeter::property(&text)));
    add(tera, "jmeter_url", |text, _| Ok(jmeter::url(&text)));
    add(tera, "jexl", |text, _| Ok(jmeter::jexl(&text)));
    add(tera, "xml", |text: String, _| Ok(jmeter::xml(&text)));
    add(tera, "python", |text: String, _| Ok(python::string(&text)));
    add(tera, "python_name", |name: String, _| Ok(python::name(&name)));
    add(tera, "scl", |text, options| {
        Ok(scl::expression(&text, options.get("latin1")? == Some(true), options.get("joined")? == Some(true)))
    });
    add(tera, "scl_name", |name: String, options| {
        Ok(scl::name(&name, options.get("prefix")?.unwrap_or(scl::VARIABLE_PREFIX)))
    });
    add(tera, "json", |value: serde_json::Value, _| Ok(value.to_string()));
    add(tera, "shell", |text: String, _| Ok(format!("'{}'", text.replace('\'', r"'\''"))));
    add(tera, "url_encode", |text: String, _| Ok(Transform::UrlEncode.apply(&text, None)));
    add(tera, "comment", |text: String, options| Ok(comment(&text, options.must_get("mark")?)));
    let on_file = remarks.clone();
    add(tera, "scl_file", move |text: String, _| {
        scl::excess(&text).into_iter().for_each(|excess| on_file.add(Remark::Unsupported(excess)));
        Ok(text.lines().map(|line| format!("{}\r\n", line.trim_end())).join(""))
    });

    let own: BTreeMap<_, _> =
        files.iter().map(|(path, text)| ((*path).to_owned(), text.trim_end().to_owned())).collect();
    tera.register_function("verbatim", move |options: Kwargs, _: &State| {
        named(&own, options.must_get("file")?).cloned()
    });
    let uploads = material.map(|material| material.uploads.clone()).unwrap_or_default();
    tera.register_function("file", move |options: Kwargs, _: &State| {
        named(&uploads, options.must_get("name")?).map(|content| decode_latin1(content).into_owned())
    });
    // A pool can be large, so it is copied only for a target that asks.
    let rows = material
        .filter(|_| files.values().any(|text| text.contains("rows()")))
        .map(|material| Value::from_serializable(&material.pool.rows));
    tera.register_function("rows", move |_: Kwargs, _: &State| {
        rows.clone()
            .filter(|rows| rows.len() > Some(0))
            .ok_or_else(|| Error::message("this target needs the data pool, which is missing from the data folder"))
    });
    let (on_unsupported, on_notice) = (remarks.clone(), remarks.clone());
    tera.register_function("unsupported", move |options: Kwargs, _: &State| -> TeraResult<String> {
        on_unsupported.add(Remark::Unsupported(format!(
            "{}: {}",
            options.must_get::<&str>("place")?,
            options.must_get::<&str>("reason")?
        )));
        Ok(String::new())
    });
    tera.register_function("notice", move |options: Kwargs, _: &State| -> TeraResult<String> {
        on_notice.add(Remark::Notice(options.must_get("text")?));
        Ok(String::new())
    });
}

fn add<Input: DeserializeOwned, Output: Serialize>(
    tera: &mut Tera,
    name: &'static str,
    filter: impl Fn(Input, &Kwargs) -> TeraResult<Output> + Send + Sync + 'static,
) {
    tera.register_filter(name, move |value: &Value, options: Kwargs, _: &State| -> TeraResult<Value> {
        let input = serde_json::to_value(value).and_then(serde_json::from_value);
        let input = input.map_err(|_| Error::message(format!("`{name}` cannot take this {}", value.name())))?;
        Value::try_from_serializable(&filter(input, &options)?)
    });
}

fn named<'a, T>(files: &'a BTreeMap<String, T>, name: &str) -> TeraResult<&'a T> {
    files.get(name).ok_or_else(|| Error::message(format!("there is no file `{name}`")))
}

/// Printable ASCII in lines that each start with `mark`, so that no text can end the comment.
fn comment(text: &str, mark: &str) -> String {
    let plain: String = text
        .chars()
        .map(|c| {
            if c.is_whitespace() {
                ' '
            } else if c.is_ascii_graphic() && c != '\\' {
                c
            } else {
                '?'
            }
        })
        .collect();
    textwrap::wrap(&plain, COMMENT_WIDTH).iter().map(|line| format!("{mark} {line}")).join("\n")
}
