//! Gets failing responses out of JMeter through a pipe, so that they reach the disk only once they are masked.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tempfile::NamedTempFile;

use crate::results::RawFailure;

const MARK: &str = "loadsmith-failure:";
const MOST_FAILURES: usize = 20;

/// A copy of the plan with one more listener. It lies beside the plan, from where the data files are found.
pub fn listening_copy(plan: &Path) -> io::Result<NamedTempFile> {
    let text = std::fs::read_to_string(plan)?;
    // The last tree closes the file's root, and the one before it the test plan's children.
    let (end_of_children, _) =
        text.rmatch_indices("</hashTree>").nth(1).ok_or_else(|| io::Error::other("it is not a JMeter plan"))?;
    let (before, after) = text.split_at(end_of_children);
    let script = htmlize::escape_text(include_str!("failures.jexl"));
    let mut copy = tempfile::Builder::new().prefix(".run-").suffix(".jmx").tempfile_in(plan.with_file_name(""))?;
    write!(
        copy,
        r#"{before}<JSR223Listener guiclass="TestBeanGUI" testclass="JSR223Listener" testname="First failures">
  <stringProp name="scriptLanguage">jexl2</stringProp>
  <stringProp name="cacheKey">true</stringProp>
  <stringProp name="parameters">{MARK}</stringProp>
  <stringProp name="script">{script}</stringProp>
</JSR223Listener><hashTree/>{after}"#
    )?;
    Ok(copy)
}

/// Reads JMeter's output to its end. The lines that are not failures go to `rest`.
pub fn collect(output: impl Read, mut rest: File) -> Vec<RawFailure> {
    let mut failures = Vec::new();
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        match line.trim_ascii().strip_prefix(MARK.as_bytes()) {
            Some(encoded) if failures.len() < MOST_FAILURES => failures.extend(decode(encoded)),
            Some(_) => {}
            // A full disk must not stop the reading, or JMeter would block.
            None => drop(rest.write_all(&[&line[..], b"\n"].concat())),
        }
    }
    failures
}

fn decode(encoded: &[u8]) -> Option<RawFailure> {
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
}
