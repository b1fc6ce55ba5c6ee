//! Provenance of fields: what the browser sent unchanged is read from its form.

use std::collections::HashSet;

use itertools::Itertools;
use scraper::ElementRef;

use super::locate::Wanted;
use crate::{
    correlate::{
        Correlator,
        shapes::{is_token, same},
        sinks::Sink,
        variables::{self, Definition, Explanation},
    },
    recording::Step,
    session::Field,
    value::{
        Extractor, Reply, Text,
        html::{self, Locator},
        multipart::Part,
    },
};

pub struct SubmittedForm {
    at: usize,
    locator: Locator,
    /// What it would submit untouched, in each replay.
    fields: Vec<Vec<(String, String)>>,
    /// The names of boxes that were not ticked.
    unticked: Vec<String>,
}

const SHORTEST_KEPT: usize = 4;

impl SubmittedForm {
    fn field(&self, name: &str, position: usize) -> Explanation {
        let extractor = Extractor::Field { form: self.locator.clone(), name: name.to_owned(), position };
        Explanation { at: self.at, extractor, transforms: Vec::new() }
    }

    fn values_of(&self, name: &str, position: usize) -> impl Iterator<Item = Option<&String>> {
        self.fields.iter().map(move |fields| Some(&fields.iter().filter(|(field, _)| field == name).nth(position)?.1))
    }
}

impl Correlator<'_> {
    pub(in crate::correlate) fn submitted_form(&self, sent: &[Vec<Part>], sink: &Sink) -> Option<SubmittedForm> {
        self.markup_before(sink.at).into_iter().find_map(|at| self.form_in(at, sent, sink))
    }

    fn form_in(&self, at: usize, sent: &[Vec<Part>], sink: &Sink) -> Option<SubmittedForm> {
        let aligned = &self.traffic[sink.at];
        let pages = self.traffic[at].opened().collect_vec();
        let best_form = |replay: usize| {
            let forms = html::elements(pages[replay].html()).filter(|element| element.value().name() == "form");
            let fitting = forms.filter_map(|form| {
                Some((
                    fit(form, &pages[replay], &aligned.samples[replay].reply.url, &sent[replay], aligned.writes())?,
                    form,
                ))
            });
            fitting.min_by_key(|(fit, _)| std::cmp::Reverse(*fit)).map(|(_, form)| form)
        };
        let forms: Vec<_> = (0..pages.len()).map(best_form).collect::<Option<_>>()?;
        let is_right = |replay: usize, form: ElementRef| {
            form.attr("action") == forms[replay].attr("action")
                && html::form_fields(form).eq(html::form_fields(forms[replay]))
        };
        let step = self.replays[0].steps.get(aligned.step);
        let located =
            self.locate(&pages, &Wanted { element: forms[0], attribute: Some("action"), is_right: &is_right, step })?;
        let fields = forms
            .iter()
            .map(|form| html::form_fields(*form).map(|(name, value)| (name.to_owned(), value)).collect())
            .collect();
        let boxes = forms[0].descendent_elements().filter(|control| {
            let is_sent = sent[0].iter().any(|part| control.attr("name") == Some(&part.name));
            let may_be_added =
                control.attr("type") == Some("checkbox") || (control.attr("type") == Some("radio") && !is_sent);
            may_be_added && control.attr("checked").is_none()
        });
        let unticked = boxes.filter_map(|control| control.attr("name")).unique().map(str::to_owned).collect();
        (!located.positional).then_some(SubmittedForm { at, locator: located.locator, fields, unticked })
    }

    /// Fields for the boxes that the replays left alone, which come ticked for another user.
    pub(in crate::correlate) fn ticked_for_others(
        &mut self,
        form: &SubmittedForm,
        sent: &[Vec<Part>],
        sink: &Sink,
    ) -> Vec<Field> {
        let steps =
            self.replays[0].steps.get(self.traffic[form.at].step..=self.traffic[sink.at].step).unwrap_or_default();
        // A script that sends only some of a form's fields would not send these either.
        let is_whole = form.fields[0].iter().filter(|(name, _)| sent[0].iter().any(|part| part.name == *name)).count()
            * 2
            >= form.fields[0].len();
        let field = |name: &String| {
            let in_form = form.fields.iter().map(|fields| fields.iter().filter(|(field, _)| field == name).count());
            let position = in_form
                .chain(sent.iter().map(|parts| parts.iter().filter(|part| part.name == *name).count()))
                .all_equal_value()
                .ok()?;
            let is_named = |step: &Step| {
                step.command == "uncheck" && step.element.as_ref().is_some_and(|query| query.text.contains(name))
            };
            let absent = vec![String::new(); sent.len()];
            (is_whole && !steps.iter().any(is_named)).then(|| {
                let index = self.variables.define(Definition::Extracted(form.field(name, position)), &absent, name);
                self.variables.all[index].droppable = true;
                Field { name: Text::literal(name), value: variables::reference(index), upload: None }
            })
        };
        form.unticked.iter().filter_map(field).collect()
    }

    fn is_supplied(&self, sink: &Sink) -> bool {
        self.config.values.iter().any(|supplied| *supplied.place.get_ref() == sink.place)
    }

    /// A field that came with text, to which the user added at either end, as in a reply that quotes.
    pub(in crate::correlate) fn added_to(
        &mut self,
        form: &SubmittedForm,
        name: &str,
        position: usize,
        values: &[String],
        sink: &Sink,
    ) -> Option<Text> {
        let given: Vec<_> = form.values_of(name, position).map(|value| value.cloned()).collect::<Option<_>>()?;
        let split = |(value, given): (&String, &String)| {
            let (before, after) = value.split_once(given.as_str()).filter(|_| given.trim().len() >= SHORTEST_KEPT)?;
            Some((before.to_owned(), after.to_owned()))
        };
        let (before, after): (Vec<_>, Vec<_>) = values.iter().zip(&given).map(split).collect::<Option<_>>()?;
        let typed = self.typed_before(sink).find(|typed| typed.field == name)?;
        let field = form.field(name, position);
        // What was typed may merely begin as the field did.
        if typed.values[0].contains(&given[0]) || self.is_supplied(sink) || self.sources.rejected.contains(&field) {
            return None;
        }
        let (before, after) = (self.explain_piece(&before, sink)?, self.explain_piece(&after, sink)?);
        let kept = Definition::Extracted(field);
        Some([before, variables::reference(self.variables.define(kept, &given, name)), after].into_iter().collect())
    }

    pub(in crate::correlate) fn prefilled(
        &mut self,
        form: &SubmittedForm,
        name: &str,
        position: usize,
        values: &[String],
        sink: &Sink,
    ) -> Option<Text> {
        let in_form = form.values_of(name, position);
        let steps = self.traffic[form.at].step + 1..=self.traffic[sink.at].step;
        let was_entered =
            self.entries.up_to(*steps.end()).any(|typed| steps.contains(&typed.step) && typed.field == name);
        let explanation = form.field(name, position);
        if !in_form.eq(values.iter().map(Some))
            || was_entered
            || self.is_supplied(sink)
            || self.sources.rejected.contains(&explanation)
        {
            return None;
        }
        let index = self.variables.define(Definition::Extracted(explanation), values, name);
        let variable = &mut self.variables.all[index];
        variable.equals_column = self.entries.column_equal_to(values, name).map(|column| column.name.clone());
        // Counts and neighbours come and go with the app's state. A form without its token is broken.
        let could_be_a_token = |value: &String| {
            value.len() >= 8 && !value.contains([' ', '%']) && !value.starts_with('/') || is_token(value)
        };
        variable.droppable = variable.equals_column.is_some()
            || !if same(values) { is_token(&values[0]) } else { values.iter().all(could_be_a_token) };
        Some(variables::reference(index))
    }
}

/// How well a form accounts for what was sent, if it does at all.
fn fit(
    form: ElementRef,
    page: &Reply,
    request: &url::Url,
    sent: &[Part],
    writes: bool,
) -> Option<(bool, usize, usize)> {
    let controls: HashSet<_> = form.descendent_elements().filter_map(|control| control.attr("name")).collect();
    let known = sent.iter().filter(|part| controls.contains(part.name.as_str())).count();
    let action = page.url.join(form.attr("action").unwrap_or_default()).ok();
    let leads_there = action.is_some_and(|action| action.path() == request.path());
    let posts = form.attr("method").is_some_and(|method| method.eq_ignore_ascii_case("post"));
    // A link may have some of a form's fields in its query.
    let sends_every_field = || html::form_fields(form).all(|(name, _)| sent.iter().any(|part| part.name == name));
    // A script may send a form's fields anywhere.
    let accounts = if writes {
        (leads_there && known > 0) || (known > 1 && known * 2 >= sent.len())
    } else {
        leads_there && !posts && known == sent.len() && sends_every_field()
    };
    let untouched: HashSet<_> = html::form_fields(form).map(|(name, value)| (name, value.into_bytes())).collect();
    let unchanged = sent.iter().filter(|part| untouched.contains(&(part.name.as_str(), part.content.clone()))).count();
    accounts.then_some((leads_there, known, unchanged))
}
