//! Correlates, and proves the result. Where a proof fails and another explanation fits, that one is tried.

use std::collections::{BTreeMap, HashSet};

use super::{
    Progress,
    inputs::{Loaded, Options},
};
use crate::{
    Error, Result,
    browser::{find_upload, read_upload, upload_name},
    correlate::{self, Correlated, Data, Doubt, Input, Notes},
    player::{self, Proof, Replays, Stage},
    recording::{Bodies, Recording},
    session::{Session, TestCase},
};

/// Each try changes the app, so there are few.
const MOST_RETRIES: usize = 3;

type Rejected = BTreeMap<String, HashSet<Doubt>>;

pub struct Proven {
    pub correlated: Correlated,
    /// For each test case, every proof that was played. The last one is of the session.
    pub proofs: Vec<Vec<Proof>>,
}

pub async fn correlate_and_prove(
    options: &Options,
    loaded: &Loaded,
    tests: &[Vec<Recording>],
    some_failed: bool,
    bodies: &Bodies,
    progress: &dyn Progress,
) -> Result<Proven> {
    let correlate = |rejected: &Rejected| {
        let name = &loaded.name;
        let input = Input {
            name,
            tests,
            bodies,
            pool: &loaded.pool,
            config: &loaded.config,
            allowed_hosts: &options.allowed_hosts,
            rejected,
        };
        let mut correlated = correlate::correlate(&input)?;
        correlated.session.trust = loaded.trust.kind;
        add_uploads_of_all_rows(&mut correlated.data, loaded)?;
        fit_to_inputs(&mut correlated.session, options, loaded)?;
        // Last, as the session that is stored is the one that the decisions find.
        let is_a_choice = options.choice.suite.is_some() || !options.choice.tests.is_empty();
        correlated.decide(&loaded.config, is_a_choice || some_failed)?;
        Ok::<_, Error>(correlated)
    };
    let prove = async |correlated: &Correlated, index: usize| {
        let Correlated { session, data, notes, .. } = correlated;
        progress.phase(&format!("{}: proof", session.test_cases[index].name), 0);
        let (route, repeats_loop) = (&loaded.trust.route, !loaded.rows.are_used_once());
        let stage = Stage { origins: &session.origins, pool: &data.pool, files: &data.files, route, repeats_loop };
        // Stored recordings may be of an app that has been reset since, and hands out the same ids again.
        let evidence = notes[index]
            .evidence
            .iter()
            .filter(|_| !options.from_recordings && options.choice.takes(&session.test_cases[index].name));
        let values = evidence.map(|(variable, evidence)| (variable.clone(), evidence.values.clone())).collect();
        let replays = Replays { rows: rows_replayed(tests, &session.test_cases[index]), values };
        let rows = loaded.rows.for_proof(&data.pool, &replays.rows)?;
        Ok::<_, Error>(player::prove(&session.test_cases[index], &stage, &rows, &replays).await)
    };

    let mut rejected = Rejected::new();
    let mut correlated = correlate(&rejected)?;
    let mut proofs = vec![Vec::new(); correlated.notes.len()];
    for (index, proofs) in proofs.iter_mut().enumerate() {
        // A HAR may be of someone else's site, so only `verify` contacts its hosts.
        let is_archived = loaded.archive(&correlated.session.test_cases[index].name).is_some();
        if !options.verify || is_archived || !can_be_played(&correlated.notes[index]) {
            continue;
        }
        proofs.push(prove(&correlated, index).await?);
        let mut trial_rejected = rejected.clone();
        let mut trial: Option<Correlated> = None;
        let mut retries: Vec<Proof> = Vec::new();
        while retries.len() < MOST_RETRIES {
            let latest = trial.as_ref().unwrap_or(&correlated);
            let Some(failure) = &retries.last().unwrap_or(&proofs[0]).failure else { break };
            let Some(other) = other_explanation(latest, index, &failure.suspects, &mut trial_rejected, &correlate)?
            else {
                break;
            };
            retries.push(prove(&other, index).await?);
            trial = Some(other);
        }
        if let Some(trial) = trial.filter(|_| retries.last().is_some_and(|proof| proof.failure.is_none())) {
            (correlated, rejected) = (trial, trial_rejected);
            proofs.append(&mut retries);
        } else {
            proofs.splice(0..0, retries);
        }
    }
    Ok(Proven { correlated, proofs })
}

/// A script is replayed at `--base-url`. Other recordings are where they were made, and are moved there.
fn fit_to_inputs(session: &mut Session, options: &Options, loaded: &Loaded) -> Result<()> {
    if loaded.scripts.is_empty() && !session.origins.is_empty() {
        session.origins = super::moved_origins(&session.origins, options.base_url.as_ref(), &[])?;
    }
    if loaded.key_columns > 0 {
        session.pools.iter_mut().for_each(|pool| pool.key_columns = loaded.key_columns);
    }
    Ok(())
}

pub fn rows_replayed(tests: &[Vec<Recording>], case: &TestCase) -> Vec<usize> {
    tests.iter().flatten().filter(|replay| replay.test == case.name).map(|replay| replay.row_index).collect()
}

fn can_be_played(notes: &Notes) -> bool {
    notes.unexplained.is_empty() && notes.unsupported.is_empty() && notes.needed_hosts.is_empty()
}

/// The session without the first suspect for which another explanation fits the replays.
fn other_explanation(
    latest: &Correlated,
    index: usize,
    suspects: &[String],
    rejected: &mut Rejected,
    correlate: &dyn Fn(&Rejected) -> Result<Correlated>,
) -> Result<Option<Correlated>> {
    let case: &TestCase = &latest.session.test_cases[index];
    let evidence = suspects.iter().filter_map(|variable| latest.notes[index].evidence.get(variable));
    let sources = evidence.filter_map(|evidence| evidence.doubt(suspects.len() == 1)).take(MOST_RETRIES);
    for doubt in latest.notes[index].encodings.iter().cloned().chain(sources) {
        let mut without = rejected.clone();
        without.entry(case.name.clone()).or_default().insert(doubt);
        let other = correlate(&without)?;
        if other.session.test_cases[index] != *case && can_be_played(&other.notes[index]) {
            *rejected = without;
            return Ok(Some(other));
        }
    }
    Ok(None)
}

/// The replays uploaded only their own rows' files.
fn add_uploads_of_all_rows(data: &mut Data, loaded: &Loaded) -> Result<()> {
    let mut paths = HashSet::new();
    for column in &data.upload_columns {
        for (cell, row) in data.pool.cells_mut(column).zip(1..) {
            let missing =
                || Error::input(format!("{}, row {row}: there is no file `{cell}` to upload", loaded.pool.source));
            match find_upload(cell, &loaded.folders) {
                Some(path) => drop(paths.insert((upload_name(cell).to_owned(), path))),
                // A HAR or a program brought the file with it.
                None if data.files.contains_key(upload_name(cell)) => {}
                None => return Err(missing()),
            }
            *cell = upload_name(cell).to_owned();
        }
    }
    paths.iter().try_for_each(|(name, path)| {
        data.add_file(name, read_upload(path).map_err(|cause| Error::file("upload", path, cause))?.into())
    })
}
