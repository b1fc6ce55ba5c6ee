//! Every target does the same on the sample shop.

use std::{fs, process::Command};

use axum::{Router, response::Html, routing::any};
use itertools::Itertools;
use sample_shop::Faults;

use crate::{
    shop::{counted, rows, stored},
    support::{
        Ran, Work,
        engines::{Engine, locust, opensta},
        server::Server,
    },
};

#[test]
fn each_target_stores_the_right_orders_and_fails_when_it_should() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &[Engine::TARGETS[0], Engine::TARGETS[1], "--no-verify"]).exits(0);
    let browser = counted(&server.take_received());
    let (out, pool) = (work.path("out"), work.read("out/data/users.csv"));
    let fails_once = |engine: Engine, text: &str| {
        let failures = engine.run(&out, 1, 1);
        assert!(matches!(failures.as_slice(), [only] if only.contains(text)), "{engine:?}: {failures:?}");
    };
    for engine in Engine::ALL {
        let before = shop.orders().len();
        server.take_received();
        assert_eq!(engine.run(&out, 20, 1), [""; 0], "{engine:?}");
        assert_eq!(stored(&shop.orders()[before..]), rows(), "{engine:?}");
        assert_eq!(
            counted(&server.take_received()),
            browser.iter().map(|(request, count)| (request.clone(), count * 10)).collect(),
            "{engine:?}"
        );

        shop.set_faults(Faults { no_form_token: true, ..Faults::default() });
        fails_once(engine, "Step 1 (Open the shop): the response has no value for form_token");
        shop.set_faults(Faults { no_address: true, ..Faults::default() });
        fails_once(engine, "Step 15 (Place order): check of step 16 (assertText destination) failed");
        shop.set_faults(Faults::default());
    }

    work.write("out/data/users.csv", pool.replace("Maple1river", "wrong"));
    work.loadsmith(&["render", "out"]).exits(0);
    Engine::ALL.into_iter().for_each(|engine| fails_once(engine, "Step 5 (Sign in): expected status 303"));

    Ran::from(
        Command::new("ruff").args(["check", "--isolated", "--no-cache"]).arg(out.join("locust")).output().unwrap(),
    )
    .exits(0);
    for (path, content) in work.files("out", &[".recordings", "data", "Data"]) {
        assert!(!String::from_utf8(content).unwrap().contains("Cedar2stone"), "{path:?}");
    }
    assert!(work.read("out/.gitignore").contains("/*/Data/users.*"));
}

#[test]
fn a_master_and_two_workers_use_no_row_twice_on_another_host() {
    let (work, (first, _), (second, shop)) = (Work::new(), Server::shop(), Server::shop());
    work.convert_shop(&first.url, &["--target", "locust", "--no-verify"]).exits(0);
    first.take_received();

    assert_eq!(locust(&work.path("out"), &["-u", "5", "--loops", "4", "--host", &second.url], 2), [""; 0]);

    assert_eq!(stored(&shop.orders()), rows());
    assert!(first.take_received().is_empty());
}

#[test]
fn the_opensta_script_has_its_timers_primaries_and_connections() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &["--target", "opensta", "--no-verify"]).exits(0);

    let outcome = opensta(&work.path("out"), 1, 1);

    assert_eq!((outcome.timers.len(), outcome.timers["T_ORDER_A_KETTLE"], outcome.timers["A_PLACE_ORDER"]), (10, 1, 1));
    let files = outcome.requests.iter().filter(|request| !request.primary);
    assert_eq!(
        files.map(|file| (file.connection, file.url.contains("/static/"))).collect_vec(),
        [1, 2, 3, 4].map(|id| (id, true))
    );
    assert!((9 * 2500..=9 * 7500).contains(&outcome.waited.as_millis()));
}

#[test]
fn what_scl_cannot_express_is_named_marked_and_fails() {
    let far_form = format!(
        "<!--{}--><form method=post action=/save><input type=hidden name=v value=1><button id=save>Save</button></form>",
        "x".repeat(70_000)
    );
    let page = async || {
        Html("<button id=put onclick=\"fetch('/item', {method: 'PUT', body: 'x'})\">Put</button><a href=/far>Far</a>")
    };
    let server = Server::start(Router::new().route("/far", any(async move || Html(far_form))).fallback(page));
    let work = Work::new();
    work.script(
        &server.url,
        &[&[["open", "/", ""], ["click", "id=put", ""], ["click", "linkText=Far", ""], ["click", "id=save", ""]]],
    );

    let ran = work.loadsmith(&["convert", "test.side", "--out", "out", "--target", "opensta"]).exits(1);

    ran.says("step 2 (click put), PUT /item: SCL has no PUT request")
        .says("step 3 (click Far), GET /far: SCL reads only the first 65,535 bytes");
    assert_eq!(
        fs::read_to_string(work.path("out/opensta/Scripts/TEST_1.htp")).unwrap().matches("! UNSUPPORTED").count(),
        2
    );
    assert_eq!(opensta(&work.path("out"), 1, 1).reports, ["Step 2 (click put): SCL has no PUT request"]);
}

#[test]
fn a_connection_that_the_server_closed_during_a_think_time_is_opened_again() {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = |mut client: std::net::TcpStream| {
        let mut lines = BufReader::new(client.try_clone().unwrap()).lines().map_while(Result::ok);
        while lines.any(|line| line.is_empty()) {
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 2\r\n\r\nHi");
            client.set_read_timeout(Some(std::time::Duration::from_millis(500))).unwrap();
        }
    };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(std::thread::spawn(move || serve(client))))
    });
    let work = Work::new();
    let request = serde_json::json!({"name": "GET /", "role": "document", "connection": 1, "method": "GET", "url": [{"origin": "base_url"}, "/"], "headers": [], "statuses": [200]});
    let action = |step: usize| serde_json::json!({"action": {"name": format!("open {step}"), "command": "open", "step": step, "requests": [request]}});
    let session = serde_json::json!({"version": 1, "name": "T", "origins": [{"name": "base_url", "url": url}], "trust": "system", "pools": [], "test_cases": [{"name": "T", "steps": [action(1), action(2)]}]});
    work.write("out/session.json", session.to_string());
    work.loadsmith(&["render", "out"]).exits(0);

    assert_eq!(
        crate::support::engines::jmeter(&work.path("out"), &["think=0.6"]).all_pass().labelled("GET /").len(),
        2
    );
}
