//! `render` and `verify`, which work from the output folder alone.

use std::path::PathBuf;

use url::Url;

use super::{Connection, Progress, Summary, summary::CaseSummary};
use crate::{
    Error, Result,
    output::{Change, Folder},
    player::{self, Replays, Stage},
    render::{self, Templates},
    session::{self, Origin, Trust},
};

pub struct RenderOptions {
    pub folder: PathBuf,
    pub targets: Vec<String>,
    pub force: bool,
}

pub struct VerifyOptions {
    pub folder: PathBuf,
    pub base_url: Option<Url>,
    /// An origin, by its name, host or URL, and where it is now.
    pub moves: Vec<(String, Url)>,
    pub connection: Connection,
}

pub fn render(options: &RenderOptions) -> Result<Summary> {
    let folder = Folder::open(&options.folder)?;
    let session = folder.session()?;
    let templates = Templates::built_in();
    let targets =
        if options.targets.is_empty() { super::targets(&[], &folder, &templates)? } else { options.targets.clone() };
    let files = render::render(&session, &folder.config()?, &templates, &targets)?.files;
    let mut summary = Summary::empty(folder.manifest.standing);
    summary.scripts = files.keys().map(PathBuf::from).collect();
    let replaces = |path: &str| path.split_once('/').is_some_and(|(top, _)| targets.iter().any(|target| target == top));
    folder.commit(&Change {
        files,
        replaces: &replaces,
        describe: &|_| {},
        recordings: None,
        may_overwrite: &|_| options.force,
    })?;
    summary.written_to(&folder.root);
    Ok(summary)
}

pub async fn verify(options: &VerifyOptions, progress: &dyn Progress) -> Result<Summary> {
    let folder = Folder::open(&options.folder)?;
    let session = folder.session()?;
    let mut connection = options.connection.clone();
    if !connection.insecure && connection.ca_file.is_none() {
        connection.insecure = session.trust == Trust::Any;
        connection.ca_file = (session.trust == Trust::CaFile).then(|| folder.root.join(session::CA_FILE));
    }
    let origins = moved_origins(&session.origins, options.base_url.as_ref(), &options.moves)?;
    let stage = Stage {
        origins: &origins,
        pool: &folder.pool(&session)?,
        files: &folder.uploads()?,
        route: &connection.trust()?.route,
    };
    let mut cases = Vec::new();
    for case in &session.test_cases {
        progress.phase(&format!("{}: proof", case.name), 0);
        cases.push(CaseSummary::new(
            case,
            Default::default(),
            vec![player::prove(case, &stage, &Replays::default()).await],
        ));
    }
    Ok(Summary::of_cases(cases, &[]))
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
