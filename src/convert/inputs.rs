//! What `convert` is asked to do. All of it is read and checked before a browser starts.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use itertools::Itertools;
use url::Url;

use super::{
    ScriptOptions,
    archives::{self, Archive},
    formats::{self, Format},
    rows::Rows,
};
use crate::{
    Error, Result,
    browser::Launch,
    config::Config,
    data::Pool,
    input::{LARGEST_SETTINGS, read_bytes},
    names::Namespace,
    output::{Folder, Inputs, relative_to, remembered_command},
    program::Program,
    proxy::{Certificates, Detour, Route},
    recording::Bodies,
    script::{Choice, ENVIRONMENT_PREFIX, Operation, Piece, Project, Script},
    session::Trust,
};

pub struct Options {
    /// Scripts and HARs.
    pub scripts: Vec<PathBuf>,
    /// A second HAR of the same journey.
    pub twin: Option<PathBuf>,
    pub program: Option<Program>,
    pub launch: Launch,
    /// How many tests are replayed at once. Without it, the scripts' suites decide.
    pub parallel: Option<usize>,
    pub out: PathBuf,
    pub data: Vec<PathBuf>,
    pub base_url: Option<Url>,
    pub output: ScriptOptions,
    pub choice: Choice,
    pub replays: usize,
    pub wait: Duration,
    pub verify: bool,
    pub from_recordings: bool,
    pub force: bool,
    /// Compare with the folder, and write nothing.
    pub check: bool,
    pub allowed_hosts: Vec<String>,
    pub connection: Connection,
}

#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub insecure: bool,
    pub ca_file: Option<PathBuf>,
    pub addresses: Vec<(String, IpAddr)>,
    pub proxy: Option<Url>,
}

pub struct Trusted {
    pub kind: Trust,
    /// The certificates of the CA file, without any key that it holds.
    pub authority: Option<Vec<u8>>,
    pub route: Route,
}

pub struct Loaded {
    /// Of the session.
    pub name: String,
    /// Each with the folders in which its uploads are sought, and its base URL.
    pub scripts: Vec<(Script, Vec<PathBuf>, Option<Url>)>,
    pub archives: Vec<Archive>,
    /// Those of the archives.
    pub bodies: Bodies,
    /// Where any upload may be.
    pub folders: Vec<PathBuf>,
    pub pool: Pool,
    /// How many of its first columns tell a row from the others.
    pub key_columns: usize,
    pub config: Config,
    pub trust: Trusted,
    pub rows: Rows,
    data_files: Vec<PathBuf>,
}

/// The scripts with their chosen tests, and the chosen HARs.
type Chosen<'a> = (Vec<(&'a PathBuf, Script)>, Vec<&'a PathBuf>);

impl Connection {
    pub(super) fn trust(&self) -> Result<Trusted> {
        let (kind, certificates) = match &self.ca_file {
            _ if self.insecure => (Trust::Any, Certificates::Any),
            None => (Trust::System, Certificates::default()),
            Some(path) => {
                let certificates = Certificates::from_pem(&read_bytes(path, LARGEST_SETTINGS)?);
                (
                    Trust::CaFile,
                    certificates.ok_or_else(|| Error::file("use", path, "it holds no certificate in PEM form"))?,
                )
            }
        };
        let detour = Detour::new(self.proxy.as_ref(), self.addresses.iter().map(|(host, _)| host.as_str()));
        Ok(Trusted {
            kind,
            authority: certificates.to_pem(),
            route: Route { certificates, addresses: self.addresses.clone(), detour },
        })
    }
}

impl Options {
    pub(super) fn inputs(&self, folder: &Path, pool: &Pool) -> Inputs {
        let relative = |path: &PathBuf| relative_to(folder, path);
        Inputs {
            scripts: self.scripts.iter().map(relative).collect(),
            data: self.data.first().map(relative),
            more_data: self.data.iter().skip(1).map(relative).collect(),
            twin: self.twin.as_ref().map(relative),
            command: self.program.iter().flat_map(|program| remembered_command(&program.command, pool)).collect(),
            browser: self.launch.kind.map(|kind| format!("{kind:?}").to_lowercase()),
            parallel: self.parallel,
            base_url: self.base_url.as_ref().map(|url| format!("{}{}", url.origin().ascii_serialization(), url.path())),
            tests: self.choice.tests.clone(),
            suite: self.choice.suite.clone(),
            allowed_hosts: self.allowed_hosts.clone(),
            replays: Some(self.replays),
            wait_seconds: Some(self.wait.as_secs()),
            insecure: self.connection.insecure,
            ca_file: self.connection.ca_file.as_ref().map(relative),
            resolve: self.connection.addresses.iter().map(|(host, address)| format!("{host}={address}")).collect(),
            ..Inputs::default()
        }
    }

    /// Where the uploads of these inputs are sought.
    fn folders<'a>(&'a self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        let beside = inputs.into_iter().chain(&self.data).filter_map(|file| file.parent());
        beside.chain([Path::new(".")]).map(Path::to_owned).collect()
    }

    fn chosen(&self) -> Result<Chosen<'_>> {
        let (mut projects, mut hars) = (Vec::<(_, Project)>::new(), Vec::new());
        for path in &self.scripts {
            match Format::of(path)?.project(path)? {
                Some(project) => projects.push((path, project)),
                None => hars.push((path, archives::name_of(path))),
            }
        }
        if self.twin.is_some() && hars.len() != 1 {
            return Err(Error::input("--twin goes with exactly one HAR"));
        }
        if self.program.is_none() {
            let tests = projects
                .iter()
                .flat_map(|(_, project)| project.test_names())
                .chain(hars.iter().map(|(_, name)| name.as_str()));
            let suites = projects.iter().flat_map(|(_, project)| project.suite_names()).collect_vec();
            self.choice.check(
                &self.scripts.iter().map(|path| path.display()).join(", "),
                &tests.collect_vec(),
                &suites,
            )?;
        }
        let scripts = projects.iter().map(|(path, project)| Ok((*path, project.choose(&self.choice)?)));
        let scripts: Vec<_> = scripts.filter_ok(|(_, script)| !script.tests.is_empty()).collect::<Result<_>>()?;
        hars.retain(|(_, name)| self.choice.takes(name) && self.choice.suite.is_none());
        match projects.first().filter(|_| scripts.is_empty() && hars.is_empty()) {
            Some((path, _)) => Err(Error::input(format!("{} has no test with a command", path.display()))),
            None => Ok((scripts, hars.into_iter().map(|(path, _)| path).collect())),
        }
    }
}

impl Loaded {
    pub fn read(options: &Options, folder: &Folder) -> Result<Self> {
        options.launch.check_grid()?;
        let (chosen, hars) = options.chosen()?;
        let (mut scripts, mut names) = (Vec::new(), Namespace::default());
        for (path, mut script) in chosen {
            script.tests.iter_mut().for_each(|test| test.name = names.claim_label(&test.name));
            let base_url = base_url(path, &mut script, options.base_url.as_ref())?;
            scripts.push((script, options.folders([path]), base_url));
        }
        let wanted: Vec<_> = scripts.iter().flat_map(|(script, ..)| script.free_variables()).collect();
        if let Some(name) = wanted
            .iter()
            .filter_map(|name| name.strip_prefix(ENVIRONMENT_PREFIX))
            .find(|name| std::env::var(name).is_err())
        {
            return Err(Error::input(format!("the script reads the environment variable {name}, which is not set")));
        }
        let (mut pool, key_columns) = formats::pool(&options.data, &wanted)?;
        scripts.iter_mut().try_for_each(|(script, ..)| script.bind(&pool))?;
        let config = folder.config()?;
        let rows = Rows::new(folder, &config, &pool.name(), key_columns);

        let (folders, mut bodies) = (options.folders(&options.scripts), crate::spool::bodies());
        let mut reader = archives::Reader {
            pool: &mut pool,
            base_url: options.base_url.as_ref(),
            folders: &folders,
            bodies: &mut bodies,
        };
        let read = |path: &PathBuf| {
            reader.read(
                &names.claim_label(&archives::name_of(path)),
                &std::iter::once(path).chain(&options.twin).collect_vec(),
            )
        };
        let archives: Vec<_> = hars.into_iter().map(read).try_collect()?;
        let name = scripts.first().map(|(script, ..)| script.name.clone());
        let name = name
            .or(archives.first().map(|archive| archive.name().to_owned()))
            .or(options.program.as_ref().map(Program::name));
        Ok(Self {
            name: name.unwrap_or_default(),
            scripts,
            archives,
            bodies,
            folders,
            pool,
            key_columns,
            config,
            rows,
            trust: options.connection.trust()?,
            data_files: options.data.iter().filter_map(|path| path.canonicalize().ok()).collect(),
        })
    }

    pub fn archive(&self, test: &str) -> Option<&Archive> {
        self.archives.iter().find(|archive| archive.name() == test)
    }

    /// A generated pool that the tester has added rows to can be the next conversion's data.
    pub fn is_read_from(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.data_files.contains(&path))
    }
}

/// With `--base-url`, the script's absolute URLs move to it too, so that the recorded host gets nothing.
fn base_url(path: &Path, script: &mut Script, given: Option<&Url>) -> Result<Option<Url>> {
    let own = Url::parse(script.base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let commands = script.tests.iter_mut().chain(&mut script.modules).flat_map(|test| &mut test.commands);
    let opened = commands.filter_map(|command| match &mut command.operation {
        Operation::Open(url) | Operation::OpenWindow { url, .. } => {
            url.0.first_mut().and_then(|piece| if let Piece::Text(text) = piece { Some(text) } else { None })
        }
        _ => None,
    });
    let mut recorded = own.as_ref().map(Url::origin);
    for text in opened {
        match (Url::parse(text), given) {
            (Ok(url), Some(given)) if *recorded.get_or_insert(url.origin()) == url.origin() => {
                let path_start = text.match_indices('/').nth(2).map_or(text.len(), |(at, _)| at);
                text.replace_range(..path_start, &given.origin().ascii_serialization());
            }
            (Err(_), None) if own.is_none() => {
                return Err(Error::input(format!("{} opens `{text}` but has no base URL", path.display()))
                    .help("give the app's address with --base-url"));
            }
            _ => {}
        }
    }
    Ok(given.cloned().or(own))
}
