//! `render` and `verify`, which work from the output folder alone.

use std::path::{Path, PathBuf};

use url::Url;

use super::{
    Connection, Playable, Progress, ScriptOptions, Summary,
    scripts::{REQUIREMENTS, Scripts},
    summary::CaseSummary,
};
use crate::{
    Error, Result,
    config::{self, Config},
    data::Pool,
    decisions, environment,
    output::{Change, Folder},
    player::{self, Replays},
    session::{self, Origin, Session},
};

pub struct RenderOptions {
    pub folder: PathBuf,
    pub output: ScriptOptions,
    pub force: bool,
}

pub struct VerifyOptions {
    pub folder: PathBuf,
    pub base_url: Option<Url>,
    /// An origin, by its name, host or URL, and where it is now.
    pub moves: Vec<(String, Url)>,
    pub connection: Connection,
}

/// The folder's session, with the workload applied, and the notices that this gave.
pub fn session_and_config(folder: &Folder) -> Result<(Session, Config, Vec<String>)> {
    let (mut session, config) = (folder.session()?, folder.config()?);
    let notices = decisions::apply(&config, &mut session)?;
    Ok((session, config, notices))
}

pub fn render(options: &RenderOptions) -> Result<Summary> {
    let folder = Folder::open(&options.folder)?;
    let (session, config, notices) = session_and_config(&folder)?;
    let scripts = Scripts::read(&options.output, false, &folder, &config)?;
    let mut summary = Summary { notices, ..Summary::empty(folder.manifest.standing) };
    // A pool with passwords is kept out of git, so a fresh clone has none. Only a target that copies the rows needs it.
    let pool = if session.pools.iter().all(|pool| folder.root.join(pool.path()).exists()) {
        folder.pool(&session)?
    } else {
        Pool::default()
    };
    let files = scripts.render(&session, &config, &pool, &folder.uploads()?, &mut summary)?;
    let in_target =
        |path: &str| path.split_once('/').is_some_and(|(top, _)| scripts.targets.iter().any(|target| target == top));
    folder.commit(&Change {
        files,
        replaces: &|path| in_target(path) || path == environment::FILE,
        describe: &|manifest| scripts.remember(&mut manifest.inputs, &folder.root),
        recordings: None,
        may_overwrite: &|path| options.force || (path == REQUIREMENTS && scripts.keeps_requirements),
    })?;
    summary.written_to(&folder.root);
    Ok(summary)
}

/// Brings JMeter's plan up to date with `loadsmith.toml`, unless the tester has edited it. Returns what to tell them.
pub fn refresh_plan(root: &Path) -> Result<Vec<String>> {
    let folder = Folder::open(root)?;
    let is_rendered = |path: &str| path.starts_with("jmeter/") || path == environment::FILE;
    if !folder.manifest.files.keys().any(|path| path.starts_with("jmeter/")) {
        return Ok(Vec::new());
    }
    let lost_templates = folder.manifest.inputs.templates.as_ref().filter(|path| !root.join(path).is_dir());
    let edited = folder.refuse_edits(&is_rendered).err().map(|error| error.message);
    if let Some(reason) = edited.or(lost_templates.map(|path| format!("the templates in {path} are gone"))) {
        return Ok(vec![format!("Running the plan as it is, without any later change to {}; {reason}", config::FILE)]);
    }
    let output = ScriptOptions { targets: vec!["jmeter".to_owned()], ..ScriptOptions::default() };
    Ok(render(&RenderOptions { folder: root.to_owned(), output, force: false })?.notices)
}

pub async fn verify(options: &VerifyOptions, progress: &dyn Progress) -> Result<Summary> {
    let playable = Playable::open(options)?;
    let (Playable { folder, session, pool, rows, .. }, stage) = (&playable, playable.stage());
    let mut cases = Vec::new();
    for case in session.running_cases() {
        progress.phase(&format!("{}: proof", case.name), 0);
        let proof = player::prove(case, &stage, &rows.for_proof(pool, &[])?, &Replays::default()).await;
        cases.push(CaseSummary::new(case, Default::default(), &[], vec![proof]));
    }
    let mut summary = Summary::of_cases(cases, &[]);
    summary.show_stored_divergences(session, folder);
    Ok(summary)
}

/// `moves` names each origin by its name, host or URL.
pub fn moved_origins(recorded: &[Origin], base_url: Option<&Url>, moves: &[(String, Url)]) -> Result<Vec<Origin>> {
    let mut origins = recorded.to_vec();
    let main = base_url.into_iter().map(|url| (session::MAIN_ORIGIN, url));
    for (old, new) in main.chain(moves.iter().map(|(old, new)| (old.trim_end_matches('/'), new))) {
        let is_meant = |origin: &Origin| {
            origin.name == old || origin.url == old || origin.url.split_once("://").is_some_and(|(_, host)| host == old)
        };
        let index = recorded.iter().position(is_meant).ok_or_else(|| {
            let known: Vec<_> = recorded.iter().map(|origin| origin.url.as_str()).collect();
            Error::input(format!("the session has no origin `{old}`")).help(format!("it has {}", known.join(", ")))
        })?;
        origins[index].url = new.origin().ascii_serialization();
    }
    Ok(origins)
}
