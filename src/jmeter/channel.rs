//! The control channel. Engines ask, and loadsmith answers with a word and numbers: neither side takes code.
//!
//! Each line ends in a hash that needs the run's key, which travels only inside the plan.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use itertools::Itertools;
use sha2::{Digest, Sha256};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

/// The pause between an engine's reports.
pub const NAP: Duration = Duration::from_millis(200);
/// An engine that hears nothing for this long stops its users.
pub const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_LINE: u64 = 512;

#[derive(Debug, PartialEq)]
pub enum Message {
    Join {
        clock_ms: u64,
    },
    Report {
        /// The serial number of the last order that it has carried out.
        obeyed: u64,
        /// The processor time of the process so far, divided by the number of processors.
        busy_ms: u64,
        napped_ms: u64,
    },
    /// It is about to use the row of a `once` pool that has this hash.
    Row(String),
    Done,
    /// It has stopped, because it got no answers.
    Lost,
}

pub enum Order {
    Wait,
    Go,
    Users { serial: u64, spread_ms: u64, users: Vec<u32> },
    Noted,
    Stop,
}

/// Dropping it closes the port.
pub struct Channel {
    pub(super) address: SocketAddr,
    pub(super) key: String,
    server: JoinHandle<()>,
}

type Answerer = dyn Fn(usize, Message) -> Order + Send + Sync;

impl Channel {
    /// `answer` gets the engine's number and its message.
    pub async fn open(
        address: SocketAddr,
        answer: impl Fn(usize, Message) -> Order + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let (address, key) = (listener.local_addr()?, uuid::Uuid::new_v4().simple().to_string());
        let (own_key, answer): (Arc<str>, Arc<Answerer>) = (key.as_str().into(), Arc::new(answer));
        let server = tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        tokio::spawn(tokio::time::timeout(PATIENCE, serve(stream, own_key.clone(), answer.clone())));
                    }
                    Err(_) => tokio::time::sleep(NAP).await,
                }
            }
        });
        Ok(Self { address, key, server })
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn serve(mut stream: TcpStream, key: Arc<str>, answer: Arc<Answerer>) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new((&mut stream).take(LONGEST_LINE)).read_line(&mut line).await?;
    let Some((engine, nonce, message)) = parse(line.trim_end(), &key) else { return Ok(()) };
    let words = match answer(engine, message) {
        Order::Wait => "wait".to_owned(),
        Order::Go => "go".to_owned(),
        Order::Noted => "noted".to_owned(),
        Order::Stop => "stop".to_owned(),
        Order::Users { serial, spread_ms, users } => {
            format!("users {serial} {} {}", spread_ms.clamp(1, i32::MAX as u64), users.iter().join(" "))
        }
    };
    stream.write_all(format!("{words} {}\n", signature(&format!("{nonce} {words}"), &key)).as_bytes()).await
}

fn signature(text: &str, key: &str) -> String {
    hex::encode(Sha256::digest(format!("{text} {key}")))
}

fn parse<'a>(line: &'a str, key: &str) -> Option<(usize, &'a str, Message)> {
    let (text, signed) = line.rsplit_once(' ')?;
    // Comparing hashes of the two keeps the time from telling how much was right.
    (signature(signed, key) == signature(&signature(text, key), key)).then_some(())?;
    let words = text.split(' ').collect_vec();
    let ([engine, nonce], rest) = words.split_first_chunk()?;
    let message = match rest {
        ["join", clock] => Message::Join { clock_ms: clock.parse().ok()? },
        ["report", obeyed, busy, napped] => Message::Report {
            obeyed: obeyed.parse().ok()?,
            busy_ms: busy.parse().unwrap_or_default(),
            napped_ms: napped.parse().unwrap_or_default(),
        },
        ["row", hash] => Message::Row((*hash).to_owned()),
        ["done"] => Message::Done,
        ["lost"] => Message::Lost,
        _ => return None,
    };
    Some((engine.parse().ok()?, nonce, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_signed_with_the_key_is_heard() {
        let line = format!("1 n done {}", signature("1 n done", "key"));
        assert_eq!(parse(&line, "key"), Some((1, "n", Message::Done)));
        assert_eq!(parse(&line, "other"), None);
        assert_eq!(parse(&line.replacen('1', "0", 1), "key"), None);
        assert_eq!(parse("", "key"), None);
    }
}
