//! The WebDriver server that the program talks to. It gives each new browser a driver and a proxy of its own.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use fantoccini::wd::Capabilities;
use hyper::{Method, Request, StatusCode};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use url::Url;

use super::{
    http::{self, Answer},
    observed::{Marker, Observed},
    session::Session,
    stand_in::TEST_HEADER,
};
use crate::{
    Error, Result,
    browser::{Driver, Kind, Launch},
    proxy::{self, Proxy, Route, Upstream},
    recording::Bodies,
};

/// The path of the request that names a test or an action.
pub const MARKER: &str = "marker";

/// Dropping it ends the browsers.
pub struct Hub {
    pub url: Url,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

#[derive(Default)]
pub struct Seen {
    pub sessions: Vec<Observed>,
    pub markers: Vec<Marker>,
    /// Why a browser could not be started.
    pub refusal: Option<Error>,
}

struct Shared {
    launch: Launch,
    route: Route,
    takes_pictures: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the address of their proxy. They are kept apart from the sessions, which a command may hold for long.
    drivers: HashMap<SocketAddr, Driver>,
    sessions: HashMap<String, Arc<tokio::sync::Mutex<Session>>>,
    markers: Vec<Marker>,
    refusal: Option<Error>,
}

impl Hub {
    pub fn start(port: u16, launch: Launch, route: Route, takes_pictures: bool) -> Result<Self> {
        let listening = proxy::listener((Ipv4Addr::LOCALHOST, port).into())
            .and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            listening.map_err(|cause| Error::input(format!("cannot listen on port {port}: {cause}")))?;
        let shared = Arc::new(Shared { launch, route, takes_pictures, state: Mutex::default() });
        let answering = Arc::clone(&shared);
        let server = tokio::spawn(http::serve(listener, move |request| Arc::clone(&answering).answer(request)));
        Ok(Self { url: Url::parse(&format!("http://{address}")).expect("valid"), shared, server })
    }

    pub async fn finish(mut self, bodies: &mut Bodies) -> Seen {
        self.server.abort();
        let _ = (&mut self.server).await;
        let state = std::mem::take(&mut *self.shared.state());
        let mut sessions = Vec::new();
        for session in state.sessions.values() {
            sessions.push(session.lock().await.observed(bodies).await);
        }
        Seen { sessions, markers: state.markers, refusal: state.refusal }
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.server.abort();
        self.shared.state().drivers.clear();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn answer(self: Arc<Self>, request: Request<Bytes>) -> Answer {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let path: Vec<_> =
            path.strip_prefix("/wd/hub").unwrap_or(path).split('/').filter(|part| !part.is_empty()).collect();
        match (&head.method, path.as_slice()) {
            (_, [MARKER]) => {
                let pairs = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
                self.state().markers.extend(pairs.filter_map(|(kind, name)| Marker::new(&kind, &name)));
                Answer::of(&Value::Null)
            }
            _ if head.headers.contains_key("origin") => {
                Answer::error(StatusCode::FORBIDDEN, "unknown error", "a web page may not drive browsers")
            }
            (_, ["status"]) => Answer::of(&json!({ "ready": true, "message": "loadsmith is recording" })),
            (&Method::POST, ["session"]) => {
                let test =
                    head.headers.get(TEST_HEADER).map(|test| String::from_utf8_lossy(test.as_bytes()).into_owned());
                self.new_session(&body, test).await.unwrap_or_else(|error| {
                    let answer =
                        Answer::error(StatusCode::INTERNAL_SERVER_ERROR, "session not created", &error.message);
                    self.state().refusal = Some(error);
                    answer
                })
            }
            (method, ["session", id, command @ ..]) => {
                let Some(session) = self.state().sessions.get(*id).cloned() else {
                    return Answer::error(StatusCode::NOT_FOUND, "invalid session id", "there is no such session");
                };
                let mut session = session.lock().await;
                if method != Method::DELETE || !command.is_empty() {
                    return session.relay(method, command, body).await;
                }
                let answer = session.quit().await;
                let driver = self.state().drivers.remove(&session.proxy.address);
                drop(driver);
                answer
            }
            _ => Answer::error(StatusCode::NOT_FOUND, "unknown command", "this is no WebDriver command"),
        }
    }

    async fn new_session(&self, body: &[u8], started_by: Option<String>) -> Result<Answer> {
        let began = proxy::now();
        let wanted = capabilities(body).ok_or_else(|| {
            Error::input("the suite asked for a browser without W3C capabilities").help("use Selenium 3.8 or newer")
        })?;
        let text = |name: &str| wanted.get(name).and_then(Value::as_str).map(str::to_owned);
        let by_options = Kind::ALL.into_iter().find(|kind| wanted.contains_key(kind.traits().options));
        let kind =
            by_options.or(text("browserName").map(|name| Kind::called(&name))).unwrap_or_else(|| self.launch.kind());
        let name = text("se:name");
        let proxy = Proxy::start(&self.route, self.launch.proxy_address())?;
        let driver = Driver::start(&self.launch, kind, &self.route).await?;
        let request =
            json!({ "capabilities": { "alwaysMatch": driver.wishes(&proxy).added_to(wanted), "firstMatch": [{}] } });
        let (upstream, mut url, advice) = (Upstream::new(&driver.route), driver.url.clone(), driver.advice());
        self.state().drivers.insert(proxy.address, driver);
        url.set_path(&format!("{}session", url.path()));
        let answer = http::ask(&upstream, Method::POST, &url, request.to_string().into(), &[]).await;
        let value = answer.value();
        let Some(id) = value["sessionId"].as_str() else {
            self.state().drivers.remove(&proxy.address);
            let cause = value["message"].as_str().and_then(|message| message.lines().next()).unwrap_or_default();
            return Err(Error::input(format!("cannot start the browser: {cause}")).help(advice));
        };
        url.set_path(&format!("{}/{id}", url.path()));
        let observed = Observed { began, name, started_by, ..Observed::default() };
        let session = Session::new(upstream, url, proxy, self.takes_pictures.then_some(kind), observed);
        self.state().sessions.insert(id.to_owned(), Arc::new(session.into()));
        Ok(answer)
    }
}

/// Those that must match, with the first of the alternatives.
fn capabilities(body: &[u8]) -> Option<Capabilities> {
    let request: Value = serde_json::from_slice(body).ok()?;
    let given = request.get("capabilities")?;
    let parts = [given.get("alwaysMatch"), given.pointer("/firstMatch/0")];
    Some(
        parts
            .into_iter()
            .flatten()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
    )
}
