//! One virtual user. It does what every generated script must do.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use bytes::Bytes;
use cookie_store::{CookieStore, RawCookie};
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use itertools::Itertools;
use url::Url;

use super::{Stage, streams::OpenStream};
use crate::{
    data::Row,
    proxy::{self, Upstream},
    report::Played,
    session::{Extraction, Field, Generated, Payload, Poll, Request, Role, Stream, StreamAct},
    value::{Charset, Generator, Headers, Miss, Reply, Source, Text, Transform, content::LARGEST_BODY, multipart},
};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
const PARALLEL_FILES: usize = 6;

pub struct Setback {
    pub problem: String,
    pub advice: Option<&'static str>,
    pub suspects: Vec<String>,
}

impl Setback {
    pub fn blaming<'a>(problem: String, suspects: impl IntoIterator<Item = &'a str>) -> Self {
        Self { problem, advice: None, suspects: suspects.into_iter().map(str::to_owned).collect() }
    }
}

impl From<String> for Setback {
    fn from(problem: String) -> Self {
        Self::blaming(problem, [])
    }
}

pub struct User<'a> {
    stage: &'a Stage<'a>,
    upstream: Upstream,
    pub row: usize,
    cells: Row,
    pub variables: HashMap<String, String>,
    jar: CookieStore,
    streams: HashMap<usize, OpenStream>,
    pub requests_sent: usize,
    /// The request in hand, once it has been sent.
    played: Option<Played>,
}

impl<'a> User<'a> {
    pub fn new(stage: &'a Stage<'a>, upstream: Upstream, row: usize) -> Self {
        Self {
            stage,
            upstream,
            row,
            cells: stage.pool.row(row),
            variables: HashMap::new(),
            jar: CookieStore::default(),
            streams: HashMap::new(),
            requests_sent: 0,
            played: None,
        }
    }

    pub async fn play(&mut self, request: &Request) -> Result<(), Setback> {
        let patience = Instant::now() + Duration::from_secs(Poll::LONGEST_SECONDS);
        self.played = None;
        loop {
            let (reply, headers) = self.exchange(request).await?;
            match request.poll.as_ref().filter(|poll| self.is_pending(request, poll, &reply)) {
                None => return self.judge(request, &reply, &headers).await.inspect_err(|_| self.keep_answer(&reply)),
                Some(poll) if Instant::now() < patience => {
                    tokio::time::sleep(Duration::from_millis(poll.pause_ms)).await
                }
                Some(_) => {
                    self.keep_answer(&reply);
                    let problem = format!("not done within {} s", Poll::LONGEST_SECONDS);
                    return Err(Setback::blaming(problem, request.url.variables()));
                }
            }
        }
    }

    fn keep_answer(&mut self, reply: &Reply) {
        self.played.iter_mut().for_each(|played| played.answer = Some(reply.into()));
    }

    /// The request that failed, with all that must be masked in it.
    pub fn failed_request(&self) -> Option<Played> {
        let cookies = self.jar.iter_any().map(|cookie| cookie.value().to_owned());
        let private = self.cells.values().chain(self.variables.values()).cloned().chain(cookies).collect();
        Some(Played { private, ..self.played.clone()? })
    }

    /// Returns the response, and the headers that were sent.
    async fn exchange(&mut self, request: &Request) -> Result<(Reply, Vec<(String, String)>), Setback> {
        if request.ends_streams {
            self.streams.clear();
        }
        for generated in &request.generate {
            let value = self.generate(generated);
            self.set(&generated.variable, value);
        }
        let (address, body) = self.url_and_body(request)?;
        let url = parse(&address)?;
        for cookie in &request.cookies {
            let cookie = RawCookie::build((cookie.name.clone(), self.text(&cookie.value)?)).path("/").build();
            self.jar.store_response_cookies(std::iter::once(cookie), &url);
        }
        let headers: Vec<_> = request
            .headers
            .iter()
            .map(|header| Ok::<_, Setback>((header.name.clone(), self.text(&header.value)?)))
            .try_collect()?;
        self.played = request.stream.is_none().then(|| Played {
            method: request.method.clone(),
            url: address.clone(),
            headers: Headers::from_iter(headers.clone()),
            body: body.clone(),
            ..Played::default()
        });
        let reply = match &request.stream {
            None => self.send(&request.method, &address, &headers, body).await?,
            Some(stream) => self.on_stream(stream, &address, &headers, body).await.map_err(|setback| Setback {
                suspects: request.texts_sent().into_iter().flat_map(Text::variables).map(str::to_owned).collect(),
                ..setback
            })?,
        };
        self.received(&reply);
        Ok((reply, headers))
    }

    async fn on_stream(
        &mut self,
        stream: &Stream,
        address: &str,
        headers: &[(String, String)],
        body: Bytes,
    ) -> Result<Reply, Setback> {
        let url = parse(address)?;
        let not_open = || "its stream is not open".to_owned();
        let message = match &stream.act {
            StreamAct::OpenSocket | StreamAct::OpenEvents => {
                let headers = OpenStream::headers(&stream.act, headers);
                let response = within_time(self.begin("GET", address, &headers, body)).await?;
                let reply = Reply::new(url, response.status().as_u16(), response.headers().into(), Bytes::new());
                self.streams.insert(stream.number, OpenStream::new(response).await?);
                return Ok(reply);
            }
            StreamAct::Send { binary } => {
                within_time(self.streams.get_mut(&stream.number).ok_or_else(not_open)?.send(body, *binary)).await?;
                String::new()
            }
            StreamAct::Receive { marks } => {
                let marks: Vec<_> = marks.iter().map(|mark| self.text(mark)).try_collect()?;
                within_time(self.streams.get_mut(&stream.number).ok_or_else(not_open)?.receive(&marks)).await?
            }
        };
        Ok(Reply::new(url, 200, Headers::default(), message.into()))
    }

    fn is_pending(&self, request: &Request, poll: &Poll, reply: &Reply) -> bool {
        let marker = request.extract.iter().find(|extraction| Some(&extraction.variable) == poll.variable.as_ref());
        match marker.filter(|_| request.statuses.contains(&reply.status)) {
            Some(marker) => !marker
                .read(reply, &|source| self.value(source))
                .is_ok_and(|state| poll.equals.as_ref().is_none_or(|done| *done == state)),
            None => poll.waiting.contains(&reply.status),
        }
    }

    async fn judge(&mut self, request: &Request, reply: &Reply, headers: &[(String, String)]) -> Result<(), Setback> {
        let sent = || request.texts_sent().into_iter().flat_map(Text::variables);
        if !request.statuses.contains(&reply.status) {
            return Err(Setback::blaming(
                format!("status {}, where the browser got {}", reply.status, request.statuses.iter().join(" or ")),
                sent(),
            ));
        }
        if strays(request, &reply.url) {
            return Err(Setback::blaming(format!("the app led to {} instead", reply.url.path()), sent()));
        }
        for extraction in &request.extract {
            self.extract(extraction, reply)?;
        }
        for check in &request.checks {
            let expected = self.text(&check.text)?;
            if !check.passes(reply.text(), &expected) {
                let verb = if check.absent { "holds" } else { "lacks" };
                let suspects = sent().chain(check.text.variables());
                return Err(Setback::blaming(
                    format!("{} failed: the response {verb} \"{}\"", check.name, check.text.described()),
                    suspects,
                ));
            }
        }
        self.fetch_files(request, reply, headers).await
    }

    fn value(&self, source: &Source) -> Option<String> {
        match source {
            Source::Column(name) => self.cells.get(name),
            Source::Origin(name) => {
                self.stage.origins.iter().find(|origin| origin.name == *name).map(|origin| &origin.url)
            }
            Source::Variable(name) => self.variables.get(name),
            Source::Text(_) | Source::Unexplained(_) => None,
        }
        .cloned()
    }

    fn text(&self, text: &Text) -> Result<String, Setback> {
        text.evaluate(&|source| self.value(source)).ok_or_else(|| {
            let missing = text
                .unexplained()
                .chain(text.variables().filter(|name| !self.variables.contains_key(*name)))
                .join(", ");
            Setback::blaming(format!("there is no value for {missing}"), text.variables())
        })
    }

    fn set(&mut self, variable: &str, value: Option<String>) {
        match value {
            Some(value) => self.variables.insert(variable.to_owned(), value),
            None => self.variables.remove(variable),
        };
    }

    fn generate(&self, generated: &Generated) -> Option<String> {
        match &generated.generator {
            Generator::Date(date) => date.write(jiff::Timestamp::now()),
            Generator::Number(number) => Some(number.to_string()),
            Generator::Step(step) => Transform::Add(*step).apply(self.variables.get(&generated.variable)?, None),
            Generator::Uuid => Some(uuid::Uuid::new_v4().to_string()),
            Generator::Time(format) => Some(format.write(jiff::Timestamp::now())),
            Generator::Random { length, alphabet } => {
                (0..*length).map(|_| fastrand::choice(alphabet.chars().collect_vec())).collect()
            }
            Generator::Cookie(name) => {
                self.jar.iter_unexpired().find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
            }
        }
    }

    fn url_and_body(&self, request: &Request) -> Result<(String, Bytes), Setback> {
        let url = self.text(&request.url)?;
        let encoded = |fields| {
            let encode = |bytes: &[u8]| url::form_urlencoded::byte_serialize(bytes).collect::<String>();
            let pair = |part: multipart::Part| {
                format!("{}={}", encode(&Charset::bytes(request.charset, &part.name)), encode(&part.content))
            };
            Ok::<_, Setback>(self.parts(fields, request.charset)?.into_iter().map(pair).join("&"))
        };
        let body = match &request.payload {
            None => Bytes::new(),
            Some(Payload::Query(fields)) => return Ok((format!("{url}?{}", encoded(fields)?), Bytes::new())),
            Some(Payload::Form(fields)) => encoded(fields)?.into(),
            Some(Payload::Multipart(fields)) => {
                multipart::write_in(&self.parts(fields, request.charset)?, request.charset).into()
            }
            Some(Payload::Text(text)) => self.text(text)?.into(),
            Some(Payload::File(name)) => self.file(&self.text(name)?)?,
        };
        Ok((url, body))
    }

    fn parts(&self, fields: &[Field], charset: Option<Charset>) -> Result<Vec<multipart::Part>, Setback> {
        let is_present = |field: &&Field| field.value.variables().all(|name| self.variables.contains_key(name));
        let part = |field: &Field| {
            let value = self.text(&field.value)?;
            let (file, content) = match &field.upload {
                None => (None, Charset::bytes(charset, &value)),
                Some(upload) => {
                    let content = if upload.from_file { self.file(&value)?.into() } else { value.into() };
                    (Some((self.text(&upload.file_name)?, upload.content_type.clone())), content)
                }
            };
            Ok(multipart::Part { name: self.text(&field.name)?, file, content })
        };
        fields.iter().filter(is_present).map(part).collect()
    }

    fn file(&self, name: &str) -> Result<Bytes, Setback> {
        Ok(self
            .stage
            .files
            .get(name)
            .cloned()
            .ok_or_else(|| format!("{}/{name} is missing", crate::session::FILES_FOLDER))?)
    }

    async fn send(
        &self,
        method: &str,
        address: &str,
        headers: &[(String, String)],
        body: Bytes,
    ) -> Result<Reply, Setback> {
        within_time(async {
            let (head, body) = self.begin(method, address, headers, body).await?.into_parts();
            let body = Limited::new(body, LARGEST_BODY).collect().await;
            let body = body.map_err(|cause| format!("the response is not whole: {cause}"))?.to_bytes();
            Ok::<_, Setback>(Reply::new(parse(address)?, head.status.as_u16(), Headers::from(&head.headers), body))
        })
        .await
    }

    async fn begin(
        &self,
        method: &str,
        address: &str,
        headers: &[(String, String)],
        body: Bytes,
    ) -> Result<hyper::Response<Incoming>, Setback> {
        let url = parse(address)?;
        let uri = address
            .parse::<hyper::Uri>()
            .or_else(|_| url.as_str().parse())
            .map_err(|cause| format!("the URL is not valid: {cause}"))?;
        let cookies = self.jar.get_request_values(&url).map(|(name, value)| format!("{name}={value}")).join("; ");
        let mut request = hyper::Request::builder().method(method).uri(uri);
        for (name, value) in headers
            .iter()
            .map(|(name, value)| (name.as_str(), value))
            .chain((!cookies.is_empty()).then_some(("Cookie", &cookies)))
        {
            request = request.header(name, value.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect_vec());
        }
        if body.is_empty() && matches!(method, "POST" | "PUT" | "PATCH") {
            request = request.header("Content-Length", 0);
        }
        let request = request.body(body).map_err(|cause| format!("the request is not valid: {cause}"))?;
        self.upstream.send(request).await.map_err(|cause| Setback {
            advice: Some(proxy::advice(&cause)),
            ..format!("cannot reach {}: {cause}", url.authority()).into()
        })
    }

    fn received(&mut self, reply: &Reply) {
        self.requests_sent += 1;
        let cookies = reply.headers.all("set-cookie").filter_map(|cookie| RawCookie::parse(cookie.to_owned()).ok());
        self.jar.store_response_cookies(cookies, &reply.url);
    }

    fn extract(&mut self, extraction: &Extraction, reply: &Reply) -> Result<(), Setback> {
        let name = extraction.variable.as_str();
        let value = extraction.read(reply, &|source| self.value(source));
        let column = extraction.equals_column.as_ref();
        let problem = match (&value, column.and_then(|column| Transform::Crlf.apply(self.cells.get(column)?, None))) {
            (Err(Miss::Form), _) => format!("the response lacks the form that holds `{name}`"),
            (Err(Miss::Value), _) if !extraction.optional => format!("the response has no value for `{name}`"),
            (Ok(value), Some(cell)) if *value != cell => {
                format!("`{name}` no longer equals the data column `{}`", column.iter().join(""))
            }
            _ => {
                self.set(name, value.ok());
                return Ok(());
            }
        };
        Err(Setback::blaming(problem, [name]))
    }

    async fn fetch_files(&mut self, request: &Request, page: &Reply, sent: &[(String, String)]) -> Result<(), Setback> {
        let is_page = page.headers.media_type().contains("html");
        let kept = request
            .headers
            .iter()
            .zip(sent)
            .filter(|(header, _)| header.describes_browser() || (header.name == "Referer" && !is_page));
        let mut headers = kept.map(|(_, sent)| sent.clone()).collect_vec();
        headers.push(("Accept".to_owned(), "*/*".to_owned()));
        headers.extend(is_page.then(|| ("Referer".to_owned(), page.url.to_string())));
        let files = request.resources.iter().filter_map(|file| Some((file, self.text(&file.url).ok()?)));
        let basic = request.basic_credentials().and_then(|credentials| self.text(credentials).ok());
        let fetches = files.map(async |(file, url)| {
            let credentials = basic.clone().filter(|_| file.url.origin() == request.url.origin());
            let headers = headers.iter().cloned().chain(credentials.map(|value| ("Authorization".to_owned(), value)));
            (file, self.send("GET", &url, &headers.collect_vec(), Bytes::new()).await)
        });
        for (file, reply) in stream::iter(fetches).buffered(PARALLEL_FILES).collect::<Vec<_>>().await {
            let reply = reply?;
            self.received(&reply);
            if ![file.status, 200, 304].contains(&reply.status) {
                let problem =
                    format!("{} got status {}, where the browser got {}", reply.url.path(), reply.status, file.status);
                return Err(Setback::blaming(problem, file.url.variables()));
            }
        }
        Ok(())
    }
}

fn parse(address: &str) -> Result<Url, String> {
    Url::parse(address).map_err(|cause| format!("the URL is not valid: {cause}"))
}

async fn within_time<T, E: Into<Setback>>(work: impl Future<Output = Result<T, E>>) -> Result<T, Setback> {
    let timed_out = |_| format!("no whole response within {} s", RESPONSE_TIMEOUT.as_secs());
    tokio::time::timeout(RESPONSE_TIMEOUT, work).await.map_err(timed_out)?.map_err(E::into)
}

/// Whether a redirect or a link led to another kind of page than it did in the browser.
fn strays(request: &Request, url: &Url) -> bool {
    let Some((_, recorded)) =
        request.name.split_once(' ').filter(|_| request.role == Role::Document && request.url.outline() == "*")
    else {
        return false;
    };
    // Later segments may name an object that the replays happened to share.
    let [recorded, actual] = [recorded, url.path()].map(|path| path.split('/').nth(1).unwrap_or_default());
    let is_word = |segment: &str| !segment.contains(|c: char| c.is_ascii_digit() || c == '*');
    is_word(recorded) && is_word(actual) && recorded != actual
}
