//! Trouble in the middle of a conversion: a clear error, earlier output whole, and no process left.

#![cfg(unix)]

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use axum::{Router, response::Html, routing::get};
use serde_json::json;

use crate::support::{Ran, Work, server::Server};

const CONVERT: [&str; 4] = ["convert", "test.side", "--out", "out"];

fn har(work: &Work, name: &str, requests: usize) {
    let entry =
        |number| json!({"request": {"url": format!("http://app.test/{name}/{number}")}, "response": {"status": 204}});
    work.write(name, json!({"log": {"entries": (0..requests).map(entry).collect::<Vec<_>>()}}).to_string());
}

/// Runs `trouble` on a folder that holds a conversion, which must stay as it is.
fn with_earlier_output(trouble: impl FnOnce(&Work)) {
    let work = Work::new();
    har(&work, "earlier.har", 1);
    work.loadsmith(&["convert", "earlier.har", "--out", "out"]).exits(0);
    let before = work.files("out", &[]);
    trouble(&work);
    work.assert_nothing_is_left();
    assert!(work.files("out", &["failures"]) == before);
}

fn start(work: &Work, arguments: &[&str]) -> Child {
    work.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(name: &str, id: &str) {
    assert!(Command::new("kill").args([name, id]).status().unwrap().success());
}

/// An app that never answers its page for the `held`th time, and says when that has come.
fn app_that_holds(held: usize) -> (Server, impl Fn()) {
    let count = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&count);
    let page = async move || {
        if count.fetch_add(1, SeqCst) + 1 == held {
            std::future::pending::<()>().await;
        }
        Html("<h1>Hello</h1>")
    };
    let wait = move || {
        let started = Instant::now();
        while seen.load(SeqCst) < held {
            assert!(started.elapsed().as_secs() < 120, "the page was not asked for");
            thread::sleep(Duration::from_millis(10));
        }
    };
    (Server::start(Router::new().route("/", get(page))), wait)
}

#[test]
fn an_interrupt_in_each_replay_and_in_the_proof() {
    for held in 1..=3 {
        with_earlier_output(|work| {
            let (server, wait) = app_that_holds(held);
            work.script(&server.url, &[&[["open", "/", ""]]]);
            let child = start(work, &CONVERT);
            wait();
            signal("-INT", &child.id().to_string());
            Ran::from(child.wait_with_output().unwrap()).exits(130).says("interrupted");
        });
    }
}

#[test]
fn an_interrupt_while_it_only_computes() {
    with_earlier_output(|work| {
        let mut child = work.command(&["convert", "endless.har", "--out", "out"]);
        assert!(Command::new("mkfifo").arg(work.path("endless.har")).status().unwrap().success());
        let child = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // This returns once the program reads, and keeps it reading.
        let _pipe = std::fs::File::create(work.path("endless.har")).unwrap();
        signal("-INT", &child.id().to_string());
        Ran::from(child.wait_with_output().unwrap()).exits(130).says("interrupted");
    });
}

#[test]
fn the_browser_or_its_driver_is_killed_in_a_step() {
    for (victim, error) in
        [("--port=0", "driver stopped answering"), ("--remote-debugging-pipe", "step 2 (click absent)")]
    {
        with_earlier_output(|work| {
            let (server, _) = app_that_holds(0);
            work.script(&server.url, &[&[["open", "/", ""], ["click", "id=absent", ""]]]);
            let mut child = start(work, &[&CONVERT[..], &["--wait", "600", "--replays", "1"]].concat());
            let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
            assert!(progress.any(|line| line.contains("2/2 click")));
            let is_victim = |(_, line): &(String, String)| line.contains(victim) && !line.contains("--type=");
            signal("-KILL", &work.processes().into_iter().find(is_victim).unwrap().0);
            let stderr = progress.collect();
            Ran { stderr, ..child.wait_with_output().unwrap().into() }.exits(1).says(error);
        });
    }
}

#[test]
fn the_app_hangs_in_a_replay_or_in_the_proof() {
    let hang = |held: usize, error: &'static str| {
        thread::spawn(move || {
            let (work, (server, _)) = (Work::new(), app_that_holds(held));
            work.script(&server.url, &[&[["open", "/", ""]]]);
            work.loadsmith(&CONVERT).exits(1).says("step 1 (open /)").says(error);
        })
    };
    for trial in [hang(1, "60 s"), hang(3, "60 s")] {
        trial.join().unwrap();
    }
}

#[test]
fn the_app_drops_the_connection_before_or_in_its_answer() {
    for answer in ["", "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 900\r\n\r\n<h1>Half"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for mut connection in listener.incoming().flatten().take(50) {
                let _ = (connection.read(&mut [0; 4096]), connection.write_all(answer.as_bytes()));
            }
        });
        with_earlier_output(|work| {
            work.script(&url, &[&[["open", "/", ""]]]);
            work.loadsmith(&CONVERT).exits(1).says("step 1 (open /)").says(&url["http://".len()..]);
        });
    }
}

#[test]
fn the_disk_takes_no_more() {
    with_earlier_output(|work| {
        har(work, "later.har", 50);
        // A limit on the size of files makes writing fail as a full disk does.
        let mut command = Command::new("sh");
        command.args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$0\" convert later.har --out out"]);
        let ran = command.arg(env!("CARGO_BIN_EXE_loadsmith")).current_dir(work.path("")).output().unwrap();
        Ran::from(ran).exits(2).says("cannot write to out");
    });
}

#[test]
fn two_conversions_into_one_folder_leave_one_of_them_whole() {
    let work = Work::new();
    let names = ["first.har", "second.har"];
    names.iter().for_each(|name| har(&work, name, 20));
    for _ in 0..10 {
        for child in names.map(|name| start(&work, &["convert", name, "--out", "out"])) {
            Ran::from(child.wait_with_output().unwrap()).exits(0);
        }
        let mentions = |name: &str| {
            let files = work.files("out", &["report.html"]).into_values();
            files.filter(|content| String::from_utf8_lossy(content).contains(&format!("/{name}"))).count()
        };
        assert!([[4, 0], [0, 4]].contains(&names.map(mentions)), "{:?}", names.map(mentions));
        work.loadsmith(&["render", "out"]).exits(0);
    }
}
