//! The same shop as a front end and three services, which call each other over HTTP and pass `traceparent` on.
//!
//! `front` calls `catalogue` and `orders`; `orders` calls `catalogue` and `payment`.

mod back;
mod fault;
mod front;
mod tier;

use std::{collections::BTreeMap, io, net::Ipv4Addr, sync::Arc};

use axum::serve::ListenerExt;
use tokio::net::TcpListener;

pub use self::fault::{Fault, Mistake, Operator};
use self::{fault::Seeder, tier::Tier};

const COMPONENTS: [&str; 4] = ["front", "catalogue", "orders", "payment"];
const USAGE: &str = "usage: sample-shop services PORT [CALLER:CALLEE=URL...], where the services take the next three \
                     ports, or any if PORT is 0";

pub struct Services {
    /// By component.
    pub urls: BTreeMap<&'static str, String>,
    seeder: Arc<Seeder>,
}

impl Services {
    /// `detours` gives, for a `CALLER:CALLEE`, the URL to call in place of the callee's own.
    pub async fn start(port: u16, detours: &BTreeMap<String, String>) -> io::Result<Self> {
        let (mut listeners, mut urls) = (Vec::new(), BTreeMap::new());
        for (name, offset) in COMPONENTS.into_iter().zip(0..) {
            let port = if port == 0 { 0 } else { port.saturating_add(offset) };
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
            urls.insert(name, format!("http://{}", listener.local_addr()?));
            listeners.push((name, listener.tap_io(|stream| drop(stream.set_nodelay(true)))));
        }
        let seeder = Arc::new(Seeder::default());
        for (name, listener) in listeners {
            let url = |(callee, own): (&&'static str, &String)| {
                (*callee, detours.get(&format!("{name}:{callee}")).unwrap_or(own).clone())
            };
            let tier = Tier::new(name, urls.iter().map(url).collect(), Arc::clone(&seeder));
            let router = match name {
                "front" => front::router(&tier).merge(fault::router(Arc::clone(&seeder))),
                "catalogue" => back::catalogue(&tier),
                "orders" => back::orders(&tier),
                _ => back::payment(&tier),
            };
            tokio::spawn(async { axum::serve(listener, router).await });
        }
        Ok(Self { urls, seeder })
    }

    pub fn seed(&self, fault: Option<Fault>) {
        self.seeder.seed(fault);
    }
}

/// Prints the components' URLs as JSON, and serves for ever.
pub async fn main(arguments: &[String]) -> io::Result<()> {
    let is_link =
        |link: &str| link.split_once(':').is_some_and(|(a, b)| [a, b].iter().all(|name| COMPONENTS.contains(name)));
    let detour = |text: &String| {
        text.split_once('=').filter(|(link, _)| is_link(link)).map(|(link, url)| (link.to_owned(), url.to_owned()))
    };
    let port = arguments.first().and_then(|port| port.parse().ok());
    let (port, detours) =
        port.zip(arguments.iter().skip(1).map(detour).collect()).ok_or_else(|| io::Error::other(USAGE))?;
    println!("{}", serde_json::json!(Services::start(port, &detours).await?.urls));
    std::future::pending().await
}
