//! One JMeter process, and the threads that read what it writes.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{self, Path, PathBuf},
    process::ExitStatus,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use tempfile::NamedTempFile;

use super::{Installation, Remote, failures};
use crate::{
    Error, Result,
    process::ProcessTree,
    results::{RawFailure, Sample, read_samples},
};

pub const RESULTS_FILE: &str = "results.jtl";
pub const LOG_FILE: &str = "jmeter.log";
pub const OUTPUT_FILE: &str = "jmeter.out";

const POLL: Duration = Duration::from_millis(100);
const SAVE_SERVICE: &str = "jmeter.save.saveservice.";

/// What the reader needs, whatever the installation's `user.properties` says.
const FORMAT: [(&str, &str); 11] = [
    ("output_format", "csv"),
    ("default_delimiter", ","),
    ("print_field_names", "true"),
    ("timestamp_format", "ms"),
    ("time", "true"),
    ("label", "true"),
    ("successful", "true"),
    ("response_message", "true"),
    ("thread_counts", "true"),
    ("idle_time", "true"),
    // Each row is on disk at once, so killing JMeter loses nothing.
    ("autoflush", "true"),
];
const BEHAVIOUR: [(&str, &str); 3] = [
    ("sampleresult.timestamp.start", "true"),
    // Otherwise JMeter takes commands on a UDP port of every interface.
    ("jmeterengine.nongui.port", "0"),
    ("jmeterengine.force.system.exit", "true"),
];

pub struct Job<'a> {
    pub plan: &'a Path,
    /// Where the results and logs go.
    pub folder: &'a Path,
    pub users: u32,
    pub properties: &'a [(String, String)],
    /// Elements that the run cannot do without, for the copy of the plan.
    pub harness: Option<&'a str>,
    pub remote: Option<&'a Remote>,
}

/// Dropping it ends JMeter.
pub struct Engine {
    process: ProcessTree,
    /// Its end tells the reader that no more rows will come.
    is_writing: Sender<()>,
    reader: JoinHandle<Result<Option<u64>>>,
    failures: JoinHandle<Vec<RawFailure>>,
    plan_copy: io::Result<NamedTempFile>,
    output: PathBuf,
}

pub struct Finished {
    /// Why failing responses could not be kept is the error.
    pub failures: io::Result<Vec<RawFailure>>,
    /// Why the results could not be read to their end.
    pub unreadable: Option<Error>,
    /// What JMeter and Java printed.
    pub output: String,
}

/// JMeter only logs a script that fails, and goes on without what that should have done.
pub fn failed_script(folder: &Path) -> Option<String> {
    let log = folder.join(LOG_FILE);
    let mut lines =
        std::io::BufRead::lines(std::io::BufReader::new(std::fs::File::open(&log).ok()?)).map_while(Result::ok);
    lines
        .any(|line| line.contains(" ERROR ") && line.contains("JSR223"))
        .then(|| format!("a script in the plan failed; see {}", log.display()))
}

/// Whether setting this property would keep loadsmith from following the run.
pub fn is_reserved_property(name: &str) -> bool {
    FORMAT.iter().any(|(key, _)| name.strip_prefix(SAVE_SERVICE) == Some(key))
        || BEHAVIOUR.iter().any(|(key, _)| name == *key)
}

impl Engine {
    /// `take` gets each sample as JMeter writes it, on another thread.
    pub fn start(jmeter: &Installation, job: &Job, take: impl FnMut(&Sample) + Send + 'static) -> Result<Self> {
        let unwritable = |cause| Error::file("write to", job.folder, cause);
        let (results, output) = (job.folder.join(RESULTS_FILE), job.folder.join(OUTPUT_FILE));
        fs::create_dir_all(job.folder).map_err(unwritable)?;
        // JMeter would append to it.
        if results.exists() {
            fs::remove_file(&results).map_err(unwritable)?;
        }
        let output_file = File::create(&output).map_err(unwritable)?;
        let plan = path::absolute(job.plan).map_err(|cause| Error::file("read", job.plan, cause))?;
        let folder = path::absolute(job.folder).map_err(unwritable)?;
        let plan_copy = match copy_of(&plan, &folder, job) {
            Err(cause) if job.harness.is_some() => return Err(Error::file("copy", job.plan, cause)),
            copy => copy,
        };

        let mut command = jmeter.command(job.users, job.remote);
        match job.remote {
            Some(remote) => command.args(remote.arguments(job.properties)),
            None => command.current_dir(&folder),
        };
        // JMeter takes what stands between apostrophes in a log's path for the format of a date.
        let log = if job.remote.is_some() { folder.join(LOG_FILE) } else { LOG_FILE.into() };
        command.arg("-n").arg("-l").arg(folder.join(RESULTS_FILE)).arg("-j").arg(log).arg("-t");
        command.arg(plan_copy.as_ref().map_or(plan.as_path(), NamedTempFile::path));
        command.args(job.properties.iter().map(|(name, value)| format!("-J{name}={value}")));
        command.args(FORMAT.map(|(name, value)| format!("-J{SAVE_SERVICE}{name}={value}")));
        command.args(BEHAVIOUR.map(|(name, value)| format!("-J{name}={value}")));
        let cannot_start = |cause| Error::input(format!("cannot start JMeter: {cause}"));
        let (printed, printer) = io::pipe().map_err(cannot_start)?;
        command.stdout(printer).stderr(output_file.try_clone().map_err(unwritable)?);
        let process = ProcessTree::spawn(&mut command).map_err(cannot_start)?;

        let (is_writing, writer) = mpsc::channel();
        let name = results.display().to_string();
        let growing = GrowingFile { path: results, file: None, writer };
        let reader = thread::spawn(move || read_samples(&name, growing, take));
        let failures = thread::spawn(move || failures::collect(printed, output_file));
        Ok(Self { process, is_writing, reader, failures, plan_copy, output })
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    /// Whether the reader has given up, so that the run is no longer watched.
    pub fn is_unreadable(&self) -> bool {
        self.reader.is_finished()
    }

    /// Ends JMeter if it still runs, and reads what is left.
    pub fn stop(self) -> Finished {
        drop(self.process);
        drop(self.is_writing);
        let read = self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let failures = self.failures.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Finished {
            failures: self.plan_copy.map(|_| failures),
            unreadable: read.err(),
            output: String::from_utf8_lossy(&fs::read(&self.output).unwrap_or_default()).into_owned(),
        }
    }
}

/// A local copy lies beside the plan, from where the data files are found. One for remote engines holds data rows, so
/// it lies with the results; it has no listener for failures, which would print secrets on those machines.
fn copy_of(plan: &Path, results: &Path, job: &Job) -> io::Result<NamedTempFile> {
    let text = fs::read_to_string(plan)?;
    // The last tree closes the file's root, and the one before it the test plan's children.
    let (end_of_children, _) =
        text.rmatch_indices("</hashTree>").nth(1).ok_or_else(|| io::Error::other("it is not a JMeter plan"))?;
    let (before, after) = text.split_at(end_of_children);
    let (folder, listener) = match job.remote {
        Some(_) => (results.to_owned(), String::new()),
        None => (plan.with_file_name(""), failures::listener()),
    };
    let mut copy = tempfile::Builder::new().prefix(".run-").suffix(".jmx").tempfile_in(folder)?;
    write!(copy, "{before}{listener}{}{after}", job.harness.unwrap_or_default())?;
    Ok(copy)
}

/// A file that may not exist yet, and that ends only when its writer has.
struct GrowingFile {
    path: PathBuf,
    file: Option<File>,
    writer: Receiver<()>,
}

impl Read for GrowingFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut is_complete = false;
        loop {
            if self.file.is_none() && self.path.exists() {
                self.file = Some(File::open(&self.path)?);
            }
            let count = self.file.as_mut().map_or(Ok(0), |file| file.read(buffer))?;
            if count > 0 || is_complete {
                return Ok(count);
            }
            is_complete = self.writer.recv_timeout(POLL) == Err(RecvTimeoutError::Disconnected);
        }
    }
}
