//! What was seen of one browser, or of a program that used the proxy by itself.

use std::{collections::HashSet, ops::Range};

use itertools::Itertools;
use url::Url;

use super::Settings;
use crate::{
    infer::{self, Mark, Pauses},
    names::{masked_path, site},
    proxy,
    recording::{Bodies, EntryKind, Exchange, Recording, Step, Time},
};

/// What the steps are called that a test case takes over from an earlier test in its browser.
const SIGN_IN: &str = "Sign in";
const LISTED_REQUESTS: usize = 10;

#[derive(Default)]
pub struct Observed {
    pub began: Time,
    pub ended: Time,
    /// What the suite called the session.
    pub name: Option<String>,
    /// The runner's name for the test that started the driver.
    pub started_by: Option<String>,
    pub steps: Vec<Step>,
    pub exchanges: Vec<Exchange>,
    pub opened: Vec<(Time, Url)>,
    pub markers: Vec<Marker>,
    pub added_cookies: Vec<String>,
    /// Whether the steps were worked out from the traffic.
    pub is_inferred: bool,
}

/// The program's word that a test or an action begins.
#[derive(Clone)]
pub struct Marker {
    pub time: Time,
    pub is_test: bool,
    pub name: String,
}

impl Marker {
    pub fn new(kind: &str, name: &str) -> Option<Self> {
        let name = name.split_whitespace().join(" ");
        (["test", "action"].contains(&kind) && !name.is_empty()).then(|| Self {
            time: proxy::now(),
            is_test: kind == "test",
            name,
        })
    }
}

impl Observed {
    pub fn of_traffic(exchanges: Vec<Exchange>, settings: &Settings, bodies: &mut Bodies) -> Self {
        let began = exchanges.first().map_or(0, |first| first.started);
        let ended = exchanges.last().map_or(0, |last| last.ended.unwrap_or(last.started) + 1);
        let mut whole = infer::recording("", exchanges);
        infer::add_steps(&mut whole, &[], Pauses::OfAProgram, (settings.pool, settings.base_url), bodies);
        Self { began, ended, steps: whole.steps, exchanges: whole.exchanges, is_inferred: true, ..Self::default() }
    }

    /// The recording of what happened during `span`.
    pub fn recording(
        &self,
        span: &Range<Time>,
        markers: &[Marker],
        settings: &Settings,
        bodies: &mut Bodies,
    ) -> Recording {
        let sign_in = self.sign_in_before(span).unwrap_or_default();
        let is_taken = |time: &Time| span.contains(time) || sign_in.contains(time);
        let mut recording =
            infer::recording("", self.exchanges.iter().filter(|sent| is_taken(&sent.started)).cloned().collect());
        let actions = markers.iter().filter(|marker| !marker.is_test && is_taken(&marker.time));
        if self.is_inferred {
            let marks =
                actions.map(|marker| Mark { time: marker.time, name: Some(marker.name.clone()), is_binding: true });
            infer::add_steps(
                &mut recording,
                &marks.collect_vec(),
                Pauses::OfAProgram,
                (settings.pool, settings.base_url),
                bodies,
            );
        } else {
            recording.steps = self.steps.iter().filter(|step| is_taken(&step.started)).cloned().collect();
            // A test may go on at the page where the one before it stopped.
            recording.opened =
                self.opened.iter().filter(|(time, _)| *time < span.end).map(|(_, url)| url.clone()).collect();
            infer::bind(&mut recording, settings.pool);
            actions.for_each(|marker| name_action(&mut recording, marker));
        }
        let taken_over = recording.steps.iter_mut().filter(|step| sign_in.contains(&step.started));
        taken_over.for_each(|step| step.module = Some(SIGN_IN.to_owned()));
        recording
    }

    /// A test that begins with cookies and enters no password relies on an earlier test's sign-in. This is the time
    /// from that test's last `open` to the end of the action that sent the password.
    fn sign_in_before(&self, span: &Range<Time>) -> Option<Range<Time>> {
        let enters_password = |step: &Step| step.entry.as_ref().is_some_and(|entry| entry.kind == EntryKind::Password);
        let password = self.steps.iter().rposition(|step| step.started < span.end && enters_password(step))?;
        let first = self.exchanges.iter().find(|sent| span.contains(&sent.started))?;
        let typed = self.steps[password].started;
        if typed >= span.start || first.headers.cookies().next().is_none() {
            return None;
        }
        let sent = self.exchanges.iter().find(|sent| sent.started >= typed && sent.method != "GET")?.started;
        let start =
            self.steps[..password].iter().rfind(|step| step.command == "open").map_or(self.began, |step| step.started);
        let next = self.steps.iter().find(|step| step.interacts && step.started > sent);
        Some(start..next.map_or(span.start, |step| step.started.min(span.start)))
    }
}

/// The name goes to the step that caused the first request after the marker.
fn name_action(recording: &mut Recording, marker: &Marker) {
    let first =
        recording.steps.iter().find(|step| step.interacts && step.started >= marker.time).map(|step| step.started);
    let Some(sent) = recording.exchanges.iter().find(|sent| first.is_some_and(|first| sent.started >= first)) else {
        return;
    };
    let cause = recording.steps.iter_mut().rfind(|step| step.interacts && step.started <= sent.started);
    cause.into_iter().for_each(|step| step.label.clone_from(&marker.name));
}

/// Some bindings send their commands through the proxy that the environment names.
pub fn without_webdriver(mut exchanges: Vec<Exchange>, hub: &Url, bodies: &Bodies) -> Vec<Exchange> {
    let origin = |sent: &Exchange| Url::parse(&sent.url).ok().map(|url| url.port_or_known_default());
    let starts_browser = |sent: &&Exchange| {
        sent.url.ends_with("/session")
            && memchr::memmem::find(&bodies.get(sent.body.as_ref()), b"\"capabilities\"").is_some()
    };
    let drivers: HashSet<_> = exchanges.iter().filter(starts_browser).map(origin).chain([Some(hub.port())]).collect();
    exchanges.retain(|sent| !drivers.contains(&origin(sent)));
    exchanges
}

/// Notices of what the suite did for its browsers that virtual users will not do.
pub fn outside_the_browser(direct: &[Exchange], sessions: &[Observed]) -> Vec<String> {
    let sites: HashSet<_> = sessions.iter().flat_map(|session| &session.opened).map(|(_, url)| site(url)).collect();
    let to_app = |sent: &Exchange| {
        let url = Url::parse(&sent.url).ok().filter(|url| sites.contains(&site(url)) && sent.error.is_none())?;
        (!["/status", "/shutdown"].contains(&url.path()))
            .then(|| format!("{} {}", sent.method, masked_path(url.path())))
    };
    let requests = direct.iter().filter_map(to_app).sorted().dedup().take(LISTED_REQUESTS).join(", ");
    let requests = (!requests.is_empty()).then(|| {
        format!(
            "the suite sent {requests} outside the browser; virtual users do not, so what that made must exist for them"
        )
    });
    let cookies = sessions.iter().flat_map(|session| &session.added_cookies).sorted().dedup().map(|name| {
        format!("the suite added the cookie `{name}` from outside the browser; virtual users cannot make a value of their own for it")
    });
    requests.into_iter().chain(cookies).collect()
}
