//! A test case step by step: what the user did and saw, and a waterfall of what the browser sent.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use itertools::Itertools;
use serde_json::{Value as Json, json};
use url::Url;

use super::{
    secrets::{hide, is_secret},
    traffic::{Traced, trace},
};
use crate::{
    correlate::causes,
    recording::{Bodies, BodyId, Provider, Recording, Step},
    results::Mask,
    scope::action_label,
    session::{Action, Session, TestCase},
};

/// Over the whole report, so that it stays quick to open.
const MOST_PICTURE_BYTES: usize = 24 << 20;
const MOST_ROWS: usize = 20_000;
const LONGEST_TYPED_TEXT: usize = 200;

pub struct Journeys<'a> {
    session: &'a Session,
    bodies: &'a Bodies,
    mask: &'a Mask,
    picture_bytes: usize,
    rows: usize,
    shown: HashSet<&'a BodyId>,
    pub pictures_left_out: usize,
}

impl<'a> Journeys<'a> {
    pub fn new(session: &'a Session, bodies: &'a Bodies, mask: &'a Mask) -> Self {
        Self { session, bodies, mask, picture_bytes: 0, rows: 0, shown: HashSet::new(), pictures_left_out: 0 }
    }

    pub fn actions(&mut self, case: &TestCase, replay: Option<&'a Recording>) -> Vec<Json> {
        let steps = replay.map_or(&[][..], |replay| &replay.steps);
        let causes = causes(case, steps);
        let traffic = replay.map(|replay| trace(self.session, case, replay)).unwrap_or_default();
        let traffic = traffic.iter().into_group_map_by(|traced| traced.action);
        let mut told = 0;
        let action = |(at, action): (usize, &Action)| {
            // What was typed before the step belongs to it, and so does what was seen before the user went on.
            let going_on = |cause: usize| {
                steps[cause + 1..].iter().position(|step| step.interacts).map(|offset| cause + 1 + offset)
            };
            let end = causes[at].map_or(told, |cause| going_on(cause).unwrap_or(steps.len())).max(told);
            let own = &steps[std::mem::replace(&mut told, end)..end];
            let checks =
                action.requests.iter().flat_map(|request| request.checks.iter().map(move |check| (request, check)));
            json!({
                "label": action_label(self.session, case, action),
                "pass": action.pass.map(|pass| pass.number + 1),
                "think_seconds": action.think.map(|think| think.as_secs_f64()),
                "steps": own.iter().map(|step| self.step(step)).collect_vec(),
                "picture": own.iter().rev().find_map(|step| step.screenshot.as_ref()).and_then(|id| self.picture(id)),
                "waterfall": self.waterfall(traffic.get(&at).map_or(&[], Vec::as_slice)),
                "checks": checks.map(|(request, check)| {
                    json!({ "request": request.name, "name": check.name, "absent": check.absent, "text": check.text.described() })
                }).collect_vec(),
            })
        };
        case.actions().enumerate().map(action).collect()
    }

    fn step(&self, step: &Step) -> Json {
        let typed =
            step.entry.as_ref().map(|entry| match entry.pieces.iter().any(|piece| piece.from == Provider::Page) {
                _ if is_secret(entry) => "***".to_owned(),
                true => "(a value from the page)".to_owned(),
                false => format!("{:.LONGEST_TYPED_TEXT$}", hide(self.mask, &entry.text())),
            });
        json!({ "number": step.number, "label": step.label, "typed": typed })
    }

    /// Each picture is shown where it first appears.
    fn picture(&mut self, id: &'a BodyId) -> Option<String> {
        let content = self.bodies.get(Some(id));
        let kinds = [(&b"\x89PNG"[..], "png"), (b"\xff\xd8", "jpeg"), (b"RIFF", "webp")];
        let (_, kind) =
            kinds.into_iter().find(|(start, _)| content.starts_with(start)).filter(|_| self.shown.insert(id))?;
        self.picture_bytes += content.len();
        self.pictures_left_out += usize::from(self.picture_bytes > MOST_PICTURE_BYTES);
        (self.picture_bytes <= MOST_PICTURE_BYTES)
            .then(|| format!("data:image/{kind};base64,{}", BASE64_STANDARD.encode(content)))
    }

    fn waterfall(&mut self, traffic: &[&Traced]) -> Json {
        self.rows += traffic.len();
        let end_of = |traced: &Traced| traced.exchange.ended.unwrap_or_default().max(traced.exchange.started);
        let start = traffic.iter().map(|traced| traced.exchange.started).min().unwrap_or_default();
        let span = traffic.iter().map(|traced| end_of(traced).saturating_sub(start)).max().unwrap_or_default().max(1);
        let percent = |time: i64| format!("{:.1}", time as f64 * 100.0 / span as f64);
        let row = |traced: &&Traced| {
            let (exchange, took) = (traced.exchange, end_of(traced).saturating_sub(traced.exchange.started));
            let address = || {
                let url = Url::parse(&exchange.url).ok();
                let address =
                    url.map(|url| format!("{}{}", url.origin().ascii_serialization(), hide(self.mask, url.path())));
                format!("{} {}", exchange.method, address.unwrap_or_default())
            };
            json!({
                "name": traced.name.clone().unwrap_or_else(address),
                "fate": traced.fate,
                "status": exchange.response.as_ref().map(|response| response.status),
                "ms": exchange.ended.map(|_| took / 1000),
                "left": percent(exchange.started.saturating_sub(start)),
                "width": percent(took),
            })
        };
        let rows = traffic.iter().filter(|_| self.rows <= MOST_ROWS).map(row).collect_vec();
        json!({ "ms": span / 1000, "requests": traffic.len(), "rows": rows })
    }
}
