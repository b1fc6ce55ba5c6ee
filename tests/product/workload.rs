//! From requirements and `loadsmith.toml` to the load that the shop receives, and to verdicts.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use axum::{Router, response::Html, routing::get};
use itertools::Itertools;
use sample_shop::Faults;
use serde_json::Value;

use crate::support::{
    Work,
    engines::{Engine, jmeter, locust, opensta},
    server::Server,
};

const REQUIREMENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/shop/requirements.csv");
const PARTS: &str = "[[test_case]]\nname = \"Order a kettle\"\nloop_from = \"Search\"\nend_from = \"Sign out\"\n";

fn count(server: &Server, requests: &[&str]) -> Vec<usize> {
    let received =
        server.take_received().into_iter().map(|request| format!("{} {}", request.method, request.target)).counts();
    requests.iter().map(|request| received.get(*request).copied().unwrap_or_default()).collect()
}

#[test]
fn a_delay_in_one_action_fails_exactly_its_requirement() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &["--requirements", REQUIREMENTS, Engine::TARGETS[0], Engine::TARGETS[1]])
        .exits(0)
        .says("Environments: E1");
    for script in ["jmeter/plan.jmx", "locust/locustfile.py", "opensta/Scripts/ORDER_A_KETTLE.htp"] {
        let text = work.read(&format!("out/{script}")).replace("&lt;", "<");
        let lines = text.lines().collect_vec();
        let threshold =
            lines.iter().position(|line| line.contains("R2 time") && line.contains("500 ms, in E1")).expect(script);
        assert!(lines[threshold..=threshold + 2].join("").to_lowercase().contains("search"), "{script}");
        assert!(text.contains("Environment E1. Load: R1 capacity"), "{script}");
    }
    let properties = work.read("out/jmeter/environments/E1.properties");
    assert!(properties.contains("users=10\nrate=7560"), "{properties}");
    let verdicts = |code: i32| {
        let outcome = work
            .loadsmith(&["run", "out", "--environment", "all", "--duration", "20s", "--think", "0.01", "--json"])
            .exits(code)
            .json();
        let verdict = |verdict: &Value| {
            format!("{} {}", verdict["requirement"].as_str().unwrap(), verdict["verdict"].as_str().unwrap())
        };
        outcome["verdicts"].as_array().unwrap().iter().map(verdict).sorted().join(", ")
    };

    assert_eq!(verdicts(0), "R1 pass, R2 pass, R3 pass, R4 pass, R5 pass");
    shop.set_faults(Faults { search_delay: Duration::from_millis(700), ..Faults::default() });
    assert_eq!(verdicts(1), "R1 pass, R2 fail, R3 pass, R4 pass, R5 pass");
}

#[test]
fn settings_hold_requirements_their_objects_and_preconditions() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    let targets = "[[requirement]]\nid = \"C\"\nobject = \"checkout\"\nusers = 2\nmean = \"10s\"\nmemory = \"4 GB\"\n";
    work.write("out/loadsmith.toml", targets);
    work.convert_shop(&server.url, &["--no-verify"])
        .exits(0)
        .says("\"checkout\", which matches no single test case or action");
    assert!(work.read("out/jmeter/plan.jmx").contains("Precondition, to set up first: C.memory"));

    let commands = "[[precondition]]\nrequirement = \"C.memory\"\nsetup = \"echo up >> steps\"\nteardown = \"echo down >> steps\"\n";
    work.write("out/loadsmith.toml", format!("[objects]\ncheckout = \"Place order\"\n{targets}{commands}"));
    work.loadsmith(&["run", "out", "--environment", "E3", "--duration", "5s", "--think", "0.005"]).exits(0);
    assert_eq!(work.read("out/steps"), "up\ndown\n");

    work.write("out/loadsmith.toml", format!("[objects]\ncheckout = \"Place ordr\"\n{targets}"));
    work.loadsmith(&["render", "out"]).exits(2).says("the nearest are \"Place order\"");
}

#[test]
fn users_sign_in_once_loop_on_ordering_and_sign_out() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    work.write("out/loadsmith.toml", format!("[workload]\nloops = 3\n{PARTS}"));
    work.convert_shop(&server.url, &Engine::TARGETS).exits(0);
    let (out, requests) = (work.path("out"), ["POST /login", "POST /orders", "POST /logout", "GET /static/shop.js"]);
    assert_eq!(count(&server, &requests), [4, 6, 4, 4], "the proof plays the loop twice");

    for engine in Engine::ALL {
        let before = shop.orders().len();
        assert_eq!(engine.run(&out, 2, if engine == Engine::OpenSta { 1 } else { 3 }), [""; 0], "{engine:?}");
        assert_eq!(count(&server, &requests), [2, 6, 2, 2], "{engine:?}");
        let orders = &shop.orders()[before..];
        assert_eq!(
            [
                orders.iter().unique_by(|order| &order.user).count(),
                orders.iter().unique_by(|order| &order.address).count()
            ],
            [2, 6],
            "{engine:?}"
        );
    }

    jmeter(&out, &["users=2", "duration=5", "think=0.01"]).all_pass();
    assert_eq!(count(&server, &["POST /login", "POST /logout"]), [2, 2]);
    assert_eq!(locust(&out, &["-u", "2", "-t", "4s", "--think", "0.01"], 0), [""; 0]);
    assert_eq!(count(&server, &["POST /login", "POST /logout"]), [2, 2]);

    shop.set_faults(Faults { no_address: true, ..Faults::default() });
    for engine in [Engine::JMeter, Engine::Locust] {
        assert!(!engine.run(&out, 1, 3).is_empty());
        assert_eq!(count(&server, &requests), [3, 3, 0, 3], "after a failure {engine:?} must start again");
    }

    work.write("out/loadsmith.toml", PARTS.replace("Search", "Serch"));
    work.loadsmith(&["render", "out"]).exits(2).says("did you mean \"Search\"?");
}

#[test]
fn the_first_use_of_each_request_goes_alone_and_the_others_together() {
    let (in_flight, seen) = (Arc::new([0, 0].map(AtomicUsize::new)), Arc::new(Mutex::new(Vec::new())));
    let slow = |request: usize| {
        let (in_flight, log) = (Arc::clone(&in_flight), Arc::clone(&seen));
        async move || {
            in_flight[request].fetch_add(1, SeqCst);
            tokio::time::sleep(Duration::from_secs(2)).await;
            let mut log = log.lock().unwrap();
            log.push((request, in_flight[request].fetch_sub(1, SeqCst)));
            Html("<form method=post><button>Save</button></form>")
        }
    };
    let (work, server) = (Work::new(), Server::start(Router::new().route("/", get(slow(0)).post(slow(1)))));
    work.script(&server.url, &[&[["open", "/", ""], ["click", "css=button", ""]]]);
    work.loadsmith(&["convert", "test.side", "--out=out", "--target=jmeter,locust", "--replays=1", "--no-verify"])
        .exits(0);
    let overlaps = |engine: Engine| {
        seen.lock().unwrap().clear();
        assert_eq!(engine.run(&work.path("out"), 4, 1), [""; 0]);
        let seen = seen.lock().unwrap();
        [0, 1].map(|request| seen.iter().filter(|seen| seen.0 == request).map(|seen| seen.1).collect_vec())
    };

    for [read, write] in [overlaps(Engine::JMeter), overlaps(Engine::Locust)] {
        assert_eq!([read, write], [[1, 3, 2, 1]; 2]);
    }
    work.write("out/loadsmith.toml", "[workload]\nfirst_use_alone = false\n");
    work.loadsmith(&["render", "out"]).exits(0);
    assert_eq!(overlaps(Engine::Locust), [[4, 3, 2, 1]; 2]);
}

#[test]
fn a_per_user_pool_keeps_each_user_on_one_row() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    work.write("out/loadsmith.toml", "[workload]\npool = \"per-user\"\n");
    work.convert_shop(&server.url, &[Engine::TARGETS[0], Engine::TARGETS[1], "--no-verify"]).exits(0);
    for engine in Engine::ALL {
        let before = shop.orders().len();
        assert_eq!(engine.run(&work.path("out"), 2, 3), [""; 0], "{engine:?}");
        let users =
            shop.orders()[before..].iter().map(|order| order.user.clone()).sorted().dedup_with_count().collect_vec();
        assert_eq!(users, [(3, "user01".to_owned()), (3, "user02".to_owned())], "{engine:?}");
    }
}

#[test]
fn a_once_pool_never_repeats_a_row_and_fails_when_it_runs_out() {
    let (work, (server, shop)) = (Work::new(), Server::shop());
    let emails = (1..=20).map(|number| format!("é{number}@example.test")).sorted().collect_vec();
    work.write("emails.csv", format!("email\n{}\n", emails.join("\n")));
    work.write("out/loadsmith.toml", "[workload]\npool = \"once\"\n");
    work.script(
        &server.url,
        &[&[["open", "/join", ""], ["type", "id=email", "${email}"], ["click", "css=#join button", ""]]],
    );
    let run = |loops: &str| work.loadsmith(&["run", "out", "--users", "2", "--loops", loops, "--think", "0"]);

    work.loadsmith(&[
        "convert",
        "test.side",
        "--data",
        "emails.csv",
        "--out",
        "out",
        Engine::TARGETS[0],
        Engine::TARGETS[1],
    ])
    .exits(0)
    .says("OpenSTA uses a row once in each run");
    run("2").exits(0);
    run("2").exits(0);
    work.loadsmith(&["verify", "out"]).exits(0);
    assert_eq!(Engine::Locust.run(&work.path("out"), 2, 2), [""; 0]);
    assert_eq!(shop.members().len(), 18);

    run("2").exits(1).says("has no unused row left");
    assert!(Engine::Locust.run(&work.path("out"), 1, 1)[0].contains("has no unused row left"));
    work.loadsmith(&["verify", "out"]).exits(1).says("0 unused rows left");
    assert_eq!(shop.members().into_iter().sorted().collect_vec(), emails);
    assert_eq!(
        opensta(&work.path("out"), 1, 21).reports.last().unwrap(),
        "Step 1 (open /join): the data pool has no unused row left"
    );
}

#[test]
fn weights_the_rate_and_a_stepped_ramp_shape_the_load() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.script(
        &server.url,
        &[&[["open", "/static/shop.css", ""]], &[["open", "/static/shop.js", ""]], &[["open", "/login", ""]]],
    );
    work.write("out/loadsmith.toml", "[workload]\nusers = 4\n[[test_case]]\nname = \"Test 1\"\nweight = 3\n[[test_case]]\nname = \"Test 3\"\nweight = 0\n");
    work.loadsmith(&[
        "convert",
        "test.side",
        "--out",
        "out",
        "--target",
        "jmeter,locust",
        "--replays",
        "1",
        "--no-verify",
    ])
    .exits(0);
    let (out, requests) = (work.path("out"), ["GET /static/shop.css", "GET /static/shop.js", "GET /login"]);
    server.take_received();

    jmeter(&out, &[]).all_pass();
    assert_eq!(locust(&out, &[], 0), [""; 0]);
    assert_eq!(count(&server, &requests), [6, 2, 0]);

    // Pacing may only delay, so a slow machine cannot raise these counts.
    jmeter(&out, &["duration=4", "rate=14400"]).all_pass();
    let by_jmeter = count(&server, &requests);
    assert_eq!(locust(&out, &["-t", "4s", "--rate", "14400"], 0), [""; 0]);
    for counts in [by_jmeter, count(&server, &requests)] {
        assert!((2..=13).contains(&counts[0]) && (1..=5).contains(&counts[1]), "{counts:?}");
    }

    let samples = jmeter(&out, &["users=8", "rampup=16", "steps=2"]).all_pass();
    let starts = samples
        .labelled("Test 1")
        .iter()
        .map(|sample| sample["timeStamp"].parse::<u64>().unwrap())
        .sorted()
        .collect_vec();
    assert_eq!(
        starts.iter().map(|start| start - starts[0] > 4000).collect_vec(),
        [false, false, false, true, true, true]
    );
}
