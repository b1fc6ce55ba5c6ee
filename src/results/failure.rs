//! A failing response, with its passwords, cookies and tokens masked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Mask, names_a_secret};
use crate::session::{Session, TestCase};

const LONGEST_TEXT: usize = 16_000;
/// Masking every `1` or `en` would leave nothing to read.
const SHORTEST_SECRET: usize = 4;
/// Shorter extracted values are ids and names, which help to find the cause.
const SHORTEST_TOKEN: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub label: String,
    pub url: String,
    pub status: String,
    pub reason: String,
    pub headers: String,
    pub body: String,
}

/// A failure as JMeter saw it, with what its user knew at the time.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawFailure {
    response: Failure,
    cookies: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl RawFailure {
    pub fn masked(&self, session: &Session) -> Failure {
        let secrets = Mask::new(self.secrets(session));
        let mask = |text: &str| secrets.apply(text).chars().take(LONGEST_TEXT).collect();
        let Failure { label, url, status, reason, headers, body } = &self.response;
        let (label, status) = (label.clone(), status.clone());
        Failure { label, status, url: mask(url), reason: mask(reason), headers: mask(headers), body: mask(body) }
    }

    fn secrets<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = &'a str> {
        let value = |name: &String, shortest: usize| {
            let shortest = if names_a_secret(name) { 1 } else { shortest };
            self.variables.get(name).filter(|value| value.len() >= shortest)
        };
        // The session does not say which column of such a pool is the password.
        let columns = session.pools.iter().filter(|pool| pool.holds_password).flat_map(|pool| &pool.columns);
        let extracted = session.test_cases.iter().flat_map(TestCase::requests).flat_map(|request| &request.extract);
        let tokens = extracted.filter_map(move |found| value(&found.variable, SHORTEST_TOKEN));
        (columns.filter_map(move |column| value(column, SHORTEST_SECRET)))
            .chain(tokens.filter(|token| !token.starts_with('/') && !token.contains("://")))
            .chain(self.cookies.iter().filter(|cookie| cookie.len() >= SHORTEST_SECRET))
            .map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::PoolFile;

    #[test]
    fn secrets_are_masked_in_any_spelling_and_the_rest_stays() {
        let pool =
            PoolFile { name: "users".into(), columns: vec!["word".into()], holds_password: true, key_columns: 1 };
        let session = Session { pools: vec![pool], ..Session::default() };
        let masked = |body: &str| {
            let raw = RawFailure {
                response: Failure { body: body.into(), ..Failure::default() },
                cookies: vec!["crumb".into()],
                variables: [("word".into(), "Zoë&a b".into())].into(),
            };
            raw.masked(&session).body
        };
        for (body, expected) in [
            (r"Zoë&a b, Zo%C3%AB%26a+b, Zo&euml;&amp;a b, Zo\u00eb\u0026a b", "***, ***, ***, ***"),
            ("no visit crumb", "no visit ***"),
            ("Set-Cookie: sid=new; Path=/\nX-Csrf: abc", "Set-Cookie: sid=***; Path=/\nX-Csrf: ***"),
            (r#"<input type="hidden" value="abc" name="t">"#, r#"<input type="hidden" value=*** name="t">"#),
            (r#"{"access_token": "a\"b", "error": "late"}"#, r#"{"access_token": ***, "error": "late"}"#),
            ("/back?code=abc&amp;state=def", "/back?code=***&amp;state=***"),
            ("/reset/9f8e7d6c5b4a39281706 NullPointerException", "/reset/*** NullPointerException"),
        ] {
            assert_eq!(masked(body), expected);
        }
    }
}
