//! Which of the programs that loadsmith works with are missing, and how to get them.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;
use serde::Serialize;

use crate::browser::{self, BROWSER_ADVICE, DRIVER_ADVICE};

const OLDEST_JMETER: [u32; 2] = [5, 5];
const JMETER_ADVICE: &str =
    "unpack JMeter 5.5 or newer from jmeter.apache.org, and set JMETER_HOME or put its bin folder on the PATH";
const JAVA_ADVICE: &str = "install Java 8 or newer (Debian: apt-get install default-jre-headless)";

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)(?:^[^\[\n]*?[ "])(\d+(?:\.\d+)+)"#).expect("valid"));

#[derive(Debug, Serialize)]
pub struct Finding {
    pub program: &'static str,
    pub needed_to: &'static str,
    pub path: Option<PathBuf>,
    pub version: Option<String>,
    /// What is wrong, and the way out.
    pub problem: Option<String>,
}

pub fn examine() -> Vec<Finding> {
    let browser = examined("browser", "convert", browser::find_browser(), "--version", BROWSER_ADVICE);
    let mut driver = examined("chromedriver", "convert", browser::find_driver(), "--version", DRIVER_ADVICE);
    if let (Some(browser), Some(own)) = (browser.numbers().first(), driver.numbers().first())
        && browser != own
    {
        driver.problem =
            Some(format!("it drives version {own} and the browser is {browser}; install the matching one"));
    }
    let java = examined("java", "run JMeter plans", in_home("JAVA_HOME", "java"), "-version", JAVA_ADVICE);
    let mut jmeter =
        examined("jmeter", "run JMeter plans", in_home("JMETER_HOME", "jmeter"), "--version", JMETER_ADVICE);
    if jmeter.version.is_some() && jmeter.numbers().as_slice() < OLDEST_JMETER.as_slice() {
        jmeter.problem = Some(format!("too old; {JMETER_ADVICE}"));
    }
    vec![browser, driver, java, jmeter]
}

fn in_home(variable: &str, program: &str) -> Option<PathBuf> {
    let home = std::env::var_os(variable).filter(|home| !home.is_empty());
    which::which(home.map_or_else(|| program.into(), |home| Path::new(&home).join("bin").join(program))).ok()
}

fn examined(
    program: &'static str,
    needed_to: &'static str,
    path: Option<PathBuf>,
    flag: &str,
    advice: &str,
) -> Finding {
    let version = path.as_deref().and_then(|path| version_of(path, flag));
    let problem = version
        .is_none()
        .then(|| format!("{}; {advice}", if path.is_some() { "it does not start" } else { "not found" }));
    Finding { program, needed_to, path, version, problem }
}

fn version_of(program: &Path, flag: &str) -> Option<String> {
    // JMeter leaves a log wherever it starts.
    let scratch = tempfile::tempdir().ok()?;
    let output = Command::new(program)
        .arg(flag)
        .current_dir(scratch.path())
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Some(VERSION.captures(&text)?[1].to_owned())
}

impl Finding {
    fn numbers(&self) -> Vec<u32> {
        self.version.iter().flat_map(|version| version.split('.')).filter_map(|number| number.parse().ok()).collect()
    }
}
