//! A request of the session: what to send, what to expect, and what to keep from the response.

use serde::{Deserialize, Serialize};

use crate::{
    stored::is_default,
    value::{Charset, Extractor, Generator, Lookup, Miss, Reply, Text, Transform},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The method and path, with `*` for what varies.
    pub name: String,
    pub role: Role,
    pub connection: usize,
    /// Variables to set before sending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub generate: Vec<Generated>,
    pub method: String,
    pub url: Text,
    pub headers: Vec<Header>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Payload>,
    /// That of the payload's fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charset: Option<Charset>,
    /// What a page's script has put into the jar for this host since the last request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cookies: Vec<Header>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub poll: Option<Poll>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<Stream>,
    /// The user leaves the page, which closes its streams.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ends_streams: bool,
    /// That of the response, which tools other than browsers may not find.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_charset: Option<Charset>,
    /// Any of these passes.
    pub statuses: Vec<u16>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extract: Vec<Extraction>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Secondary requests, fetched in parallel once the response is in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Resource>,
    /// The variables and checks whose text lay beyond the first 64 KiB of the body, where some tools stop reading.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deep: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A page, or a hop of a redirect on the way to one.
    #[default]
    Document,
    Frame,
    /// Made by the page's script.
    Call,
    /// A static file. It is a request of its own only if it supplies a value or follows no page.
    Resource,
}

/// The request is sent again until a job is done. Only the last response is judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Poll {
    pub pause_ms: u64,
    /// The statuses that mean "not yet".
    pub waiting: Vec<u16>,
    /// An optional extraction of this request, which finds a value only when the job is done...
    pub variable: Option<String>,
    /// ...or finds this value then.
    pub equals: Option<String>,
}

impl Poll {
    pub const LONGEST_SECONDS: u64 = 120;
}

/// What the request does to one of the user's WebSockets or event streams.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub number: usize,
    pub act: StreamAct,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StreamAct {
    OpenSocket,
    OpenEvents,
    /// The payload is the message.
    Send {
        binary: bool,
    },
    /// The response is the first unread message that holds all of these, as it is or without JSON's escapes.
    Receive {
        marks: Vec<Text>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub value: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// A form sent in the URL. Like the next two, it leaves out a field whose value is absent.
    Query(Vec<Field>),
    Form(Vec<Field>),
    Multipart(Vec<Field>),
    Text(Text),
    /// The name of a file in [`super::FILES_FOLDER`].
    File(Text),
}

/// Name and value are not yet encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Text,
    pub value: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upload: Option<Upload>,
}

/// What a part of a multipart body has beyond a name and a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upload {
    pub file_name: Text,
    pub content_type: String,
    /// Whether the field's value names a file in [`super::FILES_FOLDER`] that holds the content.
    pub from_file: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generated {
    pub variable: String,
    pub generator: Generator,
    /// The place of a value that only looked random, and may be derived in a way that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guessed_at: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    pub variable: String,
    pub extractor: Extractor,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transforms: Vec<Transform>,
    /// A miss is no failure: the field or resource that uses the value is left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// It was longer than [`crate::value::LONG_VALUE`], which matters to tools with fixed sizes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub long: bool,
    /// Each replay had an object of its own here, so two users must not share the value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub own_object: bool,
    /// The data column that the value equalled in every replay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equals_column: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The script's step that asked for it, or what it guards against.
    pub name: String,
    pub text: Text,
    /// The text counts as present if the body holds it as it is, or after these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decode: Vec<Transform>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent: bool,
}

/// A static file. 304 passes as well as its status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub url: Text,
    pub status: u16,
    pub connection: usize,
}

impl Payload {
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Query(fields) | Self::Form(fields) | Self::Multipart(fields) => fields,
            Self::Text(_) | Self::File(_) => &[],
        }
    }
}

/// Lists a request's texts, by `&` or by `&mut`.
macro_rules! texts_sent {
    ($request:ident, $($borrow:tt)+) => {{
        let mut texts = vec![$($borrow)+ $request.url];
        match $($borrow)+ $request.payload {
            Some(Payload::Query(fields) | Payload::Form(fields) | Payload::Multipart(fields)) => {
                for Field { name, value, upload } in fields {
                    texts.extend([name, value]);
                    if let Some(Upload { file_name, .. }) = upload {
                        texts.push(file_name);
                    }
                }
            }
            Some(Payload::Text(text) | Payload::File(text)) => texts.push(text),
            None => {}
        }
        for Header { value, .. } in $($borrow)+ $request.headers {
            texts.push(value);
        }
        for Header { value, .. } in $($borrow)+ $request.cookies {
            texts.push(value);
        }
        if let Some(Stream { act: StreamAct::Receive { marks }, .. }) = $($borrow)+ $request.stream {
            texts.extend(marks);
        }
        texts
    }};
}

impl Request {
    /// The URL, the payload, the headers, the cookies and the marks of a message.
    pub fn texts_sent(&self) -> Vec<&Text> {
        texts_sent!(self, &)
    }

    pub fn texts_sent_mut(&mut self) -> Vec<&mut Text> {
        texts_sent!(self, &mut)
    }

    /// The texts that are evaluated once the response is in.
    pub fn texts_after(&self) -> impl Iterator<Item = &Text> {
        let checks = self.checks.iter().map(|check| &check.text);
        checks.chain(self.resources.iter().map(|resource| &resource.url))
    }

    /// The variables that it sets.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let generated = self.generate.iter().map(|made| made.variable.as_str());
        generated.chain(self.extract.iter().map(|found| found.variable.as_str()))
    }

    pub fn writes(&self) -> bool {
        self.stream.is_none() && crate::value::writes(&self.method)
    }

    /// A browser sends these credentials for the origin's static files too.
    pub fn basic_credentials(&self) -> Option<&Text> {
        self.header("authorization").filter(|value| value.outline().starts_with("Basic "))
    }

    pub fn header(&self, name: &str) -> Option<&Text> {
        self.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| &header.value)
    }
}

impl Header {
    /// Whether a browser sends this header with every request, for static files too.
    pub fn describes_browser(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        matches!(name.as_str(), "user-agent" | "accept-language" | "accept-encoding") || name.starts_with("sec-ch-")
    }
}

impl Check {
    pub fn passes(&self, body: &str, expected: &str) -> bool {
        let decoded = || Transform::apply_all(&self.decode, body, None).is_some_and(|body| body.contains(expected));
        self.absent != (body.contains(expected) || (!self.decode.is_empty() && decoded()))
    }
}

impl Extraction {
    pub fn read(&self, reply: &Reply, lookup: Lookup) -> Result<String, Miss> {
        let found = self.extractor.extract(reply, lookup)?;
        Transform::apply_all(&self.transforms, &found, Some(&reply.url)).ok_or(Miss::Value)
    }
}

impl StreamAct {
    pub fn fits(message: &str, marks: &[String]) -> bool {
        let unescaped = std::cell::LazyCell::new(|| Transform::JsonDecode.apply(message, None).unwrap_or_default());
        marks.iter().all(|mark| message.contains(mark) || unescaped.contains(mark))
    }
}
