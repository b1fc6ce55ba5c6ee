//! Keeps the calls of one play, and tells when the components have come to rest.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use itertools::Itertools;

use crate::{
    proxy::taps::{Watcher, clock, lock},
    tap::{Call, Micros},
};

/// A call that a component makes after it has answered belongs to the same action, if it follows this soon.
const QUIET: Micros = 25_000;
/// A call that stays open for longer is a long poll, or hangs.
const PATIENCE: Micros = 3_000_000;
const POLL: Duration = Duration::from_millis(5);
/// Past this, calls are kept without their messages.
const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Journal(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    open: HashMap<usize, Call>,
    ended: Vec<Call>,
    tickets: usize,
    bytes: usize,
    last_activity: Micros,
}

impl Journal {
    pub async fn settle(&self) {
        let start = clock();
        let is_busy = || {
            let (pages, now) = (lock(&self.0), clock());
            // A byte relay's last turn stays open until the next.
            let is_awaited = |call: &Call| !call.method.is_empty() && now < call.start + PATIENCE;
            now < start + PATIENCE
                && (now < pages.last_activity.max(start) + QUIET || pages.open.values().any(is_awaited))
        };
        while is_busy() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// The calls since the last time, in order. Those that are still open count as unanswered.
    pub fn take(&self) -> Vec<Call> {
        let pages = &mut *lock(&self.0);
        pages.bytes = 0;
        let open = pages.open.drain().map(|(_, call)| Call { end: clock(), ..call });
        open.chain(pages.ended.drain(..)).sorted_by_key(|call| call.start).collect()
    }
}

impl Watcher for Journal {
    fn keeps_messages(&self) -> bool {
        true
    }

    fn began(&self, call: &Call) -> usize {
        let pages = &mut *lock(&self.0);
        pages.tickets += 1;
        pages.last_activity = clock();
        pages.open.insert(pages.tickets, call.clone());
        pages.tickets
    }

    fn ended(&self, ticket: usize, call: Call) {
        let pages = &mut *lock(&self.0);
        if pages.open.remove(&ticket).is_some() {
            pages.last_activity = clock();
            pages.bytes += call.request.iter().chain(&call.answer).map(|message| message.body.len()).sum::<usize>();
            pages.ended.push(if pages.bytes > MOST_BYTES {
                Call { request: None, answer: None, ..call }
            } else {
                call
            });
        }
    }
}
