//! Identifiers that every target accepts, and the words that names are made of.

use std::collections::HashSet;

use itertools::Itertools;

const LONGEST_IDENTIFIER: usize = 48;

/// `issue[subject]` gives `issue_subject`. Text with no usable letter gives `fallback`.
pub fn identifier(text: &str, fallback: &str) -> String {
    let mut name = split_words(text).join("_");
    name.truncate(LONGEST_IDENTIFIER);
    match name.trim_end_matches('_') {
        "" => fallback.to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("{fallback}_{name}"),
        name => name.to_owned(),
    }
}

/// Lower-case words, split at punctuation and at camel-case humps.
pub fn split_words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        if c.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The words of a key, in the singular, so that `/orders/` meets `order_id`.
pub fn stems(key: &str) -> Vec<String> {
    let singular =
        |word: String| word.strip_suffix('s').filter(|stem| stem.len() > 1).map(str::to_owned).unwrap_or(word);
    split_words(key)
        .into_iter()
        .filter(|word| !word.bytes().all(|b| b.is_ascii_digit()))
        .map(singular)
        .unique()
        .collect()
}

/// Whether two names are the same but for letter case and punctuation.
pub fn same_name(a: &str, b: &str) -> bool {
    let letters = |name| str::chars(name).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    a == b || (letters(a).eq(letters(b)) && letters(a).next().is_some())
}

/// Whether a field or a column is called as passwords are.
pub fn suggests_password(name: &str) -> bool {
    let is_telling = |word: &String| ["pass", "pwd", "pw", "secret"].contains(&word.as_str()) || word.contains("passw");
    split_words(name).iter().any(|word| is_telling(word) || word == "passphrase" || word == "passcode")
}

/// A path for a name that ends up in reports: with `*` for each segment that could be an id or a secret.
pub fn masked_path(path: &str) -> String {
    const LONGEST_WORD: usize = 20;
    let varies = |segment: &str| {
        let is_version = segment.len() == 2 && segment.starts_with('v');
        (segment.contains(|c: char| c.is_ascii_digit() || c == ';') && !is_version)
            || segment.split(['-', '_', '.']).any(|word| word.len() > LONGEST_WORD)
    };
    path.split('/').map(|segment| if varies(segment) { "*" } else { segment }).join("/")
}

/// The registrable domain, or else the host.
pub fn site(url: &url::Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.domain().and_then(psl::domain_str).unwrap_or(host).to_owned()
}

/// Hands out each name once.
#[derive(Clone, Debug, Default)]
pub struct Namespace {
    taken: HashSet<String>,
    repeats: std::collections::HashMap<String, usize>,
}

impl Namespace {
    pub fn reserving<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Self {
        Self { taken: names.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// `name`, then `name_2`, `name_3`.
    pub fn claim(&mut self, name: &str) -> String {
        self.claim_as(name, |count| format!("{name}_{count}"))
    }

    /// `label`, then `label (2)`, `label (3)`.
    pub fn claim_label(&mut self, label: &str) -> String {
        self.claim_as(label, |count| format!("{label} ({count})"))
    }

    pub fn claim_as(&mut self, name: &str, numbered: impl Fn(usize) -> String) -> String {
        let count = self.repeats.entry(name.to_owned()).or_default();
        loop {
            *count += 1;
            let candidate = if *count == 1 { name.to_owned() } else { numbered(*count) };
            if self.taken.insert(candidate.clone()) {
                return candidate;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_keep_the_words_of_a_field() {
        assert_eq!(identifier("issue[subject]", "value"), "issue_subject");
        assert_eq!(identifier("X-Request-orderId", "value"), "x_request_order_id");
        assert_eq!(identifier("2fa", "value"), "value_2fa");
        assert_eq!(identifier("名前", "column"), "column");
    }

    #[test]
    fn a_name_is_handed_out_once() {
        let mut names = Namespace::reserving(["id_2"]);
        assert_eq!([(); 3].map(|()| names.claim("id")), ["id", "id_3", "id_4"]);
    }
}
