//! What a stored session must satisfy before it is played or rendered. Names become code and paths.

use std::collections::HashSet;

use super::{Request, Session};
use crate::value::{Source, Text, is_method};

pub fn check(session: &Session) -> Result<(), String> {
    let mut shared = HashSet::new();
    for origin in &session.origins {
        shared.insert(Source::Origin(identifier(&origin.name)?));
        if url::Url::parse(&origin.url).map(|url| url.origin().ascii_serialization()).as_ref() != Ok(&origin.url) {
            return Err(format!("`{}` is not an origin like https://example.com", origin.url));
        }
    }
    for pool in &session.pools {
        identifier(&pool.name)?;
        for column in &pool.columns {
            shared.insert(Source::Column(identifier(column)?));
        }
    }
    if session.origins.is_empty() || session.test_cases.is_empty() {
        return Err("the session has no origin or no test case".to_owned());
    }
    for case in &session.test_cases {
        let mut known = shared.clone();
        for request in case.requests() {
            check_request(request, &mut known)
                .map_err(|problem| format!("test case \"{}\", {}: {problem}", case.name, request.name))?;
        }
    }
    Ok(())
}

fn check_request(request: &Request, known: &mut HashSet<Source>) -> Result<(), String> {
    if !is_method(&request.method) {
        return Err(format!("`{}` is not an HTTP method", request.method));
    }
    if request.statuses.is_empty() {
        return Err("no status is expected".to_owned());
    }
    if !std::iter::once(&request.url)
        .chain(request.resources.iter().map(|file| &file.url))
        .all(|url| url.origin().is_some())
    {
        return Err("a URL does not start with an origin".to_owned());
    }
    for generated in &request.generate {
        known.insert(Source::Variable(identifier(&generated.variable)?));
    }
    request.texts_sent().into_iter().try_for_each(|text| all_set(text, known))?;
    for extraction in &request.extract {
        extraction.extractor.texts().into_iter().try_for_each(|text| all_set(text, known))?;
        known.insert(Source::Variable(identifier(&extraction.variable)?));
    }
    if let Some(variable) = request.poll.as_ref().and_then(|poll| poll.variable.clone()) {
        all_set(&Source::Variable(variable).into(), known)?;
    }
    request.texts_after().try_for_each(|text| all_set(text, known))
}

fn all_set(text: &Text, known: &HashSet<Source>) -> Result<(), String> {
    match text.sources().into_iter().find_map(|source| source.name().filter(|_| !known.contains(source))) {
        Some(name) => Err(format!("`{name}` is used before anything sets it")),
        None => Ok(()),
    }
}

fn identifier(name: &str) -> Result<String, String> {
    let allowed = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_';
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.bytes().all(allowed) {
        return Ok(name.to_owned());
    }
    Err(format!("the name `{name}` must be a lower-case letter, then letters, digits and _"))
}
