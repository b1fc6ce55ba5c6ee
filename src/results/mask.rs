//! Hides passwords, cookies and tokens in text that is shown: those that are known, and what looks like one.

use std::{cmp::Reverse, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

const MASK: &str = "***";
const SECRET_NAME: &str = "pass|pwd|secret|token|csrf|xsrf|nonce|session|auth|api.?key";

static NAMES_A_SECRET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i){SECRET_NAME}|pin")).expect("valid"));

/// Where a response holds secrets that the user has not met yet. What the first group matches stays.
static SECRET_PLACES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let quoted = r#"(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"#;
    [
        r"(?im)^(set-cookie: *[^=\n]*=)[^;\n]*".to_owned(),
        format!(r"(?im)^([\w-]*(?:{SECRET_NAME})[\w-]*: ).*"),
        format!(r#"(?i)(<(?:input|meta)\b[^>]*?\s(?:value|content)\s*=\s*)(?:{quoted}|[^\s>]+)"#),
        format!(r#"(?i)((?:{SECRET_NAME})[\w-]*["']?\s*[:=]\s*){quoted}"#),
        r#"([?&;][\w.%-]+=)[^&\s"'<>#;]+"#.to_owned(),
    ]
    .map(|pattern| Regex::new(&pattern).expect("valid"))
    .into()
});
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9_+%-]{16,}").expect("valid"));

pub struct Mask {
    /// The longest first, each with its pattern if it has other spellings.
    secrets: Vec<(String, Option<Regex>)>,
}

impl Mask {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let secrets =
            secrets.filter(|secret| !secret.is_empty()).unique().sorted_by_key(|secret| Reverse(secret.len()));
        let has_spellings = |secret: &&str| !secret.bytes().all(|b| b.is_ascii_alphanumeric());
        let with_pattern =
            |secret: &str| (secret.to_owned(), Some(secret).filter(has_spellings).and_then(in_any_encoding));
        Self { secrets: secrets.map(with_pattern).collect() }
    }

    pub fn apply(&self, text: &str) -> String {
        mask_by_shape(self.apply_to_known(text))
    }

    /// Leaves what only looks like a secret, for loadsmith's own words.
    pub fn apply_to_known(&self, text: &str) -> String {
        let fitting = self.secrets.iter().filter(|(secret, _)| secret.len() <= text.len());
        fitting.fold(text.to_owned(), |text, (secret, encoded)| match encoded {
            Some(encoded) => encoded.replace_all(&text, MASK).into_owned(),
            None => text.replace(secret, MASK),
        })
    }
}

pub fn names_a_secret(name: &str) -> bool {
    NAMES_A_SECRET.is_match(name)
}

/// Matches the secret as URLs, HTML and JSON may spell it. `None` if it is too long for a pattern.
fn in_any_encoding(secret: &str) -> Option<Regex> {
    let character = |c: char| {
        let (itself, bytes, units) = (regex::escape(&c.to_string()), c.len_utf8(), c.len_utf16());
        if c.is_ascii_alphanumeric() {
            return itself;
        }
        let escapes =
            format!(r"(?:%[[:xdigit:]]{{2}}){{{bytes}}}|&#?[[:alnum:]]+;|(?:\\u[[:xdigit:]]{{4}}){{{units}}}");
        format!(r"(?:{escapes}|\\[[:ascii:]]|\+|{itself})")
    };
    Regex::new(&secret.chars().map(character).join("")).ok()
}

fn mask_by_shape(text: String) -> String {
    let replacement = format!("${{1}}{MASK}");
    let text = SECRET_PLACES.iter().fold(text, |text, place| place.replace_all(&text, &replacement).into_owned());
    let unless_random = |found: &regex::Captures| {
        if found[0].contains(|c: char| c.is_ascii_digit()) { MASK.to_owned() } else { found[0].to_owned() }
    };
    LONG_WORD.replace_all(&text, unless_random).into_owned()
}
