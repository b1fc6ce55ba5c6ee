//! A request as templates see it.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Named, Piece, Pieces, dialects};
use crate::{
    names::{Namespace, identifier},
    session::{Check, Extraction, Field, Generated, Header, Payload, Poll, Request, Stream, StreamAct},
    value::{
        Cut, Extractor, Generator, Part, Source, Text, Transform,
        html::{Locator, Pattern, Test},
        json::Step,
    },
};

/// What a script sends in place of a value that nothing explains.
const UNEXPLAINED: &str = "UNEXPLAINED";

/// The headers that every request has, each with its most common value, where most requests have that.
fn shared_headers<'a>(requests: &[&'a Request]) -> Vec<&'a Header> {
    let requests = requests.iter().filter(|request| request.stream.is_none()).collect_vec();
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

pub struct View<'a> {
    pub shared_headers: Vec<&'a Header>,
    names: Namespace,
    derived_names: HashMap<crate::value::Value, String>,
    /// The transformed values met since this was last taken.
    derived: Vec<Named>,
    /// The kinds of transform, extractor, generator and payload met so far.
    pub uses: BTreeSet<String>,
    /// The names of the transformed values met since this was last taken.
    pub derived_variables: Vec<String>,
    polls: usize,
}

impl<'a> View<'a> {
    pub fn new(requests: &[&'a Request], names: Namespace) -> Self {
        let shared_headers = shared_headers(requests);
        Self {
            shared_headers,
            names,
            derived_names: HashMap::new(),
            derived: Vec::new(),
            uses: BTreeSet::new(),
            derived_variables: Vec::new(),
            polls: 0,
        }
    }

    pub fn request(&mut self, request: &Request) -> Json {
        let earlier_uses = std::mem::take(&mut self.uses);
        let own_headers = request
            .headers
            .iter()
            .filter(|header| request.stream.is_some() || !self.shared_headers.contains(header))
            .collect_vec();
        let mut view = json!({
            "name": request.name,
            "role": request.role,
            "connection": request.connection,
            "method": request.method,
            "statuses": request.statuses,
            "deep": request.deep,
            "generate": request.generate.iter().map(|made| self.generated(made)).collect_vec(),
            "url": self.text(&request.url),
            "headers": own_headers.into_iter().map(|header| self.header(header)).collect_vec(),
            "payload": request.payload.as_ref().map(|payload| self.payload(payload)),
            "charset": request.charset.map(dialects::charset),
            "reply_charset": request.reply_charset.map(dialects::charset),
            "cookies": request.cookies.iter().map(|cookie| self.header(cookie)).collect_vec(),
            "basic": request.basic_credentials().map(|value| self.text(value)),
            "poll": request.poll.as_ref().map(|poll| self.poll(poll)),
            "stream": request.stream.as_ref().map(|stream| self.stream(stream)),
            "ends_streams": request.ends_streams,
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
        self.uses.extend(request.charset.or(request.reply_charset).map(|_| "charset".to_owned()));
        view["uses"] = json!(self.uses);
        self.uses.extend(earlier_uses);
        view
    }

    fn generated(&mut self, made: &Generated) -> Json {
        let mut generator = self.kind(&made.generator);
        if let Generator::Date(date) = &made.generator {
            let is_far =
                date.shift_seconds != 0 || date.pieces().any(|piece| ["%a", "%b", "%-m", "%-d"].contains(&piece));
            self.uses.extend(is_far.then(|| "far_date".to_owned()));
            generator["pieces"] = date.pieces().collect();
            generator["java"] = dialects::java_date(date).into();
        }
        json!({ "variable": made.variable, "generator": generator })
    }

    fn poll(&mut self, poll: &Poll) -> Json {
        self.polls += 1;
        let mut view = json!(poll);
        view["number"] = self.polls.into();
        view["longest_seconds"] = Poll::LONGEST_SECONDS.into();
        view
    }

    fn stream(&mut self, stream: &Stream) -> Json {
        self.uses.insert("streams".to_owned());
        let mut view = self.kind(&stream.act);
        view["number"] = stream.number.into();
        if let StreamAct::Receive { marks } = &stream.act {
            view["marks"] = marks.iter().map(|mark| json!(self.text(mark))).collect();
        }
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

    pub fn header(&mut self, header: &Header) -> Json {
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
            Extractor::Header(_) | Extractor::Headers(_) | Extractor::Url | Extractor::Field { .. } => {}
        }
        json!({
            "variable": extraction.variable,
            "extractor": extractor,
            "transforms": self.transforms(&extraction.transforms),
            "optional": extraction.optional,
            "long": extraction.long,
        })
    }

    fn locator(&mut self, locator: &Locator) -> Json {
        let row = locator.row.as_ref().map(|row| {
            let text = self.text(&row.text);
            json!({ "css": row.path.iter().join(" "), "path": patterns(&row.path), "text": text })
        });
        json!({ "css": locator.path.iter().join(" "), "path": patterns(&locator.path), "row": row, "last": locator.last })
    }

    fn check(&mut self, check: &Check) -> Json {
        json!({
            "name": check.name,
            "text": self.text(&check.text),
            "described": check.text.described(),
            "decode": self.transforms(&check.decode),
            "absent": check.absent,
        })
    }

    fn transforms(&mut self, transforms: &[Transform]) -> Vec<Json> {
        let describe = |transform: &Transform| {
            let mut view = self.kind(transform);
            match transform {
                Transform::Cut(cut) => describe_cut(cut, &mut view),
                Transform::FormEncodeIn(charset) => view["charset"] = dialects::charset(*charset),
                _ => {}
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
        self.derived_variables.push(named.name.clone());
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
    let test = |test: &Test| {
        let (name, value) = match test {
            Test::Class(class) => ("class", class.as_str()),
            Test::Has(name) => (name.as_str(), ""),
            Test::Equals(name, value) | Test::Contains(name, value) => (name.as_str(), value.as_str()),
        };
        json!({ "kind": with_kind(test)["kind"], "name": name, "value": value })
    };
    let pattern = |pattern: &Pattern| {
        let tests = pattern.tests.iter().map(test).collect_vec();
        json!({
            "tag": pattern.tag,
            "tests": tests,
            "has": pattern.has.as_deref().map(|inner| patterns(std::slice::from_ref(inner)).remove(0)),
        })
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
