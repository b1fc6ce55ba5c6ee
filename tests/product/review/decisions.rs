//! What the server receives under the decisions of `loadsmith.toml`.

use axum::{Router, response::Html, routing::get};
use itertools::Itertools;

use crate::support::{Work, engines::Engine, server::Server};

const SETTINGS: &str = r#"
[headers]
X-Load-Test = "yes"

[urls]
drop = ["/track*"]

[[step]]
step = "click go"
name = "Send"
contains = ["saved"]
headers = { X-Who = "${who}" }

[[value]]
place = "POST /save, json $.key"
extract = { from = "GET /", after = "[[", until = "]]" }
"#;

#[test]
fn headers_checks_dropped_requests_and_an_own_extractor_reach_every_target() {
    // The page's script scrambles its key and makes a random tag, so that nothing explains either.
    let page = async || {
        Html(format!(
            r#"<link rel=icon href=data:,><p id=key>[[{}]]</p><button id=go>Go</button><script>
            go.onclick = async () => {{
              await fetch('/save', {{method: 'POST', body: JSON.stringify({{key: [...key.textContent].reverse().join(' ')}})}});
              await fetch('/track?tag=' + Math.random().toString(2).replaceAll('0', ' '));
              document.title = 'done' }}</script>"#,
            fastrand::u32(1_000_000..)
        ))
    };
    let server = Server::start(Router::new().route("/", get(page)).fallback(async || "saved"));
    let work = Work::new();
    work.script(&server.url, &[&[["open", "/", ""], ["click", "id=go", ""], ["waitForTitle", "done", ""]]]);
    work.write("rows.csv", "who\nanna\nbert\n");
    work.write("out/loadsmith.toml", SETTINGS);
    let convert = |more: &[&str]| {
        work.loadsmith(&[&["convert", "test.side", "--data", "rows.csv", "--out", "out"], more].concat())
    };

    convert(&Engine::TARGETS).exits(0).says("your extractor gives another value than the browser sent");
    assert!(work.read("out/session.json").contains("/track") && !work.read("out/session.json").contains("X-Load-Test"));
    for engine in Engine::ALL {
        server.take_received();
        assert_eq!(engine.run(&work.path("out"), 1, 1), [""; 0], "{engine:?}");
        let [page, save] = &server.take_received()[..] else { panic!("{engine:?} must send two requests") };
        assert_eq!([page.header("x-load-test"), page.header("x-who"), save.header("x-who")], ["yes", "", "anna"]);
        assert!(save.text().split('"').nth(3).unwrap().parse::<u32>().is_ok(), "{engine:?}: {}", save.text());
    }

    work.write("out/loadsmith.toml", SETTINGS.replace("saved", "stored"));
    work.loadsmith(&["render", "out"]).exits(0);
    assert!(
        Engine::OpenSta
            .run(&work.path("out"), 1, 1)
            .iter()
            .exactly_one()
            .unwrap()
            .contains("(Send): check of loadsmith.toml")
    );

    let before = work.files("out", &["loadsmith.toml"]);
    for (old, new, said) in [
        ("click go", "click og", r#"did you mean "click go"?"#),
        ("$.key", "$.kye", r#"did you mean "POST /save, json $.key"?"#),
        (r#""[[""#, r#""<<""#, "finds nothing in a response to \"GET /\""),
        ("contains", "contain", "did you mean `contains`?"),
    ] {
        work.write("out/loadsmith.toml", SETTINGS.replace(old, new));
        convert(&["--from-recordings"]).exits(2).says("loadsmith.toml, line").says(said);
    }
    assert!(before == work.files("out", &["loadsmith.toml"]));
}
