//! The transforms. Each target implements every one, so the list stays short.

use std::{borrow::Cow, sync::LazyLock};

use base64::{
    Engine,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
    prelude::BASE64_STANDARD,
};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::Digest;
use unicode_normalization::UnicodeNormalization;
use url::{Position, Url};

use super::Charset;

/// What a browser escapes in a form.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'*').remove(b'-').remove(b'.').remove(b'_');

const SPACES: [char; 6] = [' ', '\t', '\n', '\r', '\x0c', '\u{a0}'];

static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>]*>").expect("valid"));
static LINE_END: LazyLock<Regex> = LazyLock::new(|| Regex::new("\r\n|\r|\n").expect("valid"));

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    /// Percent-encodes, with `%20` for a space.
    UrlEncode,
    UrlDecode,
    /// Percent-encodes, with `+` for a space.
    FormEncode,
    FormDecode,
    XmlEncode,
    HtmlDecode,
    /// Escapes the inside of a JSON string.
    JsonEncode,
    /// Undoes the escapes of a JSON or JavaScript string.
    JsonDecode,
    Base64Encode,
    /// Takes either alphabet, with or without padding.
    Base64Decode,
    /// From base64's standard alphabet to the one for URLs.
    UrlSafe,
    /// Drops base64's padding.
    Unpad,
    /// In lower-case hex.
    Digest(Algorithm),
    HexToBase64,
    Upper,
    Lower,
    /// Lower-case ASCII words without their accents, joined by hyphens.
    Slug,
    /// For a whole number.
    Add(i64),
    /// As `FormEncode`, in this charset.
    FormEncodeIn(Charset),
    /// Writes line ends as a form sends them.
    Crlf,
    StripTags,
    /// Drops all white space, which pages lay out as they please.
    StripSpaces,
    /// Resolves a link against the response's URL, and keeps the path and query.
    Resolve,
    Cut(Cut),
    /// What follows the last occurrence of this text.
    AfterLast(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

impl Algorithm {
    pub const ALL: [Self; 4] = [Self::Md5, Self::Sha1, Self::Sha256, Self::Sha512];

    pub fn digest(self, text: &str) -> Vec<u8> {
        match self {
            Self::Md5 => md5::Md5::digest(text).to_vec(),
            Self::Sha1 => sha1::Sha1::digest(text).to_vec(),
            Self::Sha256 => sha2::Sha256::digest(text).to_vec(),
            Self::Sha512 => sha2::Sha512::digest(text).to_vec(),
        }
    }
}

/// The text that follows the first `after`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cut {
    pub after: String,
    pub until: Until,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    Text(String),
    /// Any of these characters, or the end.
    AnyOf(String),
    /// This quote, where no backslash escapes it.
    Quote(char),
}

impl Transform {
    /// `None` where a cut or a link finds nothing, or the value is not of the kind that is needed.
    pub fn apply(&self, value: &str, base: Option<&Url>) -> Option<String> {
        Some(match self {
            Self::UrlEncode => utf8_percent_encode(value, RESERVED).to_string(),
            Self::UrlDecode => percent_decode_str(value).decode_utf8_lossy().into_owned(),
            Self::FormEncode => url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
            Self::FormDecode => Self::UrlDecode.apply(&value.replace('+', " "), None)?,
            Self::XmlEncode => htmlize::escape_attribute(value).replace('\'', "&#39;"),
            Self::HtmlDecode => htmlize::unescape_attribute(value).into_owned(),
            Self::JsonEncode => {
                let quoted = serde_json::Value::from(value).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
            Self::JsonDecode => unescape_script(value),
            Self::Base64Encode => BASE64_STANDARD.encode(value),
            Self::Base64Decode => String::from_utf8_lossy(&base64_bytes(value)?).into_owned(),
            Self::UrlSafe => value.replace('+', "-").replace('/', "_"),
            Self::Unpad => value.replace('=', ""),
            Self::Digest(algorithm) => hex::encode(algorithm.digest(value)),
            Self::HexToBase64 => BASE64_STANDARD.encode(hex::decode(value).ok()?),
            Self::Upper => value.to_uppercase(),
            Self::Lower => value.to_lowercase(),
            Self::Slug => {
                let plain = value.nfkd().filter(|c| c.is_ascii() && *c != '\'').collect::<String>().to_lowercase();
                plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-")
            }
            Self::Add(number) => value.parse::<i64>().ok()?.checked_add(*number)?.to_string(),
            Self::FormEncodeIn(charset) => url::form_urlencoded::byte_serialize(&charset.encode(value)).collect(),
            Self::Crlf => LINE_END.replace_all(value, "\r\n").into_owned(),
            Self::StripTags => TAG.replace_all(value, "").into_owned(),
            Self::StripSpaces => value.replace(SPACES, ""),
            Self::Resolve => request_target(&base?.join(value).ok()?).to_owned(),
            Self::AfterLast(mark) => value.rsplit_once(mark.as_str())?.1.to_owned(),
            Self::Cut(cut) => cut.matches(value).next()?.to_owned(),
        })
    }

    pub fn apply_all(chain: &[Self], value: &str, base: Option<&Url>) -> Option<String> {
        let apply = |value: Cow<str>, transform: &Self| transform.apply(&value, base).map(Cow::Owned);
        chain.iter().try_fold(Cow::Borrowed(value), apply).map(Cow::into_owned)
    }
}

fn base64_bytes(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    LENIENT.decode(text.replace('-', "+").replace('_', "/").replace(['=', '\r', '\n'], "")).ok()
}

/// The path and query.
pub fn request_target(url: &Url) -> &str {
    &url[Position::BeforePath..Position::AfterQuery]
}

pub fn collapse_spaces(text: &str) -> String {
    text.split(SPACES).filter(|word| !word.is_empty()).join(" ")
}

fn unescape_script(mut text: &str) -> String {
    // Takes an escape such as `\x41` off the start.
    let take_unit = |text: &mut &str, mark: &str, digits: usize| {
        let (hex, rest) = text.strip_prefix(mark)?.split_at_checked(digits)?;
        let unit = u16::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?;
        *text = rest;
        Some(unit)
    };
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = memchr::memchr(b'\\', text.as_bytes()) {
        plain.push_str(&text[..at]);
        text = &text[at..];
        let length = plain.len();
        let units = std::iter::from_fn(|| take_unit(&mut text, r"\u", 4).or_else(|| take_unit(&mut text, r"\x", 2)));
        plain.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
        if plain.len() == length {
            let mut rest = text[1..].chars();
            plain.push(match rest.next().unwrap_or('\\') {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'b' => '\x08',
                'f' => '\x0c',
                other => other,
            });
            text = rest.as_str();
        }
    }
    plain + text
}

impl Cut {
    /// What the cut gives at each `after`. Extraction takes the first.
    pub fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let starts = memchr::memmem::find_iter(text.as_bytes(), &self.after);
        let starts = starts.take(if self.after.is_empty() { 1 } else { usize::MAX });
        starts.map_while(|at| self.until.take(&text[at + self.after.len()..]))
    }

    /// The same cut as a regular expression with one group, in the syntax that ORO, Java and Python share.
    pub fn pattern(&self) -> String {
        let escape = |text: &str| -> String {
            let special = |c| r"\^$.|?*+()[]{}-&".contains(c);
            text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
        };
        let value = match &self.until {
            Until::Text(text) => format!("(.*?){}", escape(text)),
            Until::AnyOf(stops) if stops.is_empty() => "(.*)".to_owned(),
            Until::AnyOf(stops) => format!("([^{}]*)", escape(stops)),
            Until::Quote(quote) => format!(r"([^{0}\\]*(?:\\.[^{0}\\]*)*){0}", escape(&quote.to_string())),
        };
        format!("(?s){}{value}", escape(&self.after))
    }
}

impl Until {
    pub fn take<'a>(&self, text: &'a str) -> Option<&'a str> {
        let end = match self {
            Self::Text(right) => memchr::memmem::find(text.as_bytes(), right.as_bytes())?,
            Self::AnyOf(stops) if stops.is_empty() => text.len(),
            Self::AnyOf(stops) => text.find(|c| stops.contains(c)).unwrap_or(text.len()),
            Self::Quote(quote) => {
                let is_escaped =
                    |at: usize| text.as_bytes()[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
                text.match_indices(*quote).map(|(at, _)| at).find(|at| !is_escaped(*at))?
            }
        };
        Some(&text[..end])
    }
}

#[cfg(test)]
mod tests {
    use super::{Cut, Transform::*, *};

    fn awkward(random: &mut fastrand::Rng) -> String {
        let alphabet: Vec<char> = "ab1 +%&;#\"'\\/<>\n\0é😀u.[^-".chars().collect();
        (0..random.usize(..12)).map(|_| random.choice(&alphabet).unwrap()).collect()
    }

    #[test]
    fn each_decoder_undoes_its_encoder() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let text = awkward(&mut random);
            for pair in [
                [UrlEncode, UrlDecode],
                [FormEncode, FormDecode],
                [XmlEncode, HtmlDecode],
                [JsonEncode, JsonDecode],
                [Base64Encode, Base64Decode],
            ] {
                assert_eq!(Transform::apply_all(&pair, &text, None).unwrap(), text, "{pair:?}");
            }
        }
    }

    #[test]
    fn a_cut_and_its_pattern_agree() {
        let mut random = fastrand::Rng::with_seed(4);
        for round in 0..300 {
            let (after, stop) = (awkward(&mut random), awkward(&mut random));
            let text = [awkward(&mut random), after.clone(), awkward(&mut random), stop.clone(), "\"".into()].concat();
            let until = [Until::Text(stop.clone()), Until::AnyOf(stop), Until::Quote('"')][round % 3].clone();
            let cut = Cut { after, until };
            let by_pattern = Regex::new(&cut.pattern()).unwrap().captures(&text).map(|found| found[1].to_owned());
            if let Some(value) = cut.matches(&text).next() {
                assert_eq!(by_pattern.as_deref(), Some(value), "{cut:?} in {text:?}");
            }
        }
    }
}
