//! The folder of a run's results.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Error, Result, names::identifier, process, report, results::Outcome, stored};

pub const REPORT_FILE: &str = "report.html";
pub const SUMMARY_FILE: &str = "summary.json";
const DEFAULT_PARENT: &str = "results";
/// Marks a folder whose files a later run may replace.
const MARK: &str = ".loadsmith-results";

/// `results/TIME`, in UTC so that names sort by age.
pub fn new_name(output_folder: &Path) -> PathBuf {
    let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%SZ").to_string();
    let mut path = output_folder.join(DEFAULT_PARENT).join(&time);
    for number in 2.. {
        if !path.exists() {
            break;
        }
        path.set_file_name(format!("{time}-{number}"));
    }
    path
}

/// Where JMeter's own files of a run are.
pub fn folder_of(results: &Path, environment: Option<&str>) -> PathBuf {
    environment.map_or_else(|| results.to_owned(), |id| results.join(identifier(id, "environment").to_uppercase()))
}

/// Only the owner may enter it, because the URLs in raw results can hold tokens.
pub fn prepare(folder: &Path) -> Result<()> {
    if !folder.join(MARK).exists() && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::file("write results to", folder, "it holds other files").help("give a new or empty folder"));
    }
    fs::create_dir_all(folder)
        .and_then(|()| process::restrict_to_owner(folder))
        .and_then(|()| fs::write(folder.join(MARK), ""))
        .map_err(|cause| Error::file("write results to", folder, cause))
}

pub fn keep(mut outcome: Outcome, folder: &Path) -> Result<Outcome> {
    outcome.results = Some(folder.to_owned());
    let files = [
        (SUMMARY_FILE, stored::to_json(&outcome)),
        ("junit.xml", report::junit(&outcome)?),
        (REPORT_FILE, report::html(&outcome)?),
    ];
    for (name, text) in files {
        let path = folder.join(name);
        fs::write(&path, text).map_err(|cause| Error::file("write", &path, cause))?;
    }
    Ok(outcome)
}
