//! Makes a byte stream behave like a slow link: bytes arrive late, in order, and at a limited rate.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream},
    sync::{Semaphore, mpsc},
    time::{Instant, sleep_until},
};

const LARGEST_PIECE: usize = 64 << 10;

/// A sender waits once this much is on its way, as it would for TCP's window.
const WINDOW: usize = 4 << 20;

/// A connection holds a shared link this long at a time, so that the others get their turns.
const TURN: Duration = Duration::from_millis(5);

/// The next turn is booked this early, so that a timer which fires late does not leave the link idle.
const BOOKING: Duration = Duration::from_millis(20);

/// A link's rate. Its clones share it.
#[derive(Clone, Debug)]
pub struct Bandwidth {
    bytes_per_second: u64,
    free_at: Arc<Mutex<Instant>>,
}

impl Bandwidth {
    /// A rate of 0 counts as 1.
    pub fn new(bytes_per_second: u64) -> Self {
        Self { bytes_per_second: bytes_per_second.max(1), free_at: Arc::new(Mutex::new(Instant::now())) }
    }

    /// How many bytes make one turn.
    pub fn turn(&self) -> usize {
        ((self.bytes_per_second as f64 * TURN.as_secs_f64()) as usize).clamp(1, LARGEST_PIECE)
    }

    /// Books the link after all who came before, and says when the last of `bytes` will have crossed it.
    pub fn book(&self, bytes: usize) -> Instant {
        let mut free_at = self.free_at.lock().unwrap_or_else(PoisonError::into_inner);
        *free_at = Instant::now().max(*free_at) + Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        *free_at
    }
}

/// What one direction of a connection does to its bytes. The default does nothing.
#[derive(Default)]
pub struct Shape {
    /// Asked once for each read from the sender. A piece never overtakes an earlier one.
    pub delay: Option<Box<dyn FnMut() -> Duration + Send>>,
    pub bandwidth: Option<Bandwidth>,
}

impl Shape {
    pub fn delayed(delay: impl FnMut() -> Duration + Send + 'static) -> Self {
        Self { delay: Some(Box::new(delay)), bandwidth: None }
    }

    pub fn limited(self, bandwidth: Option<Bandwidth>) -> Self {
        Self { bandwidth, ..self }
    }
}

/// Copies until `from` ends, then shuts `to` down. Delays overlap: ten pieces sent at once are late once.
pub async fn copy(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, shape: Shape) -> io::Result<()> {
    let Shape { mut delay, bandwidth } = shape;
    if delay.is_none() && bandwidth.is_none() {
        tokio::io::copy(&mut from, &mut to).await?;
        return to.shutdown().await;
    }
    let window = &Semaphore::new(WINDOW);
    let (queue, mut on_the_way) = mpsc::unbounded_channel();
    let send = async move {
        let mut buffer = Vec::with_capacity(LARGEST_PIECE);
        while from.read_buf(&mut buffer).await? > 0 {
            let late = delay.as_mut().map_or(Duration::ZERO, |delay| delay());
            for piece in buffer.chunks(bandwidth.as_ref().map_or(LARGEST_PIECE, Bandwidth::turn)) {
                let room = window.acquire_many(piece.len() as u32).await.map_err(io::Error::other)?;
                let crossed = bandwidth.as_ref().map_or_else(Instant::now, |link| link.book(piece.len()));
                let _ = queue.send((crossed + late, Bytes::copy_from_slice(piece), room));
                wait_until(crossed.checked_sub(BOOKING).unwrap_or(crossed)).await;
            }
            buffer.clear();
        }
        io::Result::Ok(())
    };
    let deliver = async {
        while let Some((due, piece, _room)) = on_the_way.recv().await {
            wait_until(due).await;
            to.write_all(&piece).await?;
            to.flush().await?;
        }
        to.shutdown().await
    };
    // What was read before the sender failed is still delivered.
    let (sent, ()) = tokio::try_join!(async { Ok(send.await) }, deliver)?;
    sent
}

/// A timer rounds up to the next millisecond even for a time that has passed.
pub async fn wait_until(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}

/// Joins two streams until both have ended or one fails. `out` shapes what the client sends, `back` the answers.
pub async fn relay(
    client: impl AsyncRead + AsyncWrite,
    server: impl AsyncRead + AsyncWrite,
    out: Shape,
    back: Shape,
) -> io::Result<()> {
    let (from_client, to_client) = tokio::io::split(client);
    let (from_server, to_server) = tokio::io::split(server);
    tokio::try_join!(copy(from_client, to_server, out), copy(from_server, to_client, back)).map(drop)
}

/// The stream to `server` as a client sees it through the link.
pub fn wrap(server: impl AsyncRead + AsyncWrite + Send + 'static, out: Shape, back: Shape) -> DuplexStream {
    let (near, far) = tokio::io::duplex(LARGEST_PIECE);
    tokio::spawn(relay(far, server, out, back));
    near
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn through(shape: Shape, pieces: &[Vec<u8>]) -> Vec<u8> {
        let (mut sender, from) = tokio::io::duplex(pieces[0].len());
        let mut received = Vec::new();
        let send = async move { sender.write_all(&pieces.concat()).await };
        tokio::try_join!(send, copy(from, &mut received, shape)).unwrap();
        received
    }

    #[tokio::test(start_paused = true)]
    async fn delays_overlap_and_keep_the_order() {
        let pieces: Vec<_> = (0..10).map(|number| vec![number; 100]).collect();
        let mut delays = [300, 100].into_iter().cycle().map(Duration::from_millis);
        let start = Instant::now();
        assert_eq!(through(Shape::delayed(move || delays.next().unwrap()), &pieces).await, pieces.concat());
        assert_eq!(start.elapsed().as_millis() / 10, 30);
    }

    #[tokio::test(start_paused = true)]
    async fn connections_share_a_bandwidth() {
        let (link, pieces) = (Bandwidth::new(100_000), [vec![7; 50_000]]);
        let start = Instant::now();
        let one = || async {
            assert_eq!(through(Shape::default().limited(Some(link.clone())), &pieces).await, pieces[0]);
            start.elapsed().as_millis()
        };
        let (first, second) = tokio::join!(one(), one());
        assert!((950..1010).contains(&first.min(second)) && (1000..1010).contains(&first.max(second)));
    }
}
