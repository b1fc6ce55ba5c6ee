//! What a page's scripts say about a value that they send. Only the web platform's own functions are known.

use std::sync::LazyLock;

use regex::Regex;

use super::Doubt;
use crate::{
    correlate::{Correlator, shapes::whole_occurrences, sinks::Sink},
    value::Transform::{self, Unpad, UrlSafe},
};

/// A larger script is a bundle, of which only the surroundings of a key count.
const SMALL_SCRIPT: usize = 16 << 10;
const SURROUNDINGS: usize = 1000;
const MOST_RESPONSES: usize = 512;

static INLINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?is)<script[^>]*>(.*?)</script").expect("valid"));
static TO_URL_ALPHABET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)base64url|\+(/g|['"]), ?['"]-['"]"#).expect("valid"));

impl<'a> Correlator<'a> {
    /// The scripts that the browser had loaded, the latest first.
    pub(super) fn scripts_before(&self, at: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let traffic = self.traffic;
        let loaded = traffic[..at].iter().rev().take(MOST_RESPONSES).enumerate();
        let page = traffic[at].page.map(|page| at - 1 - page);
        loaded.flat_map(move |(back, aligned)| {
            let reply = &aligned.first().reply;
            let whole = reply.headers.media_type().ends_with("script").then(|| reply.text());
            let markup = if Some(back) == page { reply.text() } else { "" };
            whole.into_iter().chain(INLINE.captures_iter(markup).filter_map(|found| Some(found.get(1)?.as_str())))
        })
    }

    /// The code around each mention of the sink's name.
    pub(super) fn code_about(&self, sink: &Sink) -> Vec<&'a str> {
        let name = sink.key.split(' ').next().unwrap_or_default();
        let spellings = [name.to_owned(), crate::correlate::sinks::title_case(name)];
        let around = |script: &'a str| {
            let mentions = spellings.iter().flat_map(move |name| whole_occurrences(script, name)).take(8);
            let reach = if script.len() <= SMALL_SCRIPT { SMALL_SCRIPT } else { SURROUNDINGS };
            let near = |at: usize| {
                &script[script.floor_char_boundary(at.saturating_sub(reach))..script.floor_char_boundary(at + reach)]
            };
            mentions.map(near).collect::<Vec<_>>()
        };
        self.scripts_before(sink.at).filter(|_| name.len() > 1 && name.is_ascii()).flat_map(around).collect()
    }

    /// What follows the standard base64. Samples rarely settle it, so the others are left for the proof to try.
    pub(in crate::correlate) fn base64_dialect(&mut self, values: &[String], sink: &Sink) -> Vec<Transform> {
        let has = |marks: &[char]| values.iter().any(|value| value.contains(marks));
        let lacks_padding = values.iter().any(|value| value.len() % 4 != 0);
        let is_for_urls = has(&['-', '_'])
            || lacks_padding
            || self.code_about(sink).iter().any(|code| TO_URL_ALPHABET.is_match(code));
        let mut dialects = vec![vec![], vec![UrlSafe, Unpad], vec![UrlSafe], vec![Unpad]];
        if is_for_urls {
            dialects[..3].rotate_left(1);
        }
        let fits = |dialect: &Vec<Transform>| {
            let is_other_alphabet = has(if dialect.contains(&UrlSafe) { &['+', '/'] } else { &['-', '_'] });
            let is_other_padding = if dialect.contains(&Unpad) { has(&['=']) } else { lacks_padding };
            let is_prescribed = !sink.key.ends_with(" Basic") || dialect.is_empty();
            !is_other_alphabet && !is_other_padding && is_prescribed
        };
        let doubt = |dialect: &Vec<Transform>| Doubt::Encoding(sink.place.clone(), dialect.clone());
        dialects.retain(|dialect| fits(dialect) && !self.sources.rejected_encodings.contains(&doubt(dialect)));
        if dialects.len() > 1 {
            self.notes.encodings.push(doubt(&dialects[0]));
        }
        dialects.into_iter().next().unwrap_or_default()
    }
}
