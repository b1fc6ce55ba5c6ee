//! Learns the text that stands before and after a value, and how to decode what lies between.

use std::collections::HashSet;

use itertools::Itertools;

use crate::{
    correlate::{
        Correlator,
        shapes::{is_token, is_word, stems, tokens, whole_occurrences},
    },
    value::{Cut, Reply, Transform, Until},
};

const MOST_OCCURRENCES: usize = 200;
/// How many bytes escaping can make of one.
const MOST_EXPANSION: usize = 12;
/// How far the end of a string is sought that has the value somewhere inside.
const LONGEST_SURROUNDING: usize = 1 << 16;
const LONGEST_BOUNDARY: usize = 64;

/// A shorter boundary that fits the replays could still match something that other users add.
const COMFORTABLE_BOUNDARY: usize = 10;

const PATH_STOPS: &str = "/?#;&\"'<> \\";
const QUERY_STOPS: &str = "&#\"'<> \\";
const WORD_STOPS: &str = ",;&\"'<>)]} \t\r\n\\";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// HTML or XML, with the scripts in it.
    Html,
    /// JavaScript or JSON.
    Script,
    Plain,
}

impl Language {
    pub fn of(reply: &Reply) -> Self {
        let media_type = reply.headers.media_type();
        if reply.json().is_some() || media_type.ends_with("script") {
            Self::Script
        } else if media_type.ends_with("ml") {
            Self::Html
        } else {
            Self::Plain
        }
    }
}

pub struct Boundary {
    pub cut: Cut,
    pub decode: Vec<Transform>,
    /// Whether every match, in every replay, gives the value.
    pub agrees: bool,
}

impl Boundary {
    /// The last few words before the value.
    pub fn context(&self) -> Vec<String> {
        let near = tokens(&self.cut.after).filter(|token| is_word(token)).tail(3).join(" ");
        stems(&near)
    }
}

/// How a response might spell the start of a value.
pub fn spellings(value: &str) -> Vec<String> {
    let encoded = [Transform::UrlEncode, Transform::XmlEncode, Transform::JsonEncode]
        .map(|encode| encode.apply(value, None).unwrap_or_default());
    let first_word = value.split(|c: char| !c.is_ascii_alphanumeric()).next().filter(|word| word.len() >= 2);
    let all = [value.to_owned(), value.replace('/', r"\/"), value.replace('+', "&#43;"), value.replace('+', "&#x2B;")];
    all.into_iter().chain(encoded).chain(first_word.map(str::to_owned)).unique().collect()
}

impl Correlator<'_> {
    /// The boundaries whose first match is the value in every replay.
    pub(super) fn boundaries(&self, texts: &[&str], values: &[String], language: Language) -> Vec<Boundary> {
        let text = texts[0];
        let needles = spellings(&values[0]);
        let starts =
            needles.iter().flat_map(|needle| whole_occurrences(text, needle).take(MOST_OCCURRENCES)).sorted().dedup();
        let scripts = if language == Language::Html { script_marks(text) } else { Vec::new() };
        let mut tried = HashSet::new();
        let mut found = Vec::new();
        for start in starts {
            let in_script =
                scripts[..scripts.partition_point(|(at, _)| *at < start)].last().is_some_and(|(_, opens)| *opens);
            let language = if in_script { Language::Script } else { language };
            let before = self.stable_text_before(&text[..start]);
            let Some((until, decode)) = reading(&text[..start], &text[start..], &values[0], language) else { continue };
            if (start == 0 || !before.is_empty()) && tried.insert((before, until.clone(), decode.clone())) {
                found.extend(best_boundary(texts, values, before, &until, &decode));
            }
        }
        found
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

/// Where scripts open and close.
fn script_marks(html: &str) -> Vec<(usize, bool)> {
    let marks = |tag: &'static str, opens| memchr::memmem::find_iter(html.as_bytes(), tag).map(move |at| (at, opens));
    marks("<script", true).merge(marks("</script", false)).collect()
}

/// Where the value at the start of `rest` ends, and its decoders. The place decides both, whatever the sample needs.
fn reading(before: &str, rest: &str, value: &str, language: Language) -> Option<(Until, Vec<Transform>)> {
    use Transform::{FormDecode, HtmlDecode, JsonDecode, UrlDecode};
    let outer = match language {
        Language::Html => vec![HtmlDecode],
        Language::Script => vec![JsonDecode],
        Language::Plain => Vec::new(),
    };
    let with = |inner: &[Transform]| [&outer[..], inner].concat();
    let any_of = |stops: &str| Until::AnyOf(stops.to_owned());
    let string_end = |quote| Transform::Cut(Cut { after: String::new(), until: Until::Quote(quote) });
    let is_query_value = before.strip_suffix('=').is_some_and(|name| {
        name.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.%".contains(c)).ends_with(['?', '&', ';', '#'])
    });
    let mut options = Vec::new();
    match before.chars().next_back() {
        Some(quote @ ('"' | '\'')) if before.ends_with(&format!("\\{quote}")) => {
            if before[..before.len() - 2].ends_with('=') {
                options.push((Until::Text(format!("\\{quote}")), vec![JsonDecode, HtmlDecode]));
            }
            options.push((Until::Quote(quote), vec![JsonDecode, string_end(quote), JsonDecode]));
        }
        Some(quote @ ('"' | '\'')) if language == Language::Html && before[..before.len() - 1].ends_with('=') => {
            options.push((Until::Text(quote.to_string()), with(&[])));
        }
        Some(quote @ ('"' | '\'')) => {
            options.extend([vec![JsonDecode], vec![HtmlDecode, JsonDecode]].map(|decode| (Until::Quote(quote), decode)))
        }
        Some(';') if before.ends_with("&quot;") => {
            options.push((any_of("\""), vec![HtmlDecode, string_end('"'), JsonDecode]))
        }
        Some('>') if language == Language::Script => options.push((Until::Text("<".to_owned()), with(&[HtmlDecode]))),
        Some('>') => options.push((Until::Text("<".to_owned()), vec![HtmlDecode])),
        Some('/') => options.push((any_of(PATH_STOPS), vec![UrlDecode])),
        _ if is_query_value => {
            options.extend([vec![FormDecode], vec![UrlDecode]].map(|decode| (any_of(QUERY_STOPS), decode)))
        }
        _ if before.ends_with("%2F") || before.ends_with("%3D") => {
            options.push((any_of(&format!("%{QUERY_STOPS}")), Vec::new()))
        }
        _ => {}
    }
    let next = rest.strip_prefix(value).and_then(|rest| rest.chars().next()).map(String::from).unwrap_or_default();
    let word_stops = any_of(&WORD_STOPS.chars().chain(next.chars()).unique().collect::<String>());
    options.extend([(word_stops.clone(), Vec::new()), (word_stops, vec![UrlDecode])]);
    options.extend(["\"", "'", "<"].map(|end| (Until::Text(end.to_owned()), with(&[]))));
    options.extend([(Until::Text(next), with(&[])), (any_of("\r\n"), with(&[]))]);
    let near = &rest[..rest.floor_char_boundary(value.len() * MOST_EXPANSION + LONGEST_SURROUNDING)];
    options.into_iter().find(|(until, decode)| until.take(near).is_some_and(|raw| gives(raw, decode, value)))
}

fn gives(raw: &str, decode: &[Transform], value: &str) -> bool {
    let enough = &raw[..raw.floor_char_boundary((value.len() + 2) * MOST_EXPANSION)];
    Transform::apply_all(decode, enough, None).as_deref() == Some(value)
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
    // A word takes the mark before it, so that `id=` cannot match `uid=`.
    let starts = word_starts.map(|at| at.saturating_sub(1)).chain([0]).sorted().rev().dedup().collect_vec();
    let mut best: Option<Boundary> = None;
    for start in starts {
        let cut = Cut { after: before[start..].to_owned(), until: until.clone() };
        let is_value = |raw: &str, value: &String| gives(raw, decode, value);
        let replays = || texts.iter().zip(values).rev();
        if !replays().all(|(text, value)| cut.matches(text).next().is_some_and(|raw| is_value(raw, value))) {
            continue;
        }
        let agrees = replays().all(|(text, value)| cut.matches(text).all(|raw| is_value(raw, value)));
        let is_comfortable = agrees && cut.after.len() >= COMFORTABLE_BOUNDARY;
        if agrees || best.is_none() {
            best = Some(Boundary { cut, decode: decode.to_vec(), agrees });
        }
        if is_comfortable && best.as_ref().is_some_and(|best| best.context().len() >= 2) {
            break;
        }
    }
    best
}
