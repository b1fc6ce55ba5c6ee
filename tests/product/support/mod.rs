pub mod engines;
pub mod server;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const JOURNEY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/shop/journey.side");
pub const USERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/shop/users.csv");

/// A scratch folder in which the program runs.
pub struct Work(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Work {
    pub fn new() -> Self {
        let work = Self(TempDir::new().unwrap());
        fs::create_dir(work.path("tmp")).unwrap();
        work
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes `test.side`, with a test for each list of commands.
    pub fn script(&self, url: &str, tests: &[&[[&str; 3]]]) {
        let test = |(commands, number): (&&[[&str; 3]], usize)| {
            let commands: Vec<_> = commands
                .iter()
                .map(|[command, target, value]| json!({"command": command, "target": target, "value": value}))
                .collect();
            json!({"name": format!("Test {number}"), "commands": commands})
        };
        self.write(
            "test.side",
            json!({"url": url, "tests": tests.iter().zip(1..).map(test).collect::<Vec<_>>()}).to_string(),
        );
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loadsmith"));
        command.args(arguments).current_dir(self.path("")).env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn loadsmith(&self, arguments: &[&str]) -> Ran {
        let ran = self.command(arguments).output().unwrap().into();
        self.assert_nothing_is_left();
        ran
    }

    pub fn convert_shop(&self, url: &str, more: &[&str]) -> Ran {
        self.loadsmith(&[&["convert", JOURNEY, "--data", USERS, "--base-url", url, "--out", "out"], more].concat())
    }

    /// Ids and command lines. Every process that the program starts inherits its working folder.
    pub fn processes(&self) -> Vec<(String, String)> {
        let here = self.path("").canonicalize().unwrap();
        let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
        let ours = all.filter(|process| process.join("cwd").read_link().is_ok_and(|folder| folder.starts_with(&here)));
        let named = |process: PathBuf| {
            Some((process.file_name()?.to_str()?.to_owned(), fs::read_to_string(process.join("cmdline")).ok()?))
        };
        ours.filter_map(named).collect()
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        assert_eq!(self.processes(), [], "processes were left");
        let left: Vec<_> =
            walkdir::WalkDir::new(self.path("tmp")).min_depth(1).into_iter().flatten().take(20).collect();
        assert!(left.is_empty(), "temporary files were left: {left:?}");
    }

    /// Every file below a folder, but those in the folders that `skip` names.
    pub fn files(&self, folder: &str, skip: &[&str]) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let entries = walkdir::WalkDir::new(&root)
            .into_iter()
            .filter_entry(|entry| !skip.iter().any(|name| entry.file_name() == *name));
        let read = |path: &Path| (path.strip_prefix(&root).unwrap().to_owned(), fs::read(path).unwrap());
        entries.flatten().filter(|entry| entry.file_type().is_file()).map(|entry| read(entry.path())).collect()
    }
}
