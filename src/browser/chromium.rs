//! Starts headless Chromium and its driver, with a fresh profile and no traffic of their own.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{ChildStdout, Command, Stdio},
    time::Duration,
};

use fantoccini::{Client, ClientBuilder, wd::Capabilities};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::{
    Error, Result,
    process::{self, ProcessTree},
    proxy::{Proxy, REFUSED_HOST},
};

pub const DRIVER_ADVICE: &str =
    "install it (Debian: apt-get install chromium-driver), or set LOADSMITH_DRIVER to its path";
pub const BROWSER_ADVICE: &str =
    "install Chromium or Chrome (Debian: apt-get install chromium), or set LOADSMITH_BROWSER to its path";

const START_TIMEOUT: Duration = Duration::from_secs(60);
const PAGE_LOAD_TIMEOUT_MS: u32 = 60_000;

const SWITCHES: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-dev-shm-usage",
    "--disable-smooth-scrolling",
    "--mute-audio",
    // Over a pipe, the browser ends with its driver and opens no port.
    "--remote-debugging-pipe",
    "--proxy-bypass-list=<-loopback>",
];

const DISABLED_FEATURES: &[&str] = &[
    // These send requests of their own.
    "AutofillServerCommunication",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "MediaRouter",
    "Translate",
    "HttpsUpgrades",
    // These render an address bar that nobody sees, or set up a new frame for each page: a fifth of a replay's time.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "PreloadTopChromeWebUI",
    "InitialWebUI",
    "SpareRendererForSitePerProcess",
    "RenderDocument",
];

#[derive(Clone, Debug)]
pub struct Programs {
    driver: PathBuf,
    /// Without one, the driver looks in the places where browsers install themselves.
    browser: Option<PathBuf>,
}

pub fn find_driver() -> Option<PathBuf> {
    process::find_program("LOADSMITH_DRIVER", &["chromedriver", "chromium.chromedriver"])
}

pub fn find_browser() -> Option<PathBuf> {
    process::find_program(
        "LOADSMITH_BROWSER",
        &["chromium", "google-chrome", "google-chrome-stable", "chromium-browser", "chrome"],
    )
}

impl Programs {
    pub fn find() -> Result<Self> {
        let driver = find_driver().ok_or_else(|| Error::input("chromedriver was not found").help(DRIVER_ADVICE))?;
        let browser = find_browser();
        if let Some(path) = std::env::var_os("LOADSMITH_BROWSER").filter(|path| !path.is_empty() && browser.is_none()) {
            return Err(Error::input(format!("LOADSMITH_BROWSER is {}, which is not a program", path.display())));
        }
        Ok(Self { driver, browser })
    }
}

/// Dropping it ends the processes, and then deletes the profile.
pub struct Browser {
    pub client: Client,
    _processes: ProcessTree,
    _scratch: TempDir,
}

impl Browser {
    pub async fn start(programs: &Programs, proxy: &Proxy, window: (u32, u32)) -> Result<Self> {
        let temporary = process::short_temp_dir();
        let scratch = TempDir::with_prefix_in("loadsmith", &temporary)
            .map_err(|cause| Error::file("write to", &temporary, cause))?;
        let mut command = Command::new(&programs.driver);
        command
            .arg("--port=0")
            .envs(["TMPDIR", "BREAKPAD_DUMP_LOCATION"].map(|name| (name, scratch.path())))
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut processes = ProcessTree::spawn(&mut command)
            .map_err(|cause| Error::file("start", &programs.driver, cause).help(DRIVER_ADVICE))?;
        let connect = async {
            let port = announced_port(processes.take_stdout()).await;
            let port =
                port.ok_or_else(|| Error::file("start", &programs.driver, "it ended at once").help(DRIVER_ADVICE))?;
            let mut connector = HttpConnector::new();
            connector.set_nodelay(true);
            let mut builder = ClientBuilder::new(connector);
            builder.capabilities(capabilities(programs, proxy, window));
            let connected = builder.connect(&format!("http://127.0.0.1:{port}")).await;
            connected.map_err(|cause| {
                Error::input(format!("cannot start the browser: {}", super::page::brief(&cause)))
                    .help("run `loadsmith doctor`")
            })
        };
        let timed_out = |_| Error::input("the browser did not start within a minute").help("run `loadsmith doctor`");
        let client = tokio::time::timeout(START_TIMEOUT, connect).await.map_err(timed_out)??;
        Ok(Self { client, _processes: processes, _scratch: scratch })
    }
}

async fn announced_port(output: Option<ChildStdout>) -> Option<u16> {
    let mut lines = BufReader::new(output?).lines().map_while(Result::ok);
    let (announce, port) = oneshot::channel();
    std::thread::spawn(move || {
        let port_in =
            |line: String| line.split_once("started successfully on port ")?.1.trim_end_matches('.').parse().ok();
        let _ = announce.send(lines.find_map(port_in));
        // A full pipe would block the driver.
        lines.for_each(drop);
    });
    port.await.ok()?
}

fn capabilities(programs: &Programs, proxy: &Proxy, (width, height): (u32, u32)) -> Capabilities {
    let mut switches: Vec<String> = SWITCHES.iter().map(ToString::to_string).collect();
    switches.extend([
        format!("--window-size={width},{height}"),
        format!("--proxy-server=http://{}", proxy.address),
        // Unlike acceptInsecureCerts, this leaves the browser's cache on.
        format!("--ignore-certificate-errors-spki-list={}", proxy.key_fingerprint),
        format!("--disable-features={}", DISABLED_FEATURES.join(",")),
        format!("--component-updater=url-source=http://{REFUSED_HOST}/"),
        format!("--gaia-url=http://{REFUSED_HOST}/"),
    ]);
    if process::is_root() {
        switches.push("--no-sandbox".to_owned());
    }
    let mut options = json!({
        "args": switches,
        "prefs": {
            "autofill.profile_enabled": false,
            "autofill.credit_card_enabled": false,
            "credentials_enable_service": false,
            "profile.password_manager_leak_detection": false,
            "spellcheck.dictionaries": [],
            "spellcheck.dictionary": "",
            "download_restrictions": 3,
            "net.network_prediction_options": 2,
        },
    });
    if let Some(browser) = &programs.browser {
        options["binary"] = browser.to_string_lossy().into();
    }
    Capabilities::from_iter([
        ("goog:chromeOptions".to_owned(), options),
        ("unhandledPromptBehavior".to_owned(), json!("ignore")),
        ("timeouts".to_owned(), json!({ "pageLoad": PAGE_LOAD_TIMEOUT_MS })),
    ])
}
