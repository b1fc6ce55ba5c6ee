//! Modules, loops and think times, by what each target sends.

use std::{fs, time::Duration};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{
    USERS, Work,
    engines::{jmeter, locust},
    server::{Received, Server},
};

const LOGIN: [[&str; 3]; 4] = [
    ["open", "/", ""],
    ["type", "id=username", "${username}"],
    ["type", "id=password", "${password}"],
    ["click", "css=#login button", ""],
];
const RUN_LOGIN: [&str; 3] = ["run", "Test 4", ""];
const SIGN_OUT: [&str; 3] = ["click", "css=#logout button", ""];
const ORDER: [[&str; 3]; 11] = [
    RUN_LOGIN,
    ["click", "linkText=Copper pan", ""],
    ["click", "id=add", ""],
    ["click", "linkText=Check out", ""],
    ["type", "id=address", "${address}"],
    ["click", "css=#checkout button", ""],
    ["times", "4", ""],
    ["type", "id=message", "${message}"],
    ["click", "css=#contact button", ""],
    ["end", "", ""],
    SIGN_OUT,
];

/// Each request with its `Referer`, sorted, and with ids masked. Whether a short visit fetches the icon is a race.
fn sent(received: &[Received]) -> Vec<String> {
    let id = regex::Regex::new("[0-9a-f]{4,}").unwrap();
    let line = |request: &Received| {
        let referrer = if request.target.starts_with("/static/") { "" } else { request.header("referer") };
        id.replace_all(&format!("{} {} {referrer}", request.method, request.target), "*").into_owned()
    };
    received.iter().filter(|request| !request.target.contains("icon")).map(line).sorted().collect()
}

#[test]
fn a_shared_login_and_a_loop_stand_once_and_send_what_the_browser_sent() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    let twice = [RUN_LOGIN, SIGN_OUT, RUN_LOGIN, ["click", "linkText=Linen apron", ""]];
    work.script(&server.url, &[&ORDER, &[RUN_LOGIN, ["assertText", "css=h1", "Welcome"]], &twice, &LOGIN]);
    work.write(
        "out/loadsmith.toml",
        "[workload]\nthink = '0s'\n[[step]]\ntest_case = 'Test 4'\nstep = 'click #login button'\nthink = '2s'",
    );
    let tests = ["--test", "Test 1", "--test", "Test 2", "--test", "Test 3", "--test", "Test 4"];
    let convert = [
        "convert",
        "test.side",
        "--data",
        USERS,
        "--out=out",
        "--replays=1",
        "--no-verify",
        "--target=jmeter,locust,opensta",
    ];
    let record = |_| {
        work.loadsmith(&[&convert[..], &tests].concat()).exits(0);
        let scl =
            work.files("out/opensta", &["Data"]).into_values().map(|text| String::from_utf8(text).unwrap()).join("");
        let scripts = [work.read("out/jmeter/plan.jmx"), work.read("out/locust/locustfile.py"), scl];
        let counts =
            scripts.map(|script| ["POST /login", "POST /orders/*/messages"].map(|name| script.matches(name).count()));
        (counts, sent(&server.take_received()))
    };
    // With a single replay, one caller's recording of the login now and then differs from the others'.
    let (counts, browser) = (0..3).map(record).find_or_last(|(counts, _)| *counts == [[1, 1]; 3]).unwrap();
    assert_eq!(counts, [[1, 1]; 3], "{}", work.read("out/locust/locustfile.py"));
    let (out, earlier_orders) = (work.path("out"), shop.orders().len() - 1);

    let samples = jmeter(&out, &["think=0.05"]).all_pass();
    assert_eq!(sent(&server.take_received()), browser);
    assert_eq!(["Test 4: open /", "Test 1: click #contact button"].map(|label| samples.labelled(label).len()), [5, 4]);
    assert!(samples.labelled("Test 3")[0]["IdleTime"].parse::<u32>().unwrap() >= 2 * 50);
    assert_eq!(locust(&out, &[], 0), [""; 0]);
    assert_eq!(sent(&server.take_received()), browser);
    let play = |number: usize| {
        let script = scl_check::Script::compile(&out.join("opensta"), &format!("TEST_{number}"))
            .unwrap_or_else(|error| panic!("{error}"));
        script.play(&scl_check::Options { users: 1, loops: 1, think: false })
    };
    for (number, logins) in [(1, 1), (2, 1), (3, 2), (4, 1)] {
        let outcome = play(number);
        assert!(outcome.reports.is_empty() && outcome.errors.is_empty(), "{:?}", outcome.reports);
        assert!((Duration::from_secs(logins)..=Duration::from_secs(3 * logins)).contains(&outcome.waited));
    }
    assert_eq!(sent(&server.take_received()), browser);
    assert_eq!(shop.orders()[earlier_orders..].iter().map(|order| order.messages.len()).collect_vec(), [4; 4]);

    // One caller's check on the module's last page is no other caller's.
    work.write("out/session.json", work.read("out/session.json").replace("\"Welcome\"", "\"Gone\""));
    work.loadsmith(&["render", "out"]).exits(0);
    let samples = jmeter(&out, &["loops=2"]);
    let passed = |number| {
        samples.labelled(&format!("Test {number}")).iter().filter(|sample| sample["success"] == "true").count()
    };
    assert_eq!([1, 2, 3, 4].map(passed), [2, 0, 2, 2]);
    assert_eq!([1, 2].map(|number| play(number).reports.len()), [0, 1]);
}

/// Passes that each read an id and send it at once, and a last request that sends the id of pass `kept`.
fn passes(origin: &str, kept: usize) -> Value {
    let request = |path: &str, sends: Option<usize>, reads: Option<usize>| {
        let url = [json!({"origin": "base_url"}), json!(path)]
            .into_iter()
            .chain(sends.map(|pass| json!({"variable": format!("id_{pass}")})));
        let extract =
            reads.map(|pass| json!({"variable": format!("id_{pass}"), "extractor": {"json": [{"key": "id"}]}}));
        json!({"name": format!("GET {path}"), "role": "call", "connection": 1, "method": "GET", "url": url.collect_vec(),
            "headers": [], "statuses": [200], "extract": Vec::from_iter(extract)})
    };
    let pass = |number| {
        json!({"action": {"name": "Make", "command": "click", "step": 2, "pass": {"loop": 0, "number": number}, "module": {"name": "Item", "run": number},
            "requests": [request("/new", None, Some(number)), request("/use/", Some(number), None)]}})
    };
    let last = json!({"action": {"name": "Back", "command": "click", "step": 4, "requests": [request("/back/", Some(kept), None)]}});
    json!({"version": 1, "name": "Passes", "origins": [{"name": "base_url", "url": origin}], "trust": "system", "pools": [],
        "test_cases": [{"name": "Case", "steps": (0..3).map(pass).chain([last]).collect_vec()}]})
}

#[test]
fn folding_never_overwrites_a_value_that_is_still_needed() {
    for (kept, is_folded) in [(2, true), (0, false)] {
        let count = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
        let next =
            async move || format!(r#"{{"id": "n{}"}}"#, count.fetch_add(1, std::sync::atomic::Ordering::SeqCst) % 3);
        let (work, server) = (
            Work::new(),
            Server::start(axum::Router::new().route("/new", axum::routing::get(next)).fallback(async || "")),
        );
        work.write("out/session.json", passes(&server.url, kept).to_string());
        work.loadsmith(&["render", "out", "--target=jmeter,locust,opensta"]).exits(0);
        assert_eq!(fs::read_to_string(work.path("out/locust/locustfile.py")).unwrap().contains("range(3)"), is_folded);
        for engine in crate::support::engines::Engine::ALL {
            assert_eq!(engine.run(&work.path("out"), 1, 1), [""; 0]);
            let targets = server.take_received().into_iter().map(|request| request.target).join(" ");
            assert_eq!(targets, format!("/new /use/n0 /new /use/n1 /new /use/n2 /back/n{kept}"), "{engine:?}");
        }
    }
}

#[test]
fn a_hars_pause_is_the_think_time_on_the_host_that_is_given() {
    let (work, server) = (Work::new(), Server::start(axum::Router::new().fallback(async || "")));
    let entry = |(path, second): (&str, u32)| {
        json!({"startedDateTime": format!("2027-01-02T10:00:{second:02}.000Z"), "time": 0,
            "request": {"method": "GET", "url": format!("http://recorded.test{path}"), "headers": [{"name": "Sec-Fetch-Dest", "value": "document"}]},
            "response": {"status": 200, "headers": [], "content": {"mimeType": "text/html", "text": "<p>"}}})
    };
    work.write("visit.har", json!({"log": {"entries": [entry(("/a", 0)), entry(("/b", 40))]}}).to_string());
    work.write("out/loadsmith.toml", "headers = { X-Test = 'yes' }");
    work.loadsmith(&["convert", "visit.har", "--out=out", "--target=opensta,locust", "--base-url", &server.url])
        .exits(0);
    assert!(!work.read("out/session.json").contains("recorded.test"));
    assert!(work.read("out/locust/locustfile.py").contains("think_ms=(20000, 60000)"));

    let waited = crate::support::engines::opensta(&work.path("out"), 1, 1).waited;

    assert!((22_500..=67_500).contains(&waited.as_millis()), "{waited:?}");
    assert_eq!(server.take_received().iter().map(|request| &request.target).join(" "), "/a /b");
}
