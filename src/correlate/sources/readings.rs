//! Where a value ends, and how it is decoded.

use std::borrow::Cow;

use itertools::Itertools;

use super::layers::{Language, Layer, Lexer};
use crate::value::{Cut, Transform, Until};

/// How many bytes escaping can make of one.
pub const MOST_EXPANSION: usize = 12;
const MOST_ESCAPINGS: usize = 3;

const PATH_STOPS: &str = "/?#;&\"'<> \\";
const QUERY_STOPS: &str = "&#\"'<> \\";
const NEVER_IN_ESCAPED: &str = "&#\"<> \\";
const WORD_STOPS: &str = ",;&\"'<>)]} \t\r\n\\";

/// A value that starts in the middle of a percent-encoded piece, such as a query's value, is escaped with all of that.
pub fn within_escaped_piece(before: &str) -> Option<Vec<Layer>> {
    let is_url = (before.starts_with('/') || before.starts_with("http")) && !before.contains(char::is_whitespace);
    let in_url = if before.contains(['?', '#']) { QUERY_STOPS } else { PATH_STOPS };
    let stops = if is_url { in_url } else { NEVER_IN_ESCAPED };
    let mut piece = before.rsplit(['/', '=', '&', ' ']).next()?.to_owned();
    let is_escaped_place = is_url || begins_a_field(&before[..before.len() - piece.len()]);
    let mut layers = Vec::new();
    while layers.len() < MOST_ESCAPINGS {
        let decoded = Transform::UrlDecode.apply(&piece, None)?;
        // In a URL or a form the place says so. Elsewhere, and for a second time, only escapes before the value do.
        if decoded == piece && !(is_escaped_place && layers.is_empty()) {
            break;
        }
        let stops = if layers.is_empty() { stops } else { "\r\n" };
        layers.push(Layer { until: Until::AnyOf(stops.to_owned()), decode: Some(Transform::UrlDecode) });
        piece = decoded;
    }
    let (quotings, _) = Lexer::new(&piece, Language::of_text(&piece)).layers_at(piece.len());
    let is_inside = !quotings.is_empty() || piece.ends_with(['-', '_', '.', ':', '~', '|']);
    (is_inside && !layers.is_empty()).then(|| [layers, quotings].concat())
}

/// Whether the value of a query's or a form's field follows.
fn begins_a_field(before: &str) -> bool {
    before.strip_suffix('=').is_some_and(|name| {
        let ahead = name.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.%[]".contains(c));
        ahead.ends_with(['?', '&', ';', '#']) || (ahead.is_empty() && !name.is_empty())
    })
}

/// The ways to end and decode the value at the start of `rest`, the one that its place calls for first.
pub fn readings<'a>(
    layers: &[Layer],
    before: &str,
    rest: &'a str,
    value: &'a str,
) -> impl Iterator<Item = (Until, Vec<Transform>)> + use<'a> {
    use Transform::{FormDecode, HtmlDecode, JsonDecode, UrlDecode};
    let any_of = |stops: &str| Until::AnyOf(stops.to_owned());
    let inside = layers.iter().try_fold(Cow::Borrowed(rest), |text, layer| {
        Transform::apply_all(layer.decode.as_slice(), layer.until.take(&text)?, None).map(Cow::Owned)
    });
    let inside = inside.unwrap_or_default();
    let mut ends: Vec<(Option<Until>, Vec<Transform>)> = Vec::new();
    match before.chars().next_back() {
        Some('/') => ends.push((Some(any_of(PATH_STOPS)), vec![UrlDecode])),
        // All of a header, say. Percent-encoding leaves quotes and brackets as they are.
        None if layers.is_empty() => ends.push((Some(any_of("\r\n")), Vec::new())),
        _ if begins_a_field(before) => {
            let stops =
                if before.contains(['?', '#', '&']) || !before.contains(';') { QUERY_STOPS } else { PATH_STOPS };
            ends.extend([FormDecode, UrlDecode].map(|decode| (Some(any_of(stops)), vec![decode])))
        }
        _ if before.ends_with("%2F") || before.ends_with("%3D") => {
            ends.push((Some(any_of(&format!("%{QUERY_STOPS}"))), Vec::new()))
        }
        Some(quote @ ('"' | '\'')) if layers.is_empty() => ends
            .extend([vec![JsonDecode], vec![HtmlDecode, JsonDecode]].map(|decode| (Some(Until::Quote(quote)), decode))),
        _ => {}
    }
    // A number or a word in running text is not all of it, even where the sample ends with it.
    let is_alone = before.trim().is_empty() || !value.chars().all(|c| c.is_ascii_digit());
    if !layers.is_empty() && is_alone {
        ends.push((None, Vec::new()));
    }
    let is_a_line = before.trim_end_matches(' ').ends_with([':', '='])
        && inside.lines().next() == Some(value)
        && inside.contains('\n');
    ends.extend(is_a_line.then(|| (Some(any_of("\r\n")), Vec::new())));
    // Percent-encoding leaves some of the marks that end a word as they are.
    ends.extend(
        (!rest.starts_with(value)).then(|| (Some(any_of(&format!("{NEVER_IN_ESCAPED}\t\r\n"))), vec![UrlDecode])),
    );
    // A letter or digit would be one of the sample's.
    let next = inside.strip_prefix(value).and_then(|rest| rest.chars().next()).filter(|c| !c.is_alphanumeric());
    ends.push((Some(any_of(&WORD_STOPS.chars().chain(next).unique().collect::<String>())), Vec::new()));
    ends.extend(next.map(|next| (Some(Until::Text(next.into())), Vec::new())));
    // The mark may be in the value too, as in `UUID-main`.
    let next_word = inside
        .strip_prefix(value)
        .filter(|_| next.is_some())
        .map(|rest| rest.chars().take(1).chain(rest.chars().skip(1).take_while(char::is_ascii_alphabetic)).collect());
    ends.extend(next_word.map(|word| (Some(Until::Text(word)), Vec::new())));
    ends.extend(["\"", "'", "<"].map(|end| (Some(Until::Text(end.to_owned())), Vec::new())));
    ends.push((Some(any_of("\r\n")), Vec::new()));
    let layers = layers.to_vec();
    // An app may have escaped the value once more, which only a sample can show.
    let mut further = vec![vec![], vec![UrlDecode]];
    if inside.strip_prefix(value).is_some_and(|rest| ["=", "=="].contains(&rest)) {
        // A script that drops base64's padding changes to the alphabet for URLs.
        further.insert(0, vec![Transform::UrlSafe, Transform::Unpad]);
    }
    let options = further.into_iter().cartesian_product(ends);
    let reading = move |(more, (end, decode)): (Vec<Transform>, (Option<Until>, Vec<Transform>))| {
        let steps = layers.iter().map(|layer| (layer.until.clone(), Vec::from_iter(layer.decode.clone())));
        let mut steps = steps.chain(end.map(|end| (end, decode)));
        let (until, mut decode) = steps.next()?;
        for (until, inner) in steps {
            decode.extend(std::iter::once(Transform::Cut(Cut { after: String::new(), until })).chain(inner));
        }
        decode.extend(more);
        until.take(rest).is_some_and(|raw| gives(raw, &decode, value)).then_some((until, decode))
    };
    options.filter_map(reading)
}

pub fn gives(raw: &str, decode: &[Transform], value: &str) -> bool {
    // The end of an inner quoting follows the value closely.
    let enough = &raw[..raw.floor_char_boundary((value.len() + 16) * MOST_EXPANSION)];
    Transform::apply_all(decode, enough, None).as_deref() == Some(value)
}
