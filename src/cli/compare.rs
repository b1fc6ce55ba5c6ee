use std::{path::PathBuf, time::Duration};

use itertools::Itertools;

use super::{Output, run::duration, table};
use crate::{
    Result,
    results::{Compared, Comparison, Conclusion, Shift, Tolerance},
    run,
    workload::parse_duration,
};

const COLUMNS: [&str; 7] = ["Samples", "Errors", "Median", "Change (95% interval)", "p95", "Change (95% interval)", ""];

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier results: a folder that `run` wrote, or a CSV file of JMeter's
    #[arg(value_name = "OLD_RESULTS")]
    old: PathBuf,
    /// The later results
    #[arg(value_name = "NEW_RESULTS")]
    new: PathBuf,
    /// How much slower a transaction may be, in percent
    #[arg(long, value_name = "PERCENT", default_value = "10%", value_parser = percent)]
    tolerance: f64,
    /// A slowdown of at most this time is no regression, whatever its percentage
    #[arg(long, value_name = "TIME", default_value = "1ms", value_parser = time_with_unit)]
    ignore: Duration,
    /// The time at the start of both runs to leave out [default: each run's ramp-up, and none of a file]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    rampup: Option<Duration>,
}

fn percent(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').trim().parse().ok().filter(|percent| (0.0..=10_000.0).contains(percent));
    percent.ok_or_else(|| "expected a percentage like 10%".to_owned())
}

fn time_with_unit(text: &str) -> Result<Duration, String> {
    parse_duration(text).ok_or_else(|| "expected a time like 20ms".to_owned())
}

pub fn run(arguments: &Arguments, out: Output) -> Result<u8> {
    let tolerance = Tolerance { percent: arguments.tolerance, milliseconds: arguments.ignore.as_secs_f64() * 1000.0 };
    let comparison = run::compare(&arguments.old, &arguments.new, tolerance, arguments.rampup)?;
    out.result(&comparison, || text(&comparison));
    Ok(u8::from(!comparison.passed))
}

fn text(comparison: &Comparison) -> String {
    let Comparison { transactions, regressions, workload_differences, notices, tolerance, .. } = comparison;
    let titles = ("Old > new, times in ms".to_owned(), COLUMNS.map(String::from).into());
    let mut lines = table::lines(&[titles].into_iter().chain(transactions.iter().map(row)).collect_vec());
    lines.push(String::new());
    lines.extend(notices.iter().map(|notice| format!("Notice: {notice}")));
    if let count @ 1.. = transactions.iter().filter(|one| one.conclusion == Conclusion::Unclear).count() {
        lines.push(format!(
            "Notice: for {count} of {} transactions the samples are too few to rule out a slowdown",
            transactions.len()
        ));
    }
    lines.extend(regressions.iter().map(|regression| format!("Regression: {regression}")));
    lines.extend(workload_differences.iter().map(|why| format!("The workloads differ too much to compare: {why}")));
    lines.extend(comparison.passed.then(|| format!("No regression beyond {}%.", tolerance.percent)));
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn row(compared: &Compared) -> (String, Vec<String>) {
    let shift = |shift: Option<Shift>| {
        let Some(Shift { old_ms, new_ms, change_percent, interval_percent }) = shift else {
            return ["-"; 2].map(String::from);
        };
        let interval = interval_percent.map_or("too few".to_owned(), |[low, high]| format!("{low:+.0} to {high:+.0}"));
        [format!("{old_ms:.0} > {new_ms:.0}"), format!("{change_percent:+.0}% ({interval})")]
    };
    let counts = [compared.samples, compared.errors].map(|[old, new]| format!("{old} > {new}"));
    let conclusion = serde_json::json!(compared.conclusion).as_str().unwrap_or_default().replace('-', " ");
    (
        compared.title(),
        [counts, shift(compared.median), shift(compared.p95)].concat().into_iter().chain([conclusion]).collect(),
    )
}
