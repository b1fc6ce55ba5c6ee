//! Gets the recordings of every test: from a browser, or from the last conversion.

use super::{
    Progress,
    inputs::{Loaded, Options},
};
use crate::{
    Error, Fault, Result,
    browser::{self, Failure, Programs, Settings},
    output::Folder,
    recording::{Bodies, Recording},
    script::{Command, Test},
};

/// Returns each passing test's replays, and why the other tests failed.
pub async fn record(
    options: &Options,
    loaded: &Loaded,
    folder: &Folder,
    bodies: &mut Bodies,
    progress: &dyn Progress,
) -> Result<(Vec<Vec<Recording>>, Vec<Error>)> {
    if options.from_recordings {
        return Ok((stored(loaded, folder, bodies)?, Vec::new()));
    }
    let programs = Programs::find()?;
    let (mut passed, mut failures) = (Vec::new(), Vec::new());
    for (script, folders, base_url) in &loaded.scripts {
        let settings = Settings {
            programs: programs.clone(),
            route: loaded.trust.route.clone(),
            base_url: base_url.clone(),
            wait: options.wait,
            folders: folders.clone(),
        };
        for test in &script.tests {
            match replays(test, options.replays, loaded, &settings, bodies, progress).await {
                Ok(replays) => passed.push(replays),
                Err(Failure { error, .. }) if error.fault != Fault::Failed => return Err(error),
                Err(Failure { error, screenshot: Some(png) }) if error.help.is_none() && !options.check => {
                    let kept = folder.keep_screenshot(&test.name, &png);
                    failures.push(error.help(
                        kept.map_or_else(|error| error.message, |path| format!("screenshot: {}", path.display())),
                    ));
                }
                Err(Failure { error, .. }) => failures.push(error),
            }
        }
    }
    Ok((passed, failures))
}

async fn replays(
    test: &Test,
    count: usize,
    loaded: &Loaded,
    settings: &Settings,
    bodies: &mut Bodies,
    progress: &dyn Progress,
) -> Result<Vec<Recording>, Failure> {
    let mut recordings = Vec::new();
    for (replay, row) in loaded.rows.for_replays(&loaded.pool, count)?.into_iter().enumerate() {
        progress.phase(&format!("{}: replay {} of {count}", test.name, replay + 1), test.commands.len());
        let on_step = |command: &Command| progress.step(&command.label());
        recordings.push(browser::record(test, &loaded.pool, row, settings, bodies, &on_step).await?);
    }
    Ok(recordings)
}

/// A failed conversion beside the folder's own is the later one.
fn stored(loaded: &Loaded, folder: &Folder, bodies: &mut Bodies) -> Result<Vec<Vec<Recording>>> {
    let mut all = folder.beside()?.recordings(bodies)?;
    all.extend(folder.recordings(bodies)?);
    let of_test = |test: &Test| {
        let fits = |replays: &&Vec<Recording>| {
            replays[0].test == test.name && replays[0].row.keys().all(|column| loaded.pool.column(column).is_some())
        };
        all.iter().find(fits).cloned().ok_or_else(|| {
            Error::input(format!(
                "{} has no recording of test \"{}\" with these data columns",
                folder.root.display(),
                test.name
            ))
            .help("convert without --from-recordings")
        })
    };
    loaded.scripts.iter().flat_map(|(script, ..)| &script.tests).map(of_test).collect()
}
