//! Other people's files, where `LOADSMITH_SHARED` names a folder that has them.

use std::path::PathBuf;

use axum::{Router, extract::Request, response::Html};
use itertools::Itertools;
use loadsmith::{
    input::read_text,
    script::{Choice, selenese},
};

use crate::support::{Work, server::Server};

fn corpus(folder: &str) -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("LOADSMITH_SHARED")?).join("corpus").join(folder)).filter(|path| path.is_dir())
}

fn files(folder: PathBuf, ending: &str) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|own| own == ending)).collect()
}

#[test]
fn every_har_converts() {
    let Some(folder) = corpus("har") else { return };
    for har in files(folder, "har") {
        let work = Work::new();
        work.loadsmith(&["convert", har.to_str().unwrap(), "--out", "out"]).exits(0).says("(not proven)");
        let plan = work.read("out/jmeter/plan.jmx");
        assert!(
            roxmltree::Document::parse(&plan).unwrap().descendants().any(|node| node.has_tag_name("HTTPSamplerProxy"))
        );
    }
}

#[test]
fn every_selenese_file_is_read() {
    let Some(folder) = corpus("selenium-ide/legacy") else { return };
    for path in files(folder, "html") {
        let case = |link: &str| Ok((link.to_owned(), read_text(&path.with_file_name(link), u64::from(u32::MAX))?));
        let (file, text) = case(path.file_name().unwrap().to_str().unwrap()).unwrap();
        let script = selenese::read(&file, &text, &case).unwrap().choose(&Choice::default()).unwrap();
        assert!(!script.tests[0].commands.is_empty(), "{file}");
    }
}

#[test]
#[ignore = "starts 40 browsers"]
fn the_ides_own_examples_pass() {
    let Some(folder) = corpus("selenium-ide") else { return };
    let pages = folder.join("static");
    let serve = async move |request: Request| {
        let path = pages.join(&request.uri().path()[1..]);
        Html(std::fs::read(if path.is_dir() { path.join("index.html") } else { path }).unwrap_or_default())
    };
    let server = Server::start(Router::new().fallback(serve));
    let mut passed = 0;
    for path in files(folder, "side") {
        let quickly = ["--replays", "1", "--no-verify", "--json", "--out", "out"];
        let ran = Work::new()
            .loadsmith(&[&["convert", path.to_str().unwrap(), "--base-url", &server.url], &quickly[..]].concat());
        if path.ends_with("plugin.side") {
            ran.exits(2).says("unknown command `customClick`");
            continue;
        }
        let summary = ran.json();
        let problems =
            summary["problems"].as_array().unwrap().iter().map(|problem| problem["message"].to_string()).collect_vec();
        assert!(problems.iter().all(|problem| problem.contains("passed, but opens no page")), "{problems:?}");
        passed += problems.len() + summary["test_cases"].as_array().unwrap().len();
    }
    assert_eq!(passed, 40);
}
