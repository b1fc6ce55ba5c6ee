//! Reads the traffic of an HTTP Archive, whoever wrote it.

mod bodies;
mod entries;
mod format;
mod window;

use std::{
    collections::{HashMap, HashSet},
    io,
};

use itertools::Itertools;
use url::Url;

pub use self::bodies::Uploads;
use self::format::{Entry, Pair};
use crate::{
    Error, Result,
    recording::{Bodies, Exchange, Message, Response, Time},
    value::{Headers, Interner, is_method},
};

/// More notices than this about unusable entries are only counted.
const LISTED_ENTRIES: usize = 10;
/// Times are cut to this, so that sums cannot overflow.
const LONGEST_MILLISECONDS: f64 = 1e10;

pub struct Har {
    /// In the order in which they began.
    pub exchanges: Vec<Exchange>,
    /// When each page began, and its title.
    pub pages: Vec<(Time, String)>,
    /// The positions of the exchanges whose response had a body that the HAR left out.
    pub bodiless: Vec<usize>,
    /// Uploads whose content is neither in the HAR nor beside it.
    pub lost_files: Vec<String>,
    pub notices: Vec<String>,
}

struct Read {
    exchange: Exchange,
    page: Option<String>,
    is_cached: bool,
    is_bodiless: bool,
}

struct Reader<'a> {
    bodies: &'a mut Bodies,
    uploads: Uploads<'a>,
    connections: HashMap<String, usize>,
    /// The names and values of headers, most of which recur.
    words: Interner,
    /// When the entry before ended, for one that has no time.
    clock: Time,
    lost_files: Vec<String>,
}

pub fn read(file: &str, text: impl io::Read, uploads: Uploads, bodies: &mut Bodies) -> Result<Har> {
    let (connections, words, lost_files) = Default::default();
    let mut reader = Reader { bodies, uploads, connections, words, clock: 0, lost_files };
    let (mut entries, mut notices, mut count, mut left_out) = (Vec::new(), Vec::new(), 0, 0);
    let pages = entries::read(text, |entry| {
        count += 1;
        match entry.and_then(|entry| reader.entry(entry)) {
            Ok(read) => entries.extend(read),
            Err(_) if notices.len() == LISTED_ENTRIES => left_out += 1,
            Err(problem) => notices.push(format!("{file}: entry {count} is left out: {problem}")),
        }
    });
    let pages = pages.map_err(|cause| {
        // No line is quoted, as it could hold a cookie.
        Error::input(format!("{file}: {cause}"))
            .help("expected a HAR in UTF-8, with `log` and its `entries`; export it again")
    })?;
    if entries.is_empty() {
        let help = notices.into_iter().next().unwrap_or_else(|| "record the journey with the network log open".into());
        return Err(Error::input(format!("{file} has no HTTP request among its {count} entries")).help(help));
    }
    notices.extend((left_out > 0).then(|| format!("{file}: {left_out} more entries are left out")));
    entries.sort_by_key(|read| read.exchange.started);
    as_first_visit(&mut entries);
    let titles = pages.into_iter().filter_map(|page| Some((page.id?.to_string(), page.title?)));
    let mut titles: HashMap<_, _> = titles.collect();
    let page = |read: &Read| Some((read.exchange.started, titles.remove(read.page.as_ref()?)?));
    Ok(Har {
        pages: entries.iter().filter_map(page).collect(),
        bodiless: entries.iter().positions(|read| read.is_bodiless).collect(),
        exchanges: entries.into_iter().map(|read| read.exchange).collect(),
        lost_files: reader.lost_files.into_iter().unique().collect(),
        notices,
    })
}

/// A virtual user starts with an empty cache, so it gets once and in full what the browser already had.
fn as_first_visit(entries: &mut Vec<Read>) {
    let mut fetched = HashSet::new();
    entries.retain_mut(|Read { exchange, is_cached, is_bodiless, .. }| {
        let is_first = fetched.insert(exchange.url.clone());
        if let Some(response) = exchange.response.as_mut().filter(|response| is_first && response.status == 304) {
            response.status = 200;
            *is_bodiless = response.body.is_none();
        }
        is_first || !*is_cached
    });
}

impl Reader<'_> {
    /// Nothing for an entry that is no request to a server.
    fn entry(&mut self, entry: Entry) -> Result<Option<Read>, String> {
        let request = entry.request;
        let method = request.method.as_deref().filter(|name| !name.is_empty()).unwrap_or("GET").to_ascii_uppercase();
        if method == "CONNECT" {
            return Ok(None);
        }
        if !is_method(&method) {
            return Err("its method is not valid".to_owned());
        }
        let Some((url, is_socket)) = web_url(&request.url)? else { return Ok(None) };
        let started = entry.started_date_time.as_deref().map(time).transpose()?.unwrap_or(self.clock);
        let ended = started + microseconds(entry.time);
        self.clock = ended + 1;

        let mut headers = self.headers(request.headers.as_deref());
        let sent = request
            .post_data
            .map(|data| bodies::sent(data, request.body_size, &mut headers, self.uploads))
            .transpose()?;
        let body = sent.and_then(|mut sent| {
            self.lost_files.append(&mut sent.lost_files);
            self.keep(sent.body)
        });
        let timings = entry.timings.unwrap_or_default();
        let began = (ended - microseconds(timings.receive)).max(started);
        let (response, is_bodiless) = self.response(entry.response.unwrap_or_default(), began)?;
        let is_stream = is_socket || headers.get("accept") == Some("text/event-stream");
        let next = self.connections.len() + 1;
        let connection = entry.connection.unwrap_or_default().to_string();
        let exchange = Exchange {
            // A browser notes when it queued the request, which can be before the response that led to it.
            started: (started + microseconds(timings.blocked)).min(began),
            ended: (!is_stream).then_some(ended),
            connection: *self.connections.entry(connection).or_insert(next),
            method,
            url,
            headers,
            body,
            response: Some(response),
            error: None,
            messages: entry.messages.into_iter().flatten().map(|message| self.message(message)).try_collect()?,
        };
        let is_cached = entry.from_cache.is_some_and(|cache| cache.is_string() || cache == true)
            || entry.fetch_type.is_some_and(|kind| kind.contains("Cache"));
        Ok(Some(Read { exchange, page: entry.pageref.map(|id| id.to_string()), is_cached, is_bodiless }))
    }

    /// Also whether the HAR left its body out.
    fn response(&mut self, response: format::Response, began: Time) -> Result<(Response, bool), String> {
        let status = response.status.map(|status| status as u16).filter(|status| (100..1000).contains(status));
        let mut headers = self.headers(response.headers.as_deref());
        let redirect = response.redirect_url.filter(|url| !url.is_empty() && headers.get("location").is_none());
        headers.0.extend(redirect.map(|url| ("location".into(), url.into())));
        let content = response.content.unwrap_or_default();
        let size = content.size;
        let body = bodies::received(content, &mut headers)?;
        let is_empty = headers.get("content-length") == Some("0") || size == Some(0.0);
        let is_bodiless = body.is_empty() && !is_empty && matches!(status, Some(200..=203));
        let response = Response {
            began,
            http_version: response.http_version.unwrap_or_default(),
            status: status.unwrap_or(Response::UNANSWERED),
            body: if headers.is_media() { None } else { self.keep(body) },
            headers,
        };
        Ok((response, is_bodiless))
    }

    fn message(&mut self, message: format::Message) -> Result<Message, String> {
        const BINARY: Option<f64> = Some(2.0);
        let binary = message.opcode == BINARY;
        let body = if binary { bodies::from_base64(&message.data.0)? } else { message.data.0 };
        let time = message.time.map_or(self.clock, |seconds| (seconds.clamp(0.0, LONGEST_MILLISECONDS) * 1e6) as Time);
        Ok(Message { time, from_browser: message.direction == "send", binary, body: self.keep(body) })
    }

    /// Without pseudo-headers. Firefox joins the values of a repeated header with line ends.
    fn headers(&mut self, pairs: Option<&[Pair]>) -> Headers {
        let mut headers = Vec::with_capacity(pairs.map_or(0, <[_]>::len));
        for pair in pairs.unwrap_or_default() {
            let Ok(name) = hyper::header::HeaderName::from_bytes(pair.name().as_bytes()) else { continue };
            for value in pair.text().split('\n') {
                headers.push((self.words.get(name.as_str()), self.words.get(&value.trim().replace(['\r', '\0'], " "))));
            }
        }
        Headers(headers)
    }

    fn keep(&mut self, body: Vec<u8>) -> Option<crate::recording::BodyId> {
        (!body.is_empty()).then(|| self.bodies.add(body.into()))
    }
}

/// The URL as a proxy sees it, and whether it was a WebSocket's. Nothing for `data:` and the like.
fn web_url(text: &str) -> Result<Option<(String, bool)>, String> {
    let mut url = Url::parse(text).map_err(|cause| format!("its URL is not valid: {cause}"))?;
    let (scheme, is_socket) = match url.scheme() {
        "http" => ("http", false),
        "https" => ("https", false),
        "ws" => ("http", true),
        "wss" => ("https", true),
        _ => return Ok(None),
    };
    let _ = (url.set_scheme(scheme), url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    Ok(Some((url.into(), is_socket)))
}

fn time(text: &str) -> Result<Time, String> {
    let without_zone = |_| format!("{text}Z").parse();
    let time: jiff::Timestamp = text.parse().or_else(without_zone).map_err(|_| "its time is not in ISO 8601 form")?;
    Ok(time.as_microsecond())
}

fn microseconds(milliseconds: Option<f64>) -> Time {
    (milliseconds.unwrap_or_default().clamp(0.0, LONGEST_MILLISECONDS) * 1000.0) as Time
}

#[cfg(test)]
mod tests;
