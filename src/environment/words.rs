//! Splits text into words and numbers, and finds phrases among them.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = r"[0-9]{1,3}(?:[ \u{a0}\u{202f}\u{2009}'’][0-9]{3})+(?:[.,][0-9]+)?";
    let plain = r"(?:[0-9]+(?:[.,][0-9]+)*|\B\.[0-9]+)(?:[eE][+-]?[0-9]+)?";
    let word = r"[pP][0-9]+[.,][0-9]+|\p{L}[\p{L}0-9]*(?:['’]\p{L}+)?";
    Regex::new(&format!(r"{grouped}|{plain}|{word}|<=|>=|=<|=>|[^\s_]")).expect("a valid pattern")
});

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
                     sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// A regular expression over lower-case words with single spaces between them. `#` is any number.
pub struct Phrase {
    parts: [&'static str; 3],
    regex: OnceLock<Regex>,
}

impl Phrase {
    pub const fn anywhere(source: &'static str) -> Self {
        Self { parts: ["", source, ""], regex: OnceLock::new() }
    }

    pub const fn first(source: &'static str) -> Self {
        Self { parts: ["^", source, ""], regex: OnceLock::new() }
    }

    pub const fn last(source: &'static str) -> Self {
        Self { parts: ["", source, "$"], regex: OnceLock::new() }
    }

    pub const fn whole(source: &'static str) -> Self {
        Self { parts: ["^", source, "$"], regex: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        let [start, source, end] = self.parts;
        // `~` is the rest of a word.
        let source = || source.replace('~', "[^ ]*");
        self.regex.get_or_init(|| Regex::new(&format!("{start} (?:{}) {end}", source())).expect("a valid phrase"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Number {
    /// As English reads it.
    pub value: f64,
    /// The mark in `1,500` or `1.500`, which is a decimal mark in some countries and not in others.
    pub doubtful_mark: Option<char>,
}

struct Token {
    text: String,
    number: Option<Number>,
    span: Range<usize>,
}

pub struct Words<'a> {
    source: &'a str,
    tokens: Vec<Token>,
    spaced: String,
    /// Where in `spaced` the space before each token is, and the last space.
    gaps: Vec<usize>,
}

impl<'a> Words<'a> {
    pub fn new(source: &'a str) -> Self {
        let tokens = join_numbers(&split(source));
        let (mut spaced, mut gaps) = (String::from(" "), vec![0]);
        for token in &tokens {
            spaced.push_str(&token.text);
            gaps.push(spaced.len());
            spaced.push(' ');
        }
        Self { source, tokens, spaced, gaps }
    }

    pub fn end(&self) -> usize {
        self.tokens.len()
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    pub fn number(&self, at: usize) -> Option<Number> {
        self.tokens.get(at)?.number
    }

    pub fn as_written(&self, range: Range<usize>) -> &'a str {
        match self.tokens.get(range) {
            Some(tokens @ [first, ..]) => &self.source[first.span.start..tokens[tokens.len() - 1].span.end],
            _ => "",
        }
    }

    pub fn find(&self, phrase: &Phrase, within: Range<usize>) -> Option<Range<usize>> {
        let start = *self.gaps.get(within.start)?;
        let found = phrase.regex().find(self.spaced.get(start..=self.gaps[within.end.min(self.end())])?)?;
        let token = |offset: usize| self.gaps.partition_point(|&gap| gap < start + offset);
        Some(token(found.start())..token(found.end() - 1))
    }

    pub fn has(&self, phrase: &Phrase, within: Range<usize>) -> bool {
        self.find(phrase, within).is_some()
    }

    pub fn locate(&self, phrase: &Phrase) -> Option<Range<usize>> {
        self.find(phrase, 0..self.end())
    }

    pub fn mentions(&self, phrase: &Phrase) -> bool {
        self.locate(phrase).is_some()
    }

    /// Where a [`Phrase::first`] that begins at `start` ends.
    pub fn skip(&self, phrase: &Phrase, start: usize) -> Option<usize> {
        Some(self.find(phrase, start..self.end())?.end)
    }
}

fn split(source: &str) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(found) = TOKEN.find_at(source, at) {
        let mut written = found.as_str();
        // `5 1000` is two numbers.
        if source[found.end()..].starts_with(|c: char| c.is_ascii_digit()) {
            written = written.rsplit_once(char::is_whitespace).map_or(written, |(head, _)| head);
        }
        at = found.start() + written.len();
        let number = digits(written);
        let text = match written {
            _ if number.is_some() => "#".to_owned(),
            "-" | "‑"
                if source[at..].starts_with(char::is_alphabetic)
                    && source[..found.start()].ends_with(char::is_alphanumeric) =>
            {
                continue;
            }
            "≤" | "=<" | "⩽" => "<=".to_owned(),
            "≥" | "=>" | "⩾" => ">=".to_owned(),
            "–" | "—" | "−" => "-".to_owned(),
            "#" => "№".to_owned(),
            _ => written.to_lowercase().replace('’', "'"),
        };
        tokens.push(Token { text, number, span: found.start()..at });
    }
    tokens
}

/// Nothing for a word, a version or a date.
fn digits(written: &str) -> Option<Number> {
    if !written.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let text = written.replace(|c: char| c.is_whitespace() || c == '\'' || c == '’', "");
    let groups: Vec<&str> = text.split(['.', ',']).collect();
    let marks: Vec<char> = text.chars().filter(|c| matches!(c, '.' | ',')).collect();
    let is_grouped = |groups: &[&str]| {
        (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3 && group.bytes().all(|c| c.is_ascii_digit()))
    };
    let (whole, last) = (&groups[..marks.len()], groups[marks.len()]);
    let with_fraction = || format!("{}.{last}", whole.concat());
    let (plain, doubtful_mark) = match marks[..] {
        [] => (text.clone(), None),
        [','] if is_grouped(&groups) => (groups.concat(), Some(',')),
        [_] => (with_fraction(), is_grouped(&groups).then_some('.')),
        [first, .., end] if first == end && is_grouped(&groups) => (groups.concat(), None),
        [first, .., end] if first != end && is_grouped(whole) => (with_fraction(), None),
        _ => return None,
    };
    Some(Number { value: plain.parse().ok().filter(|value: &f64| *value < 1e18)?, doubtful_mark })
}

/// Makes one token of `two hundred and fifty`, `1.5 million`, `half a` and `five (5)`.
fn join_numbers(tokens: &[Token]) -> Vec<Token> {
    let (mut joined, mut at) = (Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        let (text, number, length) = match leading_number(&tokens[at..]) {
            Some((number, length)) => ("#".to_owned(), Some(number), length),
            None => (token.text.clone(), None, 1),
        };
        at += length;
        joined.push(Token { text, number, span: token.span.start..tokens[at - 1].span.end });
    }
    joined
}

fn leading_number(tokens: &[Token]) -> Option<(Number, usize)> {
    let word = |at: usize| tokens.get(at).map_or("", |token| token.text.as_str());
    let exact = |value: f64, length: usize| Some((Number { value, doubtful_mark: None }, length));
    let numeral = |at: usize| spelt(word(at)).or_else(|| ordinal(word(at)).filter(|_| word(at + 1) == "percentile"));
    let (mut total, mut group, mut at) = match (tokens[0].number, word(0)) {
        (Some(number), _) => (0.0, number.value, 1),
        (_, "half") if matches!(word(1), "a" | "an") && scale(word(2)).is_some() => (0.0, 0.5, 2),
        (_, "half") if matches!(word(1), "a" | "an") => return exact(0.5, 2),
        (_, "a") if scale(word(1)).is_some() || fraction(word(1)).is_some() => (0.0, 1.0, 1),
        _ => (0.0, numeral(0)?, 1),
    };
    loop {
        let after_scale = scale(word(at - 1)).is_some();
        let after_tens = spelt(word(at - 1)).is_some_and(|tens| tens >= 20.0);
        match (scale(word(at)), numeral(at)) {
            (Some(factor), _) if factor >= 1e3 && group > 0.0 => (total, group) = (total + group * factor, 0.0),
            (Some(factor), _) if group > 0.0 && group < 100.0 => group *= factor,
            (_, Some(part)) if after_scale || word(at - 1) == "and" || (after_tens && part < 10.0) => group += part,
            _ if word(at) == "and" && after_scale && spelt(word(at + 1)).is_some() => {}
            _ if word(at) == "point" && digit(word(at + 1)).is_some() => {
                for (place, digit) in (1..).zip((at + 1..).map_while(|at| digit(word(at)))) {
                    (group, at) = (group + digit / 10f64.powi(place), at + 1);
                }
            }
            _ => break,
        }
        at += 1;
    }
    let value = total + group;
    let next = tokens.get(at + 1).and_then(|token| token.number).map(|number| number.value);
    match (word(at), word(at + 1), word(at + 2), next) {
        ("and", "a", "half", _) => exact(value + 0.5, at + 3),
        ("(", "#", ")", Some(repeated)) if repeated == value => exact(value, at + 3),
        ("/", "#", "second" | "sec", Some(parts)) if parts > value => exact(value / parts, at + 2),
        (part, "of", "a" | "an", _) if fraction(part).is_some() && scale(word(at + 3)).is_some() => {
            exact(value * fraction(part)? * scale(word(at + 3))?, at + 4)
        }
        (part, "of", "a" | "an", _) if fraction(part).is_some() => exact(value * fraction(part)?, at + 3),
        (part, "second", ..) if fraction(part).is_some() => exact(value * fraction(part)?, at + 1),
        _ if at > 1 => exact(value, at),
        _ if word(0) == "a" => None,
        _ => tokens[0].number.map_or(exact(value, 1), |number| Some((number, 1))),
    }
}

fn spelt(word: &str) -> Option<f64> {
    let position = |names: &str| names.split(' ').position(|name| name == word);
    position(SMALL).or_else(|| Some(position(TENS)? * 10 + 20)).map(|value| value as f64)
}

fn digit(word: &str) -> Option<f64> {
    spelt(word).filter(|value| *value < 10.0)
}

fn ordinal(word: &str) -> Option<f64> {
    match word {
        "fifth" => Some(5.0),
        "eighth" => Some(8.0),
        "ninth" => Some(9.0),
        _ => spelt(&word.strip_suffix("th")?.replace("tie", "ty")),
    }
}

fn scale(word: &str) -> Option<f64> {
    match word {
        "dozen" => Some(12.0),
        "hundred" => Some(1e2),
        "thousand" | "k" => Some(1e3),
        "million" | "millions" | "mio" | "mln" => Some(1e6),
        "billion" | "bn" => Some(1e9),
        _ => None,
    }
}

pub fn fraction(word: &str) -> Option<f64> {
    match word.trim_end_matches('s') {
        "half" => Some(0.5),
        "third" => Some(1.0 / 3.0),
        "quarter" | "fourth" => Some(0.25),
        "fifth" => Some(0.2),
        "tenth" => Some(0.1),
        "hundredth" => Some(0.01),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Vec<f64> {
        let words = Words::new(text);
        (0..words.end()).filter_map(|at| Some(words.number(at)?.value)).collect()
    }

    #[test]
    fn numbers_are_read_however_they_are_written() {
        let cases: [(&str, &[f64]); 13] = [
            ("1 000 000 or 1'000 or 1\u{202f}200,5", &[1e6, 1e3, 1200.5]),
            ("1,234,567.5 and 1.234,5", &[1_234_567.5, 1234.5]),
            ("1,5 then .5 then 0,125", &[1.5, 0.5, 0.125]),
            ("5 1000", &[5.0, 1000.0]),
            ("10k, 2.5 million, a thousand", &[1e4, 2.5e6, 1e3]),
            ("two hundred and fifty thousand", &[250_000.0]),
            ("twenty-five, one two", &[25.0, 1.0, 2.0]),
            ("half a million in half a second", &[5e5, 0.5]),
            ("one and a half, a tenth of a second", &[1.5, 0.1]),
            ("ninety-nine point nine five, the ninetieth percentile, the ninth day", &[99.95, 90.0]),
            ("five (5) seconds", &[5.0]),
            ("1,00E+03", &[1e3]),
            ("version 1.2.3 of IE7, 1e999", &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(numbers(text), expected, "{text}");
        }
    }

    #[test]
    fn any_grouping_of_any_number_reads_back() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let (millions, thousands, ones) = (random.u32(1..1000), random.u32(..1000), random.u32(..1000));
            let (gap, mark) = random.choice([(",", "."), (".", ","), (" ", ","), ("\u{a0}", "."), ("'", ".")]).unwrap();
            let text = format!("{millions}{gap}{thousands:03}{gap}{ones:03}{mark}25");
            assert_eq!(numbers(&text), [f64::from(millions * 1_000_000 + thousands * 1000 + ones) + 0.25], "{text}");
        }
    }
}
