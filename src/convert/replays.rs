//! Replays the tests of the scripts, side by side where that is asked for.

use std::{num::NonZero, path::PathBuf};

use futures_util::future::{OptionFuture, join, try_join_all};
use itertools::Itertools;
use url::Url;

use super::{
    Progress,
    inputs::{Loaded, Options},
};
use crate::{
    Error, Fault, Result,
    browser::{self, Browser, Failure, Replayed, Settings},
    infer::{self, Recorded},
    output::Folder,
    recording::Bodies,
    script::{Command, Script, Test},
};

/// For a suite that asks to run in parallel, and does not say how far.
const MOST_LANES: usize = 4;

type Located = (Script, Vec<PathBuf>, Option<Url>);

struct Replayer<'a> {
    options: &'a Options,
    loaded: &'a Loaded,
    progress: &'a dyn Progress,
    lanes: usize,
}

pub async fn record(
    options: &Options,
    loaded: &Loaded,
    folder: &Folder,
    bodies: &mut Bodies,
    progress: &dyn Progress,
) -> Result<Recorded> {
    let tests =
        loaded.scripts.iter().flat_map(|located| located.0.tests.iter().map(move |test| (located, test))).collect_vec();
    let lanes = lanes(options, loaded).min(tests.len()).max(1);
    let replayer = Replayer { options, loaded, progress, lanes };
    let lane = async |lane: usize| {
        let (mut outcomes, mut spare) = (Vec::new(), None);
        for (index, (located, test)) in tests.iter().enumerate().skip(lane).step_by(lanes) {
            let next_test = tests.get(index + lanes).map(|(_, next)| *next);
            match replayer.replays(located, (test, next_test), lane, &mut spare).await {
                Err(Failure { error, .. }) if error.fault != Fault::Failed => return Err(error),
                outcome => outcomes.push((index, *test, outcome)),
            }
        }
        Ok(outcomes)
    };
    let outcomes = try_join_all((0..lanes).map(lane)).await?.into_iter().flatten().sorted_by_key(|(index, ..)| *index);
    let mut recorded = Recorded::default();
    if (1..lanes * options.replays).contains(&loaded.pool.rows.len()) && lanes > 1 {
        recorded.notices.push(format!(
            "tests that ran side by side shared data rows; {} rows keep them apart",
            lanes * options.replays
        ));
    }
    let mut idle = Vec::new();
    for (_, test, outcome) in outcomes {
        match outcome {
            Ok(replays)
                if replays
                    .iter()
                    .all(|replay| replay.recording.opened.is_empty() && replay.recording.exchanges.is_empty()) =>
            {
                idle.push(format!(
                    "test \"{}\" passed, but opens no page, so there is nothing of it to convert",
                    test.name
                ));
            }
            Ok(replays) => add(&mut recorded, replays, bodies),
            Err(Failure { error, screenshot: Some(png) }) if error.help.is_none() && !options.check => {
                let kept = folder.keep_screenshot(&test.name, &png);
                recorded.failures.push(
                    error.help(
                        kept.map_or_else(|error| error.message, |path| format!("screenshot: {}", path.display())),
                    ),
                );
            }
            Err(Failure { error, .. }) => recorded.failures.push(error),
        }
    }
    if recorded.tests.is_empty() && loaded.archives.is_empty() {
        recorded.failures.extend(idle.drain(..).map(Error::failed));
    }
    recorded.notices.extend(idle);
    Ok(recorded)
}

fn lanes(options: &Options, loaded: &Loaded) -> usize {
    // A fixed port serves one browser at a time.
    let may_be_parallel =
        loaded.scripts.iter().all(|(script, ..)| script.is_parallel) && options.launch.proxy_address().port() == 0;
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_LANES);
    options.parallel.unwrap_or_else(|| if may_be_parallel { cores() } else { 1 })
}

fn add(recorded: &mut Recorded, replays: Vec<Replayed>, all: &mut Bodies) {
    let mut recordings = Vec::new();
    for Replayed { recording, bodies, notices } in replays {
        all.add_all(&bodies);
        let notices = notices.iter().map(|notice| format!("test \"{}\": {notice}", recording.test));
        recorded.notices = recorded.notices.drain(..).chain(notices).unique().collect();
        recordings.push(recording);
    }
    // A branch or a loop can take other steps in each replay.
    infer::align_steps(&mut recordings);
    recorded.tests.push(recordings);
}

impl Replayer<'_> {
    /// Each lane has rows of its own, so that no two browsers are one user at once.
    /// While one browser plays, the next one starts as the `spare`.
    async fn replays(
        &self,
        (script, folders, base_url): &Located,
        (test, next_test): (&Test, Option<&Test>),
        lane: usize,
        spare: &mut Option<Browser>,
    ) -> Result<Vec<Replayed>, Failure> {
        let Self { options, loaded, progress, lanes } = *self;
        let count = options.replays;
        let start = |test| Browser::start_for(test, &options.launch, &loaded.trust.route);
        let mut replays = Vec::new();
        for (row, number) in loaded.rows.for_replays(&loaded.pool, lane * count, count)?.into_iter().zip(1..) {
            let settings = Settings {
                launch: &options.launch,
                base_url: base_url.as_ref(),
                wait: options.wait,
                folders,
                modules: &script.modules,
                pool: &loaded.pool,
                row,
                takes_pictures: number > 1 && number == count,
            };
            progress.phase(
                &format!("{}: replay {number} of {count}", test.name),
                if lanes > 1 { 0 } else { test.commands.len() },
            );
            let on_step = |command: &Command| {
                if lanes == 1 {
                    progress.step(&command.label());
                }
            };
            let browser = match spare.take() {
                Some(browser) => browser,
                None => start(test).await?,
            };
            let next =
                if number < count { Some(test) } else { next_test }.filter(|_| options.launch.has_room_for_a_spare());
            let (replayed, started) =
                join(browser::record(browser, test, &settings, &on_step), OptionFuture::from(next.map(start))).await;
            // A failed test has no further replay, and a failed start is tried again when its browser is needed.
            *spare = started.and_then(Result::ok).filter(|_| replayed.is_ok());
            replays.push(replayed?);
        }
        Ok(replays)
    }
}
