//! The use cases around a session: `convert`, and doing its last two parts again by `render` and `verify`.

mod again;
mod inputs;
mod proving;
mod recording;
mod summary;

use std::path::PathBuf;

use itertools::Itertools;

pub use self::{
    again::{RenderOptions, VerifyOptions, moved_origins, render, verify},
    inputs::{Connection, Options},
    summary::{CaseSummary, Problem, Summary},
};
use self::{inputs::Loaded, proving::Proven};
use crate::{
    Result,
    correlate::Correlated,
    output::{self, Change, Files, Folder, Standing},
    recording::Bodies,
    render::{self, DEFAULT_TARGET, Templates},
    session, stored,
};

/// Shows how far a command has come.
pub trait Progress {
    fn phase(&self, title: &str, steps: usize);
    fn step(&self, label: &str);
}

pub async fn convert(options: &Options, progress: &dyn Progress) -> Result<Summary> {
    let folder = Folder::open(&options.out)?;
    let loaded = Loaded::read(options, &folder)?;
    let templates = Templates::built_in();
    let targets = targets(&options.targets, &folder, &templates)?;
    if !options.force {
        folder.refuse_edits(&|path| !loaded.is_read_from(&folder.root.join(path)))?;
    }

    let mut bodies = Bodies::default();
    let (tests, mut failures) = recording::record(options, &loaded, &folder, &mut bodies, progress).await?;
    let Proven { mut correlated, proofs } =
        proving::correlate_and_prove(options, &loaded, &tests, &bodies, progress).await?;
    failures.append(&mut correlated.failures);
    let mut summary = Summary::new(&correlated, proofs, &failures);
    if correlated.session.test_cases.is_empty() {
        return Ok(summary);
    }

    correlated.session.problems = summary.problems.iter().map(|problem| problem.place.clone()).unique().collect();
    let mut files = render::render(&correlated.session, &loaded.config, &templates, &targets)?.files;
    summary.scripts = files.keys().map(PathBuf::from).collect();
    files.extend(model_files(&correlated, &loaded));

    let is_beside = summary.standing == Standing::Failed && folder.manifest.is_good();
    let destination = if is_beside { &folder.beside()? } else { &folder };
    let inputs = options.inputs(&destination.root);
    destination.commit(&Change {
        files,
        replaces: &|_| true,
        describe: &|manifest| (manifest.inputs, manifest.standing) = (inputs.clone(), summary.standing),
        recordings: Some(output::recording_files(&tests, &bodies)),
        may_overwrite: &|path| options.force || loaded.is_read_from(&destination.root.join(path)),
    })?;
    folder.create_config()?;
    if summary.standing != Standing::Failed {
        folder.clear_failures(tests.iter().map(|replays| replays[0].test.as_str()))?;
    }
    summary.written_to(&destination.root);
    Ok(summary)
}

/// Those asked for, and those that the folder already has, which would otherwise go stale.
fn targets(asked: &[String], folder: &Folder, templates: &Templates) -> Result<Vec<String>> {
    let is_there = |target: &&str| {
        folder
            .manifest
            .files
            .keys()
            .any(|path| path.starts_with(&format!("{target}/")) && folder.root.join(path).exists())
    };
    let mut targets =
        asked.iter().cloned().chain(templates.targets().filter(is_there).map(str::to_owned)).unique().collect_vec();
    if targets.is_empty() {
        targets.push(DEFAULT_TARGET.to_owned());
    }
    targets.iter().try_for_each(|target| templates.load(target).map(drop))?;
    Ok(targets)
}

fn model_files(Correlated { session, data, .. }: &Correlated, loaded: &Loaded) -> Files {
    let mut files = Files::from([
        (session::FILE.to_owned(), stored::to_json(session).into_bytes()),
        (".gitignore".to_owned(), output::gitignore(session)),
    ]);
    files.extend(session.pools.iter().map(|pool| (pool.path(), data.pool.to_csv())));
    files.extend(
        data.files.iter().map(|(name, content)| (format!("{}/{name}", session::FILES_FOLDER), content.to_vec())),
    );
    files.extend(loaded.trust.authority.clone().map(|pem| (session::CA_FILE.to_owned(), pem)));
    files
}
