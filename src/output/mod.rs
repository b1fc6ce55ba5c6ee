//! The output folder: what is stored in it, and reading that back.

mod command;
mod ledger;
mod manifest;
mod stand_in;
mod swap;

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
    thread,
};

use bytes::Bytes;
use itertools::Itertools;

pub use self::{
    command::remembered_command,
    ledger::Ledger,
    manifest::{Inputs, Manifest, Standing},
    swap::Change,
};
use crate::{
    Error, Result,
    config::{self, Config},
    data::Pool,
    input::{LARGEST_DATA, LARGEST_SETTINGS, read_bytes, read_text},
    names::identifier,
    process,
    recording::{self, Bodies, Recording},
    session::{self, Session},
    stored,
};

pub const REPORT: &str = "report.html";
const RECORDINGS: &str = ".recordings";
const SCREENSHOTS: &str = "failures";

/// Where a failed conversion goes when the folder holds a good one.
const UNPROVEN: &str = "unproven";

/// By path below the folder, with `/` between names.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Debug)]
pub struct Folder {
    pub root: PathBuf,
    /// As of opening. Empty for a new folder.
    pub manifest: Manifest,
}

impl Folder {
    /// Changes nothing, but for finishing a swap that was cut short.
    pub fn open(root: &Path) -> Result<Self> {
        if root.exists() && !root.is_dir() {
            return Err(Error::file("use", root, "it is not a folder"));
        }
        swap::recover(root)?;
        Ok(Self { root: root.to_owned(), manifest: Manifest::read(root)? })
    }

    pub fn beside(&self) -> Result<Self> {
        Self::open(&self.root.join(UNPROVEN))
    }

    pub fn config(&self) -> Result<Config> {
        let path = self.root.join(config::FILE);
        if !path.exists() {
            return Ok(Config::default());
        }
        Config::from_toml(&path.to_string_lossy(), &read_text(&path, LARGEST_SETTINGS)?)
    }

    pub fn session(&self) -> Result<Session> {
        read_session(&self.root.join(session::FILE))
    }

    pub fn pool(&self, session: &Session) -> Result<Pool> {
        let Some(file) = session.pools.first() else { return Ok(Pool::default()) };
        let path = self.root.join(file.path());
        let pool = Pool::from_normalised_csv(&path.to_string_lossy(), &read_text(&path, LARGEST_DATA)?)?;
        match file.columns.iter().find(|name| pool.columns.iter().all(|column| column.title != **name)) {
            Some(name) => Err(Error::input(format!("{} has no column `{name}`", pool.source))
                .help("the scripts read it with commas, and the names on its first line")),
            None => Ok(pool),
        }
    }

    pub fn uploads(&self) -> Result<BTreeMap<String, Bytes>> {
        let read = |path: PathBuf| {
            Ok((
                path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                read_bytes(&path, LARGEST_DATA)?.into(),
            ))
        };
        files_in(&self.root.join(session::FILES_FOLDER)).map(read).collect()
    }

    /// For each test, its replays.
    pub fn recordings(&self, bodies: &mut Bodies) -> Result<Vec<Vec<Recording>>> {
        for path in files_in(&self.root.join(RECORDINGS).join("bodies")) {
            bodies.add(read_bytes(&path, LARGEST_DATA)?.into());
        }
        self.recordings_without_bodies()
    }

    /// Without their bodies, for what they only refine. A fresh clone has none.
    pub fn recordings_if_any(&self) -> Vec<Vec<Recording>> {
        self.recordings_without_bodies().unwrap_or_default()
    }

    fn recordings_without_bodies(&self) -> Result<Vec<Vec<Recording>>> {
        let read = |path: PathBuf| {
            stored::from_json::<Recording>(
                &path.to_string_lossy(),
                &read_text(&path, LARGEST_DATA)?,
                recording::VERSION,
            )
        };
        let recordings: Vec<_> = files_in(&self.root.join(RECORDINGS)).map(read).try_collect()?;
        Ok(recordings
            .into_iter()
            .chunk_by(|recording| recording.test.clone())
            .into_iter()
            .map(|(_, replays)| replays.collect())
            .collect())
    }

    /// The paths at which writing `files` would change the folder.
    pub fn differences(&self, files: &Files) -> Vec<String> {
        // git may have changed the line ends, and a fresh clone lacks the pools that hold passwords.
        let without_returns = |content: &[u8]| content.iter().copied().filter(|byte| *byte != b'\r').collect_vec();
        let secret = self.session().iter().flat_map(secret_files).collect_vec();
        let differs = |(path, content): &(&String, &Vec<u8>)| match fs::read(self.root.join(path)) {
            Ok(stored) => without_returns(&stored) != without_returns(content),
            Err(_) => !secret.iter().any(|pattern| fits(pattern, path)),
        };
        let surplus =
            self.manifest.files.keys().filter(|path| !files.contains_key(*path) && self.root.join(path).exists());
        files.iter().filter(differs).map(|(path, _)| path).chain(surplus).sorted().cloned().collect()
    }

    pub fn keep_screenshot(&self, test: &str, png: &[u8]) -> Result<PathBuf> {
        let folder = self.root.join(SCREENSHOTS);
        let path = folder.join(format!("{}.png", identifier(test, "test")));
        let written = fs::create_dir_all(&folder)
            .and_then(|()| process::restrict_to_owner(&folder))
            .and_then(|()| fs::write(&path, png));
        written.map_err(|cause| Error::file("write", &path, cause))?;
        Ok(path)
    }

    /// Removes what earlier failures left for these tests, except any file that someone has edited.
    pub fn clear_failures<'a>(&self, tests: impl Iterator<Item = &'a str>) -> Result<()> {
        for test in tests {
            let _ = fs::remove_file(self.root.join(SCREENSHOTS).join(format!("{}.png", identifier(test, "test"))));
        }
        let _ = fs::remove_dir(self.root.join(SCREENSHOTS));
        swap::discard(&self.beside()?);
        Ok(())
    }
}

pub fn read_session(path: &Path) -> Result<Session> {
    let text = read_text(path, LARGEST_DATA)
        .map_err(|error| error.help("give the folder that `loadsmith convert --out` wrote"))?;
    Session::from_json(&path.to_string_lossy(), &text)
}

/// With `/` between names.
pub fn relative_to(folder: &Path, path: &Path) -> String {
    let [path, folder] = [path, folder]
        .map(|path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned()));
    pathdiff::diff_paths(&path, folder).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_file())
        .sorted()
}

/// One file after another, as the bodies may not fit into memory together.
fn write_recordings(folder: &Path, tests: &[Vec<Recording>], bodies: &Bodies) -> io::Result<()> {
    fs::create_dir_all(folder.join("bodies"))?;
    process::restrict_to_owner(folder)?;
    for (replays, test) in tests.iter().zip(1..) {
        for (replay, number) in replays.iter().zip(1..) {
            let path = folder.join(format!("test-{test:04}-replay-{number:02}.json"));
            let mut file = io::BufWriter::new(process::create_private(&path)?);
            serde_json::to_writer(&mut file, replay)?;
            file.flush()?;
        }
    }
    // Making many files is the slowest part of a large conversion.
    let pending = Mutex::new(bodies.iter());
    let write = || {
        std::iter::from_fn(|| pending.lock().ok()?.next()).try_for_each(|(id, body)| {
            process::create_private(&folder.join("bodies").join(id.as_str()))?.write_all(&body?)
        })
    };
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, write)?;
        write().and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

pub fn gitignore(session: &Session) -> Vec<u8> {
    let own = [RECORDINGS, SCREENSHOTS, UNPROVEN, "results", REPORT, swap::STAGING, swap::LOCK].map(str::to_owned);
    own.into_iter().chain(secret_files(session)).map(|path| format!("/{path}\n")).join("").into_bytes()
}

/// As patterns for git.
fn secret_files(session: &Session) -> impl Iterator<Item = String> {
    let secret = session.pools.iter().filter(|pool| pool.holds_password);
    secret.flat_map(|pool| [pool.path(), format!("*/Data/{}.*", pool.name)])
}

/// The pattern may have a `*` at each end.
fn fits(pattern: &str, path: &str) -> bool {
    pattern == path || (pattern.contains('*') && path.contains(pattern.trim_matches('*')))
}
