//! Turns what the script saw into checks on the responses that held it.

use std::{rc::Rc, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::{
    Correlator,
    entries::Column,
    shapes::{same, tokens},
    sinks::{Sink, Site},
};
use crate::{
    recording::{Query, Seen},
    script::Strategy,
    session::{Check, Request},
    value::{
        Reply, Source, Text,
        Transform::{self, HtmlDecode, JsonDecode, StripSpaces, StripTags},
        collapse_spaces, html,
    },
};

static SCRIPT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<script.*?</script>").expect("valid"));
static PASSWORD_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"<input[^>]*\s(type=["']?password["']?)"#).expect("valid"));

/// How many responses before an assertion are searched for its text.
const MOST_RESPONSES: usize = 64;

impl Correlator<'_> {
    pub(super) fn add_checks(&mut self, requests: &mut [Request]) {
        let primaries = self.traffic.iter().positions(|aligned| aligned.is_primary()).collect_vec();
        for (index, step) in self.replays[0].steps.iter().enumerate() {
            let Some(finding) = &step.finding else { continue };
            let so_far = &primaries[..primaries.partition_point(|&at| self.traffic[at].step <= index)];
            let on_page = so_far
                .iter()
                .copied()
                .rev()
                .take_while_inclusive(|&at| !self.traffic[at].is_page())
                .take(MOST_RESPONSES)
                .collect_vec();
            let name = format!("step {} ({})", step.number, step.label);
            let placed = match (&finding.seen, &step.element) {
                (Seen::Text(_), _) => self.text_check(index, &on_page, &name),
                (Seen::Element, Some(query)) if step.columns.is_empty() => self.element_check(query, &on_page, &name),
                (Seen::Element, Some(query)) if query.strategy == Strategy::LinkText => {
                    self.text_check(index, &on_page, &name)
                }
                _ => Err("only the browser can see that"),
            };
            match placed {
                Ok((at, check)) if requests[at].checks.iter().all(|other| other.text != check.text) => {
                    let start =
                        self.traffic[at].first().reply.open().shallow().zip(check.text.evaluate(&self.entries.row(0)));
                    let is_deep = start.is_some_and(|(start, expected)| !check.passes(start.text(), &expected));
                    requests[at].deep.extend(is_deep.then(|| format!("the text of {name}")));
                    requests[at].checks.push(check);
                }
                Err(reason) if finding.asserted => self.notes.unchecked.push(format!("{name}: {reason}")),
                _ => {}
            }
        }
        self.guard_against_sign_in_page(requests);
    }

    fn text_check(&mut self, step: usize, responses: &[usize], name: &str) -> Result<(usize, Check), &'static str> {
        let seen = self.replays.iter().map(|replay| {
            let step = replay.steps.get(step)?;
            match &step.finding.as_ref()?.seen {
                Seen::Text(text) => Some(text.clone()),
                _ => Some(step.element.as_ref()?.text.clone()),
            }
        });
        let seen: Vec<_> = seen.collect::<Option<_>>().unwrap_or_default();
        if seen.is_empty() || seen.iter().any(String::is_empty) {
            return Err("it expects no text");
        }
        let holding = |&at: &usize| Some((at, decoding(&self.traffic[at].opened().collect_vec(), &seen)?));
        let (at, mut decode) =
            responses.iter().find_map(holding).ok_or("no response holds the text; the page's script made it")?;
        // A page shows its data with the white space collapsed.
        let as_given = |column: &&Column| {
            column.values.iter().map(|value| collapse_spaces(value)).eq(seen.iter().map(|text| collapse_spaces(text)))
        };
        let values = self.entries.used().find(as_given).map_or(&seen, |column| &column.values);
        let mut text = self
            .explain(values, &Sink { at, place: name.to_owned(), key: String::new(), site: Site::Check, echo: None });
        if text.unexplained().next().is_some() {
            return Err("the text differs between the replays, and no data or earlier response explains it");
        }
        let is_untidy = |source: &Source| self.entries.of(source).is_some_and(|column| column.untidy);
        if text.sources().into_iter().any(is_untidy) && !decode.contains(&StripSpaces) {
            if decode == [HtmlDecode] {
                decode.insert(0, StripTags);
            }
            decode.push(StripSpaces);
        }
        if text.as_literal().is_some_and(|text| self.traffic[at].opened().all(|reply| reply.text().contains(text))) {
            decode.clear();
        } else if decode.contains(&StripSpaces) {
            text = Text::value(Source::Text(text), vec![StripSpaces]);
        }
        Ok((at, Check { name: name.to_owned(), text, decode, absent: false }))
    }

    /// Checks for the text that marks the element, which costs a load generator far less than parsing the page.
    fn element_check(&self, query: &Query, responses: &[usize], name: &str) -> Result<(usize, Check), &'static str> {
        let marked = responses.iter().find_map(|&at| {
            let marks: Vec<_> = self.traffic[at].opened().map(|reply| mark_of(query, &reply)).collect::<Option<_>>()?;
            same(&marks).then(|| (at, Text::literal(&marks[0])))
        });
        let (at, text) = marked.ok_or("no response holds the element in a form that can be checked")?;
        Ok((at, Check { name: name.to_owned(), text, decode: Vec::new(), absent: false }))
    }

    /// An app that has lost the session answers with its sign-in page, often with status 200.
    fn guard_against_sign_in_page(&self, requests: &mut [Request]) {
        let is_password = |source: &Source| self.entries.of(source).is_some_and(|column| column.secret);
        let sends_password =
            |request: &Request| request.texts_sent().into_iter().flat_map(Text::sources).any(is_password);
        let Some(sign_in) = requests.iter().position(sends_password) else { return };
        let page = self.traffic[sign_in].page.map(|page| self.traffic[page].first().reply.open());
        let Some(mark) = page.and_then(|page| Some(PASSWORD_FIELD.captures(page.text())?[1].to_owned())) else {
            return;
        };
        for (aligned, request) in self.traffic.iter().zip(requests).skip(sign_in) {
            if aligned.is_primary()
                && aligned.replies().all(|reply| reply.status == 200 && !reply.open().text().contains(&mark))
            {
                request.checks.push(Check {
                    name: "still signed in".to_owned(),
                    text: Text::literal(&mark),
                    decode: Vec::new(),
                    absent: true,
                });
            }
        }
    }
}

/// The decoders under which every reply holds its text. Where it stands decides, as plain samples fit any.
fn decoding(replies: &[Rc<Reply>], texts: &[String]) -> Option<Vec<Transform>> {
    let first = &replies[0];
    let is_script = first.json().is_some() || first.headers.media_type().ends_with("script");
    let in_markup = || {
        HtmlDecode.apply(&SCRIPT.replace_all(first.text(), ""), None).is_some_and(|markup| markup.contains(&texts[0]))
    };
    let carries_markup = ["</", r"<\/", r"\u003c/"].iter().any(|tag_end| first.text().contains(tag_end));
    let chains = match is_script {
        true if carries_markup => {
            vec![vec![JsonDecode, HtmlDecode], vec![JsonDecode, StripTags, HtmlDecode, StripSpaces]]
        }
        true => vec![vec![JsonDecode], vec![JsonDecode, StripSpaces]],
        false if in_markup() => vec![vec![HtmlDecode], vec![StripTags, HtmlDecode, StripSpaces]],
        false => {
            vec![vec![JsonDecode, HtmlDecode], vec![HtmlDecode, JsonDecode], vec![StripTags, HtmlDecode, StripSpaces]]
        }
    };
    chains.into_iter().find(|chain| {
        replies.iter().zip(texts).all(|(reply, text)| {
            let text =
                StripSpaces.apply(text, None).filter(|_| chain.contains(&StripSpaces)).unwrap_or_else(|| text.clone());
            Transform::apply_all(chain, reply.text(), None).is_some_and(|body| body.contains(&text))
        })
    })
}

fn mark_of(query: &Query, reply: &Reply) -> Option<String> {
    let text = reply.text();
    let spelled = |name: &str, value: &str| {
        ['"', '\''].map(|quote| format!("{name}={quote}{value}{quote}")).into_iter().find(|mark| text.contains(mark))
    };
    match query.strategy {
        Strategy::Id => spelled("id", &query.text),
        Strategy::Name => spelled("name", &query.text),
        Strategy::LinkText | Strategy::PartialLinkText => {
            (reply.is_html() && text.contains(&query.text)).then(|| query.text.clone())
        }
        Strategy::Xpath => None,
        Strategy::Css => {
            let selector = scraper::Selector::parse(&query.text).ok().filter(|_| reply.is_html())?;
            let element = reply.html().select(&selector).next()?;
            let named = |name: &&str| {
                tokens(&query.text).tuple_windows().any(|(mark, token)| matches!(mark, "." | "#") && token == *name)
            };
            std::iter::once(element).chain(html::ancestors(element)).find_map(|element| {
                let by_id = element.attr("id").filter(named).and_then(|id| spelled("id", id));
                let classes = element.attr("class").unwrap_or_default();
                // Classes that the script does not name may change with the row or the state.
                let by_all_classes = || {
                    spelled("class", classes)
                        .filter(|_| !classes.is_empty() && classes.split_whitespace().all(|class| named(&class)))
                };
                by_id.or_else(by_all_classes).or_else(|| {
                    classes.split_whitespace().filter(named).max_by_key(|class| class.len()).map(str::to_owned)
                })
            })
        }
    }
}
