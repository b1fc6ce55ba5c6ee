//! A body on its way through a tap: streamed, paced if a control says so, and copied if a watcher wants it.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::{
    HeaderMap,
    body::{Body, Frame, Incoming, SizeHint},
};
use tokio::time::{Sleep, sleep_until};

use super::shaping::Bandwidth;
use crate::tap::Message;

/// Larger bodies pass, but their values are not looked at.
const LARGEST_COPY: usize = 4 << 20;

pub type Failure = Box<dyn std::error::Error + Send + Sync>;
pub type Content = Either<Incoming, Full<Bytes>>;

pub enum Passage {
    Whole(Option<Message>),
    SenderFailed,
    ReceiverLeft,
}

pub struct Passing {
    content: Content,
    copy: Option<Message>,
    bandwidth: Option<Bandwidth>,
    held: Option<(Pin<Box<Sleep>>, Frame<Bytes>)>,
    /// Whether the content came whole, once it has ended.
    came_whole: Option<bool>,
    report: Option<Box<dyn FnOnce(Passage) + Send>>,
}

impl Passing {
    /// It is copied if `headers` are given. `report` is called when it is dropped.
    pub fn new(
        content: Content,
        headers: Option<&HeaderMap>,
        bandwidth: Option<Bandwidth>,
        report: impl FnOnce(Passage) + Send + 'static,
    ) -> Self {
        let copy = headers.map(|headers| Message { headers: headers.into(), body: Vec::new() });
        Self { content, copy, bandwidth, held: None, came_whole: None, report: Some(Box::new(report)) }
    }
}

impl Body for Passing {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Failure>>> {
        let this = self.get_mut();
        loop {
            if let Some((crossing, _)) = &mut this.held {
                ready!(crossing.as_mut().poll(context));
                return Poll::Ready(this.held.take().map(|(_, frame)| Ok(frame)));
            }
            let frame = match ready!(Pin::new(&mut this.content).poll_frame(context)) {
                Some(Ok(frame)) if frame.is_data() => frame,
                last => {
                    this.came_whole = Some(!matches!(last, Some(Err(_))));
                    return Poll::Ready(last);
                }
            };
            let data = frame.data_ref().map_or(&[][..], |data| data);
            this.copy.take_if(|copy| copy.body.len() + data.len() > LARGEST_COPY);
            if let Some(copy) = &mut this.copy {
                copy.body.extend_from_slice(data);
            }
            match &this.bandwidth {
                Some(link) => this.held = Some((Box::pin(sleep_until(link.book(data.len()))), frame)),
                None => return Poll::Ready(Some(Ok(frame))),
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.held.is_none() && self.content.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.content.size_hint()
    }
}

impl Drop for Passing {
    fn drop(&mut self) {
        let passage = match self.came_whole {
            Some(false) => Passage::SenderFailed,
            None if !self.is_end_stream() => Passage::ReceiverLeft,
            _ => Passage::Whole(self.copy.take()),
        };
        if let Some(report) = self.report.take() {
            report(passage);
        }
    }
}
