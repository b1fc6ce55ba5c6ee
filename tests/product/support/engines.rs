//! Runs generated scripts in the tools that they are for.

use std::{collections::HashMap, fs, path::Path, process::Command};

use tempfile::TempDir;

use super::Ran;

pub type Sample = HashMap<String, String>;

pub struct Samples(pub Vec<Sample>);

impl Samples {
    /// `label: message` for each failed request. Transactions fail with them.
    pub fn failures(&self) -> Vec<String> {
        let failed = self.0.iter().filter(|sample| sample["success"] != "true" && sample["URL"] != "null");
        failed.map(|sample| format!("{}: {}", sample["label"], sample["failureMessage"])).collect()
    }

    #[track_caller]
    pub fn all_pass(self) -> Self {
        assert_eq!(self.failures(), [""; 0]);
        self
    }

    pub fn labelled(&self, label: &str) -> Vec<&Sample> {
        self.0.iter().filter(|sample| sample["label"] == label).collect()
    }
}

/// Runs a folder's plan with no think time, from another working directory.
pub fn jmeter(folder: &Path, properties: &[&str]) -> Samples {
    let home = std::env::var_os("JMETER_HOME").expect("run the tests with scripts/test, or set JMETER_HOME");
    let scratch = TempDir::new().unwrap();
    let mut command = Command::new(Path::new(&home).join("bin/jmeter"));
    command
        .current_dir(scratch.path())
        .args(["-n", "-l", "samples.jtl", "-Jthink=0", "-t"])
        .arg(folder.join("jmeter/plan.jmx"));
    command.args(properties.iter().map(|property| format!("-J{property}"))).env("JVM_ARGS", "-XX:TieredStopAtLevel=1");
    Ran::from(command.output().unwrap()).exits(0);
    let log = fs::read_to_string(scratch.path().join("jmeter.log")).unwrap();
    // JMeter only logs a script that fails.
    let is_trouble = |line: &&str| line.contains(" ERROR ") || line.contains(" WARN o.a.c.j");
    assert_eq!(log.lines().skip_while(|line| !is_trouble(line)).take(8).collect::<Vec<_>>(), [""; 0]);
    let samples: Vec<Sample> =
        csv::Reader::from_path(scratch.path().join("samples.jtl")).unwrap().deserialize().map(Result::unwrap).collect();
    assert!(!samples.is_empty(), "JMeter took no samples");
    Samples(samples)
}

fn locust_command(folder: &Path, scratch: &Path) -> Command {
    let mut command = Command::new("locust");
    command.current_dir(scratch).env("PYTHONDONTWRITEBYTECODE", "1").arg("-f").arg(folder.join("locust/locustfile.py"));
    command
}

/// Runs a folder's locustfile with no think time, and returns the message of each failed request.
pub fn locust(folder: &Path, arguments: &[&str], workers: usize) -> Vec<String> {
    let scratch = TempDir::new().unwrap();
    let mut command = locust_command(folder, scratch.path());
    command.args(["--headless", "--think", "0", "--csv", "run", "--only-summary"]).args(arguments);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    if workers > 0 {
        command.args(["--master", "--master-bind-host", "127.0.0.1", "--master-bind-port", &port]);
        command.args(["--expect-workers", &workers.to_string(), "--expect-workers-max-wait", "60"]);
    }
    let worker = |_| {
        locust_command(folder, scratch.path())
            .args(["--worker", "--master-port", &port, "--loglevel", "ERROR"])
            .spawn()
            .unwrap()
    };
    let workers: Vec<_> = (0..workers).map(worker).collect();
    let ran = Ran::from(command.output().expect("run the tests with scripts/test, or put Locust on the PATH"));
    for mut worker in workers {
        worker.kill().and_then(|()| worker.wait()).unwrap();
    }
    assert!(!ran.stderr.contains("Traceback"), "{}", ran.stderr);
    let rows = csv::Reader::from_path(scratch.path().join("run_failures.csv"))
        .unwrap()
        .into_deserialize::<Sample>()
        .map(Result::unwrap);
    let failures: Vec<_> = rows.map(|row| (row["Method"] == "TX", row["Error"].clone())).collect();
    ran.exits(i32::from(!failures.is_empty()));
    // A transaction fails with its request, or else for a reason of its own.
    let has_request = failures.iter().any(|(is_transaction, _)| !is_transaction);
    failures
        .into_iter()
        .filter(|(is_transaction, _)| *is_transaction != has_request)
        .map(|(_, message)| message)
        .collect()
}

/// Plays a folder's only OpenSTA script in the interpreter.
pub fn opensta(folder: &Path, users: usize, loops: usize) -> scl_check::Outcome {
    let repository = folder.join("opensta");
    let mut scripts = fs::read_dir(repository.join("Scripts")).unwrap().map(|entry| entry.unwrap().path());
    let path = scripts.find(|path| path.is_file()).unwrap();
    let script = scl_check::Script::compile(&repository, path.file_stem().unwrap().to_str().unwrap())
        .unwrap_or_else(|error| panic!("{error}"));
    let outcome = script.play(&scl_check::Options { users, loops, think: false });
    assert!(outcome.errors.is_empty() && outcome.trapped.is_empty(), "{:?} {:?}", outcome.errors, outcome.trapped);
    outcome
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    JMeter,
    Locust,
    OpenSta,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::JMeter, Self::Locust, Self::OpenSta];
    pub const TARGETS: [&str; 2] = ["--target", "jmeter,locust,opensta"];

    /// Returns the failures' messages.
    pub fn run(self, folder: &Path, users: usize, loops: usize) -> Vec<String> {
        match self {
            Self::JMeter => jmeter(folder, &[&format!("users={users}"), &format!("loops={loops}")]).failures(),
            Self::Locust => locust(folder, &["-u", &users.to_string(), "--loops", &loops.to_string()], 0),
            Self::OpenSta => opensta(folder, users, loops).reports,
        }
    }
}
