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
    assert!(
        !log.contains(" ERROR ") && !log.contains(" WARN o.a.c.j"),
        "{}",
        log.lines().filter(|line| !line.contains(" INFO ") && !line.starts_with('\t')).collect::<Vec<_>>().join("\n")
    );
    let samples: Vec<Sample> =
        csv::Reader::from_path(scratch.path().join("samples.jtl")).unwrap().deserialize().map(Result::unwrap).collect();
    assert!(!samples.is_empty(), "JMeter took no samples");
    Samples(samples)
}
