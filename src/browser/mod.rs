//! Replays one test in a fresh browser, through the proxy, and returns its recording.

mod capabilities;
mod capture;
mod click;
mod dialogs;
mod driver;
mod extensions;
mod flow;
mod gestures;
mod kind;
mod mouse;
mod page;
mod probes;
mod runner;
mod target;
mod variables;
mod windows;

use std::{path::PathBuf, time::Duration};

use fantoccini::{Client, ClientBuilder};
use url::Url;

use self::runner::Runner;
pub use self::{
    capture::exchanges,
    driver::{Driver, Launch},
    extensions::Picture,
    gestures::{Control, DESCRIBE, find_upload, read_upload, upload_name},
    kind::Kind,
    target::ELEMENT_KEY,
};
use crate::{
    Error, Result,
    data::Pool,
    process,
    proxy::{Proxy, Route},
    recording::{self, Bodies, Recording},
    script::{Command, Operation, Test},
};

const DEFAULT_WINDOW: (u32, u32) = (1280, 1024);
const PAGE_LOAD_TIMEOUT: Duration = Duration::from_secs(60);
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// For what is asked of a browser that may have stopped answering.
const LAST_WORD_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Settings<'a> {
    pub launch: &'a Launch,
    pub base_url: Option<&'a Url>,
    /// How long a step waits for its element.
    pub wait: Duration,
    /// Where to look for a file to upload.
    pub folders: &'a [PathBuf],
    /// The tests that `run` can name.
    pub modules: &'a [Test],
    pub pool: &'a Pool,
    pub row: usize,
    /// Whether to keep a picture of the page after each step that sent requests.
    pub takes_pictures: bool,
}

pub struct Replayed {
    pub recording: Recording,
    pub bodies: Bodies,
    pub notices: Vec<String>,
}

pub struct Failure {
    pub error: Error,
    /// A PNG of the page at the step that failed.
    pub screenshot: Option<Vec<u8>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, screenshot: None }
    }
}

/// A browser with a fresh profile and a proxy of its own. Dropping it ends both.
pub struct Browser {
    client: Client,
    driver: Driver,
    proxy: Proxy,
    window: (u32, u32),
}

impl Browser {
    pub async fn start_for(test: &Test, launch: &Launch, route: &Route) -> Result<Self> {
        let proxy = async { Proxy::start(route, launch.proxy_address()) };
        let (driver, proxy) = tokio::try_join!(biased; Driver::start(launch, launch.kind(), route), proxy)?;
        let window = first_window_size(test);
        let client = connect(&driver, driver.wishes(&proxy).for_replay(window)).await?;
        Ok(Self { client, driver, proxy, window })
    }
}

pub async fn record(
    browser: Browser,
    test: &Test,
    settings: &Settings<'_>,
    on_step: &dyn Fn(&Command),
) -> Result<Replayed, Failure> {
    let Settings { launch, pool, row, .. } = *settings;
    let Browser { client, driver, proxy, window } = browser;
    let mut runner = Runner::new(&client, &proxy.traffic, settings, driver.kind, window);
    let outcome = match runner.play(test, on_step).await {
        Ok(()) => {
            let Runner { steps, opened, mut bodies, notices, .. } = runner;
            let exchanges = exchanges(proxy.traffic.since(0), &mut bodies);
            let (version, test) = (recording::VERSION, test.name.clone());
            let recording = Recording { version, test, row: pool.row(row), row_index: row, opened, steps, exchanges };
            Ok(Replayed { recording, bodies, notices })
        }
        Err(mut error) => {
            if pool.rows.len() > 1 {
                error.message += &format!(", with data row {}", row + 1);
            }
            let answers = proxy.traffic.since(0).into_iter().filter_map(|captured| captured.answer);
            if let Some(problem) = answers.into_iter().find_map(|answer| answer.headers.unsupported_authentication()) {
                error.message += &format!("; {problem}");
            }
            let screenshot = tokio::time::timeout(LAST_WORD_TIMEOUT, client.screenshot()).await;
            Err(Failure { error, screenshot: screenshot.ok().and_then(Result::ok) })
        }
    };
    if launch.grid.is_some() {
        // A browser on this machine ends with its driver.
        let _ = tokio::time::timeout(LAST_WORD_TIMEOUT, client.close()).await;
    }
    process::end_in_background(driver);
    proxy.stop().await;
    outcome
}

async fn connect(driver: &Driver, capabilities: fantoccini::wd::Capabilities) -> Result<Client> {
    let mut builder = ClientBuilder::new(driver.route.connector());
    builder.capabilities(capabilities);
    let cause = match tokio::time::timeout(START_TIMEOUT, builder.connect(driver.url.as_str())).await {
        Ok(Ok(client)) => return Ok(client),
        Ok(Err(cause)) => page::brief(&cause),
        Err(_) => format!("it took over {} s", START_TIMEOUT.as_secs()),
    };
    Err(Error::input(format!("cannot start the browser: {cause}")).help(driver.advice()))
}

/// The IDE sets the size right after the first page. Starting at that size saves laying the page out twice.
fn first_window_size(test: &Test) -> (u32, u32) {
    let mut opening = test.commands.iter().take(2);
    let size = opening.find_map(|command| match command.operation {
        Operation::Resize { width, height } => Some((width, height)),
        _ => None,
    });
    size.unwrap_or(DEFAULT_WINDOW)
}
