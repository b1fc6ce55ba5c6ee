//! An app whose capacities are known: a row of counters, each with its clerks and room for so many customers.
//!
//! `GET /N` waits for a clerk of counter N and is served for a fixed time. A customer who finds no room gets 503 after
//! ten times as long. So users who never pause are all served up to that number, and some fail beyond it.

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::get,
};
use tokio::{net::TcpListener, sync::Semaphore, time::sleep};

const USAGE: &str = "usage: sample-counters CLERKS,MILLISECONDS,ROOM...; it prints its address";

struct Counter {
    clerks: Semaphore,
    service: Duration,
    room: Semaphore,
}

impl Counter {
    fn parse(text: &str) -> Option<Self> {
        let numbers: Option<Vec<u16>> = text.split(',').map(|number| number.parse().ok()).collect();
        let [clerks, milliseconds, room] = numbers?.try_into().ok()?;
        let service = Duration::from_millis(milliseconds.into());
        Some(Self { clerks: Semaphore::new(clerks.into()), service, room: Semaphore::new(room.into()) })
    }
}

async fn serve(State(counters): State<Arc<[Counter]>>, Path(number): Path<usize>) -> StatusCode {
    let Some(counter) = counters.get(number) else { return StatusCode::NOT_FOUND };
    let Ok(_place) = counter.room.try_acquire() else {
        sleep(counter.service * 10).await;
        return StatusCode::SERVICE_UNAVAILABLE;
    };
    let _clerk = counter.clerks.acquire().await;
    sleep(counter.service).await;
    StatusCode::OK
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let counters: Option<Arc<[_]>> = std::env::args().skip(1).map(|text| Counter::parse(&text)).collect();
    let counters = counters.filter(|all| !all.is_empty()).ok_or_else(|| io::Error::other(USAGE))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    println!("http://{}", listener.local_addr()?);
    axum::serve(listener, Router::new().route("/{number}", get(serve)).with_state(counters)).await
}
