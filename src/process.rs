//! Child processes and signals. All code that depends on the platform is here.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use crate::{Error, Fault, Result};

/// A child and all that it starts. Dropping it ends them.
pub struct ProcessTree {
    child: Child,
    /// An environment variable that only this tree has.
    mark: String,
}

impl ProcessTree {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        platform::prepare(command);
        let mark = format!("LOADSMITH_TREE_{}", uuid::Uuid::new_v4().simple());
        Ok(Self { child: command.env(&mark, "1").stdin(Stdio::null()).spawn()?, mark })
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        platform::end_tree(&mut self.child, &self.mark);
    }
}

/// Runs `work` until it ends or the user interrupts. Dropping it ends the processes that it started.
pub async fn interruptible<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        Ok(()) = platform::interrupted() => Err(Error::new(Fault::Interrupted, "interrupted")),
        result = work => result,
    }
}

/// The program that an environment variable names, or else the first of `names` on the PATH.
pub fn find_program(variable: &str, names: &[&str]) -> Option<PathBuf> {
    match std::env::var_os(variable).filter(|path| !path.is_empty()) {
        Some(path) => which::which(path).ok(),
        None => names.iter().find_map(|name| which::which(name).ok()),
    }
}

pub fn is_root() -> bool {
    platform::is_root()
}

pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
    platform::restrict_to_owner(path)
}

#[cfg(unix)]
mod platform {
    use std::{
        fs, io,
        os::unix::{fs::PermissionsExt, process::CommandExt},
        path::Path,
        process::{Child, Command},
    };

    use rustix::process::{self, Pid, Signal, WaitOptions};
    use tokio::signal::unix::{SignalKind, signal};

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
        let strays = left_the_group(group, mark);
        let _ = process::kill_process_group(group, Signal::KILL);
        let _ = child.wait();
        while process::waitpgid(group, WaitOptions::empty()).is_ok() {}
        for stray in strays {
            let _ = process::kill_process(stray, Signal::KILL);
            let _ = process::waitpid(Some(stray), WaitOptions::empty());
        }
    }

    /// Chromium's crash handler starts a session of its own. Where there is no `/proc`, it is left to end by itself.
    fn left_the_group(group: Pid, mark: &str) -> Vec<Pid> {
        let stray = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let environment = fs::read(entry.path().join("environ")).ok()?;
            memchr::memmem::find(&environment, mark.as_bytes())?;
            (process::getpgid(Some(pid)).ok()? != group).then_some(pid)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(stray).collect()
    }

    pub async fn interrupted() -> io::Result<()> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::select! {
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    }

    pub fn is_root() -> bool {
        process::geteuid().is_root()
    }

    pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
    }
}

#[cfg(windows)]
mod platform {
    use std::{
        io,
        path::Path,
        process::{Child, Command},
    };

    pub fn prepare(_: &mut Command) {}

    pub fn end_tree(child: &mut Child, _: &str) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
        let _ = child.wait();
    }

    pub async fn interrupted() -> io::Result<()> {
        tokio::signal::ctrl_c().await
    }

    pub fn is_root() -> bool {
        false
    }

    /// Files inherit the access list of the folder that the user chose.
    pub fn restrict_to_owner(_: &Path) -> io::Result<()> {
        Ok(())
    }
}
