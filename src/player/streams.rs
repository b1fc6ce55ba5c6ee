//! A user's WebSocket or event stream. Nothing is read from it but while a step waits for a message.

use std::collections::VecDeque;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http_body_util::BodyExt;
use hyper::{Response, StatusCode, body::Incoming, upgrade::Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::Role},
};

use crate::{session::StreamAct, value::Events};

const MOST_UNREAD: usize = 256;

pub struct OpenStream {
    connection: Connection,
    unread: VecDeque<String>,
}

enum Connection {
    Socket(Box<WebSocketStream<TokioIo<Upgraded>>>),
    Events(Incoming, Events),
}

impl OpenStream {
    pub fn headers(act: &StreamAct, own: &[(String, String)]) -> Vec<(String, String)> {
        let key = BASE64_STANDARD.encode(uuid::Uuid::new_v4());
        let handshake = [
            ("Upgrade", "websocket"),
            ("Connection", "Upgrade"),
            ("Sec-WebSocket-Version", "13"),
            ("Sec-WebSocket-Key", &key),
        ];
        let handshake = handshake.into_iter().filter(|_| *act == StreamAct::OpenSocket);
        let own = own.iter().filter(|(name, _)| name != "Accept-Encoding").cloned();
        own.chain(handshake.map(|(name, value)| (name.to_owned(), value.to_owned()))).collect()
    }

    pub async fn new(response: Response<Incoming>) -> Result<Self, String> {
        let connection = if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let upgraded = hyper::upgrade::on(response).await.map_err(|cause| cause.to_string())?;
            Connection::Socket(
                WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Client, None).await.into(),
            )
        } else {
            Connection::Events(response.into_body(), Events::default())
        };
        Ok(Self { connection, unread: VecDeque::new() })
    }

    pub async fn send(&mut self, body: Bytes, binary: bool) -> Result<(), String> {
        let Connection::Socket(socket) = &mut self.connection else {
            return Err("its stream is no WebSocket".to_owned());
        };
        let message =
            if binary { Message::Binary(body) } else { Message::text(String::from_utf8_lossy(&body).into_owned()) };
        socket.send(message).await.map_err(|cause| format!("cannot send: {cause}"))
    }

    pub async fn receive(&mut self, marks: &[String]) -> Result<String, String> {
        let mut seen = 0;
        loop {
            let fitting = self.unread.iter().skip(seen).position(|message| StreamAct::fits(message, marks));
            if let Some(message) = fitting.and_then(|position| self.unread.remove(seen + position)) {
                return Ok(message);
            }
            self.unread.drain(..self.unread.len().saturating_sub(MOST_UNREAD));
            seen = self.unread.len();
            let arrived = self.read().await.ok_or("the stream ended without the message that the browser got")?;
            self.unread.extend(arrived.iter().map(|message| String::from_utf8_lossy(message).into_owned()));
        }
    }

    async fn read(&mut self) -> Option<Vec<Vec<u8>>> {
        Some(match &mut self.connection {
            Connection::Socket(socket) => {
                let message =
                    Some(socket.next().await?.ok()?).filter(|message| message.is_text() || message.is_binary());
                message.into_iter().map(|message| message.into_data().into()).collect()
            }
            Connection::Events(body, events) => events.feed(&body.frame().await?.ok()?.into_data().unwrap_or_default()),
        })
    }
}
