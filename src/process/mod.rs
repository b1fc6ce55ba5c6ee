//! Child processes and signals. All code that depends on the platform is here.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::{
    io,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, ExitStatus, Stdio},
    sync::{
        Arc, LazyLock, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use regex::Regex;
use tokio::task::JoinHandle;

use crate::{Error, Fault, Result};

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)(?:^[^\[\n]*?[ "])(\d+(?:\.\d+)+)"#).expect("valid"));

/// On Windows, a browser that is asked for its version opens a window instead.
pub const BROWSERS_TELL_THEIR_VERSION: bool = cfg!(unix);

/// On Unix, this lets a port be taken again at once. On Windows, it would let two programs share the port.
pub const REUSES_ADDRESSES: bool = cfg!(unix);

/// Whether [`exchange`] can succeed.
pub const EXCHANGES_FOLDERS: bool = cfg!(any(target_os = "linux", target_os = "macos"));

const TIME_TO_NOTICE: Duration = Duration::from_millis(500);

static LIVE_TREES: AtomicUsize = AtomicUsize::new(0);
static ENDINGS: Mutex<Vec<thread::JoinHandle<()>>> = Mutex::new(Vec::new());

/// A child and all that it starts. Dropping it ends them.
pub struct ProcessTree {
    child: Child,
    /// An environment variable that only this tree has.
    mark: String,
    is_released: bool,
}

impl ProcessTree {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        platform::prepare(command);
        let mark = format!("LOADSMITH_TREE_{}", uuid::Uuid::new_v4().simple());
        let child = command.env(&mark, "1").stdin(Stdio::null()).spawn()?;
        LIVE_TREES.fetch_add(1, Ordering::Relaxed);
        Ok(Self { child, mark, is_released: false })
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `None` while the child runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Leaves running what the child has started.
    pub fn release(mut self) {
        self.is_released = true;
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if !self.is_released {
            platform::end_tree(&mut self.child, &self.mark);
        }
        LIVE_TREES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Drops what owns processes and their files while the work goes on. [`await_endings`] must come before the exit.
pub fn end_in_background(owner: impl Send + 'static) {
    let ending = thread::Builder::new().spawn(move || drop(owner));
    ENDINGS.lock().unwrap_or_else(PoisonError::into_inner).extend(ending);
}

pub fn await_endings() {
    ENDINGS.lock().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(|ending| drop(ending.join()));
}

/// Counts Ctrl-C and requests to terminate, for work that must finish in order. They no longer end the program.
#[derive(Clone, Default)]
pub struct Interrupts(Arc<AtomicUsize>);

impl Interrupts {
    pub fn listen() -> Result<Self> {
        let mut signals = platform::Signals::new().map_err(|cause| Error::input(format!("cannot start: {cause}")))?;
        let interrupts = Self::default();
        let counter = interrupts.clone();
        tokio::spawn(async move {
            while signals.next().await.is_some() {
                counter.add();
            }
        });
        Ok(interrupts)
    }

    pub fn add(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

/// Runs `work` until it ends or the user interrupts. Dropping it ends the processes that it started.
///
/// Work that only computes does not notice, so the program is then ended for it. Output is safe from that at any moment.
pub async fn interruptible<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut signals = platform::Signals::new().map_err(|cause| Error::input(format!("cannot start: {cause}")))?;
    let (interrupt, interrupted) = tokio::sync::oneshot::channel();
    let interruption = || Error::new(Fault::Interrupted, "interrupted");
    let watch: JoinHandle<Option<()>> = tokio::spawn(async move {
        signals.next().await?;
        interrupt.send(()).ok()?;
        loop {
            tokio::time::sleep(TIME_TO_NOTICE).await;
            if LIVE_TREES.load(Ordering::Relaxed) == 0 {
                await_endings();
                eprintln!("{}", interruption().message);
                std::process::exit(interruption().exit_code().into());
            }
        }
    });
    let mut work = std::pin::pin!(work);
    tokio::select! {
        biased;
        Ok(()) = interrupted => {
            watch.abort();
            Err(interruption())
        }
        result = &mut work => result,
    }
}

/// The program that an environment variable names, or else the first of `names` on the PATH.
pub fn find_program(variable: &str, names: &[&str]) -> Option<PathBuf> {
    match std::env::var_os(variable).filter(|path| !path.is_empty()) {
        Some(path) => which::which(path).ok(),
        None => names.iter().find_map(|name| which::which(name).ok()),
    }
}

/// `path` is below one of the system's folders for applications.
pub fn find_application(path: &str) -> Option<PathBuf> {
    let of_windows = ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"].into_iter().filter_map(std::env::var_os);
    let folders = of_windows.map(PathBuf::from).chain(["/Applications".into()]);
    folders.map(|folder| folder.iter().chain(Path::new(path)).collect::<PathBuf>()).find(|program| program.is_file())
}

pub fn version_of(program: &Path, flag: &str) -> Option<String> {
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

/// A command line of the user's, for the system's shell.
pub fn shell(line: &str) -> Command {
    platform::shell(line)
}

/// Where a browser can keep its files. It puts a socket there, whose whole path must fit 104 bytes on Unix.
pub fn scratch_folder() -> Result<tempfile::TempDir> {
    const LONGEST: usize = 40;
    let given = std::env::temp_dir();
    let parent = if cfg!(unix) && given.as_os_str().len() > LONGEST { PathBuf::from("/tmp") } else { given };
    tempfile::TempDir::with_prefix_in("loadsmith", &parent).map_err(|cause| Error::file("write to", &parent, cause))
}

/// Makes a program start under another name.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    let copy = || std::fs::copy(program, link).map(drop);
    // Windows would not let a link to the running program be deleted.
    if cfg!(windows) && program == std::env::current_exe()? {
        return copy();
    }
    // Selenium follows a symbolic link, and would start the program under its own name.
    std::fs::hard_link(program, link).or_else(|_| copy())
}

pub fn is_root() -> bool {
    platform::is_root()
}

pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
    platform::restrict_to_owner(path)
}

/// A new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<std::fs::File> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Makes two folders change places in one step, where the system can.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
    }
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    Err(io::Error::new(io::ErrorKind::Unsupported, format!("cannot exchange {} and {}", a.display(), b.display())))
}

/// Raises the limit on open files as far as any user may. A proxy needs two for each connection.
pub fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // macOS reports no limit, but takes no more than this.
        let (limit, open_max) = (getrlimit(Resource::Nofile), Some(10_240));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.or(limit.current.max(open_max)), ..limit });
    }
}
