//! `compare`: reads two runs' results, and says whether the newer is worse.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;

use super::store::{SUMMARY_FILE, folder_of};
use crate::{
    Error, Result,
    input::{LARGEST_DATA, read_text},
    jmeter,
    results::{self, Comparison, Measurement, Tally, Tolerance, read_samples},
    stored,
};

/// What a comparison needs of `summary.json`.
#[derive(Deserialize)]
struct Summary {
    runs: Vec<SummarisedRun>,
}

#[derive(Deserialize)]
struct SummarisedRun {
    environment: Option<String>,
    left_out_seconds: u64,
    samples: u64,
}

/// Each path is a folder that `run` wrote, or a CSV file of JMeter's. `rampup` replaces the runs' own.
pub fn compare(old: &Path, new: &Path, tolerance: Tolerance, rampup: Option<Duration>) -> Result<Comparison> {
    let mut notices = Vec::new();
    let (old, new) = (read(old, rampup, &mut notices)?, read(new, rampup, &mut notices)?);
    let mut comparison = results::compare(&old, &new, tolerance);
    comparison.notices.append(&mut notices);
    Ok(comparison)
}

fn read(path: &Path, rampup: Option<Duration>, notices: &mut Vec<String>) -> Result<Vec<Measurement>> {
    let mut measurements = Vec::new();
    for (file, run) in files(path)? {
        let own_rampup = run.as_ref().map(|run| Duration::from_secs(run.left_out_seconds));
        let (tally, cut_off) = tally_of(&file, rampup.or(own_rampup).unwrap_or_default())?;
        notices.extend(cut_off.map(|notice| format!("{}: {notice}", file.display())));
        let has_only_transactions = run.is_some();
        measurements.push(Measurement {
            environment: run.and_then(|run| run.environment),
            tally,
            has_only_transactions,
        });
    }
    measurements.retain(|run| run.tally.statistics().samples > 0);
    if measurements.is_empty() {
        return Err(Error::input(format!("{} has no samples", path.display())));
    }
    Ok(measurements)
}

fn files(path: &Path) -> Result<Vec<(PathBuf, Option<SummarisedRun>)>> {
    let (summary, samples) = (path.join(SUMMARY_FILE), path.join(jmeter::RESULTS_FILE));
    if !path.is_dir() {
        return Ok(vec![(path.to_owned(), None)]);
    }
    if !summary.exists() {
        let help = "give a folder that `loadsmith run` wrote, such as out/results/TIME, or a CSV file of JMeter's";
        return samples
            .exists()
            .then(|| vec![(samples, None)])
            .ok_or_else(|| Error::file("compare", path, "it holds no results").help(help));
    }
    let Summary { runs } =
        stored::from_json(&summary.to_string_lossy(), &read_text(&summary, LARGEST_DATA)?, results::VERSION)?;
    let file = |run: SummarisedRun| (folder_of(path, run.environment.as_deref()).join(jmeter::RESULTS_FILE), Some(run));
    Ok(runs.into_iter().filter(|run| run.samples > 0).map(file).collect())
}

/// With a notice if the last row was cut off.
pub(super) fn tally_of(file: &Path, rampup: Duration) -> Result<(Tally, Option<String>)> {
    let input = File::open(file).map_err(|cause| Error::file("read", file, cause))?;
    let mut tally = Tally::new(rampup);
    let cut_off = read_samples(&file.to_string_lossy(), input, |sample| tally.add(sample))?;
    Ok((tally, cut_off.map(|line| format!("the last row, on line {line}, is cut off and left out"))))
}
