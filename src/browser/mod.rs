//! Replays one test in a fresh browser, through the proxy, and returns its recording.

mod chromium;
mod gestures;
mod page;
mod runner;
mod variables;

use std::{collections::HashMap, path::PathBuf, time::Duration};

use url::Url;

pub use self::chromium::{BROWSER_ADVICE, DRIVER_ADVICE, Programs, find_browser, find_driver};
pub use self::gestures::{find_upload, read_upload, upload_name};
use self::{chromium::Browser, runner::Runner};
use crate::{
    Error, Result,
    data::Pool,
    proxy::{Captured, Proxy, Route, Upstream},
    recording::{self, Bodies, Exchange, Message, Recording, Response},
    script::{Command, Operation, Test},
};

const DEFAULT_WINDOW: (u32, u32) = (1280, 1024);
const SCREENSHOT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Settings {
    pub programs: Programs,
    pub route: Route,
    pub base_url: Option<Url>,
    /// How long a step waits for its element.
    pub wait: Duration,
    /// Where to look for a file to upload.
    pub folders: Vec<PathBuf>,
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

pub async fn record(
    test: &Test,
    pool: &Pool,
    row: usize,
    settings: &Settings,
    bodies: &mut Bodies,
    on_step: &dyn Fn(&Command),
) -> Result<Recording, Failure> {
    let proxy = Proxy::start(Upstream::new(&settings.route))
        .map_err(|cause| Error::input(format!("cannot start the proxy: {cause}")))?;
    let window = first_window_size(test);
    let browser = Browser::start(&settings.programs, &proxy, window).await?;
    let mut runner = Runner::new(&browser.client, &proxy.traffic, settings, pool, row, window);
    if let Err(mut error) = runner.play(test, bodies, on_step).await {
        if pool.rows.len() > 1 {
            error.message += &format!(", with data row {}", row + 1);
        }
        let screenshot = tokio::time::timeout(SCREENSHOT_TIMEOUT, browser.client.screenshot()).await;
        return Err(Failure { error, screenshot: screenshot.ok().and_then(Result::ok) });
    }
    let exchanges = exchanges(proxy.traffic.since(0), bodies);
    let (steps, opened) = runner.finish();
    Ok(Recording {
        version: recording::VERSION,
        test: test.name.clone(),
        row: pool.row(row),
        row_index: row,
        opened,
        steps,
        exchanges,
    })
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

fn exchanges(captured: Vec<Captured>, bodies: &mut Bodies) -> Vec<Exchange> {
    let mut connections = HashMap::new();
    let mut keep = |body: bytes::Bytes| (!body.is_empty()).then(|| bodies.add(body));
    let exchange = |captured: Captured| {
        let next = connections.len() + 1;
        Exchange {
            started: captured.started,
            ended: captured.ended,
            connection: *connections.entry(captured.client).or_insert(next),
            method: captured.method,
            url: captured.uri.to_string(),
            headers: captured.headers,
            body: keep(captured.body),
            response: captured.answer.map(|answer| Response {
                began: answer.began,
                http_version: format!("{:?}", answer.version),
                status: answer.status,
                headers: answer.headers,
                body: keep(answer.body),
            }),
            error: captured.error,
            messages: (captured.messages.into_iter())
                .map(|seen| Message {
                    time: seen.time,
                    from_browser: seen.from_browser,
                    binary: seen.binary,
                    body: keep(seen.body),
                })
                .collect(),
        }
    };
    captured.into_iter().map(exchange).collect()
}
