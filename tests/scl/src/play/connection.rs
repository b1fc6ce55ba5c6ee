//! One connection id: a thread that sends its requests in order.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::request::{Loopback, Message};
use super::response::Response;

/// How long one request and its reply may take.
const EXCHANGE_LIMIT: Duration = Duration::from_secs(30);

pub type Reply = Result<Response, Failure>;

pub enum Failure {
    Transport(io::Error),
    /// The script sent on a connection that the exchange before had closed.
    Closed,
}

/// Dropping it ends the thread and closes the socket.
pub struct Connection {
    queue: Sender<(Message, Sender<Reply>)>,
}

impl Connection {
    /// Connects with the first request, so that a refusal is that request's failure.
    pub fn on_demand(host: Loopback) -> io::Result<Self> {
        Self::start(move || TcpStream::connect(host.addresses()))
    }

    pub fn now(host: &Loopback) -> io::Result<Self> {
        let stream = TcpStream::connect(host.addresses())?;
        Self::start(move || Ok(stream))
    }

    fn start(connect: impl FnOnce() -> io::Result<TcpStream> + Send + 'static) -> io::Result<Self> {
        let (queue, requests) = mpsc::channel::<(Message, Sender<Reply>)>();
        thread::Builder::new().spawn(move || {
            let mut socket = Some(connect().map(Socket::buffered));
            for (message, reply_to) in requests {
                let reply = match socket.take() {
                    None => Err(Failure::Closed),
                    Some(Err(error)) => Err(Failure::Transport(error)),
                    Some(Ok(mut open)) => exchange(&mut open, &message)
                        .inspect(|response| socket = response.keeps_alive.then_some(Ok(open)))
                        .map_err(Failure::Transport),
                };
                // Nobody listens once the run has ended.
                _ = reply_to.send(reply);
            }
        })?;
        Ok(Self { queue })
    }

    pub fn send(&self, message: Message) -> Receiver<Reply> {
        let (reply_to, reply) = mpsc::channel();
        // If the thread is gone, the receiver reports that.
        _ = self.queue.send((message, reply_to));
        reply
    }
}

fn exchange(socket: &mut BufReader<Socket>, message: &Message) -> io::Result<Response> {
    let Socket { stream, deadline } = socket.get_mut();
    *deadline = Instant::now() + EXCHANGE_LIMIT;
    stream.set_write_timeout(Some(EXCHANGE_LIMIT))?;
    stream.write_all(&message.bytes)?;
    Response::read(socket, message)
}

/// A plain read time-out would never end a reply that keeps trickling.
struct Socket {
    stream: TcpStream,
    deadline: Instant,
}

impl Socket {
    fn buffered(stream: TcpStream) -> BufReader<Self> {
        BufReader::new(Self { stream, deadline: Instant::now() })
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.stream.set_read_timeout(Some(left))?;
        self.stream.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => io::ErrorKind::TimedOut.into(),
            _ => error,
        })
    }
}
