//! Splits one line of source into tokens.

use std::fmt;

const MAX_LINE_LENGTH: usize = 132;
/// Longer symbols come first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 22] =
    ["<>", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "&", "|", "^", "(", ")", "[", "]", "{", "}", ",", ":"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A keyword or a name, as written.
    Word(String),
    /// The upper-case name after a `~`.
    Function(String),
    Number(u32),
    Text(Vec<u8>),
    Symbol(&'static str),
}

impl Token {
    /// Whether this is the given keyword or symbol.
    pub fn is(&self, expected: &str) -> bool {
        match self {
            Self::Word(word) => word.eq_ignore_ascii_case(expected),
            Self::Symbol(symbol) => *symbol == expected,
            _ => false,
        }
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word}`"),
            Self::Function(name) => write!(f, "`~{name}`"),
            Self::Number(number) => write!(f, "`{number}`"),
            Self::Text(_) => write!(f, "a string"),
            Self::Symbol(symbol) => write!(f, "`{symbol}`"),
        }
    }
}

/// The line as text, if it holds only printable ASCII and tabs.
pub fn plain_ascii(line: &[u8]) -> Result<&str, String> {
    match line.iter().find(|byte| !matches!(byte, b' '..=b'~' | b'\t')) {
        Some(byte) => Err(format!("byte 0x{byte:02X} is not plain ASCII")),
        None => str::from_utf8(line).map_err(|error| error.to_string()),
    }
}

pub fn tokenize(line: &[u8]) -> Result<Vec<Token>, String> {
    let mut rest = plain_ascii(line)?;
    if rest.len() > MAX_LINE_LENGTH {
        return Err(format!("the line has {} characters; the limit is {MAX_LINE_LENGTH}", rest.len()));
    }
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let token = match rest.chars().next() {
            None | Some('!') => return Ok(tokens),
            Some('"' | '\'') => Token::Text(string(&mut rest)?),
            Some('~') => {
                rest = &rest[1..];
                Token::Function(take_while(&mut rest, char::is_alphabetic).to_ascii_uppercase())
            }
            Some('0'..='9') => {
                let digits = take_while(&mut rest, char::is_alphanumeric);
                let number = digits.parse();
                Token::Number(number.map_err(|_| format!("`{digits}` is not a 32-bit integer"))?)
            }
            Some(first) if first.is_alphabetic() => Token::Word(take_while(&mut rest, is_name_character).to_owned()),
            Some(other) => {
                let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                let symbol = symbol.ok_or_else(|| format!("unexpected character `{other}`"))?;
                rest = &rest[symbol.len()..];
                Token::Symbol(symbol)
            }
        };
        tokens.push(token);
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn take_while<'a>(rest: &mut &'a str, wanted: fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn string(rest: &mut &str) -> Result<Vec<u8>, String> {
    let (quote, after) = rest.split_at(1);
    let (inside, after) = after.split_once(quote).ok_or("the string is not closed on its line")?;
    *rest = after;
    unescape(inside)
}

fn unescape(mut rest: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match rest.as_bytes() {
            [] => return Ok(bytes),
            [b'~', special @ (b'~' | b'^'), ..] => (*special, 2),
            [b'~', b'<', ..] => {
                let (name, _) = rest[2..].split_once('>').ok_or("the escape `~<` is not closed")?;
                let byte = named_byte(name).ok_or_else(|| format!("unknown escape `~<{name}>`"))?;
                (byte, name.len() + 3)
            }
            [b'~', ..] => return Err("a `~` in a string must be written `~~`".into()),
            [b'^', letter @ b'@'..=b'_', ..] => (letter - b'@', 2),
            [b'^', ..] => return Err("a `^` in a string must be written `~^`".into()),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn named_byte(name: &str) -> Option<u8> {
    match name.to_ascii_uppercase().as_str() {
        "CR" => Some(b'\r'),
        "LF" => Some(b'\n'),
        "HT" => Some(b'\t'),
        // The name of form feed hides the number, which takes a leading zero instead.
        "FF" => Some(0x0C),
        "0FF" => Some(0xFF),
        hex if hex.len() == 2 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()) => u8::from_str_radix(hex, 16).ok(),
        _ => None,
    }
}
