//! What this program does when it is started under a driver's name: it passes every command to the hub.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    process::{Command, ExitCode},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use hyper::Request;
use tokio::sync::Notify;
use url::Url;

use super::http::{self, Answer};
use crate::{
    browser::Kind,
    proxy::{self, Route, Upstream},
};

/// Holds the hub's URL.
pub(super) const HUB: &str = "LOADSMITH_WEBDRIVER";
/// The header that names the test which started the driver, where the runner tells.
pub(super) const TEST_HEADER: &str = "x-loadsmith-test";

/// Lets the answer to `/shutdown` leave.
const FAREWELL: Duration = Duration::from_millis(20);

/// The variable that holds the path of the real driver.
pub(super) fn real_driver_variable(kind: Kind) -> String {
    format!("LOADSMITH_REAL_{}", kind.traits().drivers[0].to_uppercase())
}

/// Nothing unless the program was started as a stand-in.
pub fn run() -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let name = Path::new(arguments.first()?).file_stem()?;
    let kind = Kind::ALL.into_iter().find(|kind| name == kind.traits().drivers[0])?;
    let hub = Url::parse(&std::env::var(HUB).ok()?).ok()?;
    if arguments.iter().any(|argument| ["--version", "-V", "-v"].contains(&argument.as_str())) {
        // Selenium Manager asks, to see whether the driver fits the browser.
        let status = std::env::var_os(real_driver_variable(kind))
            .and_then(|real| Command::new(real).arg("--version").status().ok());
        return Some(if status.is_some_and(|status| status.success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let mut words = arguments
        .iter()
        .flat_map(|argument| argument.splitn(2, '='))
        .skip_while(|word| !["--port", "-p"].contains(word));
    let usual_port = if kind == Kind::Firefox { 4444 } else { 9515 };
    let port = words.nth(1).and_then(|port| port.parse().ok()).unwrap_or(usual_port);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Some(match runtime.and_then(|runtime| runtime.block_on(listen(port, hub))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("loadsmith cannot stand in for the driver on port {port}: {cause}");
            ExitCode::FAILURE
        }
    })
}

async fn listen(port: u16, hub: Url) -> std::io::Result<()> {
    let listener = proxy::listener(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?;
    let announcement = format!("The driver was started successfully on port {}.\n", listener.local_addr()?.port());
    let _ = std::io::Write::write_all(&mut std::io::stdout(), announcement.as_bytes());
    let test = std::env::var("PYTEST_CURRENT_TEST").unwrap_or_default().replace(char::is_control, " ");
    let shutdown = Arc::new(Notify::new());
    let shared = Arc::new((Upstream::new(&Route::default()), hub, test, Arc::clone(&shutdown)));
    let pass_on = move |request: Request<Bytes>| {
        let shared = Arc::clone(&shared);
        async move {
            let (upstream, hub, test, shutdown) = &*shared;
            let (head, body) = request.into_parts();
            if head.uri.path() == "/shutdown" {
                shutdown.notify_one();
                return Answer::of(&serde_json::Value::Null);
            }
            let mut url = hub.clone();
            url.set_path(head.uri.path());
            let origin = head.headers.get("origin").map(|origin| ("origin", origin.as_bytes()));
            let headers: Vec<_> = origin.into_iter().chain([(TEST_HEADER, test.as_bytes())]).collect();
            http::ask(upstream, head.method.clone(), &url, body, &headers).await
        }
    };
    let asked_to_end = async {
        shutdown.notified().await;
        tokio::time::sleep(FAREWELL).await;
    };
    tokio::select! {
        () = http::serve(listener, pass_on) => {}
        () = asked_to_end => {}
    }
    Ok(())
}
