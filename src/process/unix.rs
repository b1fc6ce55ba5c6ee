//! Linux and macOS.

use std::{
    collections::HashSet,
    fs, io,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::{Child, Command},
};

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::signal::unix::{self, SignalKind, signal};

const MOST_SWEEPS: usize = 8;

pub fn prepare(command: &mut Command) {
    command.process_group(0);
    #[cfg(target_os = "linux")]
    {
        // Orphans become our children, so that `end_tree` can wait for them.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?));
        }
    }
}

pub fn end_tree(child: &mut Child, mark: &str) {
    let group = Pid::from_child(child);
    let mut strays = left_the_group(group, mark);
    let _ = process::kill_process_group(group, Signal::KILL);
    let _ = child.wait();
    while process::waitpgid(group, WaitOptions::empty()).is_ok() {}
    // Until it is dead, each may start another, which would write into the deleted scratch folder.
    for _ in 0..MOST_SWEEPS {
        strays.extend(left_the_group(group, mark));
        if strays.is_empty() {
            break;
        }
        for stray in strays.drain() {
            let _ = process::kill_process(stray, Signal::KILL);
            let _ = process::waitpid(Some(stray), WaitOptions::empty());
        }
    }
}

/// Chromium's crash handler starts a session of its own. Where there is no `/proc`, it is left to end by itself.
fn left_the_group(group: Pid, mark: &str) -> HashSet<Pid> {
    let stray = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let environment = fs::read(entry.path().join("environ")).ok()?;
        memchr::memmem::find(&environment, mark.as_bytes())?;
        (process::getpgid(Some(pid)).ok()? != group).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(stray).collect()
}

pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub async fn next(&mut self) -> Option<()> {
        tokio::select! {
            received = self.interrupt.recv() => received,
            received = self.terminate.recv() => received,
        }
    }
}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

pub fn is_root() -> bool {
    process::geteuid().is_root()
}

pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
}
