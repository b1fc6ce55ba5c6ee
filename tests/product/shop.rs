//! The whole path on the sample shop.

use std::{collections::BTreeMap, fs};

use itertools::Itertools;
use sample_shop::{Faults, Order};

use crate::support::{
    JOURNEY, USERS, Work,
    engines::jmeter,
    server::{Received, Server},
};

/// Each row's user, address and message, sorted.
pub fn rows() -> Vec<[String; 3]> {
    let records = csv::Reader::from_path(USERS).unwrap().into_records().map(Result::unwrap);
    records.map(|row| [0, 2, 3].map(|cell| row[cell].to_owned())).sorted().collect()
}

pub fn stored(orders: &[Order]) -> Vec<[String; 3]> {
    orders
        .iter()
        .map(|order| [order.user.clone(), order.address.clone(), order.messages.join("|").replace("\r\n", "\n")])
        .sorted()
        .collect()
}

/// How often each request arrived, with ids masked.
pub fn counted(received: &[Received]) -> BTreeMap<String, usize> {
    let id = regex::Regex::new("[0-9a-f]{4,}").unwrap();
    received
        .iter()
        .map(|request| format!("{} {}", request.method, id.replace_all(&request.target, "*")))
        .counts()
        .into_iter()
        .collect()
}

#[test]
fn twenty_users_store_their_own_orders_on_another_shop_and_send_nothing_to_the_first() {
    let (work, (first, _), (second, shop)) = (Work::new(), Server::shop(), Server::shop());
    work.convert_shop(&first.url, &[]).exits(0).says("data rows 5, 3").says("plan.jmx (proven)");
    first.take_received();
    fs::rename(work.path("out"), work.path("moved")).unwrap();

    let samples = jmeter(&work.path("moved"), &["users=20", &format!("base_url={}/", second.url)]).all_pass();

    assert_eq!(stored(&shop.orders()), rows());
    assert_eq!([samples.labelled("Order a kettle").len(), samples.labelled("Place order").len()], [20, 20]);
    assert!(first.take_received().is_empty());
    let received = second.take_received();
    assert!(!format!("{received:?}").contains(&first.url));
    assert!(
        received
            .iter()
            .filter(|request| request.method == "POST")
            .all(|request| request.header("origin") == second.url)
    );

    work.loadsmith(&["verify", "moved", "--base-url", &second.url]).exits(0).says("Proof: passed");
    assert_eq!((shop.orders().len(), first.take_received().len()), (22, 0));
}

#[test]
fn one_user_sends_what_the_browser_sent_in_each_iteration() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &["--replays", "1", "--no-verify"]).exits(0).says("not proven");
    let browser = counted(&server.take_received());

    jmeter(&work.path("out"), &["loops=2"]).all_pass();

    assert_eq!(
        counted(&server.take_received()),
        browser.into_iter().map(|(request, count)| (request, count * 2)).collect()
    );
}

#[test]
fn the_plan_fails_when_it_should_and_names_the_step() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &["--no-verify"]).exits(0);
    let failures = || jmeter(&work.path("out"), &[]).failures();

    shop.set_faults(Faults { no_form_token: true, ..Faults::default() });
    assert_eq!(failures(), ["GET /login: Step 1 (Open the shop): the response has no value for form_token"]);
    work.loadsmith(&["verify", "out"]).exits(1).says("step 1 (Open the shop), GET /login");

    shop.set_faults(Faults { no_address: true, ..Faults::default() });
    assert_eq!(
        failures(),
        [
            "GET /orders/*: Step 15 (Place order): check of step 16 (assertText destination) failed: the response lacks <address>"
        ]
    );

    shop.set_faults(Faults::default());
    work.write("out/data/users.csv", work.read("out/data/users.csv").replace("Maple1river", "wrong"));
    let samples = jmeter(&work.path("out"), &["loops=2"]);
    assert_eq!(samples.failures(), ["POST /login: Step 5 (Sign in): expected status 303"]);
    assert_eq!(samples.labelled("Sign in").iter().map(|sample| &sample["success"]).collect_vec(), ["false", "true"]);
    assert_eq!(samples.labelled("Search").len(), 1, "the failed iteration must end");
}

#[test]
fn two_conversions_give_the_same_bytes_and_hold_no_secret() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &[]).exits(0);
    let first = work.files("out", &[".recordings", "report.html"]);
    work.convert_shop(&server.url, &[]).exits(0);
    assert!(first == work.files("out", &[".recordings", "report.html"]));

    let sent = server.take_received().iter().map(|request| format!("{request:?}")).join("");
    let tokens =
        regex::Regex::new("[0-9a-f]{32}").unwrap().find_iter(&sent).map(|token| token.as_str()).unique().collect_vec();
    assert!(tokens.len() > 20);
    for (path, content) in work.files("out", &[".recordings", "data"]) {
        let content = String::from_utf8(content).unwrap();
        assert!(
            !tokens.iter().chain(&["Maple1river", "Cedar2stone"]).any(|secret| content.contains(secret)),
            "{path:?}"
        );
    }
    assert!(work.read("out/.gitignore").lines().contains(&"/data/users.csv"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&work.path("out/.recordings").metadata().unwrap().permissions())
            & 0o777,
        0o700
    );

    fs::remove_dir_all(work.path("out/jmeter")).unwrap();
    work.loadsmith(&["render", "out"]).exits(0);
    work.convert_shop(&server.url, &["--from-recordings"]).exits(0);
    assert!(first == work.files("out", &[".recordings", "report.html"]));
}

#[test]
fn https_is_verified_and_converts() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    let (url, certificate) = server.add_tls();
    work.convert_shop(&url, &[]).exits(1).says("certificate").says("--ca-file");

    work.write("ca.pem", certificate);
    work.convert_shop(&url, &["--ca-file", "ca.pem"]).exits(0).says("14 primary and 4 secondary");
    work.loadsmith(&["verify", "out"]).exits(0);
    jmeter(&work.path("out"), &["users=20"]).all_pass();
    assert_eq!(stored(&shop.orders()[6..]), rows());
}

#[test]
fn a_plain_http_name_converts_without_the_browsers_hints() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    let url = format!("http://shop.test:{}", server.address.port());
    work.convert_shop(&url, &["--resolve", "shop.test=127.0.0.1"]).exits(0).says("14 primary and 4 secondary");
    assert!(server.take_received().iter().all(|request| request.header("sec-fetch-dest").is_empty()));

    jmeter(&work.path("out"), &["users=20", &format!("base_url={}", server.url)]).all_pass();
    assert_eq!(stored(&shop.orders()[4..]), rows());
}

#[test]
fn typed_literals_become_a_pool_or_bind_to_the_given_one() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    let literals = [
        ("username", "user02"),
        ("password", "Cedar2stone"),
        ("address", "7 Harbour Road"),
        ("message", "Ring twice please"),
    ];
    let script = literals.iter().fold(fs::read_to_string(JOURNEY).unwrap(), |script, (name, value)| {
        script.replace(&format!("${{{name}}}"), value)
    });
    work.write("literal.side", script);

    work.loadsmith(&["convert", "literal.side", "--base-url", &server.url, "--out", "out"]).exits(0);
    assert_eq!(
        work.read("out/data/data.csv"),
        "username,password,q,address,message\nuser02,Cedar2stone,copper,7 Harbour Road,Ring twice please\n"
    );
    assert!(!work.read("out/session.json").contains("Cedar2stone"));
    work.write("out/data/data.csv", "username,password,q,address,message\nuser04,Aspen4=field,kettle,Ü & Co,Hi\n");
    jmeter(&work.path("out"), &[]).all_pass();
    assert_eq!(stored(&shop.orders()[4..]), [["user04", "Ü & Co", "Hi"]]);

    work.loadsmith(&["convert", "literal.side", "--base-url", &server.url, "--data", USERS, "--out", "bound"]).exits(0);
    jmeter(&work.path("bound"), &["users=20"]).all_pass();
    assert_eq!(stored(&shop.orders()[9..]), rows());
}

#[test]
fn the_replays_may_take_the_awkward_rows() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    let mut lines = fs::read_to_string(USERS).unwrap().split("\nuser").map(str::to_owned).collect_vec();
    for (first, second) in [(3, 6), (5, 4)] {
        lines.swap(1, first);
        lines.swap(2, second);
        work.write("users.csv", lines.join("\nuser"));
        work.loadsmith(&["convert", JOURNEY, "--data", "users.csv", "--base-url", &server.url, "--out", "out"])
            .exits(0)
            .says("5 checks");
        let before = shop.orders().len();
        jmeter(&work.path("out"), &["users=20"]).all_pass();
        assert_eq!(stored(&shop.orders()[before..]), rows());
    }
}

#[test]
fn think_time_follows_each_action_and_is_in_no_transaction() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.write("out/loadsmith.toml", "[workload]\nthink = \"2s\"\n");
    work.convert_shop(&server.url, &["--replays", "1", "--no-verify"]).exits(0);

    let samples = jmeter(&work.path("out"), &["think=0.25"]).all_pass();

    let idle: u64 = samples.labelled("Order a kettle")[0]["IdleTime"].parse().unwrap();
    assert!(idle >= 9 * 250, "{idle}");
}
