//! Modules and loops, by what each target sends.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Work, server::Server};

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
