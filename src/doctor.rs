//! Which of the programs that loadsmith works with are missing, and how to get them.

use std::path::PathBuf;

use serde::Serialize;

use crate::{
    browser::Kind,
    jmeter::{ADVICE as JMETER_ADVICE, JAVA_ADVICE, find_java, find_start_script},
    process::{BROWSERS_TELL_THEIR_VERSION, version_of},
};

const OLDEST_JMETER: [u32; 2] = [5, 5];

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
    let (kind, traits) = (Kind::installed(), Kind::installed().traits());
    let browser = match kind.installed_browser() {
        path @ Some(_) if !BROWSERS_TELL_THEIR_VERSION => {
            Finding { program: "browser", needed_to: "convert", path, version: None, problem: None }
        }
        path => examined("browser", "convert", path, "--version", traits.browser_advice),
    };
    let mut driver = examined(traits.drivers[0], "convert", kind.find_driver(), "--version", traits.driver_advice);
    // Firefox's driver has versions of its own.
    if let (Some(browser), Some(own)) = (browser.numbers().first(), driver.numbers().first())
        && kind != Kind::Firefox
        && browser != own
    {
        driver.problem =
            Some(format!("it drives version {own} and the browser is {browser}; install the matching one"));
    }
    let java = examined("java", "run JMeter plans", find_java(), "-version", JAVA_ADVICE);
    let mut jmeter = examined("jmeter", "run JMeter plans", find_start_script(), "--version", JMETER_ADVICE);
    if jmeter.version.is_some() && jmeter.numbers().as_slice() < OLDEST_JMETER.as_slice() {
        jmeter.problem = Some(format!("too old; {JMETER_ADVICE}"));
    }
    vec![browser, driver, java, jmeter]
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

impl Finding {
    fn numbers(&self) -> Vec<u32> {
        self.version.iter().flat_map(|version| version.split('.')).filter_map(|number| number.parse().ok()).collect()
    }
}
