use std::{io, net::Ipv4Addr};

use sample_shop::{Shop, router};
use tokio::net::TcpListener;

const DEFAULT_PORT: u16 = 18200;

#[tokio::main]
async fn main() -> io::Result<()> {
    let port = std::env::args().nth(1).map_or(Ok(DEFAULT_PORT), |port| port.parse());
    let port = port.map_err(|_| io::Error::other("usage: sample-shop [PORT], where 0 picks a free port"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("http://{}", listener.local_addr()?);
    axum::serve(listener, router(Shop::default())).await
}
