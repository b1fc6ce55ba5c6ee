//! Reading from the browser, and judging conditions.

use std::time::Duration;

use serde_json::Value;

use super::{
    page::{Setback, retry, run_on, text_of},
    runner::Runner,
    target::Target,
};
use crate::{
    recording::Seen,
    script::{Condition, Matching, Probe, Property, Syntax},
    value::collapse_spaces,
};

/// An assertion does not wait as a wait does, but a page needs a moment to show what it has just received.
const ASSERTION_GRACE: Duration = Duration::from_secs(2);

/// A message quotes no more of what was found.
const LONGEST_QUOTE: usize = 200;

/// What a probe read, and the expected text that it matched.
struct Judged {
    actual: String,
    matched: Option<String>,
}

impl Runner<'_> {
    pub async fn store(&mut self, probe: &Probe, target: Option<&Target>, name: &str) -> Result<(), Setback> {
        let value = retry(self.wait, async || self.read(probe, target).await).await?;
        match probe {
            Probe::Script(code) => self.variables.store_result(name, value, code),
            _ => self.variables.store_from_page(name, value),
        }
        self.mark_as_read(probe);
        Ok(())
    }

    pub async fn assert(&mut self, condition: &Condition, target: Option<&Target>) -> Result<Seen, Setback> {
        if let Some(element) = target.filter(|_| condition.needs_element()) {
            if let Ok(seen) = self.await_condition(condition, target, Duration::ZERO).await {
                return Ok(seen);
            }
            retry(self.wait, async || element.find(self.client).await).await?;
        }
        self.await_condition(condition, target, ASSERTION_GRACE.min(self.wait)).await
    }

    pub async fn await_condition(
        &mut self,
        condition: &Condition,
        target: Option<&Target>,
        limit: Duration,
    ) -> Result<Seen, Setback> {
        let attempt = async || {
            let judged = self.judge(condition, target).await?;
            if judged.matched.is_some() != condition.negated {
                return Ok(judged);
            }
            Err(Setback::Passing(self.complaint(condition, &judged)))
        };
        let Judged { actual, matched } = retry(limit, attempt).await?;
        self.mark_as_read(&condition.probe);
        let Some(matched) = matched else { return Ok(Seen::State) };
        Ok(match &condition.probe {
            Probe::Title
            | Probe::PageText
            | Probe::Element(_, Property::Text | Property::Value | Property::SelectedLabel) => {
                match condition.matching {
                    Matching::EXACT => Seen::Text(actual),
                    other => other.certain_part(&matched).map_or(Seen::State, |part| Seen::Text(part.to_owned())),
                }
            }
            Probe::Element(_, Property::Present | Property::Visible) => Seen::Element,
            _ => Seen::State,
        })
    }

    fn mark_as_read(&mut self, probe: &Probe) {
        if *probe == Probe::Dialog {
            self.answers.unread.pop_front();
        }
    }

    fn complaint(&self, condition: &Condition, Judged { actual, matched }: &Judged) -> String {
        let expected = self.variables.text(&condition.expected[0]);
        let actual = &actual[..actual.floor_char_boundary(LONGEST_QUOTE)];
        match (&condition.probe, matched) {
            (Probe::Element(_, property), _) if property.is_state() => {
                format!(
                    "the element is {}{}",
                    if condition.negated { "" } else { "not " },
                    format!("{property:?}").to_lowercase()
                )
            }
            (Probe::PageText, None) => format!("the page does not show \"{expected}\""),
            (Probe::PageText, Some(text)) => format!("the page shows \"{text}\""),
            (_, Some(_)) => format!("found \"{actual}\", which should not be there"),
            (_, None) => format!("expected \"{expected}\" but found \"{actual}\""),
        }
    }

    async fn judge(&mut self, condition: &Condition, target: Option<&Target>) -> Result<Judged, Setback> {
        let actual = text_of(&self.read(&condition.probe, target).await?);
        for expected in condition.expected.iter().map(|text| self.variables.text(text)) {
            if self.matches(&actual, &expected, condition.matching).await? {
                return Ok(Judged { actual, matched: Some(expected) });
            }
        }
        Ok(Judged { actual, matched: None })
    }

    async fn matches(&self, actual: &str, expected: &str, matching: Matching) -> Result<bool, Setback> {
        let [tidy, wanted] = [actual, expected].map(collapse_spaces);
        let (text, [source, flags]) = match matching {
            Matching::EXACT => return Ok(tidy == wanted),
            Matching::PART => return Ok(tidy.contains(&wanted)),
            Matching { syntax: Syntax::Regex, .. } => (actual, matching.regex(expected)),
            _ => (tidy.as_str(), matching.regex(&wanted)),
        };
        let arguments = vec![source.into(), flags.into(), text.into()];
        Ok(self.client.execute("return new RegExp(arguments[0], arguments[1]).test(arguments[2])", arguments).await?
            == true)
    }

    async fn read(&mut self, probe: &Probe, target: Option<&Target>) -> Result<Value, Setback> {
        let client = self.client;
        Ok(match (probe, target) {
            (Probe::Element(_, property), Some(target)) => self.read_element(target, property).await?,
            (Probe::Element(..), None) => Value::Null,
            (Probe::Holds(condition), _) => {
                (Box::pin(self.judge(condition, target)).await?.matched.is_some() != condition.negated).into()
            }
            (Probe::Text(text), _) => self.variables.text(text).into(),
            (Probe::Title, _) => client.title().await?.into(),
            (Probe::Url, _) => client.current_url().await?.as_str().into(),
            (Probe::PageText, _) => client.execute("return document.body?.innerText ?? ''", Vec::new()).await?,
            (Probe::Dialog, _) => self.dialog_text().await?.into(),
            (Probe::DialogPresent, _) => self.dialog_text().await.is_ok().into(),
            (Probe::WindowHandle, _) => String::from(client.window().await?).into(),
            (Probe::Cookie(name), _) => {
                let cookie = client.get_named_cookie(&self.variables.text(name)).await;
                cookie.map(|cookie| cookie.value().to_owned()).unwrap_or_default().into()
            }
            (Probe::Script(code), _) => self.evaluate(code).await?,
        })
    }

    async fn read_element(&self, target: &Target, property: &Property) -> Result<Value, Setback> {
        let elements = target.find_all(self.client).await?;
        Ok(match (property, elements.first()) {
            (Property::Count, _) => elements.len().into(),
            (Property::Present, element) => element.is_some().into(),
            (Property::Visible, None) => false.into(),
            (_, None) => return Err(target.no_match()),
            (Property::Visible, Some(element)) => element.is_displayed().await?.into(),
            (Property::Text, Some(element)) => element.text().await?.into(),
            (Property::Value, Some(element)) => run_on(element, "return element.value", "").await?,
            // Selenium gives a style as the browser writes it.
            (Property::Attribute(name), Some(element)) if name == "style" => {
                run_on(element, "return element.style.cssText", "").await?
            }
            (Property::Attribute(name), Some(element)) => element.attr(name).await?.unwrap_or_default().into(),
            (Property::SelectedLabel, Some(element)) => {
                run_on(element, "return element.selectedOptions?.[0]?.text ?? ''", "").await?
            }
            (Property::Checked, Some(element)) => element.is_selected().await?.into(),
            (Property::Editable, Some(element)) => {
                run_on(element, "return !element.disabled && !element.readOnly", "").await?
            }
            (Property::Computed(code, argument), Some(element)) => run_on(element, code, argument).await?,
        })
    }
}
