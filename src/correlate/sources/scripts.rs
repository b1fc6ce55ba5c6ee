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

impl Correlator<'_> {
    /// What `read` finds in the scripts that the browser had loaded, the latest first.
    pub(super) fn in_scripts_before<T>(&self, at: usize, read: impl Fn(&str) -> Vec<T>) -> impl Iterator<Item = T> {
        (0..at).rev().take(MOST_RESPONSES).flat_map(move |earlier| {
            let reply = &self.traffic[earlier].first().reply;
            if reply.headers.media_type().ends_with("script") {
                read(reply.open().text())
            } else if Some(earlier) == self.traffic[at].page {
                INLINE.captures_iter(reply.open().text()).flat_map(|found| read(&found[1])).collect()
            } else {
                Vec::new()
            }
        })
    }

    /// The code around each mention of the sink's name.
    pub(super) fn code_about(&self, sink: &Sink) -> Vec<String> {
        let name = sink.key.split(' ').next().unwrap_or_default();
        if name.len() < 2 || !name.is_ascii() {
            return Vec::new();
        }
        let spellings = [name.to_owned(), crate::correlate::sinks::title_case(name)];
        let around = |script: &str| {
            let mentions = spellings.iter().flat_map(|name| whole_occurrences(script, name)).take(8);
            let reach = if script.len() <= SMALL_SCRIPT { SMALL_SCRIPT } else { SURROUNDINGS };
            let near = |at: usize| {
                script[script.floor_char_boundary(at.saturating_sub(reach))..script.floor_char_boundary(at + reach)]
                    .to_owned()
            };
            mentions.map(near).collect()
        };
        self.in_scripts_before(sink.at, around).collect()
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
