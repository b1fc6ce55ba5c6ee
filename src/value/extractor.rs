//! The extractors, and the response that they read.

use std::cell::OnceCell;

use bytes::Bytes;
use scraper::Html;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Charset, Cut, Headers, Lookup, Text, content, html, json, request_target};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extractor {
    /// The first response header of this name.
    Header(String),
    /// All response headers of this name, each ended by a line feed.
    Headers(String),
    /// The path and query that were asked for.
    Url,
    Body(Cut),
    Json(Vec<json::Step>),
    /// An attribute of the first element found, or with no attribute its text.
    Element {
        locator: html::Locator,
        attribute: Option<String>,
    },
    /// What a browser would submit. `position` counts fields of the same name, from 0.
    Field {
        form: html::Locator,
        name: String,
        position: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Value,
    /// A failure even where the field is optional.
    Form,
}

/// A response. Its body is decoded and parsed at most once, and only on demand.
pub struct Reply {
    pub url: Url,
    pub status: u16,
    pub headers: Headers,
    body: Bytes,
    text: OnceCell<String>,
    html: OnceCell<Html>,
    json: OnceCell<Option<json::Node>>,
}

impl Reply {
    pub fn new(url: Url, status: u16, headers: Headers, body: Bytes) -> Self {
        Self { url, status, headers, body, text: OnceCell::new(), html: OnceCell::new(), json: OnceCell::new() }
    }

    /// Empty if the body cannot be decompressed, so that whatever is sought in it is missed.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| content::text(&self.headers, &self.body).unwrap_or_default())
    }

    pub fn html(&self) -> &Html {
        self.html.get_or_init(|| html::parse(self.text()))
    }

    /// Servers label JSON in many ways, so any body that parses counts.
    pub fn json(&self) -> Option<&json::Node> {
        self.json.get_or_init(|| json::Node::parse(self.text())).as_ref()
    }

    /// The response as a tool sees it that reads only 64 KiB, with a margin. `None` if that is all of it.
    pub fn shallow(&self) -> Option<Self> {
        const READ: usize = 62_000;
        let start = self.text().get(..self.text().floor_char_boundary(READ)).filter(|_| self.text().len() > READ)?;
        Some(Self::new(self.url.clone(), self.status, self.headers.clone(), Bytes::new()))
            .inspect(|reply| drop(reply.text.set(start.to_owned())))
    }

    pub fn charset(&self) -> Option<Charset> {
        Charset::of(content::declared_charset(&self.headers, &content::decompress(&self.headers, &self.body).ok()?)?)
    }

    pub fn is_html(&self) -> bool {
        self.headers.media_type().contains("html") && self.json().is_none()
    }
}

impl Extractor {
    pub fn extract(&self, reply: &Reply, lookup: Lookup) -> Result<String, Miss> {
        match self {
            Self::Header(name) => reply.headers.get(name).map(str::to_owned),
            Self::Headers(name) => Some(reply.headers.all(name).map(|value| format!("{value}\n")).collect()),
            Self::Url => Some(request_target(&reply.url).to_owned()),
            Self::Body(cut) => cut.matches(reply.text()).next().map(str::to_owned),
            Self::Json(path) => reply.json().and_then(|root| root.follow(path, lookup)?.scalar().map(str::to_owned)),
            Self::Element { locator, attribute } => {
                locator.find(reply.html(), lookup).next().and_then(|element| html::read(element, attribute.as_deref()))
            }
            Self::Field { form, name, position } => {
                let form = form.find(reply.html(), lookup).next().ok_or(Miss::Form)?;
                html::form_fields(form).filter(|(field, _)| field == name).nth(*position).map(|(_, value)| value)
            }
        }
        .ok_or(Miss::Value)
    }

    /// The user's own values that pick a row.
    pub fn texts(&self) -> Vec<&Text> {
        match self {
            Self::Json(path) => path.iter().filter_map(json::Step::text).collect(),
            Self::Element { locator, .. } | Self::Field { form: locator, .. } => {
                locator.row.iter().map(|row| &row.text).collect()
            }
            Self::Header(_) | Self::Headers(_) | Self::Url | Self::Body(_) => Vec::new(),
        }
    }
}
