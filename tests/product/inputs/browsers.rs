//! Other browsers, a grid, and a company's proxy.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use axum::Router;
use loadsmith::{
    browser::Kind,
    process::{self, ProcessTree},
    proxy::{ANY_PORT, Certificates, Proxy, Route},
};

use super::{SHOP_REQUESTS, page, shop_requests};
use crate::support::{Ran, Work, server::Server};

#[test]
#[ignore = "needs Firefox and geckodriver"]
fn firefox_sends_the_same_requests_and_none_of_its_own() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    let (secure, certificate) = server.add_tls();
    work.write("ca.pem", certificate);
    for url in [&server.url, &secure] {
        server.take_received();
        let ran = work.convert_shop(url, &["--browser", "firefox", "--ca-file", "ca.pem"]).exits(0).says("(proven)");
        assert!(!ran.stdout.contains("another site"), "{}", ran.stdout);
        assert_eq!(shop_requests(&server), SHOP_REQUESTS);
        work.loadsmith(&["verify", "out"]).exits(0);
    }
}

#[test]
fn a_grid_gives_the_browser_and_gets_the_upload() {
    let form =
        "<form method=post action=/save enctype=multipart/form-data><input type=file name=f><button>Go</button></form>";
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(form))));
    let scratch = process::scratch_folder().unwrap();
    let mut command = Command::new(Kind::Chrome.find_driver().unwrap());
    command.args(["--port=0", "--url-base=/wd/hub"]).env("TMPDIR", scratch.path());
    let mut grid = ProcessTree::spawn(command.stdout(Stdio::piped())).unwrap();
    let mut lines = BufReader::new(grid.take_stdout().unwrap()).lines().map(Result::unwrap);
    let port = lines
        .find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()))
        .unwrap();
    work.write("note.txt", "from afar");
    work.script(&server.url, &[&[["open", "/", ""], ["type", "name=f", "note.txt"], ["click", "css=button", ""]]]);
    let convert = |grid: &str| {
        let mut command = work.command(&[
            "convert",
            "test.side",
            "--out",
            "out",
            "--replays",
            "1",
            "--no-verify",
            "--webdriver",
            grid,
        ]);
        Ran::from(command.env("PATH", "").output().unwrap())
    };

    convert(&format!("http://127.0.0.1:{port}/wd/hub")).exits(0);

    assert!(
        server.take_received().iter().any(|request| request
            .text()
            .contains("filename=\"note.txt\"\r\nContent-Type: text/plain\r\n\r\nfrom afar"))
    );
    convert("http://grid.invalid:4444").exits(2).says("--listen");
}

#[test]
fn the_app_is_reached_through_a_company_proxy() {
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(""))));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    // Only the company's proxy knows the app's name.
    let route = Route {
        certificates: Certificates::Any,
        addresses: vec![("app.test".into(), ANY_PORT.ip())],
        ..Route::default()
    };
    let company = Proxy::start(&route, ANY_PORT).unwrap();
    let (plain, secure) =
        (server.url.replace("127.0.0.1", "app.test"), server.add_tls().0.replace("localhost", "app.test"));
    work.write("company.pem", &company.authority);
    work.script(&plain, &[&[["open", "/plain", ""], ["open", &format!("{secure}/secure"), ""]]]);
    let proxy = format!("http://ann:p%40ss@{}", company.address);

    work.loadsmith(&[
        "convert",
        "test.side",
        "--out",
        "out",
        "--replays",
        "1",
        "--ca-file",
        "company.pem",
        "--proxy",
        &proxy,
    ])
    .exits(0);

    let passed = company.traffic.since(0);
    assert_eq!(
        [&passed[0], &passed[1]].map(|sent| sent.uri.to_string()),
        [format!("{plain}/plain"), format!("{secure}/secure")]
    );
    assert_eq!(passed.len(), 6);
    // Inside a tunnel, the app would get the credentials.
    assert_eq!(
        [&passed[0], &passed[1]].map(|sent| sent.headers.get("proxy-authorization")),
        [Some("Basic YW5uOnBAc3M="), None]
    );
    assert!(work.files("out", &[]).values().all(|file| !String::from_utf8_lossy(file).contains("YW5uOnBAc3M")));
    let by_variables =
        work.command(&["verify", "out"]).envs([("http_proxy", &proxy), ("https_proxy", &proxy)]).output();
    Ran::from(by_variables.unwrap()).exits(0);
}
