//! The sample shop's second release: one command, and a review.

use std::fs;

use itertools::Itertools;
use sample_shop::{Faults, Release};

use crate::{
    shop::{rows, stored},
    support::{Work, engines::jmeter, server::Server},
};

const SETTINGS: &str = r#"
[workload]
users = 20

[headers]
X-Load-Test = "yes"

[urls]
drop = ["/static/icon*"]

[[step]]
step = "Place order"
name = "Checkout"
think = "2s"
contains = ["On its way"]

[[step]]
step = "View cart"
headers = { X-Step = "cart" }

[[value]]
place = "POST /orders, field delivery"
text = "std"
"#;

#[test]
fn one_command_follows_the_second_release_and_keeps_every_decision() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    work.write("out/loadsmith.toml", SETTINGS);
    work.convert_shop(&server.url, &[]).exits(0);
    fs::copy(work.path("out/session.json"), work.path("old.json")).unwrap();
    let check =
        |code| work.loadsmith(&["convert", "--out", "out", "--check", "--json"]).exits(code).json()["check"].clone();
    let first = work.files("out", &[]);
    assert_eq!(check(0)["state"], "current");

    shop.deploy(Release::Second);
    assert!(!jmeter(&work.path("out"), &["users=1"]).failures().is_empty());
    let verified = work
        .loadsmith(&["verify", "out"])
        .exits(1)
        .says("Likely cause: the response has `csrf` in place of `form_token`");
    assert!(verified.stdout.lines().any(|line| line.split_whitespace().join(" ")
        == "! its fields form_token, username, password | csrf, username, password"));
    assert_eq!(check(1), serde_json::json!({"state": "stale", "files": ["jmeter/plan.jmx", "session.json"]}));
    assert!(first == work.files("out", &[]));

    work.loadsmith(&["convert", "--out", "out"]).exits(0).says("3 changes:").says("plan.jmx (proven)");
    let changes = work.loadsmith(&["diff", "old.json", "out", "--json"]).exits(1).json();
    assert_eq!(
        changes["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| format!("{} {}", change["kind"], change["what"]))
            .collect_vec(),
        [
            r#""added" "request GET /api/stock/101""#,
            r#""renamed" "form field `form_token` to `csrf`""#,
            r#""moved" "`id` from the query to the path""#
        ]
    );
    let report = work.read("out/report.html");
    assert!(report.contains("<img src=\"data:image/") && report.contains("form field `form_token` to `csrf`"));
    work.loadsmith(&["diff", "out", "out"]).exits(0).says("No changes");

    let before = shop.orders().len();
    server.take_received();
    let samples = jmeter(&work.path("out"), &[]).all_pass();
    assert_eq!((stored(&shop.orders()[before..]), samples.labelled("Checkout").len()), (rows(), 20));
    assert_eq!(work.read("out/loadsmith.toml"), SETTINGS);
    for request in server.take_received() {
        let is = |start| request.target.starts_with(start);
        assert!(!is("/static/icon") && (is("/static/") || request.header("x-load-test") == "yes"));
        assert_eq!(request.header("x-step") == "cart", is("/carts/"));
        assert!(request.target != "/orders" || request.text().ends_with("delivery=std"));
    }

    let second = work.files("out", &[]);
    shop.set_faults(Faults { no_address: true, ..Faults::default() });
    let broken = work.loadsmith(&["convert", "--out", "out", "--check", "--json", "--from-recordings"]).exits(1).json();
    assert_eq!(broken["check"]["state"], "broken");
    assert!(second == work.files("out", &[]));

    work.loadsmith(&["convert", "--out", "out", "--from-recordings"]).exits(1).says("the proof failed");
    assert!(second == work.files("out", &["unproven"]), "a failed proof must not replace proven output");
    assert!(work.read("out/unproven/report.html").contains("Likely cause"));
}

#[test]
fn a_remembered_command_is_shown_and_not_run() {
    let work = Work::new();
    work.loadsmith(&["convert", "--out", "out"]).exits(2).says("no conversion to repeat");
    let inputs = serde_json::json!({"command": ["touch", "it ran"]});
    work.write(
        "out/manifest.json",
        serde_json::json!({"version": 1, "inputs": inputs, "standing": "proven", "files": {}}).to_string(),
    );

    work.loadsmith(&["convert", "--out", "out"]).exits(2).says("-- touch 'it ran'");

    assert!(!work.path("it ran").exists());
}
