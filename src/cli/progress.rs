//! Progress on standard error: a bar on a terminal, and a line for each step in a log.

use std::{io::Write, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use super::printable;
use crate::convert::Progress;

pub struct Terminal(ProgressBar);

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} [{pos}/{len}] {wide_msg}").expect("valid");
        Self(ProgressBar::new(0).with_style(style))
    }

    fn log(&self, line: &str) {
        if self.0.is_hidden() {
            let _ = writeln!(std::io::stderr(), "{}", printable(line));
        }
    }
}

impl Progress for Terminal {
    fn phase(&self, title: &str, steps: usize) {
        self.0.reset();
        self.0.set_length(steps as u64);
        self.0.set_prefix(printable(title));
        self.0.set_message("");
        self.0.enable_steady_tick(Duration::from_millis(120));
        self.log(title);
    }

    fn step(&self, label: &str) {
        self.0.inc(1);
        // Loops and other tests add steps to a test's own.
        self.0.set_length(self.0.position().max(self.0.length().unwrap_or_default()));
        self.0.set_message(printable(label));
        self.log(&format!("  {}/{} {label}", self.0.position(), self.0.length().unwrap_or_default()));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
