//! A locator with its variables filled in, and finding its elements.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use fantoccini::{
    Client, Locator as By,
    elements::Element,
    error::{CmdError, ErrorStatus},
};
use serde_json::{Value, json};

use super::{page::Setback, variables::Variables};
use crate::{
    recording::Query,
    script::{Constraint, Locator, Search, Strategy},
};

/// The member by which WebDriver's JSON marks an element.
pub const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";

const BY_SCRIPT: &str =
    "try { return [eval(arguments[0])] } catch (error) { if (error instanceof SyntaxError) throw error }";

pub struct Target {
    query: Query,
    way: Way,
    fallbacks: Vec<Query>,
    /// Without it, they are never tried.
    fallbacks_from: Option<Instant>,
    /// What found the element, where that was not `query`.
    used: RefCell<Option<Query>>,
}

enum Way {
    Driver,
    Identifier,
    /// Code that returns the elements, and its argument.
    Script(&'static str, Value),
}

impl Target {
    pub fn new(locator: &Locator, variables: &Variables) -> Self {
        let query = |locator: &Locator| Query { strategy: locator.strategy, text: variables.text(&locator.query) };
        let way = match &locator.search {
            None => Way::Driver,
            Some(Search::Identifier) => Way::Identifier,
            Some(Search::Script(code)) => Way::Script(BY_SCRIPT, variables.text(&code.source).into()),
            Some(Search::Path(path)) => {
                let stages = path.iter().map(|stage| json!([stage.kind, written(&stage.constraint, variables)]));
                Way::Script(include_str!("search.js"), stages.collect())
            }
        };
        let fallbacks = locator.fallbacks.iter().map(query).collect();
        Self { query: query(locator), way, fallbacks, fallbacks_from: None, used: RefCell::default() }
    }

    #[must_use]
    pub fn falling_back_after(self, delay: Duration) -> Self {
        Self { fallbacks_from: Instant::now().checked_add(delay), ..self }
    }

    pub async fn find_all(&self, client: &Client) -> Result<Vec<Element>, Setback> {
        self.used.take();
        let found = match &self.way {
            Way::Script(code, argument) => elements_in(client, &client.execute(code, vec![argument.clone()]).await?),
            _ => by_driver(client, &self.query).await?,
        };
        if !found.is_empty() {
            return Ok(found);
        }
        if let Way::Identifier = self.way {
            let by_name = Query { strategy: Strategy::Name, ..self.query.clone() };
            self.used.replace(Some(by_name.clone()));
            return by_driver(client, &by_name).await;
        }
        for query in self.fallbacks.iter().filter(|_| self.fallbacks_from.is_some_and(|from| from <= Instant::now())) {
            // One that finds several no longer says which is meant.
            if let Some(found) = by_driver(client, query).await.ok().filter(|found| found.len() == 1) {
                self.used.replace(Some(query.clone()));
                return Ok(found);
            }
        }
        Ok(found)
    }

    pub async fn find(&self, client: &Client) -> Result<Element, Setback> {
        self.find_all(client).await?.into_iter().next().ok_or_else(|| self.no_match())
    }

    pub fn no_match(&self) -> Setback {
        Setback::Passing(format!("no element matches `{}`", self.query.text))
    }

    pub fn fallback_used(&self) -> Option<Query> {
        self.used.borrow().clone().filter(|_| !self.fallbacks.is_empty())
    }

    /// What found the element.
    pub fn into_query(self) -> Query {
        self.used.into_inner().unwrap_or(self.query)
    }
}

/// The elements in a list that a script returned.
pub fn elements_in(client: &Client, list: &Value) -> Vec<Element> {
    let ids = list.as_array().into_iter().flatten().filter_map(|item| item.get(ELEMENT_KEY)?.as_str());
    ids.map(|id| Element::from_element_id(client.clone(), id.to_owned().into())).collect()
}

fn written(constraint: &Constraint, variables: &Variables) -> Value {
    let inner = |constraint| written(constraint, variables);
    match constraint {
        Constraint::Any => json!(["and"]),
        Constraint::Is(attribute, pattern) => {
            let [source, flags] = pattern.matching.regex(&variables.text(&pattern.text));
            json!(["is", attribute, source, flags])
        }
        Constraint::Selector(selector) => json!(["css", variables.text(selector)]),
        Constraint::Index(index) => json!(["index", index]),
        Constraint::And(both) => json!(["and", inner(&both[0]), inner(&both[1])]),
        Constraint::Or(both) => json!(["or", inner(&both[0]), inner(&both[1])]),
        Constraint::Not(constraint) => json!(["not", inner(constraint)]),
    }
}

async fn by_driver(client: &Client, Query { strategy, text }: &Query) -> Result<Vec<Element>, Setback> {
    let by_attribute = |name: &str| format!("[{name}={}]", json!(text));
    let literal = || format!("concat('{}', '')", text.replace('\'', "', \"'\", '"));
    Ok(match strategy {
        Strategy::Id => by_css(client, &by_attribute("id")).await,
        Strategy::Name => by_css(client, &by_attribute("name")).await,
        Strategy::Css => by_css(client, text).await,
        Strategy::Xpath => client.find_all(By::XPath(text)).await,
        Strategy::LinkText => client.find_all(By::LinkText(text)).await,
        Strategy::PartialLinkText => {
            client.find_all(By::XPath(&format!("//a[contains(normalize-space(.), {})]", literal()))).await
        }
    }?)
}

/// A script takes half the time of the driver's search, which has the better errors.
async fn by_css(client: &Client, selector: &str) -> Result<Vec<Element>, CmdError> {
    match client.execute("return document.querySelectorAll(arguments[0])", vec![selector.into()]).await {
        Ok(found) if found.is_array() => Ok(elements_in(client, &found)),
        Err(error) if matches!(&error, CmdError::Standard(cause) if cause.error == ErrorStatus::Timeout) => Err(error),
        _ => client.find_all(By::Css(selector)).await,
    }
}
