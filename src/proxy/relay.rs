//! Passes one request on, and copies both directions into the log.
//!
//! hudsucker's own forwarding cannot tell that a client gave up, and its WebSocket relay breaks
//! subprotocols and compression, so this answers every request but CONNECT itself.

use std::{
    future::ready,
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, Limited};
use hudsucker::{Body, HttpContext, HttpHandler, RequestOrResponse};
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode, Version,
    body::{Body as HttpBody, Frame, Incoming, SizeHint},
    header::{self, HeaderValue},
    upgrade::OnUpgrade,
};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::Role},
};

use super::{
    Upstream,
    traffic::{Entry, Traffic},
};
use crate::value::content::LARGEST_BODY;

/// Services of the browser that cannot be switched off are pointed here.
pub const REFUSED_HOST: &str = "refused.invalid";

#[derive(Clone)]
pub struct Relay {
    pub upstream: Upstream,
    pub traffic: Arc<Traffic>,
}

impl HttpHandler for Relay {
    async fn handle_request(&mut self, context: &HttpContext, request: Request<Body>) -> RequestOrResponse {
        if request.method() == Method::CONNECT {
            return request.into();
        }
        if is_browsers_own(&request) {
            return bare(StatusCode::FORBIDDEN).into();
        }
        let mut entry = self.traffic.begin(context.client_addr, &request);
        match self.forward(request, &mut entry).await {
            Ok((mut response, browser_side)) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
                tokio::spawn(relay_messages(browser_side, hyper::upgrade::on(&mut response), entry));
                response.map(|_| Body::empty())
            }
            Ok((response, _)) => response.map(|body| Body::from(Tee { body, entry }.boxed())),
            Err(error) => {
                entry.fail(error);
                bare(StatusCode::BAD_GATEWAY)
            }
        }
        .into()
    }
}

impl Relay {
    async fn forward(
        &self,
        request: Request<Body>,
        entry: &mut Entry,
    ) -> Result<(Response<Incoming>, Option<OnUpgrade>), String> {
        let (mut head, body) = request.into_parts();
        let browser_side = head.extensions.remove::<OnUpgrade>();
        let too_large = || format!("the request's body is cut short, or over {} MiB", LARGEST_BODY >> 20);
        let body = Limited::new(body, LARGEST_BODY).collect().await.map_err(|_| too_large())?.to_bytes();
        entry.sent(body.clone());
        head.version = Version::HTTP_11;
        head.headers = as_http1(&head.headers);
        // Compressed messages could not be read.
        head.headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        let mut response = self.upstream.send(Request::from_parts(head, body)).await?;
        entry.answered(&response);
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            // The browser may keep its connection to the proxy whatever the app does with its own.
            *response.version_mut() = Version::HTTP_11;
            response.headers_mut().remove(header::CONNECTION);
        }
        Ok((response, browser_side))
    }
}

fn is_browsers_own(request: &Request<Body>) -> bool {
    let has = |name: &str, value: &str| request.headers().get(name).is_some_and(|actual| actual == value);
    request.uri().host() == Some(REFUSED_HOST) || (has("sec-fetch-site", "none") && has("sec-fetch-dest", "empty"))
}

/// Keeps the order. HTTP/2 sends a header for each cookie, and HTTP/1.1 allows only one.
fn as_http1(headers: &HeaderMap) -> HeaderMap {
    let passed_on = headers.iter().filter(|(name, _)| *name != "proxy-connection");
    let mut headers: HeaderMap = passed_on.map(|(name, value)| (name.clone(), value.clone())).collect();
    let cookies: Vec<_> = headers.get_all(header::COOKIE).iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1
        && let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..]))
    {
        headers.insert(header::COOKIE, joined);
    }
    headers
}

/// Passes a WebSocket's messages on until either side closes. Each side's pings are answered here.
async fn relay_messages(browser: Option<OnUpgrade>, app: OnUpgrade, entry: Entry) -> Option<()> {
    let (browser, app) = tokio::try_join!(browser?, app).ok()?;
    let socket = |upgraded, role| WebSocketStream::from_raw_socket(TokioIo::new(upgraded), role, None);
    let (to_browser, from_browser) = socket(browser, Role::Server).await.split();
    let (to_app, from_app) = socket(app, Role::Client).await.split();
    let entry = Mutex::new(entry);
    let note = |is_browsers: bool, message: &Message| {
        if message.is_text() || message.is_binary() {
            let mut entry = entry.lock().unwrap_or_else(PoisonError::into_inner);
            entry.passed(is_browsers, message.is_binary(), message.clone().into_data());
        }
        ready(!message.is_ping() && !message.is_pong())
    };
    tokio::select! {
        ended = from_browser.try_filter(|message| note(true, message)).forward(to_app) => ended.ok(),
        ended = from_app.try_filter(|message| note(false, message)).forward(to_browser) => ended.ok(),
    }
}

fn bare(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}

/// A response body that logs what passes through it. Dropping it ends the entry.
struct Tee {
    body: Incoming,
    entry: Entry,
}

impl HttpBody for Tee {
    type Data = Bytes;
    type Error = hudsucker::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        match &frame {
            Some(Ok(frame)) => frame.data_ref().into_iter().for_each(|data| self.entry.received(data)),
            Some(Err(_)) => self.entry.fail("its answer broke off".to_owned()),
            None => {}
        }
        Poll::Ready(frame.map(|frame| Ok(frame?)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
