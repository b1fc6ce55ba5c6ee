//! What `convert` is asked to do. All of it is read and checked before a browser starts.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use url::Url;

use super::{ScriptOptions, rows::Rows};
use crate::{
    Error, Result,
    config::Config,
    data::Pool,
    input::{LARGEST_DATA, LARGEST_SCRIPT, LARGEST_SETTINGS, read_bytes, read_text},
    names::Namespace,
    output::{Folder, Inputs, relative_to},
    proxy::{Certificates, Route},
    script::{Operation, Piece, Script, side},
    session::Trust,
};

pub struct Options {
    pub scripts: Vec<PathBuf>,
    pub out: PathBuf,
    pub data: Option<PathBuf>,
    pub base_url: Option<Url>,
    pub output: ScriptOptions,
    pub choice: side::Choice,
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
}

pub struct Trusted {
    pub kind: Trust,
    /// The certificates of the CA file, without any key that it holds.
    pub authority: Option<Vec<u8>>,
    pub route: Route,
}

pub struct Loaded {
    /// Each with the folders in which its uploads are sought, and its base URL.
    pub scripts: Vec<(Script, Vec<PathBuf>, Option<Url>)>,
    pub pool: Pool,
    pub config: Config,
    pub trust: Trusted,
    pub rows: Rows,
    data_file: Option<PathBuf>,
}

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
        Ok(Trusted {
            kind,
            authority: certificates.to_pem(),
            route: Route { certificates, addresses: self.addresses.clone() },
        })
    }
}

impl Options {
    pub(super) fn inputs(&self, folder: &Path) -> Inputs {
        let relative = |path: &PathBuf| relative_to(folder, path);
        Inputs {
            scripts: self.scripts.iter().map(relative).collect(),
            data: self.data.as_ref().map(relative),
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
}

impl Loaded {
    pub fn read(options: &Options, folder: &Folder) -> Result<Self> {
        let mut scripts = Vec::new();
        let mut names = Namespace::default();
        for path in &options.scripts {
            let mut script = side::read(&path.to_string_lossy(), &read_text(path, LARGEST_SCRIPT)?, &options.choice)?;
            script.tests.iter_mut().for_each(|test| test.name = names.claim_label(&test.name));
            let beside = [Some(path), options.data.as_ref()].into_iter().flatten().filter_map(|file| file.parent());
            let base_url = base_url(path, &mut script, options.base_url.as_ref())?;
            scripts.push((script, beside.chain([Path::new(".")]).map(Path::to_owned).collect(), base_url));
        }
        let wanted: Vec<_> = scripts.iter().flat_map(|(script, ..)| script.free_variables()).collect();
        let pool = match &options.data {
            Some(path) => Pool::from_csv(&path.to_string_lossy(), &read_text(path, LARGEST_DATA)?, &wanted)?,
            None => Pool::default(),
        };
        scripts.iter_mut().try_for_each(|(script, ..)| script.bind(&pool))?;
        let data_file = options.data.as_ref().and_then(|path| path.canonicalize().ok());
        let config = folder.config()?;
        let rows = Rows::new(folder, &config, &pool.name(), pool.columns.len());
        Ok(Self { scripts, pool, config, rows, trust: options.connection.trust()?, data_file })
    }

    /// A generated pool that the tester has added rows to can be the next conversion's data.
    pub fn is_read_from(&self, path: &Path) -> bool {
        self.data_file.is_some() && path.canonicalize().ok() == self.data_file
    }
}

/// With `--base-url`, the script's absolute URLs move to it too, so that the recorded host gets nothing.
fn base_url(path: &Path, script: &mut Script, given: Option<&Url>) -> Result<Option<Url>> {
    let own = Url::parse(script.base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let commands = script.tests.iter_mut().flat_map(|test| &mut test.commands);
    let opened = commands.filter_map(|command| match &mut command.operation {
        Operation::Open(url) => {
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
