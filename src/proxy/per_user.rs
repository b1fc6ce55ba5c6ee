//! Gives each virtual user a proxy port of its own, behind which all its connections share one slow link.
//!
//! Responses and tunnels pass as bytes, so TLS stays between the load tool and the app.

use std::{
    io,
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use fastrand::Rng;
use hyper::Uri;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};

use super::shaping::{self, Bandwidth, Shape};

const LONGEST_HEAD: usize = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);
const PIPE_BYTES: usize = 64 << 10;
/// An exchange passes a timer each way. Timers count whole milliseconds, which makes each about one late.
const TIMER_LATENESS: Duration = Duration::from_millis(2);

/// What each user gets.
#[derive(Clone)]
pub struct Link {
    /// Drawn once for each exchange.
    pub wait: Arc<dyn Fn(&mut Rng) -> Duration + Send + Sync>,
    /// For both directions together.
    pub bytes_per_second: u64,
}

/// Whoever connects to `port` reads one line: the port of a new HTTP proxy. All listen on loopback until this is dropped.
pub struct UserProxies {
    pub port: u16,
    server: JoinHandle<()>,
}

/// A request's head, as the app is to get it.
struct Head {
    /// The host and port.
    destination: String,
    is_tunnel: bool,
    bytes: Vec<u8>,
    body_length: u64,
}

impl UserProxies {
    pub async fn start(link: Link) -> io::Result<Self> {
        let (listener, port) = listen().await?;
        let server = tokio::spawn(accept(listener, move |user| serve_user(user, link.clone())));
        Ok(Self { port, server })
    }
}

impl Drop for UserProxies {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Link {
    /// The client begins an exchange when it sends after the server has. All that it sends in it is equally late.
    fn shapes(&self, bandwidth: &Bandwidth) -> [Shape; 2] {
        let server_spoke = Arc::new(AtomicBool::new(true));
        let (is_new, draw, mut random) = (Arc::clone(&server_spoke), Arc::clone(&self.wait), Rng::new());
        let mut wait = Duration::ZERO;
        let out = Shape::delayed(move || {
            if is_new.swap(false, Ordering::Relaxed) {
                wait = draw(&mut random).saturating_sub(TIMER_LATENESS);
            }
            wait
        });
        let back = Shape::delayed(move || {
            server_spoke.store(true, Ordering::Relaxed);
            Duration::ZERO
        });
        [out, back].map(|shape| shape.limited(Some(bandwidth.clone())))
    }
}

async fn listen() -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

/// Its connections end with it. One that fails is closed, which its client reports.
async fn accept<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(serve(stream))),
            Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn serve_user(mut user: TcpStream, link: Link) -> io::Result<()> {
    let (listener, port) = listen().await?;
    user.write_all(format!("{port}\n").as_bytes()).await?;
    drop(user);
    let bandwidth = Bandwidth::new(link.bytes_per_second);
    accept(listener, move |client| serve_connection(client, link.shapes(&bandwidth))).await;
    Ok(())
}

async fn serve_connection(client: TcpStream, [out, back]: [Shape; 2]) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut client = BufReader::new(client);
    let head = match Head::read(&mut client).await {
        Ok(Some(head)) => head,
        Ok(None) => return Ok(()),
        Err(cause) => return refuse(client, "400 Bad Request", &cause.to_string()).await,
    };
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&head.destination)).await;
    let server = match connected.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
        Ok(server) => server,
        Err(cause) => {
            return refuse(client, "502 Bad Gateway", &format!("cannot reach {}: {cause}", head.destination)).await;
        }
    };
    server.set_nodelay(true)?;
    if head.is_tunnel {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        return shaping::relay(client, server, out, back).await;
    }
    let ((from_client, to_client), (from_server, to_server)) = (tokio::io::split(client), server.into_split());
    let (to_link, requests) = tokio::io::duplex(PIPE_BYTES);
    let forward = forward_requests(head, BufReader::new(from_client), to_link);
    // A server may answer and close before it has read the whole request. Its answer must still arrive.
    let send = async { Ok(tokio::join!(forward, shaping::copy(requests, to_server, out))) };
    tokio::try_join!(send, shaping::copy(from_server, to_client, back)).map(drop)
}

async fn refuse(mut client: impl AsyncWrite + Unpin, status: &str, reason: &str) -> io::Result<()> {
    let text = format!("loadsmith's network proxy: {reason}\n");
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n", text.len());
    client.write_all(format!("{head}Connection: close\r\n\r\n{text}").as_bytes()).await
}

async fn forward_requests(
    mut head: Head,
    mut from: impl AsyncBufRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    loop {
        to.write_all(&head.bytes).await?;
        tokio::io::copy_buf(&mut (&mut from).take(head.body_length), &mut to).await?;
        // JMeter keeps a connection for each destination.
        match Head::read(&mut from).await? {
            Some(next) if next.destination == head.destination && !next.is_tunnel => head = next,
            _ => return Ok(()),
        }
    }
}

impl Head {
    /// `None` if the client has closed the connection.
    async fn read(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Self>> {
        let (mut text, mut lines) = (Vec::new(), 0);
        let mut from = from.take(LONGEST_HEAD as u64);
        while !text.ends_with(b"\r\n\r\n") {
            if from.read_until(b'\n', &mut text).await? == 0 {
                return if text.is_empty() { Ok(None) } else { Err(io::Error::other("the head has no end")) };
            }
            lines += 1;
        }
        Self::parse(&text, lines).map(Some).map_err(io::Error::other)
    }

    fn parse(text: &[u8], lines: usize) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let mut headers = vec![httparse::EMPTY_HEADER; lines];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(text)?;
        let (method, target) = request.method.zip(request.path).ok_or("there is no request line")?;
        let is_tunnel = method == "CONNECT";
        let address = if is_tunnel { Some(target) } else { target.strip_prefix("http://") };
        let address = address.ok_or("the request names no http:// URL")?;
        let (authority, path) = address.split_at(address.find(['/', '?']).unwrap_or(address.len()));
        let authority: Uri = authority.parse()?;
        let destination = format!("{}:{}", authority.host().unwrap_or_default(), authority.port_u16().unwrap_or(80));

        let (slash, version) = (if path.starts_with('/') { "" } else { "/" }, request.version.unwrap_or(1));
        let mut bytes = format!("{method} {slash}{path} HTTP/1.{version}\r\n").into_bytes();
        let mut body_length = 0;
        for httparse::Header { name, value } in request.headers.iter() {
            match name.to_ascii_lowercase().as_str() {
                "proxy-connection" => continue,
                "transfer-encoding" => return Err("a request's body needs a Content-Length".into()),
                "content-length" => body_length = str::from_utf8(value)?.parse()?,
                _ => {}
            }
            bytes.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        bytes.extend(b"\r\n");
        Ok(Self { destination, is_tunnel, bytes, body_length })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Mutex, atomic::AtomicU64};

    use statrs::statistics::Statistics;
    use tokio::time::Instant;

    use super::*;
    use crate::{environment::Condition, network::Wait};

    #[tokio::test]
    async fn requests_reach_the_app_as_they_would_without_a_proxy() {
        let sent = "POST http://shop:81/a?b=http://c HTTP/1.1\r\nHost: shop:81\r\nProxy-Connection: Keep-Alive\r\n\
                    content-LENGTH: 18\r\n\r\nGET http://x/ \r\n\r\nGET http://shop:81?q HTTP/1.1\r\n\r\n\
                    GET http://elsewhere/ HTTP/1.1\r\n\r\n";
        let (mut from, mut received) = (sent.as_bytes(), Vec::new());
        let head = Head::read(&mut from).await.unwrap().unwrap();
        assert_eq!(head.destination, "shop:81");
        forward_requests(head, from, &mut received).await.unwrap();
        let expected = "POST /a?b=http://c HTTP/1.1\r\nHost: shop:81\r\ncontent-LENGTH: 18\r\n\r\n\
                        GET http://x/ \r\n\r\nGET /?q HTTP/1.1\r\n\r\n";
        assert_eq!(String::from_utf8(received).unwrap(), expected);
    }

    #[tokio::test(start_paused = true)]
    async fn an_exchange_waits_once_however_many_pieces_it_has() {
        let draws = AtomicU64::new(1);
        let wait = Arc::new(move |_: &mut Rng| Duration::from_secs(draws.fetch_add(1, Ordering::Relaxed)));
        let [out, back] = Link { wait, bytes_per_second: 0 }.shapes(&Bandwidth::new(1 << 30));
        let (mut server, far) = tokio::io::duplex(1);
        let mut client = shaping::wrap(far, out, back);
        for seconds in [1.0, 2.0, 3.0] {
            let (start, mut heard) = (Instant::now(), [0; 2]);
            for piece in [b"a", b"b"] {
                client.write_all(piece).await.unwrap();
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            server.read_exact(&mut heard).await.unwrap();
            server.write_all(&heard).await.unwrap();
            client.read_exact(&mut heard).await.unwrap();
            assert!((start.elapsed().as_secs_f64() - seconds).abs() < 0.02, "{:?}", start.elapsed());
        }
    }

    /// The clock is paused, so this holds on any machine. `scripts/bench network` measures the same in real time.
    #[tokio::test(start_paused = true)]
    async fn delays_have_the_mean_and_deviation_of_the_model() {
        for (rate, stations, lambda) in [(12, 10, 62.3), (6, 5, 70.0), (6, 50, 5.4)] {
            let Wait { mean_us, sd_us, fit, .. } = Wait::under(Condition { rate, stations, lambda }).unwrap();
            let seeded = Mutex::new(Rng::with_seed(1));
            let wait =
                Arc::new(move |_: &mut Rng| Duration::from_micros(fit.draw_us(&mut seeded.lock().unwrap()) as u64));
            let [out, back] = Link { wait, bytes_per_second: 0 }.shapes(&Bandwidth::new(1 << 20));
            let (mut server, far) = tokio::io::duplex(1);
            let (mut client, mut delays) = (shaping::wrap(far, out, back), Vec::new());
            for _ in 0..5000 {
                let start = Instant::now();
                client.write_u8(1).await.unwrap();
                let heard = server.read_u8().await.unwrap();
                server.write_u8(heard).await.unwrap();
                client.read_u8().await.unwrap();
                delays.push(start.elapsed().as_secs_f64() * 1e6);
            }
            let errors = [(&delays).mean() / mean_us - 1.0, (&delays).std_dev() / sd_us - 1.0];
            println!("{mean_us:.0} us: {errors:.3?}");
            assert!(errors.iter().all(|error| error.abs() < 0.1), "{mean_us}: {errors:?}");
        }
    }
}
