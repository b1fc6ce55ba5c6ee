//! The script's commands, and the kinds of traffic, on pages made for the purpose.

use std::{collections::HashMap, convert::Infallible, future::pending};

use axum::{
    Router,
    body::Body,
    extract::{Query, WebSocketUpgrade},
    http::{StatusCode, header},
    response::Redirect,
    routing::{any, get, post},
};
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use loadsmith::value::multipart;

use crate::{
    inputs::page,
    support::{Work, engines::jmeter, server::Server},
};

#[test]
fn a_form_with_every_kind_of_control_arrives_as_the_browser_sent_it() {
    let form = r#"<title>Form</title><p id=code data-kind=gold>A-17</p>
        <form method=post action=/save enctype=multipart/form-data>
        <input name=copy value=old><input type=file name=scan><input type=file name=none><input type=date name=day>
        <input type=checkbox name=news value=yes><input type=checkbox name=terms checked>
        <select name=size><option value=s>Small<option value=l>Large<option value=x>Extra</select>
        <select name=tags multiple><option>a<option selected>b</select>
        <textarea name=kept>
 one &amp; two
three </textarea><button onclick="return confirm('Sure?')">Save</button></form>
        <iframe src=/frame></iframe>"#;
    let routes = Router::new()
        .route("/", page(form))
        .route("/frame", page("<b ondblclick=\"this.textContent='twice'\">once</b>"));
    let server = Server::start(routes.route("/save", page("<h1>Saved <i>it</i></h1>")));
    let work = Work::new();
    let scans: [Vec<u8>; 2] = [(0..=255).collect(), b"second\r\n".to_vec()];
    work.write("scans/a.bin", &scans[0]);
    work.write("scans/b.bin", &scans[1]);
    work.write("rows.csv", "scan,size\nscans/a.bin,Large\nscans/a.bin,Large\nscans/b.bin,Extra\n");
    let commands = [
        ["open", "/", ""],
        ["verifyTitle", "Form", ""],
        ["storeText", "id=code", "code"],
        ["storeAttribute", "id=code@data-kind", "kind"],
        ["executeScript", "return ${kind}.length * 2", "double"],
        ["assert", "double", "8"],
        ["selectFrame", "index=0", ""],
        ["doubleClick", "css=b", ""],
        ["assertText", "css=b", "twice"],
        ["selectFrame", "relative=parent", ""],
        ["type", "name=copy", "${code}"],
        ["assertValue", "name=copy", "A-17"],
        ["type", "name=scan", "${scan}"],
        ["type", "name=day", "2031-12-24"],
        ["check", "name=news", ""],
        ["uncheck", "name=terms", ""],
        ["assertNotChecked", "name=terms", ""],
        ["select", "name=size", "label=${size}"],
        ["addSelection", "name=tags", "a"],
        ["assertElementNotPresent", "id=absent", ""],
        ["click", "xpath=//button", ""],
        ["assertConfirmation", "Sure?", ""],
        ["acceptConfirmation", "", ""],
        ["waitForElementVisible", "css=h1", "5000"],
        ["assertText", "css=h1", "Saved it"],
    ];
    work.script(&server.url, &[&commands]);

    let ran = work.loadsmith(&["convert", "test.side", "--data", "rows.csv", "--out", "out"]).exits(0);
    ran.says("Not checked: step 17 (assertNotChecked terms)").says("Not checked: step 20");
    let parts = |server: &Server| {
        let saves = server.take_received().into_iter().filter(|request| request.target == "/save");
        saves
            .map(|save| multipart::parse(&save.body, save.header("content-type").split_once('=').unwrap().1).unwrap())
            .collect_vec()
    };
    let browser = parts(&server).remove(0);
    jmeter(&work.path("out"), &["loops=3"]).all_pass();

    let sent = parts(&server);
    assert_eq!(sent[0], browser);
    assert_eq!(browser.iter().map(|part| part.name.as_str()).join(" "), "copy scan none day news size tags tags kept");
    assert_eq!((&browser[1].content, &browser[8].content[..]), (&scans[0], &b" one & two\r\nthree "[..]));
    assert_eq!(
        (&sent[2][1].content, &sent[2][1].file.as_ref().unwrap().0[..], &sent[2][5].content[..]),
        (&scans[1], "b.bin", &b"x"[..])
    );
}

#[test]
fn clicks_stay_single_wait_for_what_covers_them_and_reach_below_the_fold() {
    let counter = r#"<form action=/count><input name=seen><input type=hidden name=covered value=no>
        <b onclick="seen.value += 'c'" ondblclick="seen.value += 'd'">More</b>
        <button style="display: block; margin-top: 3000px">Send</button></form>
        <div id=cover style="position: fixed; inset: 0" onclick="covered.value = 'hit'"></div>
        <script>const {seen, covered} = document.forms[0]; setTimeout(() => cover.remove(), 700)</script>"#;
    let server = Server::start(Router::new().route("/", page(counter)).route("/count", page("<h1>Counted</h1>")));
    let work = Work::new();
    let more = ["click", "css=b", ""];
    let commands =
        [["open", "/", ""], more, more, more, ["click", "css=button", ""], ["assertText", "css=h1", "Counted"]];
    work.script(&server.url, &[&commands]);

    work.loadsmith(&["convert", "test.side", "--replays", "1", "--no-verify", "--out", "out"]).exits(0);

    assert_eq!(server.take_received().last().unwrap().target, "/count?seen=ccc&covered=no");
}

#[test]
fn streams_are_opened_other_sites_listed_and_chained_calls_stay_with_their_step() {
    let other = Server::start(Router::new().route("/ad.js", get(async || "")));
    let html = format!(
        r#"<script src="http://ads.test:{}/ad.js"></script><img src=/missing.png><button id=go>Go</button><a href=/>Again</a>
        <script>new EventSource('/events'); fetch('/poll');
        go.onclick = async () => {{ for (const step of 'cba') await fetch('/chain/' + step); document.title = 'done' }}</script>"#,
        other.address.port()
    );
    let events = async || {
        (
            [(header::CONTENT_TYPE, "text/event-stream")],
            Body::from_stream(stream::iter([Ok::<_, Infallible>("data: 1\n\n")]).chain(stream::pending())),
        )
    };
    let routes = Router::new().route("/", page(&html)).route("/events", get(events)).route("/poll", get(pending::<()>));
    let server = Server::start(routes.route("/chain/{step}", get(async || (StatusCode::FORBIDDEN, "no"))));
    let work = Work::new();
    work.script(
        &server.url,
        &[&[["open", "/", ""], ["click", "id=go", ""], ["waitForTitle", "done", ""], ["click", "linkText=Again", ""]]],
    );

    let arguments = ["convert", "test.side", "--out", "out", "--replays", "1", "--resolve", "ads.test=127.0.0.1"];
    work.loadsmith(&arguments).exits(0).says("never answered\n    GET /poll").says("http://ads.test");
    server.take_received();
    other.take_received();
    let samples = jmeter(&work.path("out"), &[]).all_pass();

    let targets = server.take_received().into_iter().map(|request| request.target);
    let (streams, others): (Vec<_>, Vec<_>) = targets.partition(|target| target == "/events");
    assert!(!streams.is_empty());
    assert_eq!(others.join(" "), "/ /missing.png /chain/c /chain/b /chain/a /");
    assert!(samples.labelled("click go")[0]["responseMessage"].contains("in transaction : 3,"));
    assert!(other.take_received().is_empty());
}

#[test]
fn an_unexplained_value_fails_until_the_settings_supply_it() {
    let html = "<button onclick=\"fetch('/sign', {method: 'POST', body: JSON.stringify({checksum: Math.random().toString(36)})})\">Sign</button>";
    let server = Server::start(Router::new().route("/", page(html)).route("/sign", post(async || "ok")));
    let work = Work::new();
    work.script(&server.url, &[&[["open", "/", ""], ["click", "css=button", ""]]]);

    work.loadsmith(&["convert", "test.side", "--out", "out"]).exits(1).says("place = \"POST /sign, json $.checksum\"");
    assert_eq!(
        jmeter(&work.path("out"), &[]).failures(),
        ["POST /sign: Step 2 (click button): nothing explains POST /sign, json $.checksum"]
    );

    work.write("out/loadsmith.toml", "[[value]]\nplace = \"POST /sign, json $.checksum\"\ntext = \"given\"\n");
    work.loadsmith(&["convert", "test.side", "--out", "out", "--from-recordings"]).exits(0);
    assert_eq!(server.take_received().pop().unwrap().text(), r#"{"checksum":"given"}"#);
}

#[test]
fn a_journey_through_another_site_needs_that_host_allowed() {
    let back = async |Query(query): Query<HashMap<String, String>>| Redirect::to(&query["back"]);
    let provider = Server::start(Router::new().route("/authorize", get(back)));
    let port = provider.address.port();
    let leave = async move |headers: header::HeaderMap| {
        Redirect::to(&format!("http://id.test:{port}/authorize?back=http://{}/done", headers["host"].to_str().unwrap()))
    };
    let server = Server::start(Router::new().route("/", get(leave)).route("/done", page("Done")));
    let work = Work::new();
    work.script(&server.url, &[&[["open", "/", ""]]]);
    let arguments = ["convert", "test.side", "--out", "out", "--resolve", "id.test=127.0.0.1"];

    work.loadsmith(&arguments).exits(1).says("--allow-host id.test");
    assert_eq!(provider.take_received().len(), 2, "only the browser may go there");

    work.loadsmith(&[&arguments[..], &["--allow-host", "id.test"]].concat()).exits(0);
    provider.take_received();
    work.loadsmith(&["verify", "out", "--map", &format!("id.test:{port}={}", provider.url)]).exits(0);
    assert_eq!(provider.take_received().len(), 2);
}

#[test]
fn a_websocket_passes_through_with_its_subprotocol() {
    let html = "<script>const socket = new WebSocket(`ws://${location.host}/chat`, 'v2');
        socket.onopen = () => socket.send('ping'); socket.onmessage = event => document.title = event.data + socket.protocol</script>";
    let echo = async |upgrade: WebSocketUpgrade| {
        upgrade.protocols(["v2"]).on_upgrade(async |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                let _ = socket.send(message).await;
            }
        })
    };
    let server = Server::start(Router::new().route("/", page(html)).route("/chat", any(echo)));
    let work = Work::new();
    work.script(&server.url, &[&[["open", "/", ""], ["waitForTitle", "pingv2", ""]]]);

    work.loadsmith(&["convert", "test.side", "--out", "out"]).exits(0).says("4 primary");
}

#[test]
fn users_are_split_over_test_cases() {
    let server = Server::start(Router::new().route("/a", page("A")).route("/b", page("B")));
    let work = Work::new();
    work.script(&server.url, &[&[["open", "/a", ""]], &[["open", "/b", ""]]]);
    work.loadsmith(&["convert", "test.side", "--out", "out"]).exits(0);

    let samples = jmeter(&work.path("out"), &["users=5"]).all_pass();

    assert_eq!(["Test 1: open /a", "Test 2: open /b"].map(|label| samples.labelled(label).len()), [3, 2]);
}
