//! Where JMeter and Java are, and the command that starts them.

use std::{
    env,
    path::{self, Path, PathBuf},
    process::Command,
};

use super::{Remote, remote, usage};
use crate::{Error, Result, process};

pub const ADVICE: &str =
    "unpack JMeter 5.5 or newer from jmeter.apache.org, and set JMETER_HOME or put its bin folder on the PATH";
pub const JAVA_ADVICE: &str = "install Java 8 or newer (Debian: apt-get install default-jre-headless)";

/// Those of JMeter's `bin/jmeter`, but for the ones that serve its windows, and the heap dump, which holds passwords.
const JVM_OPTIONS: [&str; 9] = [
    "-server",
    "-XX:MaxMetaspaceSize=256m",
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=100",
    "-XX:G1ReservePercent=20",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.security.egd=file:/dev/urandom",
    "-Duser.language=en",
    "-Duser.region=EN",
];
const OPENED_PACKAGES: [&str; 5] = ["java.lang", "java.lang.invoke", "java.lang.reflect", "java.util", "java.text"];

/// JMeter's own default.
const BASE_HEAP_MIB: u64 = 1024;
const HEAP_MIB_PER_USER: u64 = 2;

pub struct Installation {
    java: PathBuf,
    has_modules: bool,
    jar: PathBuf,
}

pub fn find_java() -> Option<PathBuf> {
    in_home("JAVA_HOME", "java")
}

pub fn find_start_script() -> Option<PathBuf> {
    in_home("JMETER_HOME", "jmeter")
}

fn in_home(variable: &str, program: &str) -> Option<PathBuf> {
    let home = env::var_os(variable).filter(|home| !home.is_empty());
    which::which(home.map_or_else(|| program.into(), |home| Path::new(&home).join("bin").join(program))).ok()
}

impl Installation {
    pub fn find() -> Result<Self> {
        let jar = find_start_script().and_then(|script| jar_near(&script));
        let jar = jar.ok_or_else(|| Error::input("JMeter was not found").help(ADVICE))?;
        let java = find_java().and_then(|java| path::absolute(java).ok());
        let java = java.ok_or_else(|| Error::input("Java was not found").help(JAVA_ADVICE))?;
        let version = process::version_of(&java, "-version")
            .ok_or_else(|| Error::input(format!("{} does not start", java.display())).help(JAVA_ADVICE))?;
        Ok(Self { java, has_modules: !version.starts_with("1."), jar })
    }

    /// Java itself is the child, so that it ends with loadsmith and its use of the processors can be read.
    pub(super) fn command(&self, users: u32, remote: Option<&Remote>) -> Command {
        let mut command = Command::new(&self.java);
        if let Some(remote) = remote {
            command.current_dir(remote::working_folder(&self.jar.with_file_name("")));
            command.arg(format!("-Djava.rmi.server.hostname={}", remote.own_address.ip()));
        }
        if self.has_modules {
            command.args(OPENED_PACKAGES.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
        }
        let words =
            |variable| Vec::from_iter(env::var(variable).unwrap_or_default().split_whitespace().map(String::from));
        let mut heap = words("HEAP");
        if heap.is_empty() {
            let size = heap_mib(if remote.is_some() { 0 } else { users }, usage::memory_mib());
            heap = vec![format!("-Xms{}m", size.min(BASE_HEAP_MIB)), format!("-Xmx{size}m")];
        }
        command.args(JVM_OPTIONS).args(heap).args(words("JVM_ARGS")).arg("-jar").arg(&self.jar);
        command
    }
}

/// Homebrew's script is a wrapper, with JMeter itself in `libexec`.
fn jar_near(script: &Path) -> Option<PathBuf> {
    let script = if script.is_symlink() { script.canonicalize() } else { path::absolute(script) }.ok()?;
    let places = ["ApacheJMeter.jar", "../libexec/bin/ApacheJMeter.jar"];
    places.into_iter().map(|place| script.with_file_name("").join(place)).find(|jar| jar.is_file())
}

/// A quarter of the memory is left for the threads' stacks and the system.
fn heap_mib(users: u32, memory_mib: Option<u64>) -> u64 {
    (BASE_HEAP_MIB + HEAP_MIB_PER_USER * u64::from(users)).min(memory_mib.map_or(u64::MAX, |memory| memory * 3 / 4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_grows_with_the_users_within_the_machines_memory() {
        assert_eq!([heap_mib(1000, Some(16_000)), heap_mib(1000, Some(2000)), heap_mib(1, None)], [3024, 1500, 1026]);
    }
}
