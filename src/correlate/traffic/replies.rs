//! Responses are decoded and parsed on demand, and only the latest are kept so, which bounds the memory.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::{Rc, Weak},
};

use url::Url;

use crate::{
    recording::{Bodies, BodyId, Response},
    value::{Headers, Reply},
};

const MOST_BYTES: usize = 64 << 20;
/// What parsing makes of one byte of HTML or JSON, roughly.
const PARSED_BYTES: usize = 8;
const BYTES_BESIDE_THE_BODY: usize = 4096;

pub struct Replies<'a> {
    pub bodies: &'a Bodies,
    /// The oldest first, each with its size.
    open: RefCell<VecDeque<(Rc<Reply>, usize)>>,
    bytes: Cell<usize>,
}

/// A response whose body is not at hand.
pub struct ClosedReply<'a> {
    pub url: Url,
    pub status: u16,
    pub headers: &'a Headers,
    body: Option<&'a BodyId>,
    replies: &'a Replies<'a>,
    opened: RefCell<Weak<Reply>>,
}

impl<'a> Replies<'a> {
    pub fn new(bodies: &'a Bodies) -> Self {
        Self { bodies, open: RefCell::default(), bytes: Cell::new(0) }
    }

    pub fn closed(&'a self, url: Url, response: &'a Response) -> ClosedReply<'a> {
        // Ranges are not replayed.
        let status = if response.status == 206 { 200 } else { response.status };
        let (headers, body) = (&response.headers, response.body.as_ref());
        ClosedReply { url, status, headers, body, replies: self, opened: RefCell::default() }
    }

    fn keep(&self, reply: Rc<Reply>) {
        let is_parsed = !reply.headers.media_type().ends_with("script");
        let size = BYTES_BESIDE_THE_BODY + reply.text().len() * if is_parsed { PARSED_BYTES } else { 2 };
        let mut open = self.open.borrow_mut();
        while let Some((_, freed)) = open.pop_front_if(|_| self.bytes.get() > MOST_BYTES) {
            self.bytes.update(|bytes| bytes - freed);
        }
        open.push_back((reply, size));
        self.bytes.update(|bytes| bytes + size);
    }
}

impl ClosedReply<'_> {
    pub fn open(&self) -> Rc<Reply> {
        let known = self.opened.borrow().upgrade();
        known.unwrap_or_else(|| {
            let body = self.replies.bodies.get(self.body);
            let reply = Rc::new(Reply::new(self.url.clone(), self.status, self.headers.clone(), body));
            self.opened.replace(Rc::downgrade(&reply));
            self.replies.keep(Rc::clone(&reply));
            reply
        })
    }

    pub fn has_body(&self) -> bool {
        self.body.is_some()
    }

    pub fn is_html(&self) -> bool {
        self.headers.media_type().contains("html") && self.open().is_html()
    }
}
