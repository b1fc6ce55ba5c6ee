//! Servers on loopback that note what they receive.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::HeaderMap,
    middleware::{self, Next},
};
use hudsucker::{
    rcgen,
    rustls::{self, server::WebPkiClientVerifier},
};
use sample_shop::Shop;
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct Server {
    pub url: String,
    pub address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
    runtime: Runtime,
}

impl Server {
    pub fn start(router: Router) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&received);
        let router = router.layer(middleware::from_fn(move |request: Request, next: Next| {
            let log = Arc::clone(&log);
            async move {
                let (head, body) = request.into_parts();
                let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
                let target = head.uri.path_and_query().unwrap().to_string();
                log.lock().unwrap().push(Received {
                    method: head.method.to_string(),
                    target,
                    headers: head.headers.clone(),
                    body: body.clone(),
                });
                next.run(Request::from_parts(head, Body::from(body))).await
            }
        }));
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { url: format!("http://{address}"), address, received, runtime }
    }

    pub fn shop() -> (Self, Shop) {
        let shop = Shop::default();
        (Self::start(sample_shop::router(shop.clone())), shop)
    }

    /// What has arrived since this was last called.
    pub fn take_received(&self) -> Vec<Received> {
        std::mem::take(&mut self.received.lock().unwrap())
    }

    /// Serves the same over TLS. Returns that URL, and the self-signed certificate in PEM form.
    pub fn add_tls(&self) -> (String, String) {
        self.add_tls_asking(false)
    }

    pub fn add_tls_asking(&self, for_client_certificate: bool) -> (String, String) {
        let rcgen::CertifiedKey { cert, signing_key } =
            rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = rustls::pki_types::PrivatePkcs8KeyDer::from(signing_key.serialize_der());
        let (provider, mut roots) =
            (Arc::new(rustls::crypto::aws_lc_rs::default_provider()), rustls::RootCertStore::empty());
        roots.add(cert.der().clone()).unwrap();
        let clients = match for_client_certificate {
            true => WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap(),
            false => WebPkiClientVerifier::no_client_auth(),
        };
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![cert.der().clone()], key.into())
            .unwrap();
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        let listener = self.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, plain) = (format!("https://localhost:{}", listener.local_addr().unwrap().port()), self.address);
        self.runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let handshake = acceptor.accept(client);
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(plain).await?).await
                });
            }
        });
        (url, cert.pem())
    }
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}
