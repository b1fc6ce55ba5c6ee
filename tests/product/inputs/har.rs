//! HAR files, written here as a browser would from a visit to the shop.

use std::io::Write;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use itertools::Itertools;
use loadsmith::{
    output::Folder,
    recording::{Bodies, Exchange, Recording},
    value::Headers,
};
use serde_json::{Value, json};

use crate::{
    shop::{rows, stored},
    support::{USERS, Work, engines::jmeter, server::Server},
};

/// The person looks at each page for two seconds.
fn har(recording: &Recording, bodies: &Bodies) -> Value {
    let headers =
        |headers: &Headers| headers.0.iter().map(|(name, value)| json!({"name": name, "value": value})).collect_vec();
    let entry = |sent: &Exchange| {
        let response = sent.response.as_ref()?;
        let pauses = recording
            .steps
            .iter()
            .filter(|step| step.interacts && step.entry.is_none() && step.started <= sent.started);
        let started =
            jiff::Timestamp::from_microsecond(sent.started + 2_000_000 * pauses.skip(1).count() as i64).unwrap();
        let content = json!({"text": BASE64_STANDARD.encode(bodies.get(response.body.as_ref())), "encoding": "base64"});
        let data = json!({"text": String::from_utf8_lossy(&bodies.get(sent.body.as_ref()))});
        Some(json!({
            "startedDateTime": started.to_string(),
            "time": (response.began - sent.started) as f64 / 1000.0,
            "request": {"method": sent.method, "url": sent.url, "headers": headers(&sent.headers), "postData": data},
            "response": {"status": response.status, "headers": headers(&response.headers), "content": content},
        }))
    };
    json!({"log": {"entries": recording.exchanges.iter().filter_map(entry).collect_vec()}})
}

fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn one_har_or_two_give_a_script_without_contacting_the_app() {
    let (work, (server, _), mut bodies) = (Work::new(), Server::shop(), Bodies::default());
    work.convert_shop(&server.url, &["--no-verify"]).exits(0);
    let recordings = Folder::open(&work.path("out")).unwrap().recordings(&mut bodies).unwrap().remove(0);
    let mut first = har(&recordings[0], &bodies);
    work.write("Visit.HAR.gz", gzipped(format!("\u{feff}{first}").as_bytes()));
    work.write("twin.har", har(&recordings[1], &bodies).to_string());
    server.take_received();

    let (other, shop) = Server::shop();
    work.loadsmith(&["convert", "Visit.HAR.gz", "--data", USERS, "--base-url", &other.url, "--out", "one"])
        .exits(0)
        .says("(not proven)");
    work.loadsmith(&["convert", "Visit.HAR.gz", "--twin", "twin.har", "--out", "two"]).exits(0);
    assert!(server.take_received().is_empty() && other.take_received().is_empty());

    jmeter(&work.path("one"), &["users=20"]).all_pass();
    assert_eq!(stored(&shop.orders()), rows());
    let recording: Recording = serde_json::from_str(&work.read("one/.recordings/test-0001-replay-01.json")).unwrap();
    let pauses = recording.steps.iter().filter_map(|step| step.pause_ms).collect_vec();
    assert!(pauses.iter().filter(|pause| **pause >= 1500).count() >= 6, "{pauses:?}");

    work.loadsmith(&["verify", "two"]).exits(0).says("Proof: passed");
    assert!(
        work.read("two/data/data.csv")
            .starts_with("username,password,address,message,q\nuser01,Maple1river,12 Mill Lane,")
    );
    assert!(
        work.read("two/data/data.csv").contains("\nuser02,Cedar2stone,")
            && !work.read("two/session.json").contains("Maple")
    );

    first["log"]["entries"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|entry| entry["response"]["content"] = json!({}));
    work.write("bare.har", first.to_string());
    let ran = work.loadsmith(&["convert", "bare.har", "--twin", "twin.har", "--out", "bare"]).exits(1);
    assert!(
        ran.says("nothing explains the value at POST /login, field form_token")
            .stderr
            .contains("no response body for GET /login")
    );
}

#[test]
fn a_request_without_an_answer_is_sent() {
    let (work, server) =
        (Work::new(), Server::start(axum::Router::new().fallback(async || axum::http::StatusCode::CREATED)));
    let data = json!({"mimeType": "application/json", "text": r#"{"user":"ann","password":"hunter-two"}"#});
    let request = json!({"method": "POST", "url": format!("{}/login", server.url), "postData": data});
    work.write("a.json", json!({"log": {"entries": [{"request": request, "response": {"status": 0}}]}}).to_string());

    work.loadsmith(&["convert", "a.json", "--out", "out"]).exits(0);
    work.loadsmith(&["verify", "out"]).exits(0);

    assert_eq!(server.take_received()[0].text(), data["text"]);
    assert!(!work.read("out/jmeter/plan.jmx").contains("hunter"));
    assert_eq!(work.read("out/data/data.csv"), "user,password\nann,hunter-two\n");
}

#[test]
fn a_gzip_bomb_and_a_cut_file_are_refused() {
    let work = Work::new();
    work.write("bomb.gz", gzipped(&vec![b' '; 1 << 20]).repeat(8192));
    work.write("cut.har.gz", &gzipped(br#"{"log": {"entries": []}}"#)[..20]);

    work.loadsmith(&["convert", "bomb.gz", "--out", "out"])
        .exits(2)
        .says("bomb.gz: an entry is over the limit of 96 MiB");
    work.loadsmith(&["convert", "cut.har.gz", "--out", "out"]).exits(2).says("cut.har.gz: ").says("export it again");
}

#[test]
fn a_response_past_the_limits_of_depth_or_size_supplies_only_what_lies_within_them() {
    let (work, token) = (Work::new(), "k4cevgEEyG4LwNn3WQ6B");
    let form = format!("<form method=post><input type=hidden name=t value={token}></form>");
    let extractions = |coding: &str, page: Vec<u8>| {
        let headers = json!([{"name": "content-encoding", "value": coding}]);
        let content = json!({"mimeType": "text/html", "encoding": "base64", "text": BASE64_STANDARD.encode(page)});
        let asked = json!({"url": "http://a.test/", "headers": [{"name": "sec-fetch-dest", "value": "document"}]});
        let sent =
            json!({"method": "POST", "url": "http://a.test/", "postData": {"params": [{"name": "t", "value": token}]}});
        let page = json!({"request": asked, "response": {"status": 200, "headers": headers, "content": content}});
        work.write("a.har", json!({"log": {"entries": [page, {"request": sent}]}}).to_string());
        work.loadsmith(&["convert", "a.har", "--out", "out"]).exits(0);
        work.read("out/session.json").matches("\"extractor\"").count()
    };
    assert_eq!(extractions("identity", (form.clone() + &"<div>".repeat(200_000)).into()), 1);
    assert_eq!(extractions("gzip", [gzipped(form.as_bytes()), gzipped(&vec![b' '; 1 << 20]).repeat(2000)].concat()), 0);
}
