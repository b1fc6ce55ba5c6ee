//! Asking things of a page, with the retries that a changing one needs.

use std::time::{Duration, Instant};

use fantoccini::{
    elements::Element,
    error::{CmdError, ErrorStatus},
};
use serde_json::Value;

const FIRST_POLL: Duration = Duration::from_millis(10);
const SLOWEST_POLL: Duration = Duration::from_millis(100);

/// Why an attempt did not succeed.
pub enum Setback {
    /// The page may yet change.
    Passing(String),
    Final(String),
    /// The script asks for something that the user has not supplied.
    Input(String),
}

impl From<CmdError> for Setback {
    fn from(error: CmdError) -> Self {
        let CmdError::Standard(standard) = &error else {
            return Self::Final(format!("the browser's driver stopped answering: {}", brief(&error)));
        };
        let message = brief(&standard.message);
        match standard.error {
            ErrorStatus::NoSuchElement => Self::Passing("no element matches".to_owned()),
            ErrorStatus::StaleElementReference
            | ErrorStatus::ElementNotInteractable
            | ErrorStatus::ElementClickIntercepted
            | ErrorStatus::InvalidElementState
            | ErrorStatus::MoveTargetOutOfBounds
            | ErrorStatus::NoSuchFrame
            | ErrorStatus::NoSuchAlert => Self::Passing(message),
            ErrorStatus::Timeout => {
                Self::Final(format!("the page did not load within {} s", super::PAGE_LOAD_TIMEOUT.as_secs()))
            }
            // Chromium reports an element of a page that is being left as an unknown error.
            ErrorStatus::UnknownError if message.contains("inspector error") => Self::Passing(message),
            _ if message.contains("aborted by navigation") || message.contains("ocument was unloaded") => {
                Self::Passing(message)
            }
            _ => Self::Final(message),
        }
    }
}

/// A driver's message without its stack trace and session details.
pub fn brief(message: &impl ToString) -> String {
    let message = message.to_string();
    let lines = message.lines().map(str::trim).take_while(|line| !line.starts_with(['(', '#']));
    lines.take(3).collect::<Vec<_>>().join("; ")
}

pub async fn retry<T>(limit: Duration, mut attempt: impl AsyncFnMut() -> Result<T, Setback>) -> Result<T, Setback> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(Setback::Passing(reason)) if started.elapsed() >= limit => {
                return Err(Setback::Final(format!("{reason} (waited {:.0} s)", limit.as_secs_f64())));
            }
            Err(Setback::Passing(_)) => {
                tokio::time::sleep((started.elapsed() / 20).clamp(FIRST_POLL, SLOWEST_POLL)).await
            }
            outcome => return outcome,
        }
    }
}

/// Runs JavaScript in which `element` is the given one and `argument` the given text.
pub async fn run_on(element: &Element, code: &str, argument: &str) -> Result<Value, CmdError> {
    let code = format!("const [element, argument] = arguments; {code}");
    element.clone().client().execute(&code, vec![serde_json::to_value(element)?, argument.into()]).await
}

/// As a script would write it into a field.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
