//! Reaching the app through a company's proxy.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use hyper::{
    Request, Uri,
    header::PROXY_AUTHORIZATION,
    rt::{Read, ReadBufCursor, Write},
};
use hyper_util::{
    client::{
        legacy::connect::{Connected, Connection, HttpConnector, proxy::Tunnel},
        proxy::matcher::{Intercept, Matcher},
    },
    rt::TokioIo,
};
use tokio::net::TcpStream;
use tower_service::Service;
use url::Url;

use super::upstream::Resolver;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// By default there is none.
#[derive(Clone, Debug, Default)]
pub struct Detour {
    matcher: Option<Arc<Matcher>>,
    spares_loopback: bool,
}

impl Detour {
    /// Through `given`, or else as `HTTP_PROXY` and `HTTPS_PROXY` say. Those do not apply to this machine, nor to
    /// `resolved` hosts. `NO_PROXY` applies to both.
    pub fn new<'a>(given: Option<&Url>, resolved: impl Iterator<Item = &'a str>) -> Self {
        let variable =
            |name: &str| std::env::var(name.to_lowercase()).or_else(|_| std::env::var(name)).unwrap_or_default();
        let matcher = match given {
            Some(proxy) => Matcher::builder().all(proxy.to_string()).no(variable("NO_PROXY")),
            None => {
                let direct = resolved.fold(variable("NO_PROXY"), |list, host| list + "," + host);
                Matcher::builder().http(variable("HTTP_PROXY")).https(variable("HTTPS_PROXY")).no(direct)
            }
        };
        Self { matcher: Some(Arc::new(matcher.build_lossy())), spares_loopback: given.is_none() }
    }

    #[must_use]
    pub fn sparing_loopback(self) -> Self {
        Self { spares_loopback: true, ..self }
    }

    fn to(&self, destination: &Uri) -> Option<Intercept> {
        let matcher =
            self.matcher.as_ref().filter(|_| !(self.spares_loopback && destination.host().is_some_and(is_loopback)))?;
        matcher.intercept(destination).filter(|proxy| proxy.uri().scheme_str() == Some("http"))
    }

    /// Adds the proxy's credentials if the request is for the proxy to read, and says whether it is.
    pub(super) fn sign<B>(&self, request: &mut Request<B>) -> bool {
        let proxy = self.to(request.uri()).filter(|_| request.uri().scheme_str() == Some("http"));
        if let Some(credentials) = proxy.as_ref().and_then(Intercept::basic_auth) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        proxy.is_some()
    }
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

#[derive(Clone)]
pub struct Connector {
    pub(super) direct: HttpConnector<Resolver>,
    pub(super) detour: Detour,
}

pub struct Stream {
    io: TokioIo<TcpStream>,
    /// Whether requests on it name their host, for a proxy to pass on.
    ends_at_proxy: bool,
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, Failure>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), Failure>> {
        self.direct.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, destination: Uri) -> Self::Future {
        let (mut direct, proxy) = (self.direct.clone(), self.detour.to(&destination));
        Box::pin(async move {
            let Some(proxy) = proxy else {
                return Ok(Stream { io: direct.call(destination).await?, ends_at_proxy: false });
            };
            let ends_at_proxy = destination.scheme_str() == Some("http");
            let io = if ends_at_proxy {
                direct.call(proxy.uri().clone()).await.map_err(Failure::from)
            } else {
                let tunnel = Tunnel::new(proxy.uri().clone(), direct);
                let mut tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                tunnel.call(destination).await.map_err(Failure::from)
            };
            let place = proxy.uri().host().unwrap_or_default();
            let io = io.map_err(|cause| format!("the proxy {place}: {}", crate::error::root_cause(&*cause)))?;
            Ok(Stream { io, ends_at_proxy })
        })
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        self.io.connected().proxy(self.ends_at_proxy)
    }
}

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
