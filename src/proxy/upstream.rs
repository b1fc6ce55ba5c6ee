//! The HTTP client that reaches the app, for the proxy and the player alike.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::Full;
use hyper::{Request, Response, body::Incoming};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        Client,
        connect::{HttpConnector, dns::Name},
    },
    rt::{TokioExecutor, TokioTimer},
};

use super::{Certificates, Detour, detour::Connector};
use crate::error::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Shorter than servers keep an idle connection, so that none is reused just as it closes.
const IDLE_TIMEOUT: Duration = Duration::from_millis(900);

/// How to reach the app.
#[derive(Clone, Debug, Default)]
pub struct Route {
    pub certificates: Certificates,
    /// Names to resolve without asking the system.
    pub addresses: Vec<(String, IpAddr)>,
    pub detour: Detour,
}

impl Route {
    pub fn connector(&self) -> HttpsConnector<Connector> {
        let mut direct = HttpConnector::new_with_resolver(Resolver(self.addresses.clone().into()));
        direct.enforce_http(false);
        direct.set_nodelay(true);
        direct.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let tls = HttpsConnectorBuilder::new().with_tls_config(self.certificates.clone().client_config());
        tls.https_or_http().enable_http1().wrap_connector(Connector { direct, detour: self.detour.clone() })
    }
}

/// Speaks HTTP/1.1, as the load tools do.
#[derive(Clone)]
pub struct Upstream {
    client: Client<HttpsConnector<Connector>, Full<Bytes>>,
    detour: Detour,
}

impl Upstream {
    pub fn new(route: &Route) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_preserve_header_case(true)
            .http1_title_case_headers(true)
            .build(route.connector());
        Self { client, detour: route.detour.clone() }
    }

    pub async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Incoming>, String> {
        let is_proxied = self.detour.sign(&mut request);
        let response = self.client.request(request.map(Full::new)).await.map_err(|error| root_cause(&error))?;
        if is_proxied && response.status() == hyper::StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err("proxy authorization required".to_owned());
        }
        Ok(response)
    }
}

/// The way out of an error that [`Upstream::send`] gave.
pub fn advice(error: &str) -> &'static str {
    if ["CertificateRequired", "BadCertificate", "HandshakeFailure"].iter().any(|alert| error.contains(alert)) {
        "the app may require a client certificate, which is not supported; test an instance that does not"
    } else if error.contains("certificate") {
        "pass --ca-file with the certificate of the app or of its authority, or --insecure to accept any"
    } else if error.contains("proxy") || error.contains("tunnel") {
        "give the company proxy with --proxy http://NAME:PASSWORD@HOST:PORT, or list the app's host in NO_PROXY"
    } else {
        "start the app, or give its address with --base-url"
    }
}

#[derive(Clone)]
pub struct Resolver(Arc<[(String, IpAddr)]>);

impl tower_service::Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let given = self.0.iter().find(|(host, _)| host.eq_ignore_ascii_case(name.as_str()));
        let host = given.map_or_else(|| name.to_string(), |(_, address)| address.to_string());
        Box::pin(async move { Ok(tokio::net::lookup_host((host, 0)).await?.collect::<Vec<_>>().into_iter()) })
    }
}
