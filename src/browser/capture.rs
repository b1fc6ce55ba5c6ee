//! From the proxy's log to the exchanges of a recording.

use std::collections::HashMap;

use crate::{
    proxy::Captured,
    recording::{Bodies, Exchange, Message, Response},
};

pub fn exchanges(captured: Vec<Captured>, bodies: &mut Bodies) -> Vec<Exchange> {
    let mut connections = HashMap::new();
    let mut keep = |body: bytes::Bytes| (!body.is_empty()).then(|| bodies.add(body));
    let exchange = |captured: Captured| {
        let next = connections.len() + 1;
        Exchange {
            started: captured.started,
            ended: captured.ended,
            connection: *connections.entry(captured.client).or_insert(next),
            method: captured.method,
            url: captured.uri.to_string(),
            headers: captured.headers,
            body: keep(captured.body),
            response: captured.answer.map(|answer| Response {
                began: answer.began,
                http_version: format!("{:?}", answer.version),
                status: answer.status,
                headers: answer.headers,
                body: keep(answer.body),
            }),
            error: captured.error,
            messages: (captured.messages.into_iter())
                .map(|seen| Message {
                    time: seen.time,
                    from_browser: seen.from_browser,
                    binary: seen.binary,
                    body: keep(seen.body),
                })
                .collect(),
        }
    };
    captured.into_iter().map(exchange).collect()
}
