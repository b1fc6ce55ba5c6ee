//! `report.html`, in a real browser. loadsmith itself drives that, with a script of assertions.

use axum::{Router, response::Html, routing::get};
use serde_json::{Value, json};

use crate::support::{Work, server::Server};

const MARKUP: &str = r#"</code><img id=injected src=x onerror="document.title='hit'">"#;
const PASSWORD: &str = "Swordfish&7";

/// Converts a journey whose page, step name and data all hold markup.
fn converted() -> (Work, Server) {
    let escaped = htmlize::escape_text(MARKUP).into_owned();
    let form = format!(
        "<title>{escaped}</title><img src=/a.png><form method=post><input name=note><input name=word type=password><button>Go</button></form>"
    );
    let page = async move || ([("set-cookie", "visit=cookie-of-this-visit")], Html(form));
    let done = async move || Html(format!("<p>{escaped}</p>"));
    let (work, server) = (Work::new(), Server::start(Router::new().route("/", get(page).post(done))));
    let commands = [
        ["open", "/", ""],
        ["type", "name=note", "${note}"],
        ["type", "name=word", "${word}"],
        ["click", "css=button", ""],
        ["assertText", "css=p", MARKUP],
        ["assertElementNotPresent", "id=absent", ""],
    ];
    work.script(&server.url, &[&commands]);
    let mut script: Value = serde_json::from_str(&work.read("test.side")).unwrap();
    [3, 5].into_iter().for_each(|step| script["tests"][0]["commands"][step]["comment"] = MARKUP.into());
    work.write("test.side", script.to_string());
    work.write("rows.csv", format!("note,word\n\"a{}\",{PASSWORD}\n", MARKUP.replace('"', "\"\"")));
    work.loadsmith(&["convert", "test.side", "--data", "rows.csv", "--out", "out", "--replays", "1"]).exits(0);
    (work, server)
}

#[test]
fn the_report_shows_markup_as_text_masks_secrets_and_works_by_keyboard_with_five_thousand_requests() {
    let (work, _app) = converted();
    work.write("out/loadsmith.toml", "step = [{ step = 'open /', contains = ['absent'] }]");
    work.loadsmith(&["convert", "--out", "out", "--from-recordings"]).exits(1).says("Likely cause");
    let failed = scraper::Html::parse_document(&work.read("out/unproven/report.html"));
    let texts = |css| {
        failed
            .select(&scraper::Selector::parse(css).unwrap())
            .map(|found| found.text().collect::<String>())
            .collect::<Vec<_>>()
    };
    assert!(texts("#injected").is_empty() && texts(".problem td").contains(&MARKUP.to_owned()));

    std::fs::remove_dir_all(work.path("out/unproven")).unwrap();
    let path = "out/.recordings/test-0001-replay-01.json";
    let mut recording: Value = serde_json::from_str(&work.read(path)).unwrap();
    let exchanges = recording["exchanges"].as_array_mut().unwrap();
    let at = exchanges.iter().position(|exchange| exchange["url"].as_str().unwrap().ends_with("/a.png")).unwrap();
    let picture = exchanges[at].clone();
    let copy = |number: usize| {
        let mut copy = picture.clone();
        copy["url"] = json!(picture["url"].as_str().unwrap().replace("a.png", &format!("{number}.png")));
        copy
    };
    exchanges.splice(at..at, (0..5000).map(copy));
    work.write(path, recording.to_string());
    work.loadsmith(&["convert", "--out", "out", "--from-recordings", "--no-verify"]).exits(0);
    let report = work.read("out/report.html");
    assert!(!report.contains("Swordfish") && !report.contains("cookie-of-this-visit") && report.len() < 3 << 20);

    let (reader, server) = (Work::new(), Server::start(Router::new().route("/", get(async || Html(report)))));
    let holds = |condition: &str| format!("if (!({condition})) throw new Error('no'); return 1");
    let shows = |css: &str| {
        holds(&format!(
            "[...document.querySelectorAll('{css}')].some(it => it.textContent.includes({}))",
            json!(MARKUP)
        ))
    };
    let scripts = [
        holds(
            "!document.querySelector('#injected, script') && document.querySelector('main section').id == 'attention'",
        ),
        shows("summary"),
        shows("#attention li"),
        shows(".action li code"),
        shows("td code"),
        holds(
            "document.querySelectorAll('.waterfall .secondary').length > 5000 && !document.querySelector('.action').open",
        ),
    ];
    let mut commands = vec![["open", "/", ""]];
    commands.extend(scripts.iter().map(|script| ["executeScript", script, "done"]));
    let is_open = holds("document.querySelector('.action').open && document.activeElement.tagName == 'SUMMARY'");
    commands.extend([["sendKeys", "css=.action summary", "${KEY_ENTER}"], ["executeScript", &is_open, "done"]]);
    reader.script(&server.url, &[&commands]);

    reader.loadsmith(&["convert", "test.side", "--out", "out", "--replays", "1", "--no-verify"]).exits(0);

    assert!(server.take_received().iter().all(|request| ["/", "/favicon.ico"].contains(&request.target.as_str())));
}
