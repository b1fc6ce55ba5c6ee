//! JMeter's escaper: recorded text must never become a function, a variable or code.

use itertools::Itertools;

use super::view::{Piece, Pieces};

/// A browser leaves these in a URL, and Java refuses them.
const ILLEGAL_IN_URL: &str = "\"<>\\^`{|} ";

/// The value of a property, ready to stand in XML.
pub fn property(text: &Pieces) -> String {
    let needs_function = |literal: &str| literal.contains("${") || literal.contains(is_illegal_in_xml);
    // JMeter reads backslashes as escapes only in a property that holds a reference.
    let has_reference = text.iter().any(|piece| piece.literal.as_deref().is_none_or(needs_function));
    let piece = |piece: &Piece| match (&piece.literal, &piece.value) {
        (Some(literal), _) => {
            let literal = if has_reference { literal.replace('\\', r"\\") } else { literal.clone() };
            let character =
                |c: char| if is_illegal_in_xml(c) { format!("${{__char({})}}", u32::from(c)) } else { c.to_string() };
            literal.replace("${", "${__char(36)}{").chars().map(character).collect()
        }
        (None, Some(value)) if value.is_form_encoded_only() => format!("${{__urlencode(${{{}}})}}", value.source),
        (None, Some(value)) => format!("${{{}}}", value.name),
        (None, None) => String::new(),
    };
    let text = xml(&text.iter().map(piece).join("")).replace('"', "&quot;");
    text.replace('\r', "&#13;")
        .replace('\n', "&#10;")
        .replace('\t', "&#9;")
        .replace('\u{85}', "&#133;")
        .replace('\u{2028}', "&#8232;")
}

pub fn url(text: &Pieces) -> String {
    let escape = |literal: &str| {
        let is_escape = |at: usize| {
            literal.as_bytes().get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
        };
        let character = |(at, c): (usize, char)| match c {
            '%' if is_escape(at) => c.to_string(),
            _ if c == '%' || ILLEGAL_IN_URL.contains(c) => format!("%{:02X}", u32::from(c)),
            _ => c.to_string(),
        };
        literal.char_indices().map(character).collect()
    };
    property(&text.map_literals(escape))
}

/// A JEXL expression for the text. It has no backslash that JMeter could take for an escape of its own.
pub fn jexl(text: &Pieces) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !b"'\\$".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let piece = |piece: &Piece| match &piece.value {
        Some(value) if value.is_form_encoded_only() => {
            format!("vars.class.forName('java.net.URLEncoder').encode(vars.get('{}'), 'UTF-8')", value.source)
        }
        Some(value) => format!("vars.get('{}')", value.name),
        None => format!("'{}'", piece.literal.as_deref().unwrap_or_default().encode_utf16().map(unit).join("")),
    };
    // JEXL's `+` would add up two texts that look like numbers.
    text.iter().map(piece).reduce(|all, next| format!("{all}.concat({next})")).unwrap_or_else(|| "''".to_owned())
}

pub fn xml(text: &str) -> String {
    htmlize::escape_text(text).into_owned()
}

fn is_illegal_in_xml(c: char) -> bool {
    (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}')
}
