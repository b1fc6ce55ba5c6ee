//! The intercepting proxy. It passes traffic on unchanged and logs it.

mod authority;
mod detour;
mod kept;
mod passing;
mod per_user;
mod relay;
mod reverse;
pub mod shaping;
pub mod taps;
mod tls;
mod traffic;
mod turns;
mod upstream;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use hudsucker::hyper_util::client::legacy::connect::HttpConnector;
use tokio::{
    net::{TcpListener, TcpSocket},
    task::JoinHandle,
};

pub use self::{
    detour::{Detour, is_loopback},
    per_user::{Link, UserProxies},
    relay::REFUSED_HOST,
    tls::Certificates,
    traffic::{Captured, Traffic, now},
    upstream::{Route, Upstream, advice},
};
use crate::{Error, Result};

/// A free port of loopback.
pub const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// Listens until it is dropped.
pub struct Proxy {
    pub address: SocketAddr,
    /// Base64 of the SHA-256 of the key that signs and serves this run's certificates.
    pub key_fingerprint: String,
    /// The certificate of that key, in PEM form.
    pub authority: String,
    pub traffic: Arc<Traffic>,
    server: JoinHandle<()>,
}

impl Proxy {
    pub fn start(route: &Route, address: SocketAddr) -> Result<Self> {
        Self::listen(Upstream::new(route), address)
            .map_err(|cause| Error::input(format!("cannot start the proxy at {address}: {cause}")))
    }

    /// Returns once the port is free again.
    pub async fn stop(mut self) {
        self.server.abort();
        let _ = (&mut self.server).await;
    }

    fn listen(upstream: Upstream, address: SocketAddr) -> io::Result<Self> {
        let listener = listener(address)?;
        let address = listener.local_addr()?;
        let issuer = authority::Authority::new().map_err(io::Error::other)?;
        let (key_fingerprint, authority) = (issuer.key_fingerprint(), issuer.pem.clone());
        let traffic = Arc::new(Traffic::default());
        let proxy = hudsucker::Proxy::builder()
            .with_listener(listener)
            .with_ca(issuer)
            // Unused: the relay answers every request itself.
            .with_http_connector(HttpConnector::new())
            .with_http_handler(relay::Relay { upstream, traffic: Arc::clone(&traffic) })
            .build()
            .map_err(io::Error::other)?;
        let server = tokio::spawn(async move { drop(proxy.start().await) });
        Ok(Self { address, key_fingerprint, authority, traffic, server })
    }
}

pub fn listener(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Accepted sockets inherit this. Without it a response in two pieces waits 40 ms.
    socket.set_nodelay(true)?;
    // A fixed port is taken again while the connections of the last replay or command linger.
    socket.set_reuseaddr(crate::process::REUSES_ADDRESSES && address.port() != 0)?;
    socket.bind(address)?;
    socket.listen(4096)
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}
