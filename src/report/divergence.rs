//! The request at which a proof failed, beside its recording, and the likely cause.

use bytes::Bytes;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;
use url::Url;

use super::{
    secrets::{hide, passwords},
    traffic::trace,
};
use crate::{
    recording::{Bodies, Recording},
    results::Mask,
    session::{Request, Session, TestCase},
    value::{Headers, Reply, collapse_spaces, html, json, multipart},
};

const LONGEST_CELL: usize = 240;
const COLUMN_WIDTH: usize = 46;
/// Masking every `1` or `en` would leave nothing to read.
const SHORTEST_SECRET: usize = 4;
/// Only the start of a page is shown, so only that is masked.
const READ_CHARACTERS: usize = 4000;

const REQUEST: &str = "request";
const SENT: &str = "fields sent";
const STATUS: &str = "status";
const LOCATION: &str = "leads to";
const FORM_FIELDS: &str = "its fields";
const JSON_KEYS: &str = "its keys";

/// A request as a user sent it, in a replay or in a proof. It holds secrets, and is never written.
#[derive(Clone, Debug, Default)]
pub struct Played {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    pub body: Bytes,
    pub answer: Option<Answer>,
    /// The user's data and cookies, and the values that it had read.
    pub private: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Headers,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Divergence {
    pub test_case: String,
    pub action: String,
    pub cause: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub aspect: &'static str,
    pub recorded: String,
    pub now: String,
    pub differs: bool,
}

/// What can be shown of one side: for each aspect, a text or a list of names.
#[derive(Default)]
struct Side {
    aspects: IndexMap<&'static str, IndexSet<String>>,
    status: Option<u16>,
    asks_for_password: bool,
    /// Otherwise it has only what the session expects.
    was_played: bool,
}

impl Divergence {
    /// `at` is the position of the request in its test case. Without a `replay`, the session stands in for it.
    pub fn new(
        session: &Session,
        case: &TestCase,
        at: usize,
        now: &Played,
        replay: Option<&Recording>,
        bodies: &Bodies,
    ) -> Option<Self> {
        let (action, request) =
            case.actions().flat_map(|action| action.requests.iter().map(move |request| (action, request))).nth(at)?;
        let recorded = replay.and_then(|replay| recorded(session, case, at, replay, bodies));
        let (before, now) = (recorded.as_ref().map_or_else(|| Side::expected(request), Side::of), Side::of(now));
        let row = |aspect: &&'static str| {
            let [recorded, current] = [&before, &now].map(|side| side.cell(aspect));
            let is_known = recorded.is_some() || before.was_played;
            let differs = is_known && recorded != current;
            Row { aspect, recorded: recorded.unwrap_or_default(), now: current.unwrap_or_default(), differs }
        };
        let rows = before.aspects.keys().chain(now.aspects.keys()).unique().map(row).collect();
        Some(Self {
            test_case: case.name.clone(),
            action: action.name.clone(),
            cause: cause(request, &before, &now),
            rows,
        })
    }

    pub fn text(&self) -> String {
        let line = |mark: &str, aspect: &str, [recorded, now]: [&str; 2]| {
            let [recorded, now] = [recorded, now].map(|cell| textwrap::wrap(cell, COLUMN_WIDTH));
            let starts = std::iter::once(format!("{mark:2}{aspect}")).chain(std::iter::repeat(String::new()));
            let lines = recorded.into_iter().zip_longest(now).map(|cells| cells.or_default()).zip(starts);
            lines
                .map(|((recorded, now), start)| {
                    format!("{start:<15}{recorded:<COLUMN_WIDTH$} | {now}").trim_end().to_owned() + "\n"
                })
                .join("")
        };
        let rows =
            self.rows.iter().map(|row| line(if row.differs { "!" } else { "" }, row.aspect, [&row.recorded, &row.now]));
        let (Self { test_case, action, cause, .. }, titles) = (self, line("", "", ["Recorded", "Now"]));
        format!("\"{test_case}\" diverged in \"{action}\":\n{titles}{}Likely cause: {cause}\n", rows.format(""))
    }
}

fn recorded(session: &Session, case: &TestCase, at: usize, replay: &Recording, bodies: &Bodies) -> Option<Played> {
    let places = case
        .actions()
        .enumerate()
        .flat_map(|(index, action)| action.requests.iter().map(move |request| (index, &request.name)));
    let places = places.take(at + 1).collect_vec();
    let (action, name) = *places.last()?;
    let earlier = places[..at].iter().filter(|place| **place == (action, name)).count();
    let namesakes = trace(session, case, replay)
        .into_iter()
        .filter(|traced| traced.action == action && traced.name.as_ref() == Some(name));
    let exchange = namesakes.take(earlier + 1).last()?.exchange;
    let (response, url) = (exchange.response.as_ref()?, Url::parse(&exchange.url).ok()?);
    let reply = Reply::new(url, response.status, response.headers.clone(), bodies.get(response.body.as_ref()));
    let cookies = exchange.headers.cookies().map(|(_, value)| value.to_owned());
    Some(Played {
        method: exchange.method.clone(),
        url: exchange.url.clone(),
        headers: exchange.headers.clone(),
        body: bodies.get(exchange.body.as_ref()),
        answer: Some(Answer::from(&reply)),
        private: passwords(replay).into_iter().chain(replay.row.values().cloned()).chain(cookies).collect(),
    })
}

impl From<&Reply> for Answer {
    fn from(reply: &Reply) -> Self {
        Self { status: reply.status, headers: reply.headers.clone(), text: reply.text().to_owned() }
    }
}

impl Side {
    fn expected(request: &Request) -> Self {
        let mut side = Self { status: request.statuses.first().copied(), ..Self::default() };
        side.set(REQUEST, [request.name.clone()]);
        side.set(SENT, request.payload.iter().flat_map(|payload| payload.fields()).map(|field| field.name.described()));
        side.set(STATUS, [request.statuses.iter().join(" or ")]);
        side
    }

    fn of(played: &Played) -> Self {
        // A link or a redirect that the user followed is a value too, and no secret as a whole.
        let is_secret =
            |value: &&str| value.len() >= SHORTEST_SECRET && !(value.starts_with('/') && played.url.ends_with(value));
        let mask = Mask::new(played.private.iter().map(String::as_str).filter(is_secret));
        let shown = |text: &str| hide(&mask, &collapse_spaces(&format!("{text:.READ_CHARACTERS$}")));
        let url = Url::parse(&played.url).ok();
        // Ids differ for each user, and must not look like the fault.
        let path = |url: &Url| {
            let is_id = |segment: &str| segment == "***" || segment == "…" || segment.parse::<u64>().is_ok();
            shown(url.path()).split('/').map(|segment| if is_id(segment) { "*" } else { segment }).join("/")
        };
        let mut side = Self { was_played: true, ..Self::default() };
        side.set(REQUEST, [format!("{} {}", played.method, url.as_ref().map(path).unwrap_or_default())]);
        side.set(SENT, names_sent(played, url.as_ref()).iter().map(|name| crate::diff::without_tokens(name)));
        let Some(answer) = &played.answer else {
            side.set(STATUS, ["no answer".to_owned()]);
            return side;
        };
        side.status = Some(answer.status);
        side.set(STATUS, [answer.status.to_string()]);
        side.set(
            LOCATION,
            answer.headers.get("location").and_then(|location| url?.join(location).ok()).as_ref().map(path),
        );
        side.set("type", [answer.headers.media_type()]);
        if let Some(root) = json::Node::parse(&answer.text) {
            side.set(JSON_KEYS, keys(&root, "").iter().map(|key| shown(key)));
        } else if answer.headers.media_type().contains("html") {
            let page = html::parse(&answer.text);
            let named = |names: &'static [&str]| {
                html::elements(&page).filter(|element| names.contains(&element.value().name()))
            };
            side.asks_for_password = named(&["input"]).any(|input| input.attr("type") == Some("password"));
            side.set("title", named(&["title"]).take(1).map(|title| shown(&html::own_text(title))));
            let fields = named(&["input", "select", "textarea"]).filter_map(|field| field.attr("name"));
            side.set(FORM_FIELDS, fields.map(crate::diff::without_tokens));
            let is_read = |element: &scraper::ElementRef| {
                !["script", "style", "title", "textarea"].contains(&element.value().name())
            };
            side.set("text", [shown(&html::elements(&page).filter(is_read).map(html::own_text).join(" "))]);
            return side;
        }
        side.set("text", [shown(&answer.text)]);
        side
    }

    fn set(&mut self, aspect: &'static str, items: impl IntoIterator<Item = String>) {
        let items: IndexSet<_> = items.into_iter().filter(|item| !item.is_empty()).collect();
        self.aspects.extend((!items.is_empty()).then_some((aspect, items)));
    }

    fn cell(&self, aspect: &str) -> Option<String> {
        Some(format!("{:.LONGEST_CELL$}", self.aspects.get(aspect)?.iter().join(", ")))
    }

    /// The names that this side has and `other` lacks.
    fn only(&self, aspect: &str, other: &Self) -> Option<String> {
        let is_own = |name: &&String| other.aspects.get(aspect).is_none_or(|names| !names.contains(*name));
        let names = self.aspects.get(aspect)?.iter().filter(is_own).take(5).map(|name| format!("`{name}`")).join(", ");
        Some(names).filter(|names| !names.is_empty())
    }
}

fn names_sent(played: &Played, url: Option<&Url>) -> Vec<String> {
    let of_form = |text: &[u8]| url::form_urlencoded::parse(text).map(|(name, _)| name.into_owned()).collect_vec();
    let in_body =
        match (played.headers.type_parameter("boundary"), json::Node::parse(&String::from_utf8_lossy(&played.body))) {
            (Some(boundary), _) => {
                multipart::parse(&played.body, &boundary).into_iter().flatten().map(|part| part.name).collect()
            }
            (None, Some(root)) => keys(&root, ""),
            _ if played.headers.media_type().ends_with("urlencoded") => of_form(&played.body),
            _ => Vec::new(),
        };
    [of_form(url.and_then(Url::query).unwrap_or_default().as_bytes()), in_body].concat()
}

/// The paths of the leaves. The first item of a list stands for all.
fn keys(node: &json::Node, path: &str) -> Vec<String> {
    let members =
        node.members().flat_map(|(key, member)| keys(member, format!("{path}.{key}").trim_start_matches('.')));
    let items = node.items().first().into_iter().flat_map(|item| keys(item, &format!("{path}[]")));
    members.chain(items).chain(node.scalar().map(|_| path.to_owned())).collect()
}

fn cause(request: &Request, before: &Side, now: &Side) -> String {
    const AGAIN: &str = "if the app has changed, convert again";
    let Some(status) = now.status else { return "the app is down, or not at this address".to_owned() };
    let is_expected = request.statuses.contains(&status);
    let lost = [FORM_FIELDS, JSON_KEYS]
        .into_iter()
        .find_map(|aspect| Some((before.only(aspect, now)?, now.only(aspect, before))));
    let sends_password = request
        .payload
        .iter()
        .flat_map(|payload| payload.fields())
        .any(|field| field.name.outline().to_lowercase().contains("pass"));
    match (status, lost) {
        _ if now.asks_for_password
            && !before.asks_for_password
            && (sends_password || !is_expected || before.was_played)
            && status < 500 =>
        {
            format!(
                "the app answered with a sign-in page: it {}",
                if sends_password { "refused this data row's name or password" } else { "has lost the session" }
            )
        }
        _ if !is_expected
            && status < 500
            && let Some(names) = before.only(SENT, now) =>
        {
            format!("{names} was not sent, because an earlier page no longer has it; {AGAIN}")
        }
        (500.., _) if !is_expected => "the app failed on this request; its log should say why".to_owned(),
        (429, _) if !is_expected => "the app limits how fast a client may send".to_owned(),
        (404 | 405 | 410, _) if !is_expected => {
            format!("the address has moved, or names an object that is gone; {AGAIN}")
        }
        (401 | 403 | 419, _) if !is_expected => {
            format!("the app refused a token, the session or this user's rights; {AGAIN}")
        }
        (409, _) if !is_expected => {
            "the data conflicts with what is stored, as when a row has been used before".to_owned()
        }
        (300..=399, _) if now.cell(LOCATION) != before.cell(LOCATION) => {
            format!(
                "the app led to {}, as it does when a session is lost or a page has moved",
                now.cell(LOCATION).unwrap_or_default()
            )
        }
        _ if !is_expected && request.writes() => format!(
            "the app did not accept what was sent: a field's rules may have changed, or this data row breaks them; {AGAIN}"
        ),
        (_, Some((gone, Some(new)))) => format!("the response has {new} in place of {gone}; {AGAIN}"),
        (_, Some((gone, None))) => format!("the response no longer has {gone}; {AGAIN}"),
        _ => format!("the response's content differs from the recording's, or this data row leads elsewhere; {AGAIN}"),
    }
}
