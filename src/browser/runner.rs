//! Plays a test's commands, and notes what each one did and saw.

use std::time::Duration;

use fantoccini::{Client, elements::Element};
use url::Url;

use super::{
    Settings,
    gestures::Hands,
    page::{self, Setback, retry},
    variables::Variables,
};
use crate::{
    Error, Fault, Result,
    data::Pool,
    proxy::{self, Captured, Traffic},
    recording::{Bodies, Entry, Finding, Query, Seen, Step},
    script::{Command, Condition, Frame, Gesture, Locator, Operation, Probe, Property, Template, Test},
    value::collapse_spaces,
};

/// An assertion does not wait as a wait does, but a page needs a moment to show what it has just received.
const ASSERTION_GRACE: Duration = Duration::from_secs(2);

pub struct Runner<'a> {
    client: &'a Client,
    traffic: &'a Traffic,
    settings: &'a Settings,
    variables: Variables<'a>,
    window: (u32, u32),
    steps: Vec<Step>,
    opened: Vec<Url>,
    /// How much of the proxy's log has been searched for failed pages.
    inspected: usize,
}

impl<'a> Runner<'a> {
    pub fn new(
        client: &'a Client,
        traffic: &'a Traffic,
        settings: &'a Settings,
        pool: &'a Pool,
        row: usize,
        window: (u32, u32),
    ) -> Self {
        let variables = Variables::new(pool, row);
        Self { client, traffic, settings, variables, window, steps: Vec::new(), opened: Vec::new(), inspected: 0 }
    }

    pub fn finish(self) -> (Vec<Step>, Vec<Url>) {
        (self.steps, self.opened)
    }

    /// Stops at the first failure: a test that fails is not converted, so nothing after it is of use.
    pub async fn play(&mut self, test: &Test, bodies: &mut Bodies, on_step: &dyn Fn(&Command)) -> Result<()> {
        for command in &test.commands {
            on_step(command);
            let found = self.settle_before(&command.operation).await;
            let mut step = self.begin(command);
            let outcome = self.perform(&command.operation, found, &mut step, bodies).await;
            self.steps.push(step);
            let failure = self.failed_page().or_else(|| outcome.err().map(error_of));
            if let Some(mut error) = failure {
                error.message =
                    format!("test \"{}\", step {} ({}): {}", test.name, command.number, command.label(), error.message);
                return Err(error);
            }
        }
        self.traffic.settle().await;
        Ok(())
    }

    /// Looks for the step's element meanwhile, and returns it if the page has received nothing since.
    async fn settle_before(&self, operation: &Operation) -> Option<Element> {
        match operation {
            Operation::Wait(..) | Operation::Pause(_) | Operation::Nothing | Operation::Resize { .. } => None,
            Operation::Act(locator, _) => {
                let before = self.traffic.last_activity();
                let found = page::find(self.client, &self.query(locator)).await.ok();
                self.traffic.settle().await;
                found.filter(|_| self.traffic.last_activity() == before)
            }
            _ => {
                self.traffic.settle().await;
                None
            }
        }
    }

    fn begin(&self, command: &Command) -> Step {
        let operation = &command.operation;
        let choosers = match operation {
            Operation::Open(_) | Operation::Assert(_) | Operation::Wait(..) => operation.templates(),
            _ => operation.locator().map(|locator| &locator.query).into_iter().collect(),
        };
        Step {
            number: command.number,
            command: command.name.clone(),
            label: command.label(),
            started: proxy::now(),
            interacts: operation.interacts(),
            element: operation.locator().map(|locator| self.query(locator)),
            columns: choosers.into_iter().flat_map(|template| self.variables.columns_in(template)).collect(),
            ..Step::default()
        }
    }

    fn query(&self, locator: &Locator) -> Query {
        Query { strategy: locator.strategy, text: self.variables.text(&locator.query) }
    }

    async fn perform(
        &mut self,
        operation: &Operation,
        mut found: Option<Element>,
        step: &mut Step,
        bodies: &mut Bodies,
    ) -> Result<(), Setback> {
        let wait = self.settings.wait;
        match operation {
            Operation::Open(url) => self.open(url).await?,
            &Operation::Resize { width, height } => {
                if std::mem::replace(&mut self.window, (width, height)) != (width, height) {
                    self.client.set_window_size(width, height).await?;
                }
            }
            Operation::Act(locator, gesture) => {
                let query = self.query(locator);
                let mut hands = Hands { variables: &self.variables, folders: &self.settings.folders, bodies };
                let attempt = async || match found.take() {
                    Some(element) => hands.perform(&element, gesture).await,
                    None => hands.perform(&page::find(self.client, &query).await?, gesture).await,
                };
                step.entry = retry(wait, attempt).await?;
                // What typing sends arrives while the next element is being found. After a new page, its own traffic counts.
                if !matches!(gesture, Gesture::Type(_))
                    && !self.traffic.since(self.inspected).iter().any(|sent| sent.headers.is_navigation())
                {
                    self.traffic.expect_activity();
                }
            }
            Operation::SelectFrame(frame) => retry(wait, async || self.select_frame(frame).await).await?,
            Operation::AnswerDialog { accept, text } => {
                retry(wait, async || self.answer_dialog(*accept, text.as_ref()).await).await?;
                let pieces = text.as_ref().map(|text| self.variables.pieces(text));
                step.entry = pieces.map(|pieces| Entry { field: "prompt".to_owned(), pieces, ..Entry::default() });
                self.traffic.expect_activity();
            }
            Operation::Run { code, variable, .. } => {
                // WebDriver itself waits for a promise that the script returns.
                let (source, arguments) = self.variables.script(code);
                let result = self.client.execute(&source, arguments).await?;
                variable.iter().for_each(|name| self.variables.store_from_page(name, result.clone()));
                self.traffic.expect_activity();
            }
            Operation::Store(Probe::Text(text), name) => self.variables.store_text(name, text),
            Operation::Store(probe, name) => {
                let text = retry(wait, async || self.read(probe).await).await?;
                let count = text.parse::<u64>().ok().filter(|_| matches!(probe, Probe::Element(_, Property::Count)));
                self.variables.store_from_page(name, count.map_or_else(|| text.into(), Into::into));
            }
            Operation::StoreJson(json, name) => {
                let value = serde_json::from_str(&self.variables.text(json));
                self.variables
                    .store_from_page(name, value.map_err(|cause| Setback::Input(format!("not JSON: {cause}")))?);
            }
            Operation::Assert(condition) => {
                if let (Some(query), false) = (&step.element, condition.expects_absence()) {
                    retry(wait, async || page::find(self.client, query).await).await?;
                }
                step.finding = Some(Finding {
                    asserted: true,
                    seen: self.await_condition(condition, ASSERTION_GRACE.min(wait)).await?,
                });
            }
            Operation::Wait(condition, limit) => {
                step.finding = Some(Finding {
                    asserted: false,
                    seen: self.await_condition(condition, limit.unwrap_or(wait)).await?,
                });
            }
            Operation::Pause(length) => tokio::time::sleep(*length).await,
            Operation::Nothing => {}
        }
        Ok(())
    }

    async fn open(&mut self, url: &Template) -> Result<(), Setback> {
        let text = self.variables.text(url);
        let url = Url::options().base_url(self.settings.base_url.as_ref()).parse(&text);
        let url = url.map_err(|cause| {
            Setback::Input(format!("cannot open `{text}`: {cause}; give the app's address with --base-url"))
        })?;
        self.opened.push(url.clone());
        Ok(self.client.goto(url.as_str()).await?)
    }

    async fn select_frame(&self, frame: &Frame) -> Result<(), Setback> {
        match frame {
            Frame::Top => self.client.switch_to_window(self.client.window().await?).await?,
            Frame::Parent => self.client.enter_parent_frame().await?,
            Frame::Index(index) => self.client.enter_frame(*index).await?,
            Frame::Element(locator) => page::find(self.client, &self.query(locator)).await?.enter_frame().await?,
        }
        Ok(())
    }

    async fn answer_dialog(&self, accept: bool, text: Option<&Template>) -> Result<(), Setback> {
        if let Some(text) = text {
            self.client.send_alert_text(&self.variables.text(text)).await?;
        }
        Ok(if accept { self.client.accept_alert().await } else { self.client.dismiss_alert().await }?)
    }

    async fn read(&self, probe: &Probe) -> Result<String, Setback> {
        match probe {
            Probe::Text(text) => Ok(self.variables.text(text)),
            Probe::Title => Ok(self.client.title().await?),
            Probe::Dialog => Ok(self.client.get_alert_text().await?),
            Probe::Element(locator, property) => page::read(self.client, &self.query(locator), property).await,
        }
    }

    async fn await_condition(&self, condition: &Condition, limit: Duration) -> Result<Seen, Setback> {
        let expected: Vec<_> = condition.expected.iter().map(|text| self.variables.text(text)).collect();
        let attempt = async || {
            let actual = self.read(&condition.probe).await?;
            if expected.iter().any(|text| collapse_spaces(text) == collapse_spaces(&actual)) != condition.negated {
                return Ok(actual);
            }
            Err(Setback::Passing(match (&condition.probe, condition.negated) {
                (Probe::Element(_, property), negated) if property.is_state() => {
                    format!(
                        "the element is {}{}",
                        if negated { "" } else { "not " },
                        format!("{property:?}").to_lowercase()
                    )
                }
                (_, true) => format!("found \"{actual}\", which should not be there"),
                (_, false) => format!("expected \"{}\" but found \"{actual}\"", expected[0]),
            }))
        };
        let actual = retry(limit, attempt).await?;
        Ok(match &condition.probe {
            _ if condition.negated => Seen::State,
            Probe::Title | Probe::Element(_, Property::Text | Property::Value | Property::SelectedLabel) => {
                Seen::Text(actual)
            }
            Probe::Element(_, Property::Present | Property::Visible) => Seen::Element,
            _ => Seen::State,
        })
    }

    /// The driver reports success for a page that did not load, so the proxy's log is asked.
    fn failed_page(&mut self) -> Option<Error> {
        let fresh = self.traffic.since(self.inspected);
        let is_page = |captured: &&Captured| match captured.headers.get("sec-fetch-dest") {
            Some(destination) => destination == "document",
            None => {
                captured.headers.is_navigation() && self.opened.iter().any(|url| url.host_str() == captured.uri.host())
            }
        };
        let failure = fresh.iter().filter(is_page).find_map(|page| {
            let place = page.uri.authority()?;
            if let Some(cause) = &page.error {
                return Some(Error::failed(format!("cannot reach {place}: {cause}")).help(proxy::advice(cause)));
            }
            let status = page.answer.as_ref()?.status;
            (status >= 500)
                .then(|| Error::failed(format!("{place} answered {status} to {} {}", page.method, page.uri.path())))
        });
        let pending = fresh.iter().position(|captured| is_page(&captured) && captured.ended.is_none());
        self.inspected += pending.unwrap_or(fresh.len());
        failure
    }
}

fn error_of(setback: Setback) -> Error {
    match setback {
        Setback::Passing(reason) | Setback::Final(reason) => Error::new(Fault::Failed, reason),
        Setback::Input(reason) => Error::new(Fault::Input, reason),
    }
}
