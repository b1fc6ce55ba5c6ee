//! Which values may be written into the oracles and shown in a deviation.

use itertools::Itertools;

use super::{
    Play,
    fields::{self, Field},
};
use crate::{
    names::split_words,
    results::{Mask, names_a_secret},
    tap::Message,
};

/// Masking every `1` or `en` would leave nothing to read.
const SHORTEST_SECRET: usize = 4;
/// Shorter variables are ids, which help to find the cause.
const SHORTEST_TOKEN: usize = 8;
const LONGEST_SHOWN: usize = 80;
/// Those that components trade, beyond what a browser sends.
const SECRET_WORDS: [&str; 11] =
    ["pin", "key", "cookie", "credential", "credentials", "signature", "card", "cvv", "cvc", "iban", "ssn"];

pub struct Secrets(Mask);

impl Secrets {
    pub fn of(plays: &[&Play]) -> Self {
        let mut secrets = Vec::new();
        for play in plays {
            let cells = play.cells.iter().filter(|(column, _)| play.holds_password || is_secret_name(column));
            secrets.extend(cells.map(|(_, cell)| cell.clone()));
            secrets.extend(play.private.iter().filter(|value| value.len() >= SHORTEST_TOKEN).cloned());
            for call in &play.calls {
                let values = [fields::of_request(call, ""), call.answer.as_ref().and_then(fields::of_message)];
                let named = values.into_iter().flatten().flatten().filter(|field| is_secret_name(&field.name));
                secrets.extend(named.filter(|field| field.kind.is_text()).map(|field| field.text));
                secrets.extend(call.request.iter().chain(&call.answer).flat_map(in_headers));
            }
        }
        Self(Mask::new(secrets.iter().map(String::as_str).filter(|secret| secret.len() >= SHORTEST_SECRET)))
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.apply(text)
    }

    pub fn is_open(&self, text: &str) -> bool {
        text.len() <= LONGEST_SHOWN && self.hide(text) == text && !has_credentials(text)
    }

    pub fn may_show(&self, field: &Field) -> bool {
        !is_secret_name(&field.name) && self.is_open(&field.text)
    }

    pub fn shown(&self, field: &Field) -> String {
        match field.kind {
            _ if !field.has_value() || field.text.is_empty() => field.kind.word(),
            _ if !self.may_show(field) => "***".to_owned(),
            kind if kind.is_text() => format!("\"{}\"", field.text),
            _ => field.text.clone(),
        }
    }
}

/// As in `postgres://name:word@host`.
fn has_credentials(text: &str) -> bool {
    url::Url::parse(text).is_ok_and(|url| url.password().is_some())
}

/// By words, because `shipping` holds no PIN.
fn is_secret_name(name: &str) -> bool {
    split_words(name)
        .iter()
        .any(|word| SECRET_WORDS.contains(&word.as_str()) || names_a_secret(&word.replace("pin", "")))
}

fn in_headers(message: &Message) -> Vec<String> {
    let named = message.headers.iter().filter(|(name, _)| is_secret_name(name));
    let pieces = named.flat_map(|(name, value)| {
        // What follows the first piece of `Set-Cookie` is its attributes.
        value.split(';').take(if name == "set-cookie" { 1 } else { usize::MAX })
    });
    let value = |piece: &str| piece.trim().split_once(['=', ' ']).map(|(_, value)| value.to_owned());
    pieces.flat_map(|piece| value(piece).into_iter().chain([piece.trim().to_owned()])).collect_vec()
}
