//! Each message on a stream as an exchange of its own, so that it is correlated like any request.

use std::borrow::Cow;

use itertools::Itertools;

use super::Sample;
use crate::{
    correlate::shapes::{is_token, is_word, tokens},
    recording::{Exchange, Message, Recording, Response},
    value::Headers,
};

pub const SEND: &str = "SEND";
pub const RECEIVE: &str = "RECEIVE";
pub const BINARY: &str = "application/octet-stream";

pub(super) fn opens_stream(exchange: &Exchange) -> bool {
    exchange.method == "GET"
        && exchange
            .response
            .as_ref()
            .is_some_and(|response| response.status == 101 || response.headers.is_event_stream())
}

/// A stream and its messages share a `connection` that nothing else has.
pub fn with_messages_as_exchanges(replays: &[Recording]) -> Cow<'_, [Recording]> {
    if !replays.iter().flat_map(|replay| &replay.exchanges).any(opens_stream) {
        return Cow::Borrowed(replays);
    }
    let mut replays = replays.to_vec();
    for replay in &mut replays {
        let mut messages = Vec::new();
        for (index, exchange) in replay.exchanges.iter_mut().enumerate() {
            exchange.connection = index;
            if let Some(rest) = exchange.url.strip_prefix("ws") {
                exchange.url = format!("http{rest}");
            }
            let own = Some(std::mem::take(&mut exchange.messages)).filter(|_| opens_stream(exchange));
            messages.extend(own.iter().flatten().map(|message| as_exchange(exchange, message)));
        }
        replay.exchanges.extend(messages);
        replay.exchanges.sort_by_key(|exchange| exchange.started);
    }
    Cow::Owned(replays)
}

fn as_exchange(stream: &Exchange, message: &Message) -> Exchange {
    let headers = message.binary.then_some(("content-type", BINARY)).into_iter().collect();
    let body = |from_browser: bool| message.body.clone().filter(|_| message.from_browser == from_browser);
    let response = Response {
        began: message.time,
        http_version: String::new(),
        status: 200,
        headers: Headers::default(),
        body: body(false),
    };
    Exchange {
        started: message.time,
        ended: Some(message.time),
        method: (if message.from_browser { SEND } else { RECEIVE }).to_owned(),
        headers,
        body: body(true),
        response: Some(response),
        ..stream.clone()
    }
}

impl Sample<'_> {
    pub fn is_message(&self) -> bool {
        [SEND, RECEIVE].contains(&self.exchange.method.as_str())
    }

    pub fn is_received(&self) -> bool {
        self.exchange.method == RECEIVE
    }

    pub fn opens_stream(&self) -> bool {
        opens_stream(self.exchange)
    }

    pub fn message(&self) -> Cow<'_, str> {
        if self.is_received() {
            self.reply.open().text().to_owned().into()
        } else {
            String::from_utf8_lossy(&self.body)
        }
    }

    /// The words of a message that tell its kind.
    pub(super) fn skeleton(&self) -> String {
        const MOST_WORDS: usize = 64;
        let is_plain = |word: &&str| is_word(word) && !is_token(word) && !word.contains(|c: char| c.is_numeric());
        tokens(&self.message()).filter(is_plain).take(MOST_WORDS).join(" ")
    }
}
