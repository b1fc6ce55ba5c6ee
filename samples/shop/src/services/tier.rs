//! What the four components share: serving a route, and calling another component.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    body::{Body, to_bytes},
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::fault::{Mistake, Seeder};
use crate::routes::Answer;

const LARGEST_BODY: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Tier {
    name: &'static str,
    urls: Arc<BTreeMap<&'static str, String>>,
    client: Client<HttpConnector, Body>,
    seeder: Arc<Seeder>,
}

/// Makes the calls of one request.
#[derive(Clone)]
pub(super) struct Caller {
    tier: Tier,
    route: String,
    trace: Option<HeaderValue>,
}

pub(super) type Calls = Extension<Caller>;

impl Tier {
    pub fn new(name: &'static str, urls: BTreeMap<&'static str, String>, seeder: Arc<Seeder>) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self { name, urls: Arc::new(urls), client: Client::builder(TokioExecutor::new()).build(connector), seeder }
    }

    pub fn serve(&self, routes: Router) -> Router {
        routes.route_layer(middleware::from_fn_with_state(self.clone(), around))
    }
}

async fn around(State(tier): State<Tier>, path: MatchedPath, mut request: Request, next: Next) -> Answer<Response> {
    let route = format!("{} {}", request.method(), path.as_str());
    let trace = request.headers().get("traceparent").cloned();
    request.extensions_mut().insert(Caller { tier: tier.clone(), route: route.clone(), trace });
    let (head, body) = next.run(request).await.into_parts();
    let body = to_bytes(body, LARGEST_BODY).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    let mut answer = serde_json::from_slice(&body).unwrap_or_default();
    match tier.seeder.pass(tier.name, &route, &mut answer) {
        Some(Mistake::WrongValue { .. }) => return Ok((head.status, Json(answer)).into_response()),
        Some(Mistake::Error { status }) => return Err(StatusCode::from_u16(status).unwrap_or_default()),
        Some(Mistake::Slow { milliseconds }) => tokio::time::sleep(Duration::from_millis(milliseconds)).await,
        _ => {}
    }
    Ok(Response::from_parts(head, body.into()))
}

impl Caller {
    /// `{name}` in the path is replaced by that argument.
    pub async fn get(&self, callee: &str, path: &str, arguments: Value) -> Answer<Value> {
        self.call(Method::GET, callee, path, arguments).await
    }

    /// The arguments that are not in the path are the body.
    pub async fn post(&self, callee: &str, path: &str, arguments: Value) -> Answer<Value> {
        self.call(Method::POST, callee, path, arguments).await
    }

    async fn call(&self, method: Method, callee: &str, path: &str, mut arguments: Value) -> Answer<Value> {
        let Tier { name, urls, client, seeder } = &self.tier;
        let times = match seeder.pass(name, &format!("{} > {callee} {method} {path}", self.route), &mut arguments) {
            Some(Mistake::MissingCall) => 0,
            Some(Mistake::ExtraCalls { count }) => 1 + count,
            _ => 1,
        };
        let mut url = format!("{}{path}", urls[callee]);
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.retain(|name, value| {
                let (slot, text) =
                    (format!("{{{name}}}"), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                url = url.replace(&slot, &utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string());
                !path.contains(&slot)
            });
        }
        let mut answer = json!({});
        for _ in 0..times {
            let mut request =
                Request::builder().method(&method).uri(&url).header(header::CONTENT_TYPE, "application/json");
            if let Some(trace) = &self.trace {
                request = request.header("traceparent", trace);
            }
            let body = if method == Method::GET { Body::empty() } else { arguments.to_string().into() };
            let request = request.body(body).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
            let response = client.request(request).await.ok().filter(|response| response.status().is_success());
            let body = to_bytes(Body::new(response.ok_or(StatusCode::BAD_GATEWAY)?.into_body()), LARGEST_BODY).await;
            answer = body.ok().and_then(|body| serde_json::from_slice(&body).ok()).ok_or(StatusCode::BAD_GATEWAY)?;
        }
        Ok(answer)
    }
}
