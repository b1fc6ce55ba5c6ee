//! `report.html`: one page about a conversion, which needs no script and no network.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{journey::Journeys, secrets};
use crate::{
    Result,
    correlate::{Notes, is_token},
    recording::{Bodies, Recording},
    results::{Mask, names_a_secret},
    session::{Request, Session, TestCase, words::describe},
};

const GENERATOR: &str = r#"<meta name="generator" content="loadsmith">"#;
const LONGEST_SHOWN_ID: usize = 12;

pub struct Conversion<'a> {
    /// What `convert --json` prints.
    pub summary: Json,
    /// `environments.json`, or null.
    pub environments: Json,
    pub session: &'a Session,
    /// For each test case of the session.
    pub notes: &'a [Notes],
    pub tests: &'a [Vec<Recording>],
    pub bodies: &'a Bodies,
}

pub fn is_generated(page: &[u8]) -> bool {
    memchr::memmem::find(page, GENERATOR.as_bytes()).is_some()
}

impl Conversion<'_> {
    pub fn html(&self) -> Result<String> {
        let passwords = self.tests.iter().flatten().flat_map(secrets::passwords).collect_vec();
        let mask = Mask::new(passwords.iter().map(String::as_str));
        let mut journeys = Journeys::new(self.session, self.bodies, &mask);
        let case = |(index, case): (usize, &TestCase)| {
            // The last replay is the one that takes pictures.
            let replay = self.tests.iter().flatten().rfind(|replay| replay.test == case.name);
            let mut summary = self.summary["test_cases"][index].clone();
            for part in ["notices", "unchecked", "differences"] {
                summary[part] = without_passwords(&summary[part], &mask);
            }
            json!({
                "name": case.name,
                "weight": case.weight,
                "summary": summary,
                "actions": journeys.actions(case, replay),
                "variables": variables(case, self.notes.get(index), &summary["evidence"]),
            })
        };
        let cases = self.session.test_cases.iter().enumerate().map(case).collect_vec();
        // A problem may quote where the app led.
        let problem = |problem: &Json| {
            let message = mask.apply(problem["message"].as_str().unwrap_or_default());
            json!({ "message": message, "help": without_passwords(&problem["help"], &mask) })
        };
        let context = json!({
            "generator": GENERATOR,
            "name": self.session.name,
            "origins": self.session.origins,
            "standing": self.summary["standing"],
            "problems": self.summary["problems"].as_array().into_iter().flatten().map(problem).collect_vec(),
            "divergences": self.summary["divergences"],
            "notices": self.summary["notices"],
            "changes": self.summary["changes"],
            "scripts": self.summary["scripts"],
            "environments": self.environments["environments"],
            "pictures_left_out": journeys.pictures_left_out,
            "cases": cases,
        });
        super::render(include_str!("conversion.html.tera"), context)
    }
}

/// The names of requests that were left out are not the session's, so a password in their path is still there.
fn without_passwords(json: &Json, mask: &Mask) -> Json {
    let key = |key: &String| if key.contains('/') { mask.apply_to_known(key) } else { key.clone() };
    match json {
        Json::String(text) => mask.apply_to_known(text).into(),
        Json::Array(items) => items.iter().map(|item| without_passwords(item, mask)).collect(),
        Json::Object(members) => {
            members.iter().map(|(name, member)| (key(name), without_passwords(member, mask))).collect()
        }
        other => other.clone(),
    }
}

/// `reasons` says, by `variable`, `why` each is one.
fn variables(case: &TestCase, notes: Option<&Notes>, reasons: &Json) -> Vec<Json> {
    let reasons = reasons.as_array().into_iter().flatten();
    let why: HashMap<_, _> =
        reasons.filter_map(|reason| Some((reason["variable"].as_str()?, &reason["why"]))).collect();
    let read =
        case.requests().flat_map(|request| request.variables_read().into_iter().map(|name| (name, &request.name)));
    let uses = read.unique().into_group_map();
    let row = |request: &Request, name: &String, source: String, transforms: Vec<String>, is_id: bool| {
        let values = notes.and_then(|notes| notes.evidence.get(name)).map_or(&[][..], |evidence| &evidence.values);
        let shown = |value: &String| match is_id
            && value.len() <= LONGEST_SHOWN_ID
            && !is_token(value)
            && !names_a_secret(name)
        {
            true => value.clone(),
            false => format!("*** ({} characters)", value.chars().count()),
        };
        json!({
            "name": name,
            "request": request.name,
            "source": source,
            "transforms": transforms,
            "uses": uses.get(name).map_or(&[][..], Vec::as_slice),
            "why": why.get(name.as_str()),
            "values": values.iter().map(shown).dedup().collect_vec(),
            "differs": !values.iter().all_equal(),
        })
    };
    let of_request = |request: &Request| {
        let made = request.generate.iter().map(|made| {
            row(request, &made.variable, format!("made: {}", describe(&made.generator)), Vec::new(), false)
        });
        let found = request.extract.iter().map(|found| {
            row(
                request,
                &found.variable,
                describe(&found.extractor),
                found.transforms.iter().map(describe).collect(),
                found.own_object,
            )
        });
        made.chain(found).collect_vec()
    };
    case.requests().flat_map(of_request).unique_by(|row| row["name"].to_string()).collect()
}
