//! Correlation on made-up recordings. The session is learned from two replays with plain data, and must
//! then predict the last request of a third one, whose data and values are awkward.

mod alignment;
mod sources;

use std::collections::{BTreeMap, HashMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use itertools::Itertools;
use loadsmith::{
    config::Config,
    correlate::{Correlated, Input, correlate},
    data::Pool,
    recording::{Bodies, Entry, EntryKind, EntryPiece, Exchange, Provider, Recording, Response, Step},
    session::Payload,
    value::{Headers, Reply, Source, Text, Transform},
};
use serde_json::json;

const ORIGIN: &str = "http://app.test";
const TITLES: [&str; 3] = ["Plain first title", "Another second name", "Café \"menu\" R&D, 50% + <tax>"];

#[derive(Clone, Default)]
struct Message {
    target: String,
    headers: Vec<(&'static str, String)>,
    body: String,
}

/// A request, its status, and its response.
type Turn = (&'static str, Message, u16, Message);

fn message(target: &str, media_type: &str, body: impl ToString) -> Message {
    Message {
        target: target.to_owned(),
        headers: vec![("content-type", media_type.to_owned())],
        body: body.to_string(),
    }
}

fn to(target: &str) -> Message {
    Message { target: target.to_owned(), ..Message::default() }
}

fn with_header(mut message: Message, name: &'static str, value: &str) -> Message {
    message.headers.push((name, value.to_owned()));
    message
}

fn html(body: impl ToString) -> Message {
    message("", "text/html", body)
}

fn url(text: &str) -> String {
    Transform::UrlEncode.apply(text, None).unwrap()
}

fn xml(text: &str) -> String {
    Transform::XmlEncode.apply(text, None).unwrap()
}

fn headers(message: &Message) -> Headers {
    message.headers.iter().cloned().collect()
}

/// The first turn is the page. The user then types the title, and the page's script sends the rest.
fn recording(replay: usize, turns: &[Turn], bodies: &mut Bodies) -> Recording {
    let mut body = |text: &String| (!text.is_empty()).then(|| bodies.add(text.clone().into()));
    let exchange = |((method, request, status, response), index): (&Turn, i64)| Exchange {
        started: index * 100,
        ended: Some(index * 100 + 2),
        connection: 1,
        method: (*method).to_owned(),
        url: format!("{ORIGIN}{}", request.target),
        headers: headers(&with_header(
            request.clone(),
            "sec-fetch-dest",
            if index == 0 {
                "document"
            } else if request.target.ends_with(".png") {
                "image"
            } else {
                "empty"
            },
        )),
        body: body(&request.body),
        response: Some(Response {
            began: index * 100 + if request.target == "/slow" { 1000 } else { 1 },
            http_version: String::new(),
            status: *status,
            headers: headers(response),
            body: body(&response.body),
        }),
        error: None,
        messages: Vec::new(),
    };
    let piece = EntryPiece { text: TITLES[replay].to_owned(), from: Provider::Column("title".to_owned()) };
    let entry = Entry { field: "title".to_owned(), kind: EntryKind::Text, pieces: vec![piece] };
    let step =
        |started, entry| Step { label: format!("at {started}"), started, interacts: true, entry, ..Step::default() };
    Recording {
        version: 1,
        row_index: replay,
        test: "T".to_owned(),
        row: BTreeMap::from([("title".to_owned(), TITLES[replay].to_owned())]),
        opened: vec![ORIGIN.parse().unwrap()],
        steps: vec![step(0, None), step(50, Some(entry))],
        exchanges: turns.iter().zip(0..).map(exchange).collect(),
    }
}

fn learn(app: &dyn Fn(usize) -> Vec<Turn>) -> Correlated {
    let mut bodies = Bodies::default();
    let tests = [(0..2).map(|replay| recording(replay, &app(replay), &mut bodies)).collect_vec()];
    let pool = Pool::from_csv("rows.csv", &format!("title\n{}\n{}\n", TITLES[0], TITLES[1]), &[]).unwrap();
    let (config, rejected) = (Config::default(), BTreeMap::new());
    correlate(&Input {
        name: "",
        tests: &tests,
        bodies: &bodies,
        pool: &pool,
        config: &config,
        allowed_hosts: &[],
        rejected: &rejected,
    })
    .unwrap()
}

#[track_caller]
fn assert_predicts(what: &str, app: &dyn Fn(usize) -> Vec<Turn>) {
    let correlated = learn(app);
    let session = &correlated.session;
    assert_eq!(correlated.notes[0].unexplained, [""; 0], "{what}");
    let turns = app(2);
    let mut values =
        HashMap::from([("base_url".to_owned(), ORIGIN.to_owned()), ("title".to_owned(), TITLES[2].to_owned())]);
    for (request, (_, sent, status, response)) in session.test_cases[0].requests().zip_eq(&turns) {
        let context = format!("{what}\n{}", json!(session.test_cases));
        let lookup = |source: &Source| values.get(source.name()?).cloned();
        let text = |text: &Text| text.evaluate(&lookup).unwrap_or_default();
        let body = match &request.payload {
            Some(Payload::Text(body)) => text(body),
            payload => payload
                .iter()
                .flat_map(Payload::fields)
                .map(|field| format!("{}={}", url(&text(&field.name)), url(&text(&field.value))))
                .join("&"),
        };
        assert_eq!(text(&request.url).replace('+', "%20"), format!("{ORIGIN}{}", sent.target), "{context}");
        assert_eq!(body, sent.body, "{context}");
        for (name, value) in &sent.headers {
            assert_eq!(&text(request.header(name).unwrap()), value, "{context}");
        }
        let reply = Reply::new(
            format!("{ORIGIN}{}", sent.target).parse().unwrap(),
            *status,
            headers(response),
            response.body.clone().into(),
        );
        let found = request.extract.iter().filter_map(|extraction| {
            let found = extraction.extractor.extract(&reply, &lookup).ok()?;
            Some((extraction.variable.clone(), Transform::apply_all(&extraction.transforms, &found, Some(&reply.url))?))
        });
        values.extend(found.collect_vec());
    }
}
