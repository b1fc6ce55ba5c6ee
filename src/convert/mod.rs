//! The use cases around a session: `convert`, and doing its last two parts again by `render` and `verify`.

mod again;
mod archives;
mod formats;
mod inputs;
mod playable;
mod proving;
mod recording;
mod replays;
mod review;
mod rows;
mod scripts;
mod summary;

use itertools::Itertools;

pub use self::{
    again::{RenderOptions, VerifyOptions, moved_origins, refresh_plan, render, session_and_config, verify},
    inputs::{Connection, Options},
    playable::Playable,
    review::{Review, State},
    scripts::ScriptOptions,
    summary::{CaseSummary, Problem, Summary},
};
use self::{
    inputs::Loaded,
    proving::Proven,
    scripts::{REQUIREMENTS, Scripts},
};
use crate::{
    Result,
    correlate::Correlated,
    decisions,
    infer::Recorded,
    output::{self, Change, Files, Folder, Standing},
    session, stored,
};

/// Shows how far a command has come.
pub trait Progress {
    fn phase(&self, title: &str, steps: usize);
    fn step(&self, label: &str);
}

pub async fn convert(options: &Options, progress: &dyn Progress) -> Result<Summary> {
    let folder = Folder::open(&options.out)?;
    let mut loaded = Loaded::read(options, &folder)?;
    let mut bodies = std::mem::take(&mut loaded.bodies);
    let archived = loaded.archives.iter_mut().map(|archive| std::mem::take(&mut archive.recordings)).collect_vec();
    let scripts = Scripts::read(&options.output, folder.manifest.is_good(), &folder, &loaded.config)?;
    // What the tester edited and then gave as input is not lost by being written again.
    let may_overwrite = |folder: &Folder, path: &str| {
        options.force
            || options.check
            || loaded.is_read_from(&folder.root.join(path))
            || (path == REQUIREMENTS && scripts.keeps_requirements)
    };
    folder.refuse_edits(&|path| !may_overwrite(&folder, path))?;

    let Recorded { mut tests, mut failures, notices } =
        recording::record(options, &loaded, &folder, &mut bodies, progress).await?;
    tests.extend(archived);
    let Proven { mut correlated, proofs } =
        proving::correlate_and_prove(options, &loaded, &tests, !failures.is_empty(), &bodies, progress).await?;
    failures.append(&mut correlated.failures);
    let Correlated { session, data, notes, .. } = &mut correlated;
    let cases = itertools::izip!(&session.test_cases, &*notes, proofs).map(|(case, notes, proofs)| {
        let archive = loaded.archive(&case.name);
        let has_rows = !loaded.pool.rows.is_empty() && archive.is_none();
        let rows = if has_rows { proving::rows_replayed(&tests, case) } else { Vec::new() };
        let mut summary = CaseSummary::new(case, notes.clone(), &rows, proofs);
        summary.missing_sources = archive.and_then(|archive| archive.annotate(&mut summary.notes));
        summary
    });
    let mut summary = Summary { notices, ..Summary::of_cases(cases.collect(), &failures) };
    if session.test_cases.is_empty() {
        return Ok(if options.check { summary.checked(&folder, &Files::new()) } else { summary });
    }
    summary.show_divergences(session, &tests, &bodies);
    summary.compare_with(&folder, session, &tests, options.check);

    session.problems = summary.problems.iter().map(|problem| problem.place.clone()).unique().collect();
    summary.notices.extend(decisions::apply(&loaded.config, session)?);
    let mut files = scripts.render(session, &loaded.config, &data.pool, &data.files, &mut summary)?;
    files.extend(model_files(&correlated, &loaded));
    if options.check {
        return Ok(summary.checked(&folder, &files));
    }
    summary.add_report(&correlated, &tests, &bodies, &mut files)?;

    let standing = if summary.problems.is_empty() { summary.standing } else { Standing::Failed };
    let is_beside = standing == Standing::Failed && folder.manifest.is_good();
    let destination = if is_beside { &folder.beside()? } else { &folder };
    let mut inputs = options.inputs(&destination.root, &correlated.data.pool);
    scripts.remember(&mut inputs, &destination.root);
    destination.commit(&Change {
        files,
        replaces: &|_| true,
        describe: &|manifest| (manifest.inputs, manifest.standing) = (inputs.clone(), standing),
        recordings: Some((&tests, &bodies)),
        may_overwrite: &|path| may_overwrite(destination, path),
    })?;
    folder.create_config()?;
    if standing != Standing::Failed {
        folder.clear_failures(tests.iter().map(|replays| replays[0].test.as_str()))?;
    }
    summary.written_to(&destination.root);
    Ok(summary)
}

fn model_files(Correlated { session, data, .. }: &Correlated, loaded: &Loaded) -> Files {
    let mut files = Files::from([
        (session::FILE.to_owned(), stored::to_json(&session.without_decisions()).into_bytes()),
        (".gitignore".to_owned(), output::gitignore(session)),
    ]);
    files.extend(session.pools.iter().map(|pool| (pool.path(), data.pool.to_csv())));
    files.extend(
        data.files.iter().map(|(name, content)| (format!("{}/{name}", session::FILES_FOLDER), content.to_vec())),
    );
    files.extend(loaded.trust.authority.clone().map(|pem| (session::CA_FILE.to_owned(), pem)));
    files
}
