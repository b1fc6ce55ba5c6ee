//! Gets the recordings of every test that is no HAR: from a browser, a program, or the last conversion.

use itertools::Itertools;

use super::{
    Progress,
    inputs::{Loaded, Options},
    replays,
};
use crate::{
    Error, Result,
    infer::Recorded,
    output::Folder,
    program::{self, Program},
    recording::{Bodies, Recording},
};

pub async fn record(
    options: &Options,
    loaded: &Loaded,
    folder: &Folder,
    bodies: &mut Bodies,
    progress: &dyn Progress,
) -> Result<Recorded> {
    match &options.program {
        _ if options.from_recordings => {
            Ok(Recorded { tests: chosen_of_stored(options, loaded, folder, bodies)?, ..Recorded::default() })
        }
        Some(program) => of_program(program, options, loaded, folder, bodies, progress).await,
        None => replays::record(options, loaded, folder, bodies, progress).await,
    }
}

/// With `--test`, the folder's other test cases stay as they were recorded.
async fn of_program(
    program: &Program,
    options: &Options,
    loaded: &Loaded,
    folder: &Folder,
    bodies: &mut Bodies,
    progress: &dyn Progress,
) -> Result<Recorded> {
    let Options { launch, choice, replays: runs, .. } = options;
    let settings = program::Settings {
        launch,
        route: &loaded.trust.route,
        pool: &loaded.pool,
        base_url: options.base_url.as_ref(),
        runs: *runs,
    };
    let on_run = |number| progress.phase(&format!("{}: run {number} of {runs}", program.name()), 0);
    let mut recorded = program::record(program, &settings, bodies, &on_run).await?;
    loaded.rows.note_used(&loaded.pool, recorded.tests.iter().flatten().map(|recording| recording.row_index).unique());
    if choice.tests.is_empty() {
        return Ok(recorded);
    }
    if recorded.failures.is_empty() {
        choice.check(
            &program.name(),
            &recorded.tests.iter().map(|replays| replays[0].test.as_str()).collect_vec(),
            &[],
        )?;
    }
    recorded.tests.retain(|replays| choice.takes(&replays[0].test));
    recorded
        .tests
        .extend(stored(loaded, folder, bodies)?.into_iter().filter(|replays| !choice.takes(&replays[0].test)));
    recorded.tests.sort_by(|a, b| a[0].test.cmp(&b[0].test));
    Ok(recorded)
}

/// Those that fit the data. A failed conversion beside the folder's own is the later one.
fn stored(loaded: &Loaded, folder: &Folder, bodies: &mut Bodies) -> Result<Vec<Vec<Recording>>> {
    let mut all = folder.beside()?.recordings(bodies)?;
    all.extend(folder.recordings(bodies)?);
    let fits = |replays: &Vec<Recording>| replays[0].row.keys().all(|column| loaded.pool.column(column).is_some());
    match all.iter().find(|replays| !fits(replays)).filter(|_| loaded.scripts.is_empty()) {
        Some(replays) => Err(no_recording(folder, &replays[0].test)),
        None => Ok(all.into_iter().filter(fits).unique_by(|replays| replays[0].test.clone()).collect()),
    }
}

fn chosen_of_stored(
    options: &Options,
    loaded: &Loaded,
    folder: &Folder,
    bodies: &mut Bodies,
) -> Result<Vec<Vec<Recording>>> {
    if options.program.is_none() && loaded.scripts.is_empty() {
        return Ok(Vec::new());
    }
    let all = stored(loaded, folder, bodies)?;
    if options.program.is_some() {
        let none = || {
            Error::input(format!("{} has no recordings", folder.root.display()))
                .help("convert without --from-recordings")
        };
        return Some(all).filter(|all| !all.is_empty()).ok_or_else(none);
    }
    let of_test = |name: &str| {
        all.iter().find(|replays| replays[0].test == name).cloned().ok_or_else(|| no_recording(folder, name))
    };
    let tests = loaded.scripts.iter().flat_map(|(script, ..)| &script.tests);
    tests.filter(|test| test.may_open_a_page()).map(|test| of_test(&test.name)).collect()
}

fn no_recording(folder: &Folder, test: &str) -> Error {
    Error::input(format!("{} has no recording of test \"{test}\" with these data columns", folder.root.display()))
        .help("give the same --data as before, or record all tests again")
}
