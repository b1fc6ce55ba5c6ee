//! What can be told from the look of a piece of text.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use itertools::Itertools;

pub use crate::names::stems;
use crate::value::Transform;

/// Words with which names say that they hold the identity of something.
const IDENTITY_WORDS: [&str; 8] = ["id", "uid", "uuid", "guid", "pk", "slug", "number", "ref"];

pub fn same<T: PartialEq>(values: &[T]) -> bool {
    values.iter().all_equal()
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

/// Whether meeting this text twice is unlikely to be chance.
pub fn is_distinctive(text: &str) -> bool {
    text.chars().count() >= if is_number(text) { 7 } else { 4 }
}

/// Whether it looks random: letters and digits, or the two letter cases, keep changing places.
pub fn is_token(text: &str) -> bool {
    let class = |b: u8| (b.is_ascii_digit(), b.is_ascii_uppercase());
    let changes = |run: &[u8]| run.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let runs = || text.as_bytes().split(|b| !b.is_ascii_alphanumeric());
    let is_hex = |run: &[u8]| run.len() >= 8 && run.iter().all(u8::is_ascii_hexdigit) && changes(run) > 0;
    let all_changes: usize = runs().map(changes).sum();
    // Names in camel case change often too, but have no digits.
    let longest_for_its_changes = all_changes * if text.contains(|c: char| c.is_ascii_digit()) { 4 } else { 2 };
    text.len() >= 8
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=_.:-~".contains(&b))
        && (runs().any(is_hex) || (all_changes >= 4 && text.len() <= longest_for_its_changes))
}

/// Whether a name on which the replays agree may yet hold a token or a date.
pub fn may_hold_a_value(name: &str) -> bool {
    name.bytes().filter(u8::is_ascii_digit).count() >= 6 || name.split(['[', ']']).any(is_token)
}

/// The bytes whose base64, in any dialect, is exactly this.
pub fn exact_base64(value: &str) -> Option<Vec<u8>> {
    let written = Transform::apply_all(&[Transform::UrlSafe, Transform::Unpad], value, None)?;
    BASE64_URL_SAFE_NO_PAD.decode(written).ok()
}

pub fn base64_text(value: &str) -> Option<String> {
    let text = String::from_utf8(exact_base64(value).filter(|_| value.len() >= 6)?).ok()?;
    (!text.contains(|c: char| c.is_control() && !c.is_whitespace())).then_some(text)
}

/// Words as keys are compared: all that mean an identity are "id".
pub fn key_words(words: impl IntoIterator<Item = String>) -> Vec<String> {
    words
        .into_iter()
        .map(|word| if IDENTITY_WORDS.contains(&word.as_str()) { "id".to_owned() } else { word })
        .unique()
        .collect()
}

pub fn names_an_identity(key: &str) -> bool {
    stems(key).last().is_some_and(|word| IDENTITY_WORDS.contains(&word.as_str()))
}

/// The longest run of ASCII letters and digits, which no escaping changes.
pub fn longest_word(value: &str) -> &str {
    value.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|word| word.len()).unwrap_or_default()
}

/// How many bytes all values share at their start.
pub fn shared_start(values: &[String]) -> usize {
    let shared = |other: &String| values[0].bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    values.iter().map(shared).min().unwrap_or_default()
}

/// How many bytes they share at their end, behind the first `start`.
pub fn shared_end(values: &[String], start: usize) -> usize {
    let from_end = |value| String::as_bytes(value)[start..].iter().rev();
    let shared = |other| from_end(&values[0]).zip(from_end(other)).take_while(|(a, b)| a == b).count();
    values.iter().map(shared).min().unwrap_or_default()
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// Runs of word characters, and each other character by itself.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let word_end = || rest.find(|c| !is_word_character(c)).unwrap_or(rest.len());
        let (token, tail) = rest.split_at(if is_word_character(first) { word_end() } else { first.len_utf8() });
        rest = tail;
        Some(token)
    })
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

/// Where `needle` stands in `text` with no letter or digit joined to it. An escape such as `%2F` is no letter.
pub fn whole_occurrences<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), needle).filter(move |&at| {
        let joined_before = needle.starts_with(char::is_alphanumeric) && text[..at].ends_with(char::is_alphanumeric);
        let joined_after =
            needle.ends_with(char::is_alphanumeric) && text[at + needle.len()..].starts_with(char::is_alphanumeric);
        !needle.is_empty() && (!joined_before || ends_with_escape(&text.as_bytes()[..at])) && !joined_after
    })
}

fn ends_with_escape(text: &[u8]) -> bool {
    matches!(
        text,
        [.., b'%', _, _]
            | [.., b'%', b'2', b'5', _, _]
            | [.., b'\\', _]
            | [.., b'\\', b'x', _, _]
            | [.., b'\\', b'u', _, _, _, _]
    )
}

/// Browsers and servers escape different characters of the same URL.
pub fn same_url(a: &url::Url, b: &url::Url) -> bool {
    let plain = |url: &url::Url| Transform::UrlDecode.apply(&url[..url::Position::AfterQuery], None);
    plain(a) == plain(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_look_random_and_words_do_not() {
        for token in ["52ed67e0ac", "k4cevgEEyG4LwNn3WQ6BKnDd", "3f2b8c1e-0d4a-4e5f-9a7b-1c2d3e4f5a6b"] {
            assert!(is_token(token), "{token}");
        }
        for word in ["recentupdate", "XMLHttpRequest", "2027-01-02", "application/json", "getUserProfileById", "user01"]
        {
            assert!(!is_token(word), "{word}");
        }
    }

    #[test]
    fn a_value_is_found_whole() {
        assert_eq!(whole_occurrences("v1 11 %2F1 =1", "1").collect_vec(), [9, 12]);
    }
}
