//! The intercepting proxy. It passes traffic on unchanged and logs it.

mod relay;
mod tls;
mod traffic;
mod upstream;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use hudsucker::hyper_util::client::legacy::connect::HttpConnector;
use tokio::{net::TcpSocket, task::JoinHandle};

pub use self::{
    relay::REFUSED_HOST,
    tls::Certificates,
    traffic::{Captured, Traffic, now},
    upstream::{Route, Upstream, advice},
};

/// Listens on loopback until it is dropped.
pub struct Proxy {
    pub address: SocketAddr,
    /// Base64 of the SHA-256 of the key that signs and serves this run's certificates.
    pub key_fingerprint: String,
    pub traffic: Arc<Traffic>,
    server: JoinHandle<()>,
}

impl Proxy {
    pub fn start(upstream: Upstream) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        // Accepted sockets inherit this. Without it a response in two pieces waits 40 ms.
        socket.set_nodelay(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = socket.listen(1024)?;
        let address = listener.local_addr()?;
        let (authority, key_fingerprint) = tls::one_run_authority().map_err(io::Error::other)?;
        let traffic = Arc::new(Traffic::default());
        let proxy = hudsucker::Proxy::builder()
            .with_listener(listener)
            .with_ca(authority)
            // Unused: the relay answers every request itself.
            .with_http_connector(HttpConnector::new())
            .with_http_handler(relay::Relay { upstream, traffic: Arc::clone(&traffic) })
            .build()
            .map_err(io::Error::other)?;
        let server = tokio::spawn(async move { drop(proxy.start().await) });
        Ok(Self { address, key_fingerprint, traffic, server })
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}
