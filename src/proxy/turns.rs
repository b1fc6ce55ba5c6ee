//! A tap's byte relay. It knows no protocol: a call is what the client sends, and the bytes that come back.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
};

use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

use super::{
    reverse::{Connector, connect},
    shaping::{self, Shape},
    taps::{Effects, Point, clock, lock},
};
use crate::tap::{Call, Ending, Micros};

/// What a server sends after this long a silence is news of its own, and no part of an answer.
const LONGEST_GAP: Micros = 1_000_000;

pub(super) async fn serve(client: TcpStream, peer: SocketAddr, point: Arc<Point>, connector: Connector) {
    let Effects { delay, bandwidth, change } = point.effects("", "");
    let start = clock();
    let server = if change.is_some() {
        tokio::time::sleep(delay).await;
        None
    } else {
        connect(&point, connector).await.ok()
    };
    let Some(server) = server else {
        let call = Call { link: point.link, start, end: clock(), ending: Ending::Broken, ..Call::default() };
        return point.watcher.ended(point.watcher.began(&call), call);
    };
    let turns = Arc::new(Mutex::new(Turns { point: Arc::clone(&point), open: None }));
    lock(&point.relayed).insert(peer, Arc::downgrade(&turns));
    let out = if delay.is_zero() { Shape::default() } else { Shape::delayed(move || delay) };
    let (out, back) = (out.limited(bandwidth.clone()), Shape::default().limited(bandwidth));
    let _ = shaping::relay(Timed { client, turns: Arc::clone(&turns) }, TokioIo::new(server), out, back).await;
    lock(&point.relayed).remove(&peer);
    lock(&turns).end();
}

pub(super) struct Turns {
    point: Arc<Point>,
    /// The watcher's ticket, the start, and when the server last sent something.
    open: Option<(usize, Micros, Option<Micros>)>,
}

impl Turns {
    fn asked(&mut self) {
        if !matches!(self.open, Some((_, _, None))) {
            self.end();
            let start = clock();
            self.open = Some((self.point.watcher.began(&self.call(start, start)), start, None));
        }
    }

    fn answered(&mut self) {
        let now = clock();
        match &mut self.open {
            Some((_, _, Some(last))) if now - *last > LONGEST_GAP => self.end(),
            Some((_, _, last)) => *last = Some(now),
            None => {}
        }
    }

    pub fn end(&mut self) {
        if let Some((ticket, start, answered)) = self.open.take() {
            self.point.watcher.ended(ticket, self.call(start, answered.unwrap_or_else(clock)));
        }
    }

    fn call(&self, start: Micros, end: Micros) -> Call {
        Call { link: self.point.link, start, end, ending: Ending::Passed, ..Call::default() }
    }
}

/// The client's side, so that what a control adds counts as time behind the tap.
struct Timed {
    client: TcpStream,
    turns: Arc<Mutex<Turns>>,
}

impl AsyncRead for Timed {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.client).poll_read(context, buffer))?;
        if buffer.filled().len() > before {
            lock(&self.turns).asked();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Timed {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        lock(&self.turns).answered();
        Pin::new(&mut self.client).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.client).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.client).poll_shutdown(context)
    }
}
