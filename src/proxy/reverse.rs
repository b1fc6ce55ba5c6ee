//! A tap's reverse proxy. Each client connection has one upstream connection, as it would have without the tap.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::{
    Request, Response, StatusCode, Uri,
    body::Incoming,
    client::conn::http1::{self as client, SendRequest},
    header::{self, HeaderValue},
    server::conn::http1 as server,
    service::service_fn,
    upgrade::OnUpgrade,
};
use hyper_rustls::HttpsConnector;
use hyper_util::rt::TokioIo;
use serde_json::Value as Json;
use tokio::net::TcpStream;
use tower_service::Service;

use super::{
    detour,
    passing::{Content, Failure, Passage, Passing},
    shaping::{self, Shape},
    taps::{Active, Effects, Point, clock, lock},
};
use crate::{
    tap::{Call, Control, Ending, Message, trace},
    value::{
        Headers,
        content::{LARGEST_BODY, decompress},
    },
};

/// hyper's default of 100 would refuse messages that the two components accept.
const MOST_HEADERS: usize = 500;

pub(super) type Connector = HttpsConnector<detour::Connector>;

pub(super) async fn connect(
    point: &Point,
    mut connector: Connector,
) -> Result<<Connector as Service<Uri>>::Response, Failure> {
    let scheme = if point.upstream.scheme() == "https" { "https" } else { "http" };
    connector.call(format!("{scheme}://{}", point.upstream.authority()).parse()?).await
}

pub(super) async fn serve(client: TcpStream, point: Arc<Point>, connector: Connector) {
    let connection = Arc::new(Connection { point, connector, sender: Mutex::new(None) });
    let service = service_fn(|request| Arc::clone(&connection).pass(request));
    let mut builder = server::Builder::new();
    builder.preserve_header_case(true).auto_date_header(false).max_headers(MOST_HEADERS);
    let _ = builder.serve_connection(TokioIo::new(client), service).with_upgrades().await;
}

struct Connection {
    point: Arc<Point>,
    connector: Connector,
    sender: Mutex<Option<SendRequest<Passing>>>,
}

impl Connection {
    /// An error closes the client's connection, which is what a failing upstream would have done.
    async fn pass(self: Arc<Self>, mut request: Request<Incoming>) -> Result<Response<Passing>, Failure> {
        let mut entry = Entry::begin(&self.point, &request);
        let effects = self.point.effects(request.method().as_str(), request.uri().path());
        let keeps = self.point.watcher.keeps_messages();
        let client_side = request.extensions_mut().remove::<OnUpgrade>();
        let (head, body) = request.into_parts();
        let sent = entry.request.clone();
        let note = move |passage| {
            if let (Some(sent), Passage::Whole(message)) = (sent, passage) {
                *lock(&sent) = message;
            }
        };
        let body = Passing::new(Either::Left(body), keeps.then_some(&head.headers), effects.bandwidth.clone(), note);

        let answer = self.answer(Request::from_parts(head, body), &effects).await;
        let mut response = answer.inspect_err(|_| entry.call.ending = Ending::Broken)?;
        let status = response.status();
        if let Some(client_side) = client_side.filter(|_| status == StatusCode::SWITCHING_PROTOCOLS) {
            tokio::spawn(join(client_side, hyper::upgrade::on(&mut response), effects.bandwidth.clone()));
        }
        let (head, content) = response.into_parts();
        let kind = head.headers.get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        // A stream has no end to wait for.
        let entry = if kind.starts_with(b"text/event-stream") {
            entry.end(status, Passage::Whole(None));
            None
        } else {
            Some(entry)
        };
        let note = move |passage| entry.into_iter().next().map_or((), |entry| entry.end(status, passage));
        let body = Passing::new(content, keeps.then_some(&head.headers), effects.bandwidth, note);
        Ok(Response::from_parts(head, body))
    }

    async fn answer(&self, mut request: Request<Passing>, effects: &Effects) -> Result<Response<Content>, Failure> {
        if !effects.delay.is_zero() {
            tokio::time::sleep(effects.delay).await;
        }
        match effects.change.as_deref() {
            None => Ok(self.forward(request).await?.map(Either::Left)),
            Some(active) if !active.control.set.is_empty() => with_values(self.forward(request).await?, active).await,
            Some(Active { control, .. }) => {
                while request.body_mut().frame().await.transpose()?.is_some() {}
                if control.drop { Err("dropped by a control".into()) } else { own_answer(control) }
            }
        }
    }

    async fn forward(&self, mut request: Request<Passing>) -> Result<Response<Incoming>, Failure> {
        if self.point.tap.rewrite_host {
            request.headers_mut().insert(header::HOST, self.point.upstream.authority().parse()?);
        }
        let kept = lock(&self.sender).take();
        if let Some(mut sender) = kept
            && sender.ready().await.is_ok()
        {
            match sender.try_send_request(request).await {
                Ok(response) => return Ok(self.keep(sender, response)),
                // Only a request of which nothing was sent may be sent again.
                Err(mut error) => request = error.take_message().ok_or_else(|| error.into_error())?,
            }
        }
        let stream = connect(&self.point, self.connector.clone()).await?;
        let mut builder = client::Builder::new();
        let (mut sender, connection) =
            builder.preserve_header_case(true).max_headers(MOST_HEADERS).handshake(stream).await?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await?;
        Ok(self.keep(sender, response))
    }

    fn keep(&self, sender: SendRequest<Passing>, response: Response<Incoming>) -> Response<Incoming> {
        *lock(&self.sender) = Some(sender);
        response
    }
}

/// After an upgrade, such as to a WebSocket, only bytes pass.
async fn join(client: OnUpgrade, server: OnUpgrade, bandwidth: Option<shaping::Bandwidth>) -> Option<()> {
    let (client, server) = tokio::try_join!(client, server).ok()?;
    let shape = || Shape::default().limited(bandwidth.clone());
    shaping::relay(TokioIo::new(client), TokioIo::new(server), shape(), shape()).await.ok()
}

fn own_answer(control: &Control) -> Result<Response<Content>, Failure> {
    let body = control.body.clone().unwrap_or_default();
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&body).is_ok();
    let kind = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
    let response = Response::builder().status(control.status.unwrap_or(200)).header(header::CONTENT_TYPE, kind);
    Ok(response.body(Either::Right(body.into()))?)
}

/// An answer that has none of the fields passes as it is.
async fn with_values(response: Response<Incoming>, active: &Active) -> Result<Response<Content>, Failure> {
    let headers = Headers::from(response.headers());
    if !headers.media_type().contains("json") {
        return Ok(response.map(Either::Left));
    }
    let (mut head, body) = response.into_parts();
    let mut body = Limited::new(body, LARGEST_BODY).collect().await?.to_bytes();
    if let Some(mut json) = decompress(&headers, &body).ok().and_then(|text| serde_json::from_slice(&text).ok()) {
        let steps = |field: &str| field.replace("[]", ".[]");
        let set = |(field, value): (&String, &Json)| {
            set(&mut json, &steps(field).split('.').filter(|step| !step.is_empty()).collect::<Vec<_>>(), value)
        };
        if active.control.set.iter().map(set).sum::<usize>() > 0 {
            active.note_effect();
            body = Bytes::from(json.to_string());
            for stale in [header::CONTENT_LENGTH, header::CONTENT_ENCODING, header::TRANSFER_ENCODING] {
                head.headers.remove(stale);
            }
        }
    }
    Ok(Response::from_parts(head, Either::Right(Full::new(body))))
}

/// Returns how many places got the value.
fn set(json: &mut Json, steps: &[&str], value: &Json) -> usize {
    match steps {
        [] => {
            *json = value.clone();
            1
        }
        ["[]", rest @ ..] => json.as_array_mut().into_iter().flatten().map(|item| set(item, rest, value)).sum(),
        [key, rest @ ..] => json.get_mut(key).map_or(0, |inner| set(inner, rest, value)),
    }
}

/// Dropping it tells the watcher, also where the caller gave up.
struct Entry {
    point: Arc<Point>,
    ticket: Option<usize>,
    call: Call,
    request: Option<Arc<Mutex<Option<Message>>>>,
}

impl Entry {
    fn begin(point: &Arc<Point>, request: &Request<Incoming>) -> Self {
        let call = Call {
            link: point.link,
            start: clock(),
            method: request.method().as_str().to_owned(),
            target: request.uri().path_and_query().map_or("/", |target| target.as_str()).to_owned(),
            mark: request.headers().get(trace::HEADER).and_then(|header| trace::mark_in(header.to_str().ok()?)),
            ..Call::default()
        };
        let is_ignored = point.tap.ignore.iter().any(|pattern| pattern.matches(&call.method, call.path()));
        let ticket = (!is_ignored).then(|| point.watcher.began(&call));
        Self { point: Arc::clone(point), ticket, call, request: point.watcher.keeps_messages().then(Arc::default) }
    }

    fn end(mut self, status: StatusCode, passage: Passage) {
        (self.call.ending, self.call.answer) = match passage {
            Passage::Whole(answer) => (Ending::Status(status.as_u16()), answer),
            // A caller that wants only the status need not read the rest.
            Passage::ReceiverLeft => (Ending::Status(status.as_u16()), None),
            Passage::SenderFailed => (Ending::Broken, None),
        };
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            let request = self.request.as_ref().and_then(|request| lock(request).take());
            self.point.watcher.ended(ticket, Call { end: clock(), request, ..std::mem::take(&mut self.call) });
        }
    }
}
