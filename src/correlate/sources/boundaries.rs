//! Learns the text that stands before and after a value, and how to decode what lies between.

use std::collections::HashSet;

use itertools::Itertools;

use super::{
    layers::{Language, Layer, Lexer},
    readings::{MOST_EXPANSION, gives, readings, within_escaped_piece},
};
use crate::{
    correlate::{
        Correlator,
        shapes::{is_token, is_word, longest_word, stems, tokens, whole_occurrences},
    },
    value::{Cut, Transform, Until},
};

const MOST_OCCURRENCES: usize = 200;
const MOST_READINGS: usize = 12;
/// How far the end of a string is sought that has the value somewhere inside.
const LONGEST_SURROUNDING: usize = 1 << 16;
const LONGEST_BOUNDARY: usize = 64;

/// A shorter boundary that fits the replays could still match something that other users add.
const COMFORTABLE_BOUNDARY: usize = 10;
const SHORT_KEY: usize = 3;

pub const GENERAL_WORDS: [&str; 15] = [
    "value", "content", "href", "src", "quot", "CDATA", "data", "meta", "input", "type", "hidden", "name", "var",
    "u0022", "u003e",
];

/// What stands between the items of a list, whose order may change.
const BETWEEN_ITEMS: [&str; 9] = [",", "{", "?", "&", "#", ";", "</", ">", "["];

pub struct Boundary {
    pub cut: Cut,
    pub decode: Vec<Transform>,
    /// Whether every match, in every replay, gives the value.
    pub agrees: bool,
    /// The last few words before the value.
    pub context: Vec<String>,
    pub is_in_prose: bool,
}

/// How a response might spell the start of a value.
pub fn spellings(value: &str) -> Vec<String> {
    let encoded = [Transform::UrlEncode, Transform::XmlEncode, Transform::JsonEncode]
        .map(|encode| encode.apply(value, None).unwrap_or_default());
    let first_word = value.split(|c: char| !c.is_ascii_alphanumeric()).next().filter(|word| word.len() >= 2);
    let all = [value.to_owned(), value.replace('/', r"\/"), value.replace('+', "&#43;"), value.replace('+', "&#x2B;")];
    let words = first_word.into_iter().chain(inner_word(value)).map(str::to_owned);
    all.into_iter().chain(encoded).chain(words).unique().collect()
}

/// The longest word, if it is telling and the value does not start with it.
fn inner_word(value: &str) -> Option<&str> {
    let word = longest_word(value);
    (word.len() >= 6 && !value.starts_with(word)).then_some(word)
}

/// Where a value may start in a text, however what comes before its longest word is escaped.
pub fn starts_in(text: &str, value: &str) -> Vec<usize> {
    let (needles, inner) = (spellings(value), inner_word(value));
    let at_start = needles.iter().filter(|needle| Some(needle.as_str()) != inner);
    let mut starts = at_start.flat_map(|needle| whole_occurrences(text, needle).take(MOST_OCCURRENCES)).collect_vec();
    if let Some(word) = inner {
        let ahead = value.find(word).unwrap_or_default();
        for at in memchr::memmem::find_iter(text.as_bytes(), word).take(8) {
            let places = (at.saturating_sub(ahead * MOST_EXPANSION).max(1)..=at.saturating_sub(ahead / 3)).rev();
            starts.extend(places.filter(|&place| b"\"'>=;/[ ".contains(&text.as_bytes()[place - 1])).take(8));
        }
    }
    starts.into_iter().sorted().dedup().collect()
}

impl Correlator<'_> {
    /// The boundaries whose first match is the value in every replay, at places that have the words `beside` them.
    pub(super) fn boundaries(
        &self,
        texts: &[&str],
        values: &[String],
        language: Language,
        beside: &[String],
    ) -> Vec<Boundary> {
        let text = texts[0];
        let mut starts = starts_in(text, &values[0]);
        starts.retain(|&start| {
            let near = &text.as_bytes()
                [start.saturating_sub(LONGEST_BOUNDARY)..text.len().min(start + values[0].len() + LONGEST_BOUNDARY)];
            // A stem may end otherwise than its word.
            let is_near = |word: &String| {
                let start = &word.as_bytes()[..word.len().clamp(1, SHORT_KEY)];
                !word.is_ascii() || near.windows(start.len()).any(|window| window.eq_ignore_ascii_case(start))
            };
            beside.iter().all(is_near)
        });
        let mut lexer = Lexer::new(text, language);
        let mut tried = HashSet::new();
        let mut found = Vec::new();
        for start in starts {
            let before = self.stable_text_before(&text[..start]);
            let (layers, inner_before) = lexer.layers_at(start);
            let near =
                &text[start..text.floor_char_boundary(start + values[0].len() * MOST_EXPANSION + LONGEST_SURROUNDING)];
            let in_url = within_escaped_piece(&inner_before).map(|inner| [layers.clone(), inner].concat());
            let by_url = in_url.into_iter().flat_map(|layers| readings(&layers, "-", near, &values[0]));
            let by_layers = by_url.chain(readings(&layers, &inner_before, near, &values[0]));
            // A page's quoting may be too odd for the lexer.
            let all = by_layers.chain(readings(&[], &text[..start], near, &values[0]));
            let mut fresh = all.take(MOST_READINGS).filter(|reading| tried.insert((before, reading.clone())));
            if start == 0 || !before.is_empty() {
                let from_left = fresh.find_map(|(until, decode)| best_boundary(texts, values, before, &until, &decode));
                let is_in_attribute =
                    matches!(layers.last(), Some(Layer { until: Until::Text(end), .. }) if end == "\"" || end == "'");
                let own_tag = before.rsplit('<').next().unwrap_or_default().rsplit("u003c").next().unwrap_or_default();
                let is_keyless = is_in_attribute && !has_key(&own_tag[..own_tag.rfind('=').unwrap_or(own_tag.len())]);
                let by_name =
                    from_left.as_ref().filter(|_| is_keyless && !has_key(&inner_before)).and_then(|from_left| {
                        self.named_afterwards(texts, values, start, within_attribute(&layers, &from_left.decode))
                    });
                found.extend(by_name.or(from_left));
            }
        }
        found
    }

    /// For `<input value="..." name="key">`, where only what follows the value tells it from others.
    fn named_afterwards(
        &self,
        texts: &[&str],
        values: &[String],
        start: usize,
        decoders: Vec<Transform>,
    ) -> Option<Boundary> {
        let (before, rest) = texts[0].split_at(start);
        let mut ends = rest.match_indices(['"', '\'', '\\']).map(|(at, _)| at).take(MOST_OCCURRENCES);
        let end = ends.find(|&end| gives(&rest[..end], &decoders, &values[0]))?;
        let in_tag =
            tokens(&rest[end..]).take_while(|token| *token != ">" && !is_token(token) && !self.entries.is_data(token));
        let mut after = in_tag.take_while_inclusive(|token| !has_key(token)).take(LONGEST_BOUNDARY).join("");
        after.extend(rest[end + after.len()..].chars().next());
        let opening = &before[before.rfind(' ').filter(|_| has_key(&after) && !after.contains(char::is_numeric))?..];
        let cut = Cut { after: String::new(), until: Until::Text(after.clone()) };
        let decode = std::iter::once(Transform::AfterLast(opening.to_owned())).chain(decoders).collect_vec();
        let is_right = |(text, value): (&&str, &String)| {
            cut.matches(text).next().and_then(|head| Transform::apply_all(&decode, head, None)).as_ref() == Some(value)
        };
        let agrees = texts.iter().all(|text| text.matches(&after).count() == 1);
        texts.iter().zip(values).all(is_right).then(|| Boundary {
            context: words_before(&after),
            cut,
            decode,
            agrees,
            is_in_prose: false,
        })
    }

    /// The end of `text`, back to anything that could change: a number, a token, data, a host or a line end.
    fn stable_text_before<'t>(&self, text: &'t str) -> &'t str {
        let near = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_BOUNDARY))..];
        let is_cut_short = near.len() < text.len();
        let near = &near[self.origins.end_of_last_host(near)..];
        let mut stable_from = 0;
        let mut end = 0;
        for token in tokens(near) {
            let is_escape = near[..end].ends_with(['%', '\\', '#']) && token.len() < 16;
            let has_number = token.split(['_', '-']).any(|part| {
                part.starts_with(|c: char| c.is_ascii_digit())
                    || part.len() > 2 && part.ends_with(|c: char| c.is_ascii_digit())
            });
            let may_change = (has_number && !is_escape)
                || is_token(token)
                || token.contains(['\n', '\r'])
                || self.entries.is_data(token);
            let is_half_a_word = end == 0 && is_cut_short && is_word(token);
            end += token.len();
            if may_change || is_half_a_word || !token.is_ascii() {
                stable_from = end;
            }
        }
        let in_data = self
            .entries
            .used()
            .filter(|column| column.values[0].len() > 3)
            .filter_map(|column| Some(near.rfind(&column.values[0])? + column.values[0].len()));
        near[in_data.fold(stable_from, usize::max)..].trim_start()
    }
}

/// A reading's transforms without the cuts at the ends of `layers`, for a text that already ends there.
fn within_attribute(layers: &[Layer], reading: &[Transform]) -> Vec<Transform> {
    let decoders = layers.iter().filter_map(|layer| layer.decode.clone()).collect_vec();
    let inner = reading.get(decoders.len() + layers.len() - 1..).unwrap_or_default();
    [&decoders, inner].concat()
}

/// Lengthens the boundary word by word, until it is comfortable and all its matches agree.
fn best_boundary(
    texts: &[&str],
    values: &[String],
    before: &str,
    until: &Until,
    decode: &[Transform],
) -> Option<Boundary> {
    let mut start = 0;
    let word_starts = tokens(before).filter_map(|token| {
        start += token.len();
        is_word(token).then_some(start - token.len())
    });
    // A word takes the mark before it, so that `id=` cannot match `uid=`. But which mark that is may depend on the order.
    let with_mark = |at: usize| {
        let is_between_items = BETWEEN_ITEMS.iter().any(|mark| before[..at].ends_with(mark));
        is_between_items
            .then_some(at)
            .filter(|at| before.len() - at > SHORT_KEY)
            .into_iter()
            .chain([at.saturating_sub(1)])
    };
    let starts = word_starts.flat_map(with_mark).chain([0]).sorted().rev().dedup().collect_vec();
    let is_in_prose = *until == Until::Text("<".to_owned()) && matches!(decode, [_, Transform::Cut(_)]);
    let mut best: Option<Boundary> = None;
    for start in starts {
        let cut = Cut { after: before[start..].to_owned(), until: until.clone() };
        // Beyond its own item, a boundary holds only while the items keep their order.
        let leaves_item = |best: &Boundary| {
            let added = &before[start..before.len() - best.cut.after.len()];
            best.agrees
                && has_key(&best.cut.after)
                && BETWEEN_ITEMS.iter().any(|mark| added.replace("&quot;", "").contains(mark))
        };
        if best.as_ref().is_some_and(leaves_item) {
            break;
        }
        let is_value = |raw: &str, value: &String| gives(raw, decode, value);
        let replays = || texts.iter().zip(values).rev();
        if !replays().all(|(text, value)| cut.matches(text).next().is_some_and(|raw| is_value(raw, value))) {
            continue;
        }
        let agrees = replays().all(|(text, value)| cut.matches(text).all(|raw| is_value(raw, value)));
        let is_comfortable = agrees && cut.after.len() >= COMFORTABLE_BOUNDARY;
        if agrees || best.is_none() {
            best =
                Some(Boundary { context: words_before(&cut.after), cut, decode: decode.to_vec(), agrees, is_in_prose });
        }
        if is_comfortable && best.as_ref().is_some_and(|best| best.context.len() >= 2) {
            break;
        }
    }
    best
}

fn words_before(text: &str) -> Vec<String> {
    let plain = Transform::apply_all(&[Transform::HtmlDecode, Transform::JsonDecode], text, None).unwrap_or_default();
    stems(&tokens(&plain).filter(|token| is_word(token)).tail(3).join(" "))
}

fn has_key(text: &str) -> bool {
    tokens(text).any(|word| word.len() >= SHORT_KEY && is_word(word) && !GENERAL_WORDS.contains(&word))
}
