//! The little HTTP that the hub and the stand-in need: whole messages, on loopback.

use std::convert::Infallible;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Method, Request, Response, StatusCode, body::Incoming, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};
use url::Url;

use crate::{proxy::Upstream, value::content::LARGEST_BODY};

const JSON: &str = "application/json; charset=utf-8";

pub struct Answer {
    pub status: StatusCode,
    pub body: Bytes,
}

impl Answer {
    pub fn of(value: &Value) -> Self {
        Self { status: StatusCode::OK, body: json!({ "value": value }).to_string().into() }
    }

    /// `code` is one of WebDriver's.
    pub fn error(status: StatusCode, code: &str, message: &str) -> Self {
        Self {
            status,
            ..Self::of(&json!({ "error": code, "message": format!("loadsmith: {message}"), "stacktrace": "" }))
        }
    }

    pub fn value(&self) -> Value {
        let whole: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        whole.get("value").cloned().unwrap_or_default()
    }
}

async fn whole(body: Incoming) -> Result<Bytes, String> {
    // An upload arrives in base64.
    Ok(Limited::new(body, LARGEST_BODY * 2).collect().await.map_err(|cause| cause.to_string())?.to_bytes())
}

/// Dropping the future ends the connections.
pub async fn serve<F>(listener: TcpListener, handle: impl Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static)
where
    F: Future<Output = Answer> + Send,
{
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let handle = handle.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let handle = handle.clone();
            async move {
                let (head, body) = request.into_parts();
                let answer = match whole(body).await {
                    Ok(body) => handle(Request::from_parts(head, body)).await,
                    Err(cause) => Answer::error(StatusCode::BAD_REQUEST, "invalid argument", &cause),
                };
                let mut response = Response::new(Full::new(answer.body));
                *response.status_mut() = answer.status;
                response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(JSON));
                Ok::<_, Infallible>(response)
            }
        });
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        while connections.try_join_next().is_some() {}
    }
}

/// A name and a password in the URL become Basic credentials.
pub async fn ask(upstream: &Upstream, method: Method, url: &Url, body: Bytes, headers: &[(&str, &[u8])]) -> Answer {
    let address = format!("{}{}", url.origin().ascii_serialization(), &url[url::Position::BeforePath..]);
    let mut request = Request::builder().method(method).uri(address).header(header::CONTENT_TYPE, JSON);
    if let Some(password) = url.password() {
        let credentials: Vec<u8> =
            percent_encoding::percent_decode_str(&format!("{}:{password}", url.username())).collect();
        let credentials = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, credentials);
        request = request.header(header::AUTHORIZATION, format!("Basic {credentials}"));
    }
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(body);
    let answered = async {
        let response = upstream.send(request.map_err(|cause| cause.to_string())?).await?;
        Ok::<_, String>(Answer { status: response.status(), body: whole(response.into_body()).await? })
    };
    answered.await.unwrap_or_else(|cause| {
        Answer::error(
            StatusCode::INTERNAL_SERVER_ERROR,
            "unknown error",
            &format!("the driver does not answer: {cause}"),
        )
    })
}
