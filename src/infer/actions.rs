//! Cuts traffic into actions, at its pages and its pauses.

use std::collections::HashSet;

use itertools::Itertools;
use url::Url;

use super::{
    binding::Binder,
    fields,
    page::{Candidate, Page},
};
use crate::{
    data::Pool,
    names::{masked_path, site, split_words},
    recording::{Bodies, Entry, EntryKind, EntryPiece, Exchange, Provider, Query, Recording, Response, Step, Time},
    script::Strategy,
    value::Reply,
};

/// A page that has been quiet for this long is waiting for its user. In microseconds, like the next two.
const PAUSE: Time = 500_000;
/// A navigation this soon after a call that wrote is the page's own doing.
const FOLLOW_UP: Time = 250_000;
/// A request that stays open for longer is a long poll, which keeps nobody waiting.
const LONG_POLL: Time = 10_000_000;

/// Beside a password, a field that is called so was typed too, although no page shows its control.
const ACCOUNT_WORDS: [&str; 5] = ["user", "username", "login", "email", "account"];

/// A moment at which an action is known to begin.
pub struct Mark {
    pub time: Time,
    pub name: Option<String>,
    /// Whether all that follows, up to the next mark, is this one action.
    pub is_binding: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pauses {
    /// They become think times.
    OfAPerson,
    OfAProgram,
}

struct Action {
    step: Step,
    /// The values in its address, and the text of the link that led there.
    choosers: Vec<String>,
    candidates: Vec<Candidate>,
    ended: Time,
    is_bound: bool,
}

struct Cutter<'a> {
    marks: std::iter::Peekable<std::slice::Iter<'a, Mark>>,
    page: Page,
    actions: Vec<Action>,
    /// Where redirects have led that were not followed yet.
    redirects: HashSet<Url>,
    /// When the latest call that wrote was answered.
    written: Option<Time>,
    /// The values that have been sent, by name.
    seen: HashSet<(String, String)>,
}

/// Gives a recording its steps, its site and its data row. The app is at the given URL if the traffic has its origin,
/// and else where the first page or request went.
pub fn add_steps(
    recording: &mut Recording,
    marks: &[Mark],
    pauses: Pauses,
    (pool, app): (&Pool, Option<&Url>),
    bodies: &mut Bodies,
) {
    let with_urls =
        recording.exchanges.iter().filter_map(|sent| Some((sent, Url::parse(&sent.url).ok()?))).collect_vec();
    let named = with_urls.iter().find(|(_, url)| app.is_some_and(|app| app.origin() == url.origin()));
    let first = named.or(with_urls.iter().find(|(sent, _)| sent.headers.is_navigation())).or(with_urls.first());
    let Some((_, first)) = first else { return };
    recording.opened = vec![first.clone()];
    let mut cutter = Cutter {
        marks: marks.iter().peekable(),
        page: Page::default(),
        actions: Vec::new(),
        redirects: HashSet::new(),
        written: None,
        seen: HashSet::new(),
    };
    let mut sites = HashSet::from([site(first)]);
    for (exchange, url) in &with_urls {
        let is_page = exchange.headers.is_navigation() && !cutter.is_frame(exchange, url);
        sites.extend(is_page.then(|| site(url)));
        // Trackers and advertisements would fill every pause.
        if sites.contains(&site(url)) {
            cutter.add(exchange, url, is_page, bodies);
        }
    }
    let actions = cutter.actions;
    let mut binder = Binder::new(pool, actions.iter().flat_map(|action| &action.candidates).map(|found| &found.entry));
    let next_starts = actions.iter().skip(1).map(|next| Some(next.step.started)).chain([None]).collect_vec();
    for (number, (Action { mut step, choosers, candidates, ended, .. }, next)) in
        (1..).zip(actions.into_iter().zip(next_starts))
    {
        for Candidate { mut entry, is_sure } in candidates {
            if binder.bind(&mut entry) || is_sure {
                let (command, label) = ("type".to_owned(), format!("type {}", entry.field));
                let entry = Some(entry);
                recording.steps.push(Step { number, command, label, started: step.started, entry, ..Step::default() });
            }
        }
        step.number = number;
        step.columns = choosers.iter().flat_map(|text| binder.columns_in(text)).unique().collect();
        step.label = binder.without_data(&step.label);
        step.pause_ms = next.filter(|_| pauses == Pauses::OfAPerson).map(|next| (next - ended).max(0) as u64 / 1000);
        recording.steps.push(step);
    }
    binder.finish(recording);
}

impl Cutter<'_> {
    fn is_frame(&self, exchange: &Exchange, url: &Url) -> bool {
        exchange.headers.is_for_a_window().map_or_else(|| self.page.frames(url), |is_window| !is_window)
    }

    fn add(&mut self, exchange: &Exchange, url: &Url, is_page: bool, bodies: &mut Bodies) {
        let Some((response, ended)) = exchange.response.as_ref().zip(exchange.ended) else { return };
        if response.headers.is_stream() {
            return;
        }
        let is_file = is_file(exchange, response);
        let is_hop = self.redirects.remove(url);
        let writes = crate::value::writes(&exchange.method);
        let link = self.page.link_to(url).filter(|_| !writes && !is_hop).map(str::to_owned);
        let is_entered = !is_file && !is_hop && link.is_none();
        let mut candidates = if is_entered { self.candidates(exchange, url, writes, bodies) } else { Vec::new() };

        let since = |time: Time| exchange.started - time;
        let mark = std::iter::from_fn(|| self.marks.next_if(|mark| mark.time <= exchange.started)).last();
        let begins = self.actions.last().is_none_or(|action| match mark {
            Some(mark) if mark.is_binding => true,
            _ if action.is_bound || is_hop => false,
            Some(_) => true,
            None if candidates.iter().any(|found| found.is_sure) && (writes || is_page) => true,
            None if is_page => self.written.is_none_or(|written| since(written) > FOLLOW_UP),
            None => !is_file && since(action.ended) >= PAUSE,
        });
        if begins {
            let submits = writes || candidates.iter().any(|found| found.is_sure);
            self.actions.push(Action::new(exchange, url, mark, link, (is_page, submits)));
        }
        if let Some(action) = self.actions.last_mut() {
            action.candidates.append(&mut candidates);
            action.ended =
                action.ended.max(if ended - exchange.started > LONG_POLL && !is_page && !writes { 0 } else { ended });
        }

        if response.is_redirect() {
            let target = response.headers.get("location").and_then(|location| url.join(location).ok());
            self.redirects.extend(target.map(|mut target| {
                target.set_fragment(None);
                target
            }));
        } else if !is_file && response.body.is_some() {
            if is_page {
                (self.page, self.written) = (Page::default(), None);
            }
            let body = bodies.get(response.body.as_ref());
            self.page.add(&Reply::new(url.clone(), response.status, response.headers.clone(), body));
        }
        if writes && !is_page && begins {
            self.written = Some(ended);
        }
    }

    fn candidates(&mut self, exchange: &Exchange, url: &Url, writes: bool, bodies: &mut Bodies) -> Vec<Candidate> {
        let has_credentials = exchange.headers.get("authorization").is_some();
        let sent = fields::of(exchange, url, &bodies.get(exchange.body.as_ref()));
        let candidate = |mut field: fields::Field| {
            if let Some(content) = field.file.take() {
                let pieces = vec![EntryPiece { text: field.text, from: Provider::Script }];
                let entry = Entry { field: field.name, kind: EntryKind::File(bodies.add(content.into())), pieces };
                return Some(Candidate { entry, is_sure: true });
            }
            let key = (field.name.clone(), field.text.clone());
            let found = self.page.candidate(field, writes || has_credentials)?;
            // Pages repeat what was entered in their calls. A form that is filled in again is entered again.
            (self.seen.insert(key) || (found.is_sure && exchange.headers.is_navigation())).then_some(found)
        };
        let mut found = sent.into_iter().filter_map(candidate).collect_vec();
        if found.iter().any(|found| found.entry.kind == EntryKind::Password) {
            let names_account = |found: &&mut Candidate| {
                split_words(&found.entry.field).last().is_some_and(|word| ACCOUNT_WORDS.contains(&word.as_str()))
            };
            found.iter_mut().filter(names_account).for_each(|found| found.is_sure = true);
        }
        found
    }
}

impl Action {
    fn new(
        first: &Exchange,
        url: &Url,
        mark: Option<&Mark>,
        link: Option<String>,
        (is_page, submits): (bool, bool),
    ) -> Self {
        let command = match (&link, is_page, submits) {
            (Some(_), ..) => "click",
            (None, _, true) => "submit",
            (None, true, false) => "open",
            (None, false, false) => "load",
        };
        let named = mark.and_then(|mark| mark.name.clone());
        let segments = url.path_segments().into_iter().flatten();
        let in_address = segments.map(|segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy());
        let in_address = in_address.chain(url.query_pairs().map(|(_, value)| value)).map(String::from);
        let choosers = link.iter().flat_map(|text| in_address.clone().chain([text.clone()])).collect();
        let step = Step {
            command: command.to_owned(),
            label: named.unwrap_or_else(|| format!("{command} {}", masked_path(url.path()))),
            started: first.started,
            interacts: true,
            element: link.map(|text| Query { strategy: Strategy::LinkText, text }),
            ..Step::default()
        };
        let is_bound = mark.is_some_and(|mark| mark.is_binding);
        Self { step, choosers, candidates: Vec::new(), ended: first.started, is_bound }
    }
}

/// Whether the browser fetched it to draw the page.
fn is_file(exchange: &Exchange, response: &Response) -> bool {
    let media_type = response.headers.media_type();
    let looks_static = response.headers.is_media() || media_type.ends_with("script") || media_type == "text/css";
    exchange.method == "GET"
        && !exchange.headers.is_navigation()
        && exchange.headers.get("sec-fetch-dest").map_or(looks_static, |destination| destination != "empty")
}
