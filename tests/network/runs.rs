//! Times are only ever held to lower bounds, which a slow machine cannot break.

use axum::{
    Router,
    extract::ws::{Message, WebSocketUpgrade},
    routing::{any, get},
};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::{
    assert_within, call, list, number, project, request,
    support::{Work, server::Server},
};

const FILE_BYTES: usize = 15_000;

fn site() -> Server {
    let socket = |upgrade: WebSocketUpgrade| async {
        upgrade.on_upgrade(|mut socket| async move {
            while let Some(Ok(Message::Text(_))) = socket.recv().await {
                let _ = socket.send(Message::text("x".repeat(3 * FILE_BYTES) + "done")).await;
            }
        })
    };
    let router = Router::new().route("/", any("page")).route("/files/{name}", get(|| async { vec![7_u8; FILE_BYTES] }));
    Server::start(router.route("/socket", get(socket)))
}

fn browsing(url: &str) -> Work {
    let with = |path: &str, more: Json| {
        let mut request = request(path);
        request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        request
    };
    let file = |number| json!({ "url": [{ "origin": "base_url" }, format!("/files/{number}")], "status": 200, "connection": number });
    let stream = |act: Json, status: u16| json!({ "stream": { "number": 1, "act": act }, "statuses": [status] });
    let mut send = with("/socket", stream(json!({ "send": { "binary": false } }), 200));
    send["payload"] = json!({ "text": ["go"] });
    let talk = vec![
        with("/socket", stream(json!("open_socket"), 101)),
        send,
        with("/socket", stream(json!({ "receive": { "marks": [["done"]] } }), 200)),
    ];
    let page = with("/", json!({ "resources": (1..=3).map(file).collect::<Json>() }));
    let post = with("/", json!({ "method": "POST", "payload": { "text": ["y".repeat(3 * FILE_BYTES)] } }));
    project(url, &[("Page", vec![page]), ("Post", vec![post]), ("Talk", talk)])
}

#[test]
fn pages_static_files_uploads_and_sockets_are_shaped_over_http_and_https() {
    let server = site();
    for url in [server.url.clone(), server.add_tls().0] {
        let work = browsing(&url);
        let ran = call(&work, "run out --network conference-wifi --users 2 --think 0 --json").exits(0);
        let run = &ran.says("Under network conference-wifi: 6 Mbps, 50 stations").json()["runs"][0];
        let least_ms = (3 * FILE_BYTES * 8) as f64 / number(&run["network"]["bandwidth_mbps"]) / 1000.0;
        assert!(least_ms > 1500.0);
        for row in list(&run["transactions"]) {
            assert!(row["count"] == 2 && number(&row["min_ms"]) > 0.95 * least_ms, "{url}: {row}");
        }
        assert!(run["notices"].to_string().contains("nothing is predicted"));

        let received = server.take_received();
        let targets = received.iter().map(|one| format!("{} {} {}", one.method, one.target, one.body.len()));
        let expected =
            ["GET / 0", "GET /files/1 0", "GET /files/2 0", "GET /files/3 0", "GET /socket 0", "POST / 45000"];
        assert_eq!(targets.sorted().dedup_with_count().collect_vec(), expected.map(|target| (2, target.to_owned())));
        assert!(
            received.iter().all(|one| url.ends_with(one.header("host")) && one.header("proxy-connection").is_empty())
        );
    }
}

#[test]
fn a_plan_that_would_not_be_shaped_is_refused() {
    let work = project("http://127.0.0.1:9", &[("Open", vec![request("/")])]);
    call(&work, "run out --network N1").exits(2).says("there is no network `N1`");
    work.write("out/jmeter/plan.jmx", work.read("out/jmeter/plan.jmx").replace("loadsmith.network", "gone"));
    call(&work, "run out --network cafe-wifi").exits(2).says("does not ask for a proxy");
    assert!(!work.path("out/results").exists());
}

#[test]
fn the_shop_is_sized_from_its_recording_and_reported_against_the_prediction() {
    let ((server, shop), work) = (Server::shop(), Work::new());
    work.convert_shop(&server.url, &["--no-verify"]).exits(0);
    call(&work, "run out --think 0 --results plain").exits(0);
    let [recorded, measured] = ["", " --baseline plain"]
        .map(|more| call(&work, &format!("network predict out --network cafe-wifi --json{more}")).exits(0).json());
    assert_eq!(list(&recorded["transactions"]).len(), list(&measured["transactions"]).len());
    let whole = |predicted: &Json| list(&predicted["transactions"]).last().unwrap().clone();
    assert_eq!(
        (whole(&recorded)["label"].as_str(), number(&whole(&recorded)["think_s"]) >= 20.0),
        (Some("Order a kettle"), true)
    );
    assert_within(20.0, number(&whole(&recorded)["bytes"]), number(&whole(&measured)["bytes"]));

    // One wide class, which the shop is in on any machine.
    call(&work, "network generate out --classes 600").exits(0);
    let orders = shop.orders().len();
    let ran = call(&work, "run out --network n1 --think 0 --results shaped --json").exits(0).json();
    let network = &ran["runs"][0]["network"];
    assert_eq!((&network["landings"], shop.orders().len()), (&json!({ "samples": 1, "in_class": 1 }), orders + 1));
    let page = scraper::Html::parse_document(&work.read("shaped/report.html"));
    let points = page.select(&scraper::Selector::parse("svg circle").unwrap()).count();
    assert_eq!([points, list(&network["transactions"]).len()], [list(&recorded["transactions"]).len(); 2]);
    call(&work, "network generate out --baseline shaped").exits(2).says("under a network condition");
}
