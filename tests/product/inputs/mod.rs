//! Every kind of input: scripts, programs and HAR files.

mod browsers;
mod corpus;
mod har;
mod ide;
mod legacy;
mod pools;
mod programs;

use axum::{
    response::Html,
    routing::{MethodRouter, any},
};
use itertools::Itertools;

use crate::support::server::Server;

pub fn page(html: &str) -> MethodRouter {
    let html = format!("<!doctype html><meta charset=utf-8><link rel=icon href=data:,>{html}");
    any(async move || Html(html.clone()))
}

/// The paths and queries that have arrived since the last look.
fn targets(server: &Server) -> String {
    server.take_received().into_iter().map(|request| request.target).join(" ")
}

fn sample(name: &str) -> String {
    format!("{}/samples/shop/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// What the shop's journey asks for, apart from static files.
const SHOP_REQUESTS: &str = "GET /, GET /login, POST /login, GET /, GET /search, GET /products/*, POST /api/cart, \
    GET /carts, POST /orders, GET /orders/*, POST /orders/*/messages, GET /orders/*, POST /logout, GET /login";

/// The primary requests of the first visit to the shop since the last look.
fn shop_requests(server: &Server) -> String {
    let primary = server.take_received().into_iter().filter(|request| !request.target.starts_with("/static/"));
    let path = |target: &str| {
        let segments = target.split('?').next().unwrap().split('/').collect_vec();
        segments.iter().enumerate().map(|(at, name)| if at == 2 && segments[1] != "api" { "*" } else { name }).join("/")
    };
    primary.map(|request| format!("{} {}", request.method, path(&request.target))).take(14).join(", ")
}
