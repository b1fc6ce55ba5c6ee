//! The proxy's log, and waiting for it to go quiet.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use hyper::{Request, Response};
use tokio::{sync::Notify, time::Instant};

use super::kept::Kept;
use crate::value::{Events, Headers, content::LARGEST_BODY};

/// A page that has sent nothing for this long is not about to, unless a timer wakes it.
const QUIET: Duration = Duration::from_millis(50);

/// A request that stays open this long is a long poll or a stream, and its path is not waited for again.
const PATIENCE: Duration = Duration::from_secs(5);

/// A page that never goes quiet is given up on after this long.
const LONGEST_SETTLING: Duration = Duration::from_secs(10);

/// Microseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

#[derive(Clone, Debug)]
pub struct Captured {
    pub started: i64,
    pub ended: Option<i64>,
    pub client: SocketAddr,
    pub method: String,
    pub uri: hyper::Uri,
    pub headers: Headers,
    pub body: Bytes,
    pub answer: Option<Answer>,
    pub error: Option<String>,
    pub messages: Vec<Passed>,
}

/// A WebSocket's message, or a stream's event.
#[derive(Clone, Debug)]
pub struct Passed {
    pub time: i64,
    pub from_browser: bool,
    pub binary: bool,
    pub body: Bytes,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub began: i64,
    pub version: hyper::Version,
    pub status: u16,
    pub headers: Headers,
    /// Empty for media, for streams, and past the size limit.
    pub body: Bytes,
}

#[derive(Default)]
pub struct Traffic {
    log: Mutex<Log>,
    changed: Notify,
}

#[derive(Default)]
struct Log {
    captured: Vec<Captured>,
    /// The entries that are waited for, with when each began.
    awaited: BTreeMap<usize, Instant>,
    endless_paths: HashSet<String>,
    /// By path.
    latest_bodies: HashMap<String, Bytes>,
    last_activity: Option<Instant>,
}

impl Traffic {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn begin<B>(self: &Arc<Self>, client: SocketAddr, request: &Request<B>) -> Entry {
        let mut log = self.log();
        let index = log.captured.len();
        let headers = Headers::from(request.headers());
        let is_stream = headers.get("accept") == Some("text/event-stream") || headers.get("upgrade").is_some();
        if !is_stream && !log.endless_paths.contains(request.uri().path()) {
            log.awaited.insert(index, Instant::now());
        }
        log.captured.push(Captured {
            started: now(),
            ended: None,
            client,
            method: request.method().to_string(),
            uri: request.uri().clone(),
            headers,
            body: Bytes::new(),
            answer: None,
            error: None,
            messages: Vec::new(),
        });
        Entry { traffic: Arc::clone(self), index, received: None, events: None, message_bytes: 0 }
    }

    /// Counts as activity, for a step that may have made the page send something.
    pub fn expect_activity(&self) {
        self.log().last_activity = Some(Instant::now());
    }

    pub fn last_activity(&self) -> Option<Instant> {
        self.log().last_activity
    }

    /// Returns once nothing is in flight and nothing has happened for a moment.
    pub async fn settle(&self) {
        let deadline = Instant::now() + LONGEST_SETTLING;
        loop {
            let changed = self.changed.notified();
            let Some(until) = self.log().unsettled_until().filter(|_| Instant::now() < deadline) else { return };
            let _ = tokio::time::timeout_at(until.min(deadline), changed).await;
        }
    }

    /// Returns once the answer to a request for a page has broken off, among the entries from `first` on.
    pub async fn page_broke_off(&self, first: usize) {
        let is_broken = |captured: &Captured| {
            let is_page = captured.headers.is_for_a_window().unwrap_or_else(|| captured.headers.is_navigation());
            captured.error.is_some() && captured.answer.is_some() && is_page
        };
        while !self.log().captured[first..].iter().any(is_broken) {
            tokio::time::sleep(QUIET * 10).await;
        }
    }

    /// The entries from `first` on.
    pub fn since(&self, first: usize) -> Vec<Captured> {
        self.log().captured[first..].to_vec()
    }
}

impl Log {
    fn unsettled_until(&mut self) -> Option<Instant> {
        let now = Instant::now();
        while let Some(oldest) = self.awaited.first_entry() {
            if *oldest.get() + PATIENCE > now {
                return Some(*oldest.get() + PATIENCE);
            }
            let (index, _) = oldest.remove_entry();
            self.endless_paths.insert(self.captured[index].uri.path().to_owned());
        }
        self.last_activity.map(|last| last + QUIET).filter(|quiet| *quiet > now)
    }
}

/// One exchange in the log. Dropping it marks the end, also where the browser gave up.
pub(super) struct Entry {
    traffic: Arc<Traffic>,
    index: usize,
    /// The response's body so far, while it is being kept.
    received: Option<Kept>,
    events: Option<Events>,
    message_bytes: usize,
}

impl Entry {
    pub fn sent(&self, body: Bytes) {
        self.traffic.log().captured[self.index].body = body;
    }

    pub fn fail(&self, error: String) {
        self.traffic.log().captured[self.index].error = Some(error);
    }

    pub fn answered<B>(&mut self, response: &Response<B>) {
        let headers = Headers::from(response.headers());
        // Events that answer a write are no subscription, and come to an end.
        if headers.is_stream() && self.traffic.log().captured[self.index].method == "GET" {
            self.stop_waiting();
            self.events = headers.is_event_stream().then(Events::default);
        } else if !headers.is_media() {
            let length = headers.get("content-length").and_then(|length| length.parse().ok());
            let log = self.traffic.log();
            self.received =
                Some(Kept::new(log.latest_bodies.get(log.captured[self.index].uri.path()).cloned(), length));
        }
        let (version, status) = (response.version(), response.status().as_u16());
        self.traffic.log().captured[self.index].answer =
            Some(Answer { began: now(), version, status, headers, body: Bytes::new() });
    }

    /// Messages are kept up to the size of one body.
    pub fn passed(&mut self, from_browser: bool, binary: bool, body: Bytes) {
        self.message_bytes += body.len() + size_of::<Passed>();
        if self.message_bytes <= LARGEST_BODY {
            let mut log = self.traffic.log();
            log.captured[self.index].messages.push(Passed { time: now(), from_browser, binary, body });
            // What the app pushes may never end, so only the page's own messages hold up the next step.
            if from_browser {
                log.last_activity = Some(Instant::now());
            }
        }
    }

    pub fn received(&mut self, data: &[u8]) {
        for event in self.events.as_mut().map(|events| events.feed(data)).unwrap_or_default() {
            self.passed(false, false, event.into());
        }
        self.received = self.received.take().and_then(|kept| kept.with(data));
    }

    fn stop_waiting(&self) {
        let mut log = self.traffic.log();
        // Pages act on what scripts, styles and data bring, and not on a picture.
        let Captured { headers, answer, .. } = &log.captured[self.index];
        let is_media = headers.get("accept").is_some_and(|accept| accept.starts_with("image/"))
            || answer.as_ref().is_some_and(|answer| answer.headers.is_media());
        if log.awaited.remove(&self.index).is_some() && !is_media {
            log.last_activity = Some(Instant::now());
        }
        self.traffic.changed.notify_waiters();
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        {
            let log = &mut *self.traffic.log();
            let captured = &mut log.captured[self.index];
            captured.ended = Some(now());
            if let Some((answer, kept)) = captured.answer.as_mut().zip(self.received.take()) {
                answer.body = kept.into_bytes();
                if !answer.body.is_empty() {
                    log.latest_bodies.insert(captured.uri.path().to_owned(), answer.body.clone());
                }
            }
        }
        self.stop_waiting();
    }
}
