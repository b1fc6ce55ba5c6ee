//! The quotings that a place lies within: an attribute, then a script's string in it, and so on.
//! They decide how a value is decoded, also where the recorded one needs nothing.

use std::sync::LazyLock;

use memchr::{memchr, memchr3};
use regex::Regex;

use crate::value::{Reply, Transform, Until};

const DEEPEST: usize = 4;

/// How much of a quoted text is read to tell what is inside it.
const LONGEST_INNER: usize = 1 << 16;

static MARKUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<[a-zA-Z][\w:-]*[\s>/]").expect("valid"));
static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\s*[\[{]|[\w\]](\(| = )[^()]*["']"#).expect("valid"));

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

    /// For text that has no media type, by its start.
    pub fn of_text(text: &str) -> Self {
        match (MARKUP.find(text), CODE.find(text)) {
            (Some(markup), code) if code.is_none_or(|code| markup.start() < code.start()) => Self::Html,
            (_, Some(_)) => Self::Script,
            _ => Self::Plain,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub until: Until,
    pub decode: Option<Transform>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Text,
    Tag { is_script: bool },
    Attribute { quote: u8, is_script: bool },
    Comment,
    CharacterData,
    Code,
    String(u8),
}

impl State {
    /// How much of the text cannot end this state.
    fn length_without_marks(self, text: &[u8]) -> usize {
        let next = match self {
            Self::Text => memchr(b'<', text),
            Self::Comment => memchr(b'-', text),
            Self::CharacterData => memchr(b']', text),
            Self::Attribute { quote, .. } => memchr(quote, text),
            Self::Tag { .. } => memchr3(b'>', b'"', b'\'', text),
            Self::Code => memchr3(b'<', b'"', b'\'', text),
            Self::String(quote) => text.iter().position(|byte| [quote, b'\\', b'\n', b'<'].contains(byte)),
        };
        next.unwrap_or(text.len())
    }
}

/// Reads a text once from its start, and is asked about places in rising order.
pub struct Lexer<'a> {
    text: &'a str,
    language: Language,
    at: usize,
    state: State,
    /// Where the content of the present state began.
    began: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        Self {
            text,
            language,
            at: 0,
            state: if language == Language::Html { State::Text } else { State::Code },
            began: 0,
        }
    }

    /// From the outermost, and the decoded text of the innermost up to the place.
    pub fn layers_at(&mut self, place: usize) -> (Vec<Layer>, String) {
        self.layers_within(place, DEEPEST)
    }

    fn layers_within(&mut self, place: usize, depth: usize) -> (Vec<Layer>, String) {
        while self.at < place && self.language != Language::Plain {
            self.advance();
        }
        let Some(Layer { until, decode }) = self.layer() else {
            return (Vec::new(), self.text[self.text.ceil_char_boundary(place.saturating_sub(256))..place].to_owned());
        };
        let raw = &self.text
            [self.text.ceil_char_boundary(self.began.min(place).max(place.saturating_sub(LONGEST_INNER)))..place];
        let inner = Transform::apply_all(decode.as_slice(), raw, None).unwrap_or_default();
        let language = if depth > 1 { Language::of_text(&inner) } else { Language::Plain };
        let (below, before) = Lexer::new(&inner, language).layers_within(inner.len(), depth - 1);
        (std::iter::once(Layer { until, decode }).chain(below).collect(), before)
    }

    fn layer(&self) -> Option<Layer> {
        let (until, decode) = match self.state {
            State::Text => (Until::Text("<".to_owned()), Some(Transform::HtmlDecode)),
            State::Attribute { quote, .. } => (Until::Text(char::from(quote).into()), Some(Transform::HtmlDecode)),
            State::CharacterData => (Until::Text("]]>".to_owned()), None),
            State::String(quote) => (Until::Quote(quote.into()), Some(Transform::JsonDecode)),
            _ => return None,
        };
        Some(Layer { until, decode })
    }

    /// The decoded content of each outermost quoting.
    pub fn contents(mut self) -> Vec<String> {
        let mut contents = Vec::new();
        while self.at < self.text.len() && self.language != Language::Plain {
            let (state, began, end) = (self.state, self.began, self.at);
            self.advance();
            if self.state != state && began < end {
                let layer = Self { state, ..self }.layer();
                contents.extend(
                    layer.and_then(|layer| {
                        Transform::apply_all(layer.decode.as_slice(), self.text.get(began..end)?, None)
                    }),
                );
            }
        }
        contents
    }

    fn advance(&mut self) {
        let rest = &self.text.as_bytes()[self.at..];
        let starts =
            |mark: &str| rest.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()));
        let (next, length) = match (self.state, rest[0]) {
            (State::Text, b'<') if starts("<!--") => (State::Comment, 4),
            (State::Text, b'<') if starts("<![CDATA[") => (State::CharacterData, 9),
            (State::Text, b'<')
                if rest.get(1).is_some_and(|next| next.is_ascii_alphabetic() || b"/!?".contains(next)) =>
            {
                (State::Tag { is_script: starts("<script") }, 1)
            }
            (State::Comment, b'-') if starts("-->") => (State::Text, 3),
            (State::CharacterData, b']') if starts("]]>") => (State::Text, 3),
            (State::Tag { is_script }, b'>') => (if is_script { State::Code } else { State::Text }, 1),
            (State::Tag { is_script }, quote @ (b'"' | b'\'')) if self.text[..self.at].trim_end().ends_with('=') => {
                (State::Attribute { quote, is_script }, 1)
            }
            (State::Attribute { quote, is_script }, byte) if byte == quote => (State::Tag { is_script }, 1),
            (State::Code | State::String(_), b'<') if self.language == Language::Html && starts("</script") => {
                (State::Tag { is_script: false }, 1)
            }
            (State::Code, quote @ (b'"' | b'\'')) => (State::String(quote), 1),
            (State::String(_), b'\\') => (self.state, 2),
            // A quote in a comment or a regular expression misleads only to the end of its line.
            (State::String(quote), byte) if byte == quote || byte == b'\n' => (State::Code, 1),
            _ => (self.state, 1 + self.state.length_without_marks(&rest[1..])),
        };
        self.at += length;
        if next != self.state {
            (self.state, self.began) = (next, self.at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Transform::*, *};

    #[test]
    fn each_quoting_around_a_place_is_found() {
        let decoders = |text: &str, language| {
            let layers = Lexer::new(text, language).layers_at(text.len()).0;
            layers.into_iter().filter_map(|layer| layer.decode).collect::<Vec<_>>()
        };
        assert_eq!(decoders("<p>it's <b onclick=\"use(&#39;", Language::Html), [HtmlDecode, JsonDecode]);
        assert_eq!(decoders("<script>a = 1 < 2; JSON.parse('{\"k\":\"", Language::Html), [JsonDecode, JsonDecode]);
        assert_eq!(decoders(r#"{"html":"<input value=\""#, Language::Script), [JsonDecode, HtmlDecode]);
        assert_eq!(decoders("<a><![CDATA[", Language::Html), []);
        assert_eq!(decoders("<script>'x'</script><p>", Language::Html), [HtmlDecode]);
    }
}
