//! Records a test suite by running it. Selenium's bindings meet a stand-in for their driver; any other program is
//! given the proxy.

mod cases;
mod environment;
mod http;
mod hub;
pub mod junit;
mod observed;
mod pairing;
mod session;
pub mod stand_in;
mod timeline;

use std::{
    ffi::OsString,
    net::SocketAddr,
    path::PathBuf,
    process::ExitStatus,
    time::{Duration, SystemTime},
};

use url::Url;

use self::{cases::Case, environment::Environment, hub::Hub, observed::Observed};
use crate::{
    Error, Result,
    browser::{self, Launch},
    data::Pool,
    infer::Recorded,
    process::ProcessTree,
    proxy::{Proxy, Route},
    recording::Bodies,
};

const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub command: Vec<OsString>,
    /// A JUnit report or a folder of them. Without it, the working directory is searched.
    pub junit: Option<PathBuf>,
    /// For the remote WebDriver URL. With 0, a free one.
    pub driver_port: u16,
}

pub struct Settings<'a> {
    pub launch: &'a Launch,
    pub route: &'a Route,
    pub pool: &'a Pool,
    /// Which of the origins that the program talks to is the app.
    pub base_url: Option<&'a Url>,
    pub runs: usize,
}

/// What one run of the program did.
struct Run {
    cases: Vec<Case>,
    /// The tests that its reports call failed.
    failed: Vec<String>,
    status: ExitStatus,
    notices: Vec<String>,
}

pub async fn record(
    program: &Program,
    settings: &Settings<'_>,
    bodies: &mut Bodies,
    on_run: &dyn Fn(usize),
) -> Result<Recorded> {
    let mut launch = settings.launch.clone();
    launch.grid = launch.grid.or_else(environment::own_grid);
    launch.check_grid()?;
    let mut runs = Vec::new();
    for number in 1..=settings.runs {
        on_run(number);
        let takes_pictures = number > 1 && number == settings.runs;
        let run = program.run(&Settings { launch: &launch, ..*settings }, takes_pictures, bodies).await?;
        let is_hopeless = run.cases.iter().all(|case| !case.has_passed);
        runs.push(run);
        if is_hopeless {
            break;
        }
    }
    Ok(pairing::pair(&program.name(), runs))
}

impl Program {
    /// Without its arguments, which may hold passwords.
    pub fn name(&self) -> String {
        let path = self.command.first().map(std::path::Path::new);
        path.and_then(|path| path.file_stem()).unwrap_or_default().to_string_lossy().into_owned()
    }

    async fn run(&self, settings: &Settings<'_>, takes_pictures: bool, bodies: &mut Bodies) -> Result<Run> {
        let Settings { launch, route, .. } = *settings;
        // The program may send its WebDriver commands through this proxy.
        let own_route = Route { detour: route.detour.clone().sparing_loopback(), ..route.clone() };
        let proxy = Proxy::start(&own_route, launch.proxy_address())?;
        let for_sessions =
            Launch { listen: launch.listen.map(|address| SocketAddr::new(address.ip(), 0)), ..launch.clone() };
        let hub = Hub::start(self.driver_port, for_sessions, route.clone(), takes_pictures)?;
        let environment = Environment::new(&hub.url, &proxy)?;
        let began = SystemTime::now();
        let spawned = ProcessTree::spawn(&mut environment.command(&self.command)?);
        let mut processes = spawned.map_err(|cause| Error::input(format!("cannot run {}: {cause}", self.name())))?;
        let status = loop {
            match processes.exit_status() {
                Some(status) => break status,
                None => tokio::time::sleep(POLL).await,
            }
        };
        let hub_url = hub.url.clone();
        let seen = hub.finish(bodies).await;
        drop(processes);
        let direct = observed::without_webdriver(browser::exchanges(proxy.traffic.since(0), bodies), &hub_url, bodies);
        proxy.stop().await;

        let mut notices = Vec::new();
        let sessions = match (seen.sessions, seen.refusal) {
            (sessions, _) if !sessions.is_empty() => {
                notices.extend(observed::outside_the_browser(&direct, &sessions));
                sessions
            }
            (_, Some(refusal)) => return Err(refusal),
            _ if direct.is_empty() => return Err(self.unseen(status)),
            _ => vec![Observed::of_traffic(direct, settings, bodies)],
        };
        let reported = junit::read(self.junit.as_deref(), environment.folder(), began)?;
        let failed = reported.iter().filter(|test| !test.has_passed).map(|test| test.name.clone()).collect();
        let cases = cases::cut(sessions, &seen.markers, &reported, status.success(), settings, bodies);
        Ok(Run { cases, failed, status, notices })
    }

    fn unseen(&self, status: ExitStatus) -> Error {
        let name = self.name();
        if !status.success() {
            return Error::failed(format!("{name} ended with {status} before it started a browser or sent a request"))
                .help("make the command pass by itself first; its output is above");
        }
        Error::failed(format!("{name} started no browser through loadsmith, and sent nothing through its proxy")).help(
            "a suite that names its driver's path or downloads its own must leave finding it to Selenium; one that uses a \
             grid must use $LOADSMITH_WEBDRIVER; any other program must use $HTTP_PROXY. See docs/suites.md",
        )
    }
}
