//! A request's body.

use std::collections::HashMap;

use bytes::Bytes;
use encoding_rs::Encoding;
use itertools::Itertools;
use scraper::ElementRef;

use super::{Sink, Site, codec::Codec};
use crate::{
    correlate::{
        Correlator,
        shapes::{may_hold_a_value, same},
        sources::SubmittedForm,
    },
    recording::BodyId,
    session::{Field, Payload, Role, Upload},
    value::{
        Charset, Source, Text, html,
        multipart::{self, Part},
    },
};

impl Correlator<'_> {
    pub(super) fn payload(&mut self, sink: &Sink) -> Option<Payload> {
        let samples = &self.traffic[sink.at].samples;
        let bodies = samples.iter().map(|sample| sample.body.to_vec()).collect_vec();
        if bodies.iter().all(Vec::is_empty) {
            return None;
        }
        let media_type = samples[0].exchange.headers.media_type();
        let parts = samples
            .iter()
            .map(|sample| multipart::parse(&sample.body, &sample.exchange.headers.type_parameter("boundary")?));
        let charset = self.form_charset(sink.at);
        if let Some(mut parts) = parts.collect::<Option<Vec<_>>>().filter(|_| media_type == "multipart/form-data") {
            for part in parts.iter_mut().flatten().filter(|part| part.file.is_none()) {
                if let Some(text) = charset.and_then(|charset| charset.decode(&part.content)) {
                    part.content = text.into();
                }
            }
            let form = self.submitted_form(&parts, sink);
            return Some(Payload::Multipart(self.fields(&parts, form.as_ref(), sink)));
        }
        let body = sink.inner(Site::Body, "body", "");
        if let Some(file) = self.file(&bodies, &body) {
            return Some(Payload::File(file));
        }
        let texts = texts(&bodies)?;
        if let Some(json) = self.json(&texts, sink) {
            return Some(Payload::Text(json));
        }
        if media_type == "application/x-www-form-urlencoded" {
            let Some(parts) = decoded_fields(&texts, charset) else {
                return Some(Payload::Text(self.query(&texts, "field", sink)));
            };
            let form = self.submitted_form(&parts, sink);
            return Some(Payload::Form(self.fields(&parts, form.as_ref(), sink)));
        }
        let xml =
            (media_type.ends_with("xml") || texts[0].starts_with("<?xml")).then(|| self.xml(&texts, sink)).flatten();
        Some(Payload::Text(xml.unwrap_or_else(|| self.explain(&texts, &body))))
    }

    pub(super) fn fields(&mut self, lists: &[Vec<Part>], form: Option<&SubmittedForm>, sink: &Sink) -> Vec<Field> {
        let items = lists
            .iter()
            .map(|parts| parts.iter().map(|part| (part.name.as_str(), part.content.as_slice())).collect())
            .collect_vec();
        let paired = self.pair_up(&items, sink);
        let mut positions: HashMap<&str, usize> = HashMap::new();
        let field = |indexes: Vec<usize>| {
            let parts = lists.iter().zip(indexes).map(|(parts, index)| &parts[index]).collect_vec();
            let position = *positions.entry(&parts[0].name).and_modify(|position| *position += 1).or_default();
            self.field(&parts, position, form, sink)
        };
        let mut fields = paired.into_iter().map(field).collect_vec();
        fields.extend(form.map(|form| self.ticked_for_others(form, lists, sink)).unwrap_or_default());
        fields
    }

    /// A browser encodes a form as its page is encoded, unless the form says otherwise. Scripts use UTF-8.
    pub(super) fn form_charset(&self, at: usize) -> Option<Charset> {
        let aligned = &self.traffic[at];
        let is_navigation = matches!(aligned.role, Role::Document | Role::Frame);
        let page = self.traffic[aligned.page.filter(|_| is_navigation)?].first().reply.open();
        let leads_here = |form: &ElementRef| {
            let action = page.url.join(form.attr("action").unwrap_or_default());
            form.value().name() == "form"
                && action.is_ok_and(|action| action.path() == aligned.first().reply.url.path())
        };
        let says_so = page.text().contains("accept-charset");
        let form = says_so.then(|| html::elements(page.html()).find(leads_here)).flatten();
        let labels = form.and_then(|form| form.attr("accept-charset")).unwrap_or_default().split([' ', ',']);
        labels
            .into_iter()
            .find_map(|label| Encoding::for_label(label.as_bytes()))
            .map_or_else(|| page.charset(), Charset::of)
    }

    fn field(&mut self, parts: &[&Part], position: usize, form: Option<&SubmittedForm>, request: &Sink) -> Field {
        let names = parts.iter().map(|part| part.name.clone()).collect_vec();
        let name = if same(&names) && !may_hold_a_value(&names[0]) {
            Text::literal(&names[0])
        } else {
            self.explain(&names, &request.inner(Site::Field, "field", "name"))
        };
        let sink = request.inner(Site::Field, "field", &name.outline());
        let contents = parts.iter().map(|part| part.content.clone()).collect_vec();
        let file = self.file(&contents, &sink).filter(|_| parts[0].file.is_some() || texts(&contents).is_none());
        let upload = parts[0].file.as_ref().map(|(_, content_type)| {
            let file_names = parts.iter().map(|part| part.file.clone().unwrap_or_default().0).collect_vec();
            let file_name =
                self.explain(&file_names, &Sink { place: format!("{}, file name", sink.place), ..sink.clone() });
            Upload { file_name, content_type: content_type.clone(), from_file: file.is_some() }
        });
        let value = match (file, texts(&contents)) {
            (Some(file), _) if upload.is_some() => file,
            (None, Some(values)) => {
                let prefilled = form.filter(|_| same(&names)).and_then(|form| {
                    self.prefilled(form, &names[0], position, &values, &sink)
                        .or_else(|| self.added_to(form, &names[0], position, &values, &sink))
                });
                prefilled.unwrap_or_else(|| self.explain(&values, &sink))
            }
            _ => Source::Unexplained(sink.place).into(),
        };
        Field { name, value, upload }
    }

    /// The name of the file that holds these contents, if they were uploaded or are not text.
    fn file(&mut self, contents: &[Vec<u8>], sink: &Sink) -> Option<Text> {
        let mut uploads = self.typed_before(sink).filter(|typed| !typed.files.is_empty()).peekable();
        if uploads.peek().is_some() && !contents[0].is_empty() {
            let ids = contents.iter().map(|content| BodyId::of(content)).collect_vec();
            if let Some(upload) = uploads.find(|typed| typed.files == ids) {
                return self.typed_text(upload, false, sink);
            }
        }
        if texts(contents).is_some() {
            return None;
        }
        if !same(contents) {
            return Some(Source::Unexplained(sink.place.clone()).into());
        }
        let name = format!("body-{}.bin", &BodyId::of(&contents[0]).as_str()[..12]);
        self.data.files.insert(name.clone(), Bytes::copy_from_slice(&contents[0]));
        Some(Text::literal(&name))
    }
}

fn texts(contents: &[Vec<u8>]) -> Option<Vec<String>> {
    contents.iter().map(|content| String::from_utf8(content.clone()).ok()).collect()
}

/// The fields of each query, provided that encoding them again gives the bytes of all that is constant.
pub fn decoded_fields(queries: &[String], charset: Option<Charset>) -> Option<Vec<Vec<Part>>> {
    let items = queries.iter().map(|query| query.split('&').collect::<std::collections::HashSet<_>>()).collect_vec();
    let codec = Codec::form(charset);
    let encode = |text: &str| codec.encoder().apply(text, None).unwrap_or_default();
    let field = |item: &str| {
        let (name, value) = item.split_once('=')?;
        let (name, value) = (codec.decode(name).filter(|name| !name.is_empty())?, codec.decode(value)?);
        let is_constant = items.iter().all(|items| items.contains(item));
        (!is_constant || format!("{}={}", encode(&name), encode(&value)) == item).then(|| Part {
            name,
            file: None,
            content: value.into_bytes(),
        })
    };
    queries.iter().map(|query| query.split('&').map(field).collect()).collect()
}
