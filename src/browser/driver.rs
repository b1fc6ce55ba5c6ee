//! A WebDriver server: a driver started for one browser, or the user's grid.

use std::{
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::PathBuf,
    process::{ChildStdout, Command, Stdio},
    sync::LazyLock,
};

use regex::Regex;
use tempfile::TempDir;
use tokio::sync::oneshot;
use url::Url;

use super::{Kind, START_TIMEOUT, capabilities::Wishes};
use crate::{
    Error, Result,
    process::{self, ProcessTree},
    proxy::{ANY_PORT, Proxy, Route, is_loopback},
};

static ANNOUNCEMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:started successfully on port |Listening on [\d.]+:)(\d+)").expect("valid"));

/// Which browser to start, where and how.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub kind: Option<Kind>,
    pub is_visible: bool,
    pub grid: Option<Url>,
    /// Where the proxy listens, if not on a free port of loopback.
    pub listen: Option<SocketAddr>,
}

impl Launch {
    pub fn kind(&self) -> Kind {
        self.kind.unwrap_or_else(|| if self.grid.is_some() { Kind::Chrome } else { Kind::installed() })
    }

    pub fn proxy_address(&self) -> SocketAddr {
        self.listen.unwrap_or(ANY_PORT)
    }

    /// Whether a second browser can wait beside the one at work: a grid may have no room, and a fixed port serves one.
    pub fn has_room_for_a_spare(&self) -> bool {
        self.grid.is_none() && !self.is_visible && self.proxy_address().port() == 0
    }

    /// Refuses a grid whose browsers could not reach the proxy.
    pub fn check_grid(&self) -> Result<()> {
        match self.grid.as_ref().and_then(Url::host_str).filter(|host| !is_loopback(host) && self.listen.is_none()) {
            Some(host) => {
                Err(Error::input(format!("a browser on {host} cannot reach a proxy on this machine's loopback"))
                    .help("give --listen with an address of this machine that the grid's browsers can reach"))
            }
            None => Ok(()),
        }
    }
}

/// Dropping it ends the processes, and then deletes the profile.
pub struct Driver {
    pub kind: Kind,
    pub url: Url,
    /// The way to `url`.
    pub route: Route,
    binary: Option<PathBuf>,
    is_visible: bool,
    own: Option<(ProcessTree, TempDir)>,
}

impl Driver {
    pub async fn start(launch: &Launch, kind: Kind, route: &Route) -> Result<Self> {
        let is_visible = launch.is_visible;
        if let Some(grid) = &launch.grid {
            let mut url = grid.clone();
            url.set_path(&format!("{}/", grid.path().trim_end_matches('/')));
            return Ok(Self { kind, url, route: route.clone(), binary: None, is_visible, own: None });
        }
        let (program, binary) = kind.programs()?;
        let scratch = process::scratch_folder()?;
        let mut command = Command::new(&program);
        command.arg("--port=0").envs(["TMPDIR", "BREAKPAD_DUMP_LOCATION"].map(|name| (name, scratch.path())));
        if kind == Kind::Firefox {
            // Without the variable, a release of Firefox ignores where it is told to fetch its settings.
            command.arg("--websocket-port=0").env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
        }
        let unstarted = |cause: String| Error::file("start", &program, cause).help(kind.traits().driver_advice);
        let spawned = ProcessTree::spawn(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let mut processes = spawned.map_err(|cause| unstarted(cause.to_string()))?;
        let port = tokio::time::timeout(START_TIMEOUT, announced_port(processes.take_stdout())).await;
        let port = port.ok().flatten().ok_or_else(|| unstarted("it named no port".to_owned()))?;
        let url = Url::parse(&format!("http://127.0.0.1:{port}/")).expect("valid");
        Ok(Self { kind, url, route: Route::default(), binary, is_visible, own: Some((processes, scratch)) })
    }

    pub fn wishes<'a>(&'a self, proxy: &'a Proxy) -> Wishes<'a> {
        let (binary, is_own) = (self.binary.as_deref(), self.own.is_some());
        let is_local = self.url.host_str().is_some_and(is_loopback);
        Wishes { kind: self.kind, proxy, binary, is_visible: self.is_visible, is_own, is_local }
    }

    /// For when no browser starts.
    pub fn advice(&self) -> &'static str {
        match (&self.own, self.is_visible) {
            (None, _) => "check the grid's address, and that it offers this browser",
            (_, true) => "--headed needs a display; otherwise run `loadsmith doctor`",
            _ => "run `loadsmith doctor`",
        }
    }
}

async fn announced_port(output: Option<ChildStdout>) -> Option<u16> {
    let mut lines = BufReader::new(output?).split(b'\n').map_while(Result::ok);
    let (announce, port) = oneshot::channel();
    std::thread::spawn(move || {
        let port_in = |line: Vec<u8>| ANNOUNCEMENT.captures(&String::from_utf8_lossy(&line))?[1].parse().ok();
        let _ = announce.send(lines.find_map(port_in));
        // A full pipe would block the driver.
        lines.for_each(drop);
    });
    port.await.ok()?
}
