//! Gets failing responses out of JMeter through a pipe, so that they reach the disk only once they are masked.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::harness::script_element;
use crate::results::RawFailure;

const MARK: &str = "loadsmith-failure:";
const MOST_FAILURES: usize = 20;

/// For a copy of the plan.
pub fn listener() -> String {
    script_element("Listener", "First failures", MARK, include_str!("failures.jexl"))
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
