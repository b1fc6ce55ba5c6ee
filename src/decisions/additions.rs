//! The tester's own headers and checks.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::{
    Result,
    config::{self, Config, Key},
    session::{Check, Header, Request, Role, Session},
    value::{Source, Text, Transform},
};

/// The engines write these themselves.
const ENGINE_HEADERS: [&str; 5] = ["host", "cookie", "content-length", "transfer-encoding", "connection"];

pub(super) struct Additions<'a> {
    config: &'a Config,
    /// What `${name}` may stand for.
    known: HashMap<String, Source>,
}

pub(super) fn add_common_headers(config: &Config, session: &mut Session) -> Result<()> {
    let additions = Additions::for_action(config, session, 0, 0);
    let actions = session.test_cases.iter_mut().flat_map(|case| case.actions_mut());
    actions
        .flat_map(|action| &mut action.requests)
        .try_for_each(|request| additions.set_headers(&config.headers, request))
}

impl<'a> Additions<'a> {
    /// Texts may name the data's columns, and the variables of the actions before the one at `at`.
    pub fn for_action(config: &'a Config, session: &Session, case: usize, at: usize) -> Self {
        let earlier = session.test_cases.get(case).into_iter().flat_map(|case| case.actions().take(at));
        let variables = earlier.flat_map(|action| &action.requests).flat_map(Request::variables);
        let columns = session.pools.iter().flat_map(|pool| &pool.columns);
        let variables = variables.map(|name| (name.to_owned(), Source::Variable(name.to_owned())));
        Self {
            config,
            known: variables.chain(columns.map(|name| (name.clone(), Source::Column(name.clone())))).collect(),
        }
    }

    pub fn set_headers(&self, headers: &IndexMap<String, Key>, request: &mut Request) -> Result<()> {
        for (name, value) in headers {
            let problem = match hyper::header::HeaderName::try_from(name) {
                Err(_) => format!("`{name}` is not the name of a header"),
                Ok(name) if ENGINE_HEADERS.contains(&name.as_str()) => format!("the load tool sets `{name}` itself"),
                Ok(_) if value.get_ref().contains(|c: char| c.is_control() || c > '\u{ff}') => {
                    "a header's value must be one line of Latin-1 text".to_owned()
                }
                Ok(_) if request.role == Role::Resource => continue,
                Ok(_) => {
                    let value = self.text(value)?;
                    match request.headers.iter_mut().find(|header| header.name.eq_ignore_ascii_case(name)) {
                        Some(header) => header.value = value,
                        None => request.headers.push(Header { name: name.clone(), value }),
                    }
                    continue;
                }
            };
            return Err(self.config.fault(value, problem));
        }
        Ok(())
    }

    pub fn add_check(&self, text: &Key, absent: bool, request: &mut Request) -> Result<()> {
        if text.get_ref().is_empty() {
            return Err(self.config.fault(text, "a check needs some text"));
        }
        let text = self.text(text)?;
        let is_never_escaped =
            text.as_literal().is_some_and(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || c == ' '));
        let decode = match request.role {
            _ if is_never_escaped => Vec::new(),
            Role::Call => vec![Transform::JsonDecode, Transform::HtmlDecode],
            _ => vec![Transform::HtmlDecode],
        };
        request.checks.push(Check { name: config::FILE.to_owned(), text, decode, absent });
        Ok(())
    }

    /// `${name}` is a value, and `$${` is `${` itself.
    fn text(&self, written: &Key) -> Result<Text> {
        let (mut text, mut rest) = (Text::default(), written.get_ref().as_str());
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                text.push_str(&format!("{before}${{"));
                rest = after;
                continue;
            }
            let (name, after) =
                after.split_once('}').ok_or_else(|| self.config.fault(written, "`${` is not closed"))?;
            let source = self.known.get(name).ok_or_else(|| {
                let mut known: Vec<_> = self.known.keys().map(|name| format!("${{{name}}}")).collect();
                known.sort();
                self.config.mismatch(written, format!("no data column or earlier variable is called `{name}`"), known)
            })?;
            text.push_str(before);
            text.append(source.clone().into());
            rest = after;
        }
        text.push_str(rest);
        Ok(text)
    }
}
