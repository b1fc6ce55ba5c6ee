//! Finding elements and reading from them, with the retries that a changing page needs.

use std::time::{Duration, Instant};

use fantoccini::{
    Client, Locator,
    elements::Element,
    error::{CmdError, ErrorStatus},
};
use serde_json::{Value, json};

use crate::{
    recording::Query,
    script::{Property, Strategy},
};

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
            | ErrorStatus::NoSuchFrame
            | ErrorStatus::NoSuchAlert => Self::Passing(message),
            // Chromium reports an element of a page that is being left as an unknown error.
            ErrorStatus::UnknownError if message.contains("inspector error") => Self::Passing(message),
            _ if message.contains("aborted by navigation") => Self::Passing(message),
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

pub fn xpath_literal(text: &str) -> String {
    format!("concat('{}', '')", text.replace('\'', "', \"'\", '"))
}

pub async fn find_all(client: &Client, query: &Query) -> Result<Vec<Element>, CmdError> {
    let text = query.text.as_str();
    let by_attribute = |name: &str| format!("[{name}={}]", json!(text));
    match query.strategy {
        Strategy::Id => client.find_all(Locator::Css(&by_attribute("id"))).await,
        Strategy::Name => client.find_all(Locator::Css(&by_attribute("name"))).await,
        Strategy::Css => client.find_all(Locator::Css(text)).await,
        Strategy::Xpath => client.find_all(Locator::XPath(text)).await,
        Strategy::LinkText => client.find_all(Locator::LinkText(text)).await,
        Strategy::PartialLinkText => {
            client
                .find_all(Locator::XPath(&format!("//a[contains(normalize-space(.), {})]", xpath_literal(text))))
                .await
        }
    }
}

pub async fn find(client: &Client, query: &Query) -> Result<Element, Setback> {
    find_all(client, query).await?.into_iter().next().ok_or_else(|| no_match(query))
}

fn no_match(query: &Query) -> Setback {
    Setback::Passing(format!("no element matches `{}`", query.text))
}

/// Runs JavaScript in which `element` is the given one and `argument` the given text.
pub async fn run_on(element: &Element, code: &str, argument: &str) -> Result<Value, CmdError> {
    let code = format!("const [element, argument] = arguments; {code}");
    element.clone().client().execute(&code, vec![serde_json::to_value(element)?, argument.into()]).await
}

pub async fn read(client: &Client, query: &Query, property: &Property) -> Result<String, Setback> {
    let elements = find_all(client, query).await?;
    let text_of = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(match (property, elements.first()) {
        (Property::Count, _) => elements.len().to_string(),
        (Property::Present, element) => element.is_some().to_string(),
        (Property::Visible, None) => false.to_string(),
        (_, None) => return Err(no_match(query)),
        (Property::Visible, Some(element)) => element.is_displayed().await?.to_string(),
        (Property::Text, Some(element)) => element.text().await?,
        (Property::Value, Some(element)) => text_of(run_on(element, "return element.value", "").await?),
        (Property::Attribute(name), Some(element)) => element.attr(name).await?.unwrap_or_default(),
        (Property::SelectedLabel, Some(element)) => {
            text_of(run_on(element, "return element.selectedOptions?.[0]?.text ?? ''", "").await?)
        }
        (Property::Checked, Some(element)) => element.is_selected().await?.to_string(),
        (Property::Editable, Some(element)) => {
            text_of(run_on(element, "return !element.disabled && !element.readOnly", "").await?)
        }
    })
}
