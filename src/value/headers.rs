//! HTTP headers as recorded: in order, with lower-case names.

use std::sync::Arc;

use encoding_rs::mem::decode_latin1;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(Arc<str>, Arc<str>)>);

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    }

    /// Such as `text/html`; empty where there is none.
    pub fn media_type(&self) -> String {
        let content_type = self.get("content-type").unwrap_or_default();
        content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// A parameter of `Content-Type`, such as its charset.
    pub fn type_parameter(&self, name: &str) -> Option<String> {
        let content_type: mime::Mime = self.get("content-type")?.parse().ok()?;
        content_type.get_param(name).map(|value| value.to_string())
    }

    pub fn is_media(&self) -> bool {
        let media_type = self.media_type();
        ["image/", "video/", "audio/"].iter().any(|kind| media_type.starts_with(kind)) || media_type.contains("font")
    }

    /// Whether the request is for a page to show, in a window or a frame.
    pub fn is_navigation(&self) -> bool {
        match self.get("sec-fetch-dest") {
            Some(destination) => matches!(destination, "document" | "iframe" | "frame"),
            // Safari and Internet Explorer give themselves away only by what they accept.
            None => {
                let is_for_a_page = |accept: &str| {
                    accept.starts_with("text/html") && accept.contains("xhtml") && accept.contains("*/*")
                };
                self.get("upgrade-insecure-requests").is_some() || self.get("accept").is_some_and(is_for_a_page)
            }
        }
    }

    /// Whether the request is for a window's own page. Browsers say so only to HTTPS and loopback.
    pub fn is_for_a_window(&self) -> Option<bool> {
        self.get("sec-fetch-dest").map(|destination| destination == "document")
    }

    pub fn is_event_stream(&self) -> bool {
        self.media_type() == "text/event-stream"
    }

    /// Whether the response is one that never ends.
    pub fn is_stream(&self) -> bool {
        self.get("sec-websocket-accept").is_some()
            || self.is_event_stream()
            || self.media_type() == "multipart/x-mixed-replace"
    }

    /// What is wrong, if a request proves its user, or a response lets it do so only, by a dialogue or the machine's account.
    pub fn unsupported_authentication(&self) -> Option<String> {
        let name = |value: &str| match value.split(' ').next()?.to_ascii_lowercase().as_str() {
            "ntlm" => Some("NTLM"),
            "negotiate" | "kerberos" => Some("Kerberos (Negotiate)"),
            "digest" => Some("Digest"),
            _ => None,
        };
        let names: Vec<_> =
            self.all("authorization").chain(self.all("www-authenticate")).map(name).collect::<Option<_>>()?;
        (!names.is_empty())
            .then(|| format!("the app uses {} authentication, which is not supported", names.join(" or ")))
    }

    /// The names and values in a request's `Cookie` headers.
    pub fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("cookie").flat_map(|header| header.split(';')).filter_map(|cookie| cookie.trim().split_once('='))
    }
}

impl From<&hyper::HeaderMap> for Headers {
    fn from(map: &hyper::HeaderMap) -> Self {
        // Browsers and load tools alike read each byte of a header as one character.
        map.iter().map(|(name, value)| (name.as_str(), decode_latin1(value.as_bytes()))).collect()
    }
}

impl<N: Into<Arc<str>>, V: Into<Arc<str>>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// HTTP allows more characters than these, but no registered method has any, and scripts hold a method as it is.
pub fn is_method(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'-')
}

/// Whether a request with this method may change the app.
pub fn writes(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD" | "OPTIONS")
}
