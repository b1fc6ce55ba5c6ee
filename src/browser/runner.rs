//! Performs one command at a time, and notes what each one did and saw.

use std::time::Duration;

use fantoccini::{Client, elements::Element};
use serde_json::Value;
use url::Url;

use super::{
    Kind, LAST_WORD_TIMEOUT, PAGE_LOAD_TIMEOUT, Picture, Settings,
    dialogs::Answers,
    gestures::Hands,
    page::{Setback, retry},
    target::Target,
    variables::Variables,
    windows::Windows,
};
use crate::{
    Error, Fault, Result,
    proxy::{self, Captured, Traffic},
    recording::{Bodies, Entry, Finding, Step},
    script::{Code, Command, Dialogs, Gesture, Operation, Probe, Template},
};

pub struct Runner<'a> {
    pub client: &'a Client,
    pub traffic: &'a Traffic,
    pub settings: &'a Settings<'a>,
    kind: Kind,
    pub variables: Variables<'a>,
    /// How long a step waits. The script can change it.
    pub wait: Duration,
    pub windows: Windows,
    pub answers: Answers,
    pub steps: Vec<Step>,
    pub opened: Vec<Url>,
    pub bodies: Bodies,
    pub notices: Vec<String>,
    /// How much of the proxy's log has been searched for failed pages.
    inspected: usize,
}

impl<'a> Runner<'a> {
    pub fn new(client: &'a Client, traffic: &'a Traffic, settings: &'a Settings, kind: Kind, size: (u32, u32)) -> Self {
        Self {
            client,
            traffic,
            settings,
            kind,
            variables: Variables::new(settings.pool, settings.row),
            wait: settings.wait,
            windows: Windows::new(size),
            answers: Answers::default(),
            steps: Vec::new(),
            opened: Vec::new(),
            bodies: Bodies::default(),
            notices: Vec::new(),
            inspected: 0,
        }
    }

    /// `step` has the command's place in the flow.
    pub async fn step(&mut self, command: &Command, step: Step) -> Result<()> {
        let own_time = match &command.operation {
            Operation::Pause(length) => Duration::from_millis(self.number(length)?),
            Operation::Wait(_, limit) | Operation::AwaitWindow(_, limit) | Operation::AwaitPage(limit) => {
                limit.unwrap_or_default()
            }
            _ => command.opens_window.as_ref().map(|(_, limit)| *limit).unwrap_or_default(),
        };
        let limit = own_time.saturating_add(self.wait.saturating_mul(2)).saturating_add(PAGE_LOAD_TIMEOUT * 3);
        let (traffic, inspected) = (self.traffic, self.inspected);
        // A driver can wait for ever on a browser that is stuck, as after half a page.
        let problem = tokio::select! {
            outcome = self.step_however_long(command, step) => return outcome,
            () = traffic.page_broke_off(inspected) => "the answer to a page broke off".to_owned(),
            () = tokio::time::sleep(limit) => format!("the browser has not answered for {} s", limit.as_secs()),
        };
        Err(self.failed_page().unwrap_or_else(|| Error::failed(problem)))
    }

    async fn step_however_long(&mut self, command: &Command, mut step: Step) -> Result<()> {
        let operation = &command.operation;
        let target = self.target_of(operation);
        let found = self.settle_before(operation, target.as_ref()).await;
        self.answer_open_dialogs().await;
        if operation.interacts() && !matches!(operation, Operation::AnswerDialog { .. }) {
            self.take_picture().await;
        }
        self.before_interacting(command).await.map_err(Error::from)?;
        self.begin(command, &mut step);
        let mut outcome = self.perform(operation, target.as_ref(), found, &mut step).await;
        if self.answer_open_dialogs().await && outcome.is_err() && !operation.interacts() {
            outcome = self.perform(operation, target.as_ref(), None, &mut step).await;
        }
        if let (Ok(()), Some((variable, limit))) = (&outcome, &command.opens_window) {
            outcome = self.store_new_window(variable, *limit).await;
        }
        if let Some(target) = target {
            let notice = |used: &str| {
                format!("step {} ({}) found its element by the fallback `{used}`", step.number, step.label)
            };
            self.notices.extend(target.fallback_used().map(|query| notice(&query.text)));
            step.element = Some(target.into_query());
        }
        self.steps.push(step);
        self.failed_page().map_or(outcome.map_err(Error::from), Err)
    }

    /// After the last step.
    pub async fn finish(&mut self) {
        self.traffic.settle().await;
        let _ = tokio::time::timeout(LAST_WORD_TIMEOUT, self.take_picture()).await;
    }

    fn target_of(&self, operation: &Operation) -> Option<Target> {
        let target = Target::new(operation.locator()?, &self.variables);
        // A loose fallback must not beat a slow page.
        Some(match operation {
            Operation::Store(probe, _) if probe.counts() => target,
            Operation::Assert(condition) | Operation::Wait(condition, _) if !condition.needs_element() => target,
            Operation::Wait(_, limit) => target.falling_back_after(limit.unwrap_or(self.wait)),
            _ => target.falling_back_after(self.wait / 3),
        })
    }

    /// Looks for the step's element meanwhile, and returns it if the page has received nothing since.
    async fn settle_before(&self, operation: &Operation, target: Option<&Target>) -> Option<Element> {
        match (operation, target) {
            (Operation::Wait(..) | Operation::Pause(_) | Operation::Nothing | Operation::Resize { .. }, _) => None,
            (Operation::Act(..), Some(target)) => {
                let before = self.traffic.last_activity();
                let found = target.find(self.client).await.ok();
                self.traffic.settle().await;
                found.filter(|_| self.traffic.last_activity() == before)
            }
            _ => {
                self.traffic.settle().await;
                None
            }
        }
    }

    /// Of the page as the latest interaction left it.
    async fn take_picture(&mut self) {
        let Some(step) = self.steps.iter_mut().rfind(|step| step.interacts) else { return };
        if self.settings.takes_pictures && Picture::is_due(step, self.traffic) {
            let picture = Picture(self.kind);
            let taken = self.client.issue_cmd(picture.command()).await.ok();
            step.screenshot = taken.and_then(|taken| Picture::decode(&taken)).map(|image| self.bodies.add(image));
        }
    }

    fn begin(&self, command: &Command, step: &mut Step) {
        let operation = &command.operation;
        let choosers = match operation {
            Operation::Open(_) | Operation::Assert(_) | Operation::Wait(..) => operation.templates(),
            _ => operation.locator().map(|locator| &locator.query).into_iter().collect(),
        };
        (step.number, step.command, step.label) = (command.number, command.name.clone(), command.label());
        step.columns = choosers.into_iter().flat_map(|template| self.variables.columns_in(template)).collect();
        (step.started, step.interacts) = (proxy::now(), operation.interacts());
    }

    async fn perform(
        &mut self,
        operation: &Operation,
        target: Option<&Target>,
        found: Option<Element>,
        step: &mut Step,
    ) -> Result<(), Setback> {
        let (client, wait) = (self.client, self.wait);
        match (operation, target) {
            (Operation::Act(_, gesture), Some(target)) => step.entry = self.act(target, found, gesture).await?,
            (Operation::Open(url), _) => client.goto(self.address(url)?.as_str()).await?,
            (Operation::Back, _) => client.back().await?,
            (Operation::Forward, _) => client.forward().await?,
            (Operation::Refresh, _) => client.refresh().await?,
            (Operation::AnswerDialog { accept, text }, _) => {
                step.entry = retry(wait, async || self.answer_dialog(*accept, text.as_ref()).await).await?;
            }
            (Operation::AnswerNextDialog { accept, text }, _) => {
                step.entry = self.prepare_answer(*accept, text.as_ref())
            }
            (Operation::DeleteCookies(None), _) => client.delete_all_cookies().await?,
            (Operation::DeleteCookies(Some(name)), _) => client.delete_cookie(&self.variables.text(name)).await?,
            (Operation::Run { code, variable }, _) => {
                let result = self.evaluate(code).await?;
                variable.iter().for_each(|name| self.variables.store_result(name, result.clone(), code));
                self.traffic.expect_activity();
            }
            (Operation::Store(Probe::Text(text), name), _) => self.variables.store_text(name, text),
            (Operation::Store(probe, name), _) => self.store(probe, target, name).await?,
            (Operation::StoreJson(json, name), _) => {
                let value = serde_json::from_str(&self.variables.text(json));
                self.variables
                    .store_from_page(name, value.map_err(|cause| Setback::Input(format!("not JSON: {cause}")))?);
            }
            (Operation::Assert(condition), _) => {
                step.finding = Some(Finding { asserted: true, seen: self.assert(condition, target).await? });
            }
            (Operation::Wait(condition, limit), _) => {
                let seen = self.await_condition(condition, target, limit.unwrap_or(wait)).await?;
                step.finding = Some(Finding { asserted: false, seen });
            }
            (Operation::Pause(length), _) => tokio::time::sleep(Duration::from_millis(self.number(length)?)).await,
            (Operation::SetTimeout(limit), _) => self.wait = *limit,
            _ => self.move_between_pages(operation, target).await?,
        }
        Ok(())
    }

    async fn act(
        &mut self,
        target: &Target,
        mut found: Option<Element>,
        gesture: &Gesture,
    ) -> Result<Option<Entry>, Setback> {
        let mut hands = Hands {
            variables: &self.variables,
            folders: self.settings.folders,
            bodies: &mut self.bodies,
            reach_hidden: self.answers.dialogs != Dialogs::Wait,
            are_remote: self.settings.launch.grid.is_some(),
            kind: self.kind,
        };
        let attempt = async || match found.take() {
            Some(element) => hands.perform(&element, gesture).await,
            None => hands.perform(&target.find(self.client).await?, gesture).await,
        };
        let entry = retry(self.wait, attempt).await?;
        // What typing sends arrives while the next element is being found. After a new page, its own traffic counts.
        if !matches!(gesture, Gesture::Type(_))
            && !self.traffic.since(self.inspected).iter().any(|sent| sent.headers.is_navigation())
        {
            self.traffic.expect_activity();
        }
        Ok(entry)
    }

    /// Where the script goes. Its site may get load.
    pub fn address(&mut self, url: &Template) -> Result<Url, Setback> {
        let text = self.variables.text(url);
        let url = Url::options().base_url(self.settings.base_url).parse(&text).map_err(|cause| {
            Setback::Input(format!("cannot open `{text}`: {cause}; give the app's address with --base-url"))
        })?;
        self.opened.push(url.clone());
        Ok(url)
    }

    /// WebDriver itself waits for a promise that the code returns.
    pub async fn evaluate(&mut self, code: &Code) -> Result<Value, Setback> {
        let (source, arguments) = self.variables.script(code);
        let returned = self.client.execute(&source, arguments).await?;
        Ok(self.variables.result(code, returned))
    }

    pub fn number(&self, template: &Template) -> Result<u64, Setback> {
        let text = self.variables.text(template);
        text.trim().parse().map_err(|_| Setback::Final(format!("`{text}` is not a whole number")))
    }

    /// The driver reports success for a page that did not load, so the proxy's log is asked.
    fn failed_page(&mut self) -> Option<Error> {
        let fresh = self.traffic.since(self.inspected);
        let is_page = |captured: &&Captured| {
            // Where the browser does not say what a request is for, another site's may be an advertisement's frame.
            let is_opened = || self.opened.iter().any(|url| url.host_str() == captured.uri.host());
            captured.headers.is_for_a_window().unwrap_or_else(|| captured.headers.is_navigation() && is_opened())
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

impl From<Setback> for Error {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Passing(reason) | Setback::Final(reason) => Self::new(Fault::Failed, reason),
            Setback::Input(reason) => Self::new(Fault::Input, reason),
        }
    }
}
