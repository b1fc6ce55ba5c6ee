use std::{io, net::Ipv4Addr};

use sample_shop::{Release, Shop, router};
use tokio::net::TcpListener;

const DEFAULT_PORT: u16 = 18200;

#[tokio::main]
async fn main() -> io::Result<()> {
    if std::env::args().nth(1).as_deref() == Some("services") {
        return sample_shop::services::main(&std::env::args().skip(2).collect::<Vec<_>>()).await;
    }
    let port = std::env::args().nth(1).map_or(Ok(DEFAULT_PORT), |port| port.parse());
    let usage =
        || io::Error::other("usage: sample-shop [PORT [RELEASE]], where port 0 is any, and the release is 1 or 2");
    let (port, shop) = (port.map_err(|_| usage())?, Shop::default());
    match std::env::args().nth(2).as_deref() {
        None | Some("1") => {}
        Some("2") => shop.deploy(Release::Second),
        Some(_) => return Err(usage()),
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("http://{}", listener.local_addr()?);
    axum::serve(listener, router(shop)).await
}
