//! All the texts that a response holds, unwrapped. They suggest where a changed value came from; extractors are
//! then learned for them as for any other value.

use std::{rc::Rc, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::layers::{Language, Lexer};
use crate::{
    correlate::{Correlator, shapes::base64_text, traffic::Sample},
    value::Transform,
};

const DEEPEST: usize = 5;
const MOST_KEPT: usize = 48;
const MOST_CONTENTS: usize = 20_000;

static BASE64: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9+/_-]{6,}={0,2}").expect("valid"));
static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[=/]([^&#;/?=<>\s]+(?:=+(?:[&#;>]|$))?)").expect("valid"));

pub struct Content {
    pub text: String,
    /// The position of the content that holds it.
    pub parent: Option<usize>,
    /// The base64 that it was written in.
    pub wrapped_as: Option<String>,
}

impl Correlator<'_> {
    /// For each replay, outer contents first.
    pub(super) fn contents(&mut self, at: usize) -> Rc<[Vec<Content>]> {
        let samples = &self.traffic[at].samples;
        if self.sources.contents.len() > MOST_KEPT {
            self.sources.contents.clear();
        }
        Rc::clone(self.sources.contents.entry(at).or_insert_with(|| samples.iter().map(contents).collect()))
    }
}

fn contents(sample: &Sample) -> Vec<Content> {
    let reply = sample.reply.open();
    let body = match Language::of(&reply) {
        Language::Plain => reply.text().lines().map(str::to_owned).collect(),
        language => Lexer::new(reply.text(), language).contents(),
    };
    let outermost =
        reply.headers.iter().map(|(_, value)| value.to_owned()).chain(body).filter(|text| !text.trim().is_empty());
    let mut all = outermost
        .unique()
        .map(|text| Content { text, parent: None, wrapped_as: None })
        .take(MOST_CONTENTS)
        .collect_vec();
    let mut done = 0;
    for _ in 0..DEEPEST {
        let level = done..all.len();
        done = all.len();
        let inner = level.flat_map(|parent| {
            let content = move |(text, wrapped_as)| Content { text, parent: Some(parent), wrapped_as };
            inside(&all[parent].text).into_iter().map(content)
        });
        let inner = inner.take(MOST_CONTENTS).collect_vec();
        all.extend(inner);
    }
    all
}

fn inside(text: &str) -> Vec<(String, Option<String>)> {
    let language = Language::of_text(text);
    if language != Language::Plain {
        return Lexer::new(text, language).contents().into_iter().map(|inner| (inner, None)).collect();
    }
    let in_url = IN_URL.captures_iter(text).flat_map(|found| {
        [Transform::FormDecode, Transform::UrlDecode]
            .map(|decode| decode.apply(found[1].trim_end_matches(['&', '#', ';', '>']), None))
    });
    let after_label = text.split_once(": ").map(|(_, value)| value.to_owned());
    let decoded =
        in_url.chain([Transform::UrlDecode.apply(text, None), after_label]).flatten().filter(|inner| inner != text);
    // Escapes would cut a run short.
    let unwrapped = BASE64
        .find_iter(text)
        .filter(|run| !text[run.end()..].starts_with('%') && !text[..run.start()].ends_with('%'))
        .filter_map(|run| Some((base64_text(run.as_str())?, Some(run.as_str().to_owned()))));
    decoded.unique().map(|inner| (inner, None)).chain(unwrapped).collect()
}
