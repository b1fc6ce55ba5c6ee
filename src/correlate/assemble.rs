//! Puts a test case together: files go with their pages, requests with their actions, and variables get names.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::{
    Correlator, Data, Evidence, Notes,
    entries::Entries,
    shapes::{is_number, stems},
    traffic::Aligned,
    variables::{self, Definition, Variables},
};
use crate::{
    names::{Namespace, identifier},
    recording,
    session::{Action, Extraction, Generated, Header, Payload, Request, Resource, Step, TestCase},
    value::{Extractor, Generator, LONG_VALUE, Miss, Reply, Text, TimeFormat},
};

/// As many as a browser opens to one origin.
const CONNECTIONS: usize = 6;

const NO_SOURCE: &str = "left out: a static file whose URL differs between the replays, with no source";

pub struct Draft<'a> {
    replay: &'a recording::Recording,
    traffic: &'a [Aligned<'a>],
    entries: &'a Entries,
    /// By position in the aligned traffic.
    requests: BTreeMap<usize, Request>,
    variables: Variables,
    notes: Notes,
}

impl<'a> Correlator<'a> {
    pub(super) fn draft(mut self) -> (Draft<'a>, Data) {
        let mut requests = self.requests();
        self.add_checks(&mut requests);
        let idle = self.add_flows(&mut requests);
        let requests = requests.into_iter().enumerate().filter(|(at, _)| !idle.contains(at)).collect();
        (
            Draft {
                replay: &self.replays[0],
                traffic: self.traffic,
                entries: self.entries,
                requests,
                variables: self.variables,
                notes: self.notes,
            },
            self.data,
        )
    }
}

impl Draft<'_> {
    pub fn assemble(mut self, names: Namespace) -> (TestCase, Notes) {
        let carriers = self.attach_files();
        self.define_variables(&carriers, names);
        let texts = self.requests.values().flat_map(Request::texts_sent);
        self.notes.unexplained = texts.flat_map(Text::unexplained).unique().map(str::to_owned).collect();
        (TestCase::new(self.replay.test.clone(), self.actions()), self.notes)
    }

    fn sources_of(&self, text: &Text) -> Vec<usize> {
        self.variables.used_by(text).filter_map(|variable| variable.definition.response()).collect()
    }

    /// Makes each file a resource of the request that led to it. Returns that request for each file.
    fn attach_files(&mut self) -> HashMap<usize, usize> {
        let texts =
            self.requests.values().flat_map(|request| request.texts_sent().into_iter().chain(request.texts_after()));
        let suppliers: HashSet<_> = texts.flat_map(|text| self.sources_of(text)).collect();
        let mut carriers = HashMap::new();
        let mut latest: Option<usize> = None;
        let (mut browser_headers, mut credentials) = (Vec::new(), None);
        for (at, aligned) in self.traffic.iter().enumerate() {
            let Some(request) = self.requests.get(&at).filter(|request| request.stream.is_none()) else { continue };
            if aligned.is_primary() {
                browser_headers = request.headers.iter().filter(|header| header.describes_browser()).cloned().collect();
                let basic = request
                    .basic_credentials()
                    .map(|value| Header { name: "Authorization".to_owned(), value: value.clone() });
                credentials = basic.map(|header| (request.url.origin().map(str::to_owned), header));
                latest = Some(at);
                continue;
            }
            if request.url.unexplained().next().is_some() && !suppliers.contains(&at) {
                self.notes.differs(NO_SOURCE, request.name.clone(), 1);
                self.requests.remove(&at);
                continue;
            }
            let of_this_action = |earlier: &usize| self.traffic[*earlier].step >= aligned.step;
            // When a browser gets round to an icon or a lazy image is a race, and the page is what caused it.
            let file_name = aligned.first().reply.url.path().rsplit('/').next().unwrap_or_default();
            let referrer = aligned.first().exchange.headers.get("referer").unwrap_or_default();
            let is_from_style_sheet = referrer.split('?').next().is_some_and(|path| path.ends_with(".css"));
            let names_it = |page: &usize| {
                file_name == "favicon.ico"
                    || (file_name.contains('.') && self.traffic[*page].first().reply.open().text().contains(file_name))
                    || is_from_style_sheet
            };
            let carrier = aligned
                .page
                .filter(|page| of_this_action(page) || names_it(page))
                .or(latest.filter(of_this_action))
                .filter(|_| !suppliers.contains(&at));
            let Some(carrier) =
                carrier.map(|carrier| self.sources_of(&request.url).into_iter().fold(carrier, usize::max))
            else {
                let accept = Header { name: "Accept".to_owned(), value: Text::literal("*/*") };
                let basic = credentials.clone().filter(|(origin, _)| origin.as_deref() == request.url.origin());
                self.requests.entry(at).and_modify(|request| {
                    request.headers = std::iter::once(accept)
                        .chain(browser_headers.clone())
                        .chain(basic.map(|(_, header)| header))
                        .collect()
                });
                latest = Some(at);
                continue;
            };
            let resource =
                Resource { url: request.url.clone(), status: request.statuses[0], connection: request.connection };
            self.requests.remove(&at);
            self.requests.entry(carrier).and_modify(|request| request.resources.push(resource));
            carriers.insert(at, carrier);
        }
        self.requests.values_mut().for_each(number_connections);
        carriers
    }

    fn define_variables(&mut self, carriers: &HashMap<usize, usize>, mut names: Namespace) {
        let mut required = HashSet::new();
        let mut named: HashMap<usize, String> = HashMap::new();
        let mut clocks = HashMap::new();
        let mut shallow: Option<(usize, Option<Reply>)> = None;
        let mut in_order = Vec::new();
        let mut users: HashMap<usize, Vec<usize>> = HashMap::new();
        for (&at, request) in &self.requests {
            let fields = request.payload.iter().flat_map(Payload::fields).map(|field| &field.value);
            let droppable = fields.filter(|value| self.variables.used_by(value).all(|variable| variable.droppable));
            let may_be_absent: HashSet<_> =
                droppable.chain(request.resources.iter().map(|file| &file.url)).map(std::ptr::from_ref).collect();
            for text in request.texts_sent().into_iter().chain(request.texts_after()) {
                if !may_be_absent.contains(&std::ptr::from_ref(text)) {
                    required.extend(variables::indexes(text));
                }
                in_order.extend(variables::indexes(text));
                variables::indexes(text).for_each(|index| users.entry(index).or_default().push(at));
            }
            in_order.extend(request.poll.iter().filter_map(|poll| poll.variable.as_ref()?.parse::<usize>().ok()));
        }
        let in_order = in_order.into_iter().unique().collect_vec();
        for &index in &in_order {
            let variable = &self.variables.all[index];
            let name = match &variable.definition {
                // Each use reads the clock again, so one name serves them all.
                Definition::Generated(at, Generator::Time(format))
                    if users[&index].iter().all(|user| user == at || carriers.contains_key(at)) =>
                {
                    clocks.entry(*format).or_insert_with(|| names.claim(clock_name(*format))).clone()
                }
                _ => names.claim(&variable_name(&variable.key)),
            };
            named.insert(index, name.clone());
            match variable.definition.clone() {
                Definition::Generated(at, generator) => {
                    let generated = Generated { variable: name, generator, guessed_at: variable.guessed_at.clone() };
                    let request = self
                        .requests
                        .get_mut(carriers.get(&at).unwrap_or(&at))
                        .filter(|request| !request.generate.contains(&generated));
                    request.into_iter().for_each(|request| request.generate.push(generated.clone()));
                }
                Definition::Counter { first, start } => {
                    let steps = users[&index].iter().dedup().map(|&at| (at, Generator::Step(1)));
                    for (at, generator) in std::iter::once((first, Generator::Number(start - 1))).chain(steps) {
                        let generated = Generated { variable: name.clone(), generator, guessed_at: None };
                        self.requests.entry(at).and_modify(|request| request.generate.push(generated));
                    }
                }
                Definition::Extracted(explanation) => {
                    let extraction = Extraction {
                        variable: name.clone(),
                        extractor: explanation.extractor.clone(),
                        transforms: explanation.transforms.clone(),
                        optional: !required.contains(&index),
                        long: variable.values.iter().any(|value| value.len() > LONG_VALUE),
                        own_object: variable.own_object,
                        equals_column: variable.equals_column.clone(),
                    };
                    let matters = !extraction.optional || variable.droppable;
                    if shallow.as_ref().is_none_or(|(at, _)| *at != explanation.at) {
                        shallow = Some((explanation.at, self.traffic[explanation.at].first().reply.open().shallow()));
                    }
                    let start = shallow.as_ref().and_then(|(_, start)| start.as_ref());
                    let is_deep =
                        matters && start.is_some_and(|start| !self.gives(start, &extraction, &variable.values[0]));
                    if let Some(request) = self.requests.get_mut(&explanation.at) {
                        request.deep.extend(is_deep.then(|| name.clone()));
                        request.extract.push(extraction);
                    }
                    self.notes.evidence.insert(name, Evidence { explanation, values: variable.values.clone() });
                }
            }
        }
        let rename = |index: &str| index.parse().ok().and_then(|index| named.get(&index)).cloned().unwrap_or_default();
        for (at, request) in &mut self.requests {
            if !self.traffic[*at].first().is_message() {
                request.name = final_name(request);
            }
            if !request.extract.is_empty() || request.checks.iter().any(|check| !check.absent) {
                request.reply_charset = self.traffic[*at].first().reply.open().charset();
            }
            request.poll.iter_mut().flat_map(|poll| &mut poll.variable).for_each(|name| *name = rename(name));
            request.texts_sent_mut().into_iter().for_each(|text| text.rename_variables(&rename));
            let after = request
                .checks
                .iter_mut()
                .map(|check| &mut check.text)
                .chain(request.resources.iter_mut().map(|file| &mut file.url));
            after.for_each(|text| text.rename_variables(&rename));
        }
        let name_at =
            |at: &usize| self.requests.get(carriers.get(at).unwrap_or(at)).map(|request| request.name.clone());
        let reason = |index: &usize| {
            let used_by = users.get(index).into_iter().flatten().filter_map(name_at).unique().collect();
            self.variables.all[*index].reason(&named[index], used_by, &|at| name_at(&at).unwrap_or_default())
        };
        self.notes.reasons = in_order.iter().map(reason).unique_by(|reason| reason.variable.clone()).collect();
    }

    fn gives(&self, reply: &Reply, extraction: &Extraction, value: &str) -> bool {
        let found = extraction
            .read(reply, &self.entries.row(0))
            .or_else(|miss| (miss == Miss::Value).then(String::new).ok_or(miss))
            .ok();
        matches!(extraction.extractor, Extractor::Header(_) | Extractor::Headers(_) | Extractor::Url)
            || found.as_deref() == Some(value)
    }

    fn actions(&mut self) -> Vec<Step> {
        let mut names = Namespace::reserving([self.replay.test.as_str()]);
        let mut step = 0;
        let by_step = std::mem::take(&mut self.requests).into_iter().chunk_by(|(at, _)| {
            step = step.max(self.traffic[*at].step);
            step
        });
        let action = |(index, requests): (usize, Vec<Request>)| {
            let step = self.replay.steps.get(index).cloned().unwrap_or_default();
            Step::Action(Action {
                name: names.claim_label(&step.label),
                command: step.command,
                step: step.number,
                requests,
                ..Action::default()
            })
        };
        by_step
            .into_iter()
            .map(|(index, requests)| (index, requests.map(|(_, request)| request).collect()))
            .map(action)
            .collect()
    }
}

/// Until here `connection` holds the number of the origin. Which connection carried which file was a
/// race, so the files are sorted and dealt out in turn.
fn number_connections(request: &mut Request) {
    request.connection = request.connection * CONNECTIONS + 1;
    request.resources.sort_by_cached_key(|file| (file.connection, file.url.outline()));
    for (turn, file) in request.resources.iter_mut().enumerate() {
        file.connection = file.connection * CONNECTIONS + 1 + turn % CONNECTIONS;
    }
}

/// The replays may agree on an id that the next user will not have.
fn final_name(request: &Request) -> String {
    let outline = request.url.outline();
    if outline.starts_with('/') {
        return format!("{} {}", request.method, outline.split('?').next().unwrap_or_default());
    }
    request.name.split('/').map(|segment| if is_number(segment) { "*" } else { segment }).join("/")
}

fn clock_name(format: TimeFormat) -> &'static str {
    match format {
        TimeFormat::Seconds => "now_seconds",
        TimeFormat::Milliseconds => "now_milliseconds",
        TimeFormat::Iso => "now_iso",
    }
}

/// The segment after `/orders/` has the key "orders id", and is called `order_id`.
fn variable_name(key: &str) -> String {
    identifier(&if key.ends_with(" id") { stems(key).join(" ") } else { key.to_owned() }, "value")
}
