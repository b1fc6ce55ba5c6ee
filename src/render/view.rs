//! The context that templates get: the session, with what every target would otherwise work out for itself.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::{
    config::Config,
    names::{Namespace, identifier},
    session::{Action, Check, Extraction, Field, Header, Payload, Request, Session, TestCase},
    value::{
        Cut, Extractor, Part, Source, Text, Transform,
        html::{Locator, Pattern},
        json::Step,
        multipart,
    },
};

/// What a script sends in place of a value that nothing explains.
const UNEXPLAINED: &str = "UNEXPLAINED";

/// A text as templates see it. Escapers also take a plain string.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "PiecesOrString")]
pub struct Pieces(Vec<Piece>);

#[derive(Deserialize)]
#[serde(untagged)]
enum PiecesOrString {
    Pieces(Vec<Piece>),
    String(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub literal: Option<String>,
    pub value: Option<Named>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    /// The variable that holds the value after its transforms.
    pub name: String,
    /// The variable that holds it before them. Empty where that is a text of several pieces.
    pub source: String,
    pub from: Pieces,
    pub transforms: Vec<Json>,
}

impl From<PiecesOrString> for Pieces {
    fn from(text: PiecesOrString) -> Self {
        match text {
            PiecesOrString::Pieces(pieces) => Self(pieces),
            PiecesOrString::String(text) => Self(vec![Piece::literal(text)]),
        }
    }
}

impl Pieces {
    pub fn iter(&self) -> std::slice::Iter<'_, Piece> {
        self.0.iter()
    }

    pub fn map_literals(&self, change: impl Fn(&str) -> String) -> Self {
        Self(
            self.iter()
                .map(|piece| Piece { literal: piece.literal.as_deref().map(&change), value: piece.value.clone() })
                .collect(),
        )
    }
}

impl Piece {
    fn literal(text: String) -> Self {
        Self { literal: Some(text), value: None }
    }
}

impl Named {
    pub fn is_form_encoded_only(&self) -> bool {
        !self.source.is_empty() && matches!(self.transforms.as_slice(), [only] if only["kind"] == "form_encode")
    }
}

pub fn context(session: &Session, config: &Config) -> Json {
    let requests = session.test_cases.iter().flat_map(TestCase::requests).collect_vec();
    let variables = requests.iter().flat_map(|request| {
        request
            .generate
            .iter()
            .map(|made| made.variable.as_str())
            .chain(request.extract.iter().map(|found| found.variable.as_str()))
    });
    let columns = session.pools.iter().flat_map(|pool| &pool.columns).map(String::as_str);
    let mut view = View {
        shared_headers: shared_headers(&requests),
        names: Namespace::reserving(
            variables.chain(columns).chain(session.origins.iter().map(|origin| origin.name.as_str())),
        ),
        derived_names: HashMap::new(),
        derived: Vec::new(),
        uses: BTreeSet::new(),
    };
    let mut ids = Namespace::default();
    let several = session.test_cases.len() > 1;
    let cases = session
        .test_cases
        .iter()
        .map(|case| view.test_case(case, ids.claim(&identifier(&case.name, "test")), several))
        .collect_vec();
    let think = config.workload.think.as_millis();
    json!({
        "name": session.name,
        "problems": session.problems,
        "origins": session.origins,
        "trust": session.trust,
        "pools": session.pools,
        "think": { "shortest_ms": think / 2, "longest_ms": think * 3 / 2 },
        "boundary": multipart::BOUNDARY,
        "shared_headers": view.shared_headers.clone().into_iter().map(|header| view.header(header)).collect_vec(),
        "test_cases": cases,
        "uses": view.uses,
    })
}

/// The headers that every request has, each with its most common value, where most requests have that.
fn shared_headers<'a>(requests: &[&'a Request]) -> Vec<&'a Header> {
    let all = requests.iter().flat_map(|request| &request.headers);
    let by_name =
        all.into_group_map_by(|header| &header.name).into_values().filter(|headers| headers.len() == requests.len());
    let most_common = |headers: Vec<&'a Header>| {
        let counts = headers.iter().map(|header| &header.value).counts();
        let best = headers
            .into_iter()
            .filter(|header| header.value.as_literal().is_some())
            .rev()
            .max_by_key(|header| counts[&header.value])?;
        (counts[&best.value] > 1 || requests.len() == 1).then_some(best)
    };
    by_name.filter_map(most_common).sorted_by_key(|header| &header.name).collect()
}

/// An enum as `{kind, value}`, or with its own fields beside `kind`.
fn with_kind(variant: &impl Serialize) -> Json {
    let (kind, content) = match json!(variant) {
        Json::Object(variant) => variant.into_iter().next().unwrap_or_default(),
        name => (name.as_str().unwrap_or_default().to_owned(), json!({})),
    };
    let mut object = if content.is_object() { content } else { json!({ "value": content }) };
    object["kind"] = kind.into();
    object
}

struct View<'a> {
    shared_headers: Vec<&'a Header>,
    names: Namespace,
    derived_names: HashMap<crate::value::Value, String>,
    /// The transformed values met since this was last taken.
    derived: Vec<Named>,
    /// The kinds of transform, extractor, generator and payload met so far.
    uses: BTreeSet<String>,
}

impl View<'_> {
    fn test_case(&mut self, case: &TestCase, id: String, several: bool) -> Json {
        let action = |action: &Action| {
            json!({
                "name": action.name,
                "label": if several { format!("{}: {}", case.name, action.name) } else { action.name.clone() },
                "step": action.step,
                "command": action.command,
                "requests": action.requests.iter().map(|request| self.request(request)).collect_vec(),
            })
        };
        json!({ "name": case.name, "id": id, "actions": case.actions().map(action).collect_vec() })
    }

    fn request(&mut self, request: &Request) -> Json {
        let own_headers = request.headers.iter().filter(|header| !self.shared_headers.contains(header)).collect_vec();
        let mut view = json!({
            "name": request.name,
            "role": request.role,
            "connection": request.connection,
            "method": request.method,
            "statuses": request.statuses,
            "generate": request.generate.iter().map(|made| json!({ "variable": made.variable, "generator": self.kind(&made.generator) })).collect_vec(),
            "url": self.text(&request.url),
            "headers": own_headers.into_iter().map(|header| self.header(header)).collect_vec(),
            "payload": request.payload.as_ref().map(|payload| self.payload(payload)),
            "unexplained": request.texts_sent().into_iter().flat_map(Text::unexplained).unique().collect_vec(),
        });
        view["derive_before"] = self.take_derived();
        let (fields, others): (Vec<_>, Vec<_>) =
            request.extract.iter().partition(|extraction| form_of(extraction).is_some());
        let form = |form: &Locator| {
            let fields = fields
                .iter()
                .filter(|field| form_of(field) == Some(form))
                .map(|field| self.extraction(field))
                .collect_vec();
            json!({ "locator": self.locator(form), "fields": fields })
        };
        view["forms"] = fields.iter().filter_map(|field| form_of(field)).unique().map(form).collect();
        view["extract"] = others.into_iter().map(|extraction| self.extraction(extraction)).collect();
        view["required"] = request
            .extract
            .iter()
            .filter(|extraction| !extraction.optional)
            .map(|extraction| extraction.variable.as_str())
            .collect();
        view["checks"] = request.checks.iter().map(|check| self.check(check)).collect();
        let resources = request.resources.iter();
        view["resources"] = resources
            .map(|file| json!({ "url": self.text(&file.url), "status": file.status, "connection": file.connection }))
            .collect();
        self.uses.extend((!request.resources.is_empty()).then(|| "resources".to_owned()));
        view["derive_after"] = self.take_derived();
        view
    }

    fn take_derived(&mut self) -> Json {
        let derived = std::mem::take(&mut self.derived).into_iter().unique_by(|value| value.name.clone());
        let with_flag = |value: Named| {
            let mut view = json!(value);
            view["form_encoded_only"] = value.is_form_encoded_only().into();
            view
        };
        derived.map(with_flag).collect()
    }

    fn kind(&mut self, variant: &impl Serialize) -> Json {
        let view = with_kind(variant);
        self.uses.extend(view["kind"].as_str().map(str::to_owned));
        view
    }

    fn header(&mut self, header: &Header) -> Json {
        json!({ "name": header.name, "value": self.text(&header.value), "describes_browser": header.describes_browser() })
    }

    fn payload(&mut self, payload: &Payload) -> Json {
        let mut field = |field: &Field| {
            let upload = field.upload.as_ref().map(|upload| {
                json!({ "file_name": self.text(&upload.file_name), "content_type": upload.content_type, "from_file": upload.from_file })
            });
            json!({ "name": self.text(&field.name), "value": self.text(&field.value), "upload": upload })
        };
        let fields = payload.fields().iter().map(&mut field).collect_vec();
        let text = if let Payload::Text(text) | Payload::File(text) = payload { Some(self.text(text)) } else { None };
        json!({ "kind": self.kind(payload)["kind"], "fields": fields, "text": text })
    }

    fn extraction(&mut self, extraction: &Extraction) -> Json {
        let mut extractor = self.kind(&extraction.extractor);
        match &extraction.extractor {
            Extractor::Body(cut) => describe_cut(cut, &mut extractor),
            Extractor::Element { locator, .. } => extractor["locator"] = self.locator(locator),
            Extractor::Json(path) => {
                let step = |step: &Step| match step {
                    Step::Where { key, equals } => json!({ "kind": "where", "key": key, "equals": self.text(equals) }),
                    _ => with_kind(step),
                };
                extractor["steps"] = path.iter().map(step).collect();
                extractor["json_path"] = json!(json_path(path));
            }
            Extractor::Header(_) | Extractor::Url | Extractor::Field { .. } => {}
        }
        json!({ "variable": extraction.variable, "extractor": extractor, "transforms": self.transforms(&extraction.transforms), "optional": extraction.optional })
    }

    fn locator(&mut self, locator: &Locator) -> Json {
        let row = locator.row.as_ref().map(|row| json!({ "css": row.path.iter().join(" "), "path": patterns(&row.path), "text": self.text(&row.text) }));
        json!({ "css": locator.path.iter().join(" "), "path": patterns(&locator.path), "row": row })
    }

    fn check(&mut self, check: &Check) -> Json {
        json!({ "name": check.name, "text": self.text(&check.text), "described": check.text.described(), "decode": self.transforms(&check.decode), "absent": check.absent })
    }

    fn transforms(&mut self, transforms: &[Transform]) -> Vec<Json> {
        let describe = |transform: &Transform| {
            let mut view = self.kind(transform);
            if let Transform::Cut(cut) = transform {
                describe_cut(cut, &mut view);
            }
            view
        };
        transforms.iter().map(describe).collect()
    }

    fn text(&mut self, text: &Text) -> Pieces {
        let piece = |part: &Part| match part {
            Part::Literal(literal) => Piece::literal(literal.clone()),
            Part::Value(value) if matches!(value.source, Source::Unexplained(_)) => {
                Piece::literal(UNEXPLAINED.to_owned())
            }
            Part::Value(value) => Piece { literal: None, value: Some(self.named(value)) },
        };
        Pieces(text.parts().iter().map(piece).collect())
    }

    fn named(&mut self, value: &crate::value::Value) -> Named {
        let source = value.source.name().unwrap_or_default().to_owned();
        let from = match &value.source {
            Source::Text(text) => self.text(text),
            _ if value.transforms.is_empty() => {
                return Named { name: source.clone(), source, from: Pieces(Vec::new()), transforms: Vec::new() };
            }
            plain => self.text(&plain.clone().into()),
        };
        let transforms = self.transforms(&value.transforms);
        let last = transforms.last().and_then(|transform| transform["kind"].as_str()).unwrap_or_default();
        let name = self
            .derived_names
            .entry(value.clone())
            .or_insert_with(|| self.names.claim(&identifier(&format!("{source} {last}"), "text")));
        let named = Named { name: name.clone(), source, from, transforms };
        self.derived.push(named.clone());
        named
    }
}

fn form_of(extraction: &Extraction) -> Option<&Locator> {
    if let Extractor::Field { form, .. } = &extraction.extractor { Some(form) } else { None }
}

fn describe_cut(cut: &Cut, view: &mut Json) {
    view["until"] = with_kind(&cut.until);
    view["pattern"] = cut.pattern().into();
}

fn patterns(path: &[Pattern]) -> Vec<Json> {
    let pattern = |pattern: &Pattern| {
        let tests = pattern.tests.iter().map(with_kind).collect_vec();
        json!({ "tag": pattern.tag, "tests": tests, "has": pattern.has.as_deref().map(|inner| patterns(std::slice::from_ref(inner)).remove(0)) })
    };
    path.iter().map(pattern).collect()
}

/// `None` where the path picks a row by the user's data, which must not be pasted into an expression.
fn json_path(path: &[Step]) -> Option<String> {
    let step = |step: &Step| match step {
        Step::Key(key) if key.contains(['\'', '\\', ';', ',']) => None,
        Step::Key(key) => Some(format!("['{key}']")),
        Step::Index(index) => Some(format!("[{index}]")),
        Step::Where { .. } => None,
    };
    std::iter::once(Some("$".to_owned())).chain(path.iter().map(step)).collect()
}
