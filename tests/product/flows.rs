//! Flows that a real browser goes through, judged by what the app stored when the engines ran them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{
        Path, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse},
    routing::{get, post},
};
use futures_util::stream;
use itertools::Itertools;
use loadsmith::value::{Algorithm, Charset, Transform};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use crate::support::{Ran, Work, engines::Engine, server::Server};

const TITLES: [&str; 4] =
    ["Plain first title", "Another second name", "Café \"menu\" R&D, 50% + <tax>", "Zoë's \\ 5 € 日本"];

#[derive(Clone, Default)]
struct Stored(Arc<Mutex<Vec<String>>>);

impl Stored {
    fn add(&self, title: &str) {
        self.0.lock().unwrap().push(title.to_owned());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.0.lock().unwrap()).into_iter().sorted().collect()
    }
}

/// A page whose button runs `code`, which calls `done` in the end.
fn page(code: &str) -> Html<String> {
    Html(format!(
        "<meta charset=utf-8><input id=title><button onclick='go(document.querySelector(`input`).value)'>Go</button><script>
        const done = text => document.body.insertAdjacentHTML('beforeend', `<p id=done>${{text}}</p>`);
        const post = (url, body, headers) => fetch(url, {{method: 'POST', body: JSON.stringify(body), headers: {{'Content-Type': 'application/json', ...headers}}}});
        {code}</script>"
    ))
}

fn convert(work: &Work, url: &str, more: &[&str]) -> Ran {
    let mut rows = csv::Writer::from_writer(Vec::new());
    std::iter::once("title").chain(TITLES).for_each(|cell| rows.write_record([cell]).unwrap());
    work.write("rows.csv", rows.into_inner().unwrap());
    let steps = [
        ["open", "/", ""],
        ["type", "id=title", "${title}"],
        ["click", "css=button", ""],
        ["waitForElementPresent", "id=done", "30000"],
    ];
    work.script(url, &[&steps]);
    work.loadsmith(&[&["convert", "test.side", "--data", "rows.csv", "--out", "out"], more].concat())
}

#[track_caller]
fn assert_stores_every_title(work: &Work, engines: &[Engine], stored: &Stored) {
    let all = TITLES.into_iter().sorted().collect_vec();
    assert_eq!(stored.take(), all, "the replays and the proof");
    for engine in engines {
        assert_eq!(engine.run(&work.path("out"), 2, 2), [""; 0], "{engine:?}");
        assert_eq!(stored.take(), all, "{engine:?}");
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Everyone hears of every draft, and a draft is stored when its author confirms it.
async fn chat(mut socket: WebSocket, room: broadcast::Sender<String>, stored: Stored) -> Option<()> {
    let (mut news, mut drafts) = (room.subscribe(), HashMap::new());
    socket.send(Message::Ping("there?".into())).await.ok()?;
    loop {
        let message = tokio::select! {
            heard = news.recv() => { socket.send(heard.ok()?.into()).await.ok()?; continue }
            message = socket.recv() => message?.ok()?,
        };
        let Ok(asked) = serde_json::from_slice::<Value>(&message.into_data()) else { continue };
        if asked["type"] == "draft" {
            let key = new_id();
            drafts.insert(key.clone(), asked["title"].as_str()?.to_owned());
            if drafts.len() + room.receiver_count() > 2 {
                room.send(json!({"type": "drafted", "ref": new_id(), "key": new_id()}).to_string()).ok()?;
            }
            room.send(json!({"type": "typing", "padding": "x".repeat(70_000)}).to_string()).ok()?;
            room.send(json!({"type": "drafted", "ref": asked["ref"], "key": key}).to_string()).ok()?;
        } else {
            stored.add(&drafts.remove(asked["key"].as_str()?)?);
            socket.send(json!({"type": "stored"}).to_string().into()).await.ok()?;
        }
    }
}

#[test]
fn websocket_messages_are_correlated_among_those_of_other_users_also_over_tls() {
    let code = "const go = title => {
        const socket = new WebSocket(location.origin.replace('http', 'ws') + '/chat', ['notes']), ref = crypto.randomUUID();
        socket.onopen = () => socket.send(JSON.stringify({type: 'draft', ref, title, padding: 'y'.repeat(300)}));
        socket.onmessage = ({data}) => {
            const message = JSON.parse(data);
            if (message.ref == ref) socket.send(JSON.stringify({type: 'confirm', key: message.key}));
            if (message.type == 'stored') done('');
        }}";
    let (stored, room) = (Stored::default(), broadcast::channel(64).0);
    let kept = stored.clone();
    let upgrade = async move |headers: HeaderMap, upgrade: WebSocketUpgrade| {
        assert!(headers[header::COOKIE].as_bytes().starts_with(b"visit="));
        upgrade.protocols(["notes"]).on_upgrade(async |socket| chat(socket, room, kept).await.unwrap_or_default())
    };
    let home = async || ([(header::SET_COOKIE, format!("visit={}", new_id()))], page(code));
    let (work, server) = (Work::new(), Server::start(Router::new().route("/", get(home)).route("/chat", get(upgrade))));

    convert(&work, &server.add_tls().0, &["--insecure", "--target", "jmeter,locust"]).exits(0);
    assert_stores_every_title(&work, &Engine::ALL[..2], &stored);
    work.loadsmith(&["render", "out", "--target", "opensta"]).exits(1).says("SCL has no WebSocket");
}

#[test]
fn an_event_stream_stays_open_and_supplies_a_value() {
    let code = "const events = new EventSource('/events'), opened = new Promise(resolve => events.onopen = resolve);
        const go = async title => {
            await opened;
            const {job} = await (await post('/jobs', {title})).json();
            post('/start', {job});
            events.onmessage = ({data}) => JSON.parse(data).job == job && post('/collect', {key: JSON.parse(data).key}).then(() => done(''));
        }";
    let (stored, room) = (Stored::default(), broadcast::channel::<String>(64).0);
    let jobs = Arc::new(Mutex::new(HashMap::<String, String>::new()));
    let (kept, listeners, titles, keys) = (stored.clone(), room.clone(), jobs.clone(), jobs.clone());
    let events = async move || {
        let events = stream::unfold(listeners.subscribe(), async |mut news| {
            Some((news.recv().await.map(|data| format!("data: {data}\n\n")), news))
        });
        let events = futures_util::StreamExt::chain(stream::iter([Ok(": hello\n\n".to_owned())]), events);
        ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(events))
    };
    let add = async move |Json(asked): Json<Value>| {
        let job = new_id();
        titles.lock().unwrap().insert(job.clone(), asked["title"].as_str().unwrap().to_owned());
        Json(json!({"job": job}))
    };
    let start = async move |Json(asked): Json<Value>| {
        let (mut jobs, key) = (keys.lock().unwrap(), new_id());
        let title = jobs.remove(asked["job"].as_str().unwrap()).unwrap();
        jobs.insert(key.clone(), title);
        room.send(json!({"job": asked["job"], "key": key}).to_string()).unwrap();
    };
    let collect = async move |Json(asked): Json<Value>| kept.add(&jobs.lock().unwrap()[asked["key"].as_str().unwrap()]);
    let router = Router::new().route("/", get(async move || page(code))).route("/events", get(events));
    let router = router.route("/jobs", post(add)).route("/start", post(start)).route("/collect", post(collect));
    let (work, server) = (Work::new(), Server::start(router));

    convert(&work, &server.url, &["--target", "jmeter,locust"]).exits(0);
    assert_stores_every_title(&work, &Engine::ALL[..2], &stored);
}

#[test]
fn a_job_is_polled_until_it_is_done_with_a_counter_and_a_cookie_that_the_script_set() {
    let code = "const go = async title => {
        const {job} = await (await post('/jobs', {title})).json();
        document.cookie = 'job=' + job;
        let answer, turn = 0;
        do {
            await new Promise(resolve => setTimeout(resolve, 100));
            answer = await (await fetch('/jobs/' + job + '?turn=' + ++turn)).json();
        } while (answer.state != 'finished');
        await post('/collect', {key: answer.key});
        done('') }";
    let stored = Stored::default();
    let jobs = Arc::new(Mutex::new(HashMap::<String, (String, usize)>::new()));
    let (kept, added, polled) = (stored.clone(), jobs.clone(), jobs.clone());
    let add = async move |Json(asked): Json<Value>| {
        let job = new_id();
        added.lock().unwrap().insert(job.clone(), (asked["title"].as_str().unwrap().to_owned(), 0));
        Json(json!({"job": job}))
    };
    let poll = async move |Path(job): Path<String>, headers: HeaderMap, uri: axum::http::Uri| {
        let mut jobs = polled.lock().unwrap();
        let (title, turns) = jobs.get_mut(&job).unwrap();
        *turns += 1;
        assert_eq!(
            (uri.query().unwrap(), headers[header::COOKIE].to_str().unwrap()),
            (&*format!("turn={turns}"), &*format!("job={job}"))
        );
        if *turns < [2, 3, 6, 1][TITLES.iter().position(|known| known == title).unwrap()] {
            return Json(json!({"state": if *turns == 1 { "queued" } else { "running" }}));
        }
        let (key, finished) = (new_id(), jobs.remove(&job).unwrap());
        jobs.insert(key.clone(), finished);
        Json(json!({"state": "finished", "key": key}))
    };
    let collect =
        async move |Json(asked): Json<Value>| kept.add(&jobs.lock().unwrap()[asked["key"].as_str().unwrap()].0);
    let router =
        Router::new().route("/", get(async || page(code))).route("/jobs", post(add)).route("/jobs/{job}", get(poll));
    let (work, server) = (Work::new(), Server::start(router.route("/collect", post(collect))));

    convert(&work, &server.url, &Engine::TARGETS).exits(0);
    assert_stores_every_title(&work, &Engine::ALL, &stored);
}

#[test]
fn a_digest_goes_before_its_random_source_and_a_signature_is_named() {
    let code = "const text = bytes => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/\\+/g, '-').replace(/\\//g, '_').replace(/=/g, '');
        const bytes = text => new TextEncoder().encode(text);
        const go = async title => {
            const verifier = text(crypto.getRandomValues(new Uint8Array(32)));
            const challenge = text(await crypto.subtle.digest('SHA-256', bytes(verifier)));
            await post('/begin', {challenge});
            await post('/end', {verifier, title}, MORE);
            done('') }";
    let app = |more: &'static str, stored: Stored| {
        let challenges = Arc::new(Mutex::new(Vec::new()));
        let begun = challenges.clone();
        let begin = async move |Json(asked): Json<Value>| begun.lock().unwrap().push(asked["challenge"].clone());
        let end = async move |Json(asked): Json<Value>| {
            let chain =
                [Transform::Digest(Algorithm::Sha256), Transform::HexToBase64, Transform::UrlSafe, Transform::Unpad];
            let challenge = json!(Transform::apply_all(&chain, asked["verifier"].as_str().unwrap(), None));
            assert_eq!(challenges.lock().unwrap().iter().filter(|known| **known == challenge).count(), 1);
            stored.add(asked["title"].as_str().unwrap());
        };
        let router = Router::new().route("/", get(async move || page(&code.replace("MORE", more))));
        Server::start(router.route("/begin", post(begin)).route("/end", post(end)))
    };
    let (work, stored) = (Work::new(), Stored::default());
    let server = app("{}", stored.clone());
    let summary = convert(&work, &server.url, &["--target", "jmeter,locust", "--json"]).exits(0).json();
    assert_stores_every_title(&work, &Engine::ALL[..2], &stored);
    let evidence = &summary["test_cases"][0]["evidence"][0];
    assert_eq!(
        (&evidence["used_by"], &evidence["differs_between_replays"]),
        (&json!(["POST /begin", "POST /end"]), &json!(true))
    );

    // This app does not even check the signature, so no proof could show that a random one is wrong.
    let signed = "{'X-Seal': text(await crypto.subtle.sign('HMAC', await crypto.subtle.importKey('raw', bytes('k'), {name: 'HMAC', hash: 'SHA-256'}, false, ['sign']), bytes(title)))}";
    convert(&Work::new(), &app(signed, stored).url, &[]).exits(1).says("place = \"POST /end, header x-seal\"");
}

#[test]
fn a_form_is_sent_in_the_charset_of_its_page_behind_basic_authentication() {
    let charset = Charset::of(encoding_rs::WINDOWS_1252).unwrap();
    let stored = Stored::default();
    let kept = stored.clone();
    let reply = move |markup: &str| {
        ([(header::CONTENT_TYPE, "text/html")], charset.encode(&format!("<meta charset=latin1>{markup}")))
    };
    let form = async move || {
        reply(
            "<img src=/logo.png><form method=post><input type=hidden name=größe value='5 €'><input id=title name=title><button>Go</button></form>",
        )
    };
    let save = async move |body: Bytes| {
        let title = body
            .strip_prefix(b"gr%F6%DFe=5+%80&title=")
            .unwrap()
            .iter()
            .map(|&byte| if byte == b'+' { b' ' } else { byte });
        kept.add(&charset.decode(&percent_encoding::percent_decode(&title.collect_vec()).collect_vec()).unwrap());
        reply("<p id=done>Saved")
    };
    let guard = async |request: axum::extract::Request, next: axum::middleware::Next| {
        if request.headers().get(header::AUTHORIZATION).is_some_and(|value| value == "Basic c3RhZ2U6b3BlbnNlc2FtZQ==") {
            return next.run(request).await;
        }
        (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=stage")]).into_response()
    };
    let router = Router::new().route("/", get(form).post(save)).route("/logo.png", get(async || ""));
    let (work, server) = (Work::new(), Server::start(router.layer(axum::middleware::from_fn(guard))));

    convert(&work, &server.url.replace("//", "//stage:opensesame@"), &["--target", "jmeter,locust"]).exits(0);
    assert_stores_every_title(&work, &Engine::ALL[..2], &stored);
    for (path, content) in work.files("out", &["data", ".recordings"]) {
        let text = String::from_utf8_lossy(&content);
        assert!(!text.contains("opensesame") && !text.contains("c3RhZ2U6"), "{path:?}");
    }
}

#[test]
fn a_code_that_only_looks_random_fails_the_proof_by_name() {
    let code = "const go = async title => {
        const seal = [...title].reduce((sum, c) => Math.imul(sum, 31) + c.charCodeAt(0) | 1 << 31, 7) >>> 0;
        if ((await post('/save?cache=' + Math.random(), {title, seal: seal.toString(16)})).ok) done('') }";
    let save = async |Json(asked): Json<Value>| {
        let units = asked["title"].as_str().unwrap().encode_utf16();
        let seal = units.fold(7u32, |sum, unit| sum.wrapping_mul(31).wrapping_add(unit.into()) | 1 << 31);
        if asked["seal"] == format!("{seal:x}") { StatusCode::OK } else { StatusCode::FORBIDDEN }
    };
    let server = Server::start(Router::new().route("/", get(async || page(code))).route("/save", post(save)));

    convert(&Work::new(), &server.url, &[]).exits(1).says("place = \"POST /save, json $.seal\"");
}

#[test]
fn ntlm_kerberos_and_client_certificates_are_refused_by_name() {
    let ask =
        async |Path(scheme): Path<String>| (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, scheme)], "Who?");
    let server = Server::start(Router::new().route("/{scheme}", get(ask)));
    let refusal = |url: &str, path: &str| {
        let work = Work::new();
        work.script(url, &[&[["open", path, ""], ["assertTitle", "Intranet", ""]]]);
        work.loadsmith(&["convert", "test.side", "--out", "out", "--insecure", "--wait", "1"]).exits(1)
    };

    refusal(&server.url, "/NTLM").says("NTLM authentication, which is not supported");
    refusal(&server.url, "/Negotiate").says("Kerberos (Negotiate) authentication");
    refusal(&server.add_tls_asking(true).0, "/").says("client certificate, which is not supported");
}
