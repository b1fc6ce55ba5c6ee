//! Values that the browser makes up.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::digests::digest_in;
use crate::{
    correlate::{
        Correlator,
        shapes::{is_number, is_token, longest_word, same, stems},
        sinks::{Sink, Site},
        traffic::Aligned,
        variables,
    },
    value::{Generator, Text, Transform},
};

const DIGITS: &str = "0123456789";
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const SHORTEST: usize = 5;

/// Words with which names say that a value is computed, or must be known.
static PROOF_WORDS: LazyLock<Vec<String>> =
    LazyLock::new(|| stems("sig sign signed signature mac hmac hash digest checksum crc otp totp captcha"));

static CHANCE_WORDS: LazyLock<Vec<String>> =
    LazyLock::new(|| stems("id uid uuid guid nonce state random rand salt trace traceparent idempotency"));

static DRAWS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Math\.random|getRandomValues|randomUUID").expect("valid"));
static SIGNS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)subtle\.sign|hmac").expect("valid"));

impl Correlator<'_> {
    /// A value that the browser made and sent twice is made once.
    pub(in crate::correlate) fn made_before(&self, values: &[String]) -> Option<Text> {
        self.sources.made.get(values).cloned()
    }

    pub(in crate::correlate) fn remember_made(&mut self, values: &[String], text: Text, sink: &Sink) -> Text {
        if self.traffic[sink.at].is_primary() && !same(values) {
            self.sources.made.insert(values.to_vec(), text.clone());
        }
        text
    }

    /// Shapes that say by themselves that they are random.
    pub(in crate::correlate) fn random(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let is_uuid = |value: &String| {
            value.len() == 36 && value.parse::<uuid::Uuid>().is_ok_and(|uuid| uuid.get_version_num() == 4)
        };
        let is_fraction =
            |value: &String| value.strip_prefix("0.").is_some_and(|digits| digits.len() >= 10 && is_number(digits));
        if same(values)
            || !values.iter().all(|value| is_uuid(value) || is_fraction(value))
            || self.was_in_a_response(&values[0], sink)
        {
            return None;
        }
        if values.iter().all(is_uuid) {
            let lower = values.iter().map(|value| value.to_lowercase()).collect_vec();
            let uuid = self.made_before(&lower).unwrap_or_else(|| self.generated(Generator::Uuid, &lower, sink));
            let uuid = self.remember_made(&lower, uuid, sink);
            return Some(uuid.transformed((lower != values).then_some(Transform::Upper)));
        }
        let digits = Generator::Random { length: 16, alphabet: DIGITS.to_owned() };
        values
            .iter()
            .all(is_fraction)
            .then(|| [Text::literal("0."), self.generated(digits, values, sink)].into_iter().collect())
    }

    /// The last resort. A signature looks the same, so there must be signs of chance and none against it.
    pub(in crate::correlate) fn random_text(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        shape(values)?;
        let was_typed = self.typed_before(sink).any(|typed| typed.values[0].contains(&values[0]));
        let is_named_a_proof = stems(&sink.key).iter().any(|word| PROOF_WORDS.contains(word));
        if sink.site == Site::Check || was_typed || is_named_a_proof || self.was_in_a_response(&values[0], sink) {
            return None;
        }
        // No server has a file at a path that the browser made up.
        let names_a_file = sink.site == Site::Path && !self.traffic[sink.at].is_primary();
        if names_a_file || self.follows_a_lost_body(sink) {
            return None;
        }
        let code = self.code_about(sink);
        let is_drawn_nearby = code.iter().any(|code| DRAWS.is_match(code));
        let could_be_a_digest = values.iter().all(|value| digest_in(value).is_some()) && !is_bare_uuid(values);
        let is_named_random = stems(&sink.key).iter().any(|word| CHANCE_WORDS.contains(word));
        let is_signed_nearby = code.iter().any(|code| SIGNS.is_match(code));
        let speaks_for_chance =
            || self.is_sent_again(&values[0], sink) || (!is_signed_nearby && (is_drawn_nearby || is_named_random));
        if could_be_a_digest && !speaks_for_chance() {
            return None;
        }
        // Where the scripts that send it were recorded, one of them must draw random numbers.
        if !code.is_empty()
            && !is_drawn_nearby
            && !self.in_scripts_before(sink.at, |script| vec![DRAWS.is_match(script)]).contains(&true)
        {
            return None;
        }
        if !is_drawn_nearby
            && !values.iter().any(|value| is_token(value))
            && !values.iter().map(String::len).all_equal()
        {
            return None;
        }
        let text = self.of_the_same_shape(values, sink)?;
        Some(self.as_a_guess(text, sink))
    }

    /// A failed proof then names the place.
    pub(in crate::correlate) fn as_a_guess(&mut self, drawn: Text, sink: &Sink) -> Text {
        for index in variables::indexes(&drawn) {
            self.variables.all[index].guessed_at = Some(sink.place.clone());
        }
        drawn
    }

    pub(super) fn of_the_same_shape(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let (length, alphabet) = shape(values)?;
        let mut random = |length: usize, alphabet: &str, part: &dyn Fn(&str) -> &str| {
            self.generated(Generator::Random { length, alphabet: alphabet.to_owned() }, &Self::each(values, part), sink)
        };
        let text = if is_bare_uuid(values) {
            let (start, end) =
                (random(12, &alphabet, &|value| &value[..12]), random(15, &alphabet, &|value| &value[17..]));
            [start, Text::literal(&values[0][12..17]), end].into_iter().collect()
        } else if values.iter().all(|value| is_number(value) && !value.starts_with('0')) {
            // JSON has no number that starts with 0.
            [random(1, &DIGITS[1..], &|value| &value[..1]), random(length - 1, DIGITS, &|value| value)]
                .into_iter()
                .collect()
        } else {
            let padding = &values[0][values[0].trim_end_matches('=').len()..];
            [random(length, &alphabet, &|value| value.trim_end_matches('=')), Text::literal(padding)]
                .into_iter()
                .collect()
        };
        Some(self.remember_made(values, text, sink))
    }

    /// Then it is the app's, although no way to read it was found.
    fn was_in_a_response(&mut self, value: &str, sink: &Sink) -> bool {
        let word = longest_word(value);
        let is_earlier = |at: usize| self.traffic[at].precedes(&self.traffic[sink.at]);
        let is_indexed = self.sources.index.holding(value, sink.at, 1, 1).into_iter().any(is_earlier);
        let mut recent = self.recent_before(sink.at).into_iter();
        word.len() >= SHORTEST
            && (is_indexed || recent.any(|at| self.contents(at)[0].iter().any(|content| content.text.contains(word))))
    }

    /// A HAR may lack the page or the answer that held the value.
    fn follows_a_lost_body(&self, sink: &Sink) -> bool {
        let earlier = self.traffic[..sink.at].iter().rev().take(256).filter(|earlier| earlier.is_primary());
        earlier.flat_map(|earlier| earlier.replies()).any(|reply| {
            let is_data = reply.is_html() || reply.headers.media_type().ends_with("json");
            is_data && reply.status == 200 && reply.headers.get("content-length") != Some("0") && !reply.has_body()
        })
    }

    /// A signature would change with the request.
    fn is_sent_again(&self, value: &str, sink: &Sink) -> bool {
        let is_by_script = |line: &&str| !line.starts_with("referer: ") && !line.starts_with("cookie: ");
        let holds =
            |later: &Aligned| later.first().sent_text().lines().filter(is_by_script).any(|line| line.contains(value));
        self.traffic[sink.at + 1..].iter().take(256).any(holds)
    }
}

/// A version 4 UUID without its hyphens.
fn is_bare_uuid(values: &[String]) -> bool {
    values.iter().all(|value| {
        let parsed = value.parse::<uuid::Uuid>();
        value.len() == 32
            && parsed.is_ok_and(|uuid| uuid.get_version_num() == 4 && uuid.get_variant() == uuid::Variant::RFC4122)
    })
}

/// The length and the smallest usual alphabet. `None` for what does not look drawn.
fn shape(values: &[String]) -> Option<(usize, String)> {
    let bare = values.iter().map(|value| value.trim_end_matches('=')).collect_vec();
    let (shortest, longest) = bare.iter().map(|value| value.len()).minmax().into_option()?;
    let alphabets = [
        DIGITS.to_owned(),
        [DIGITS, &LOWER[..6]].concat(),
        [DIGITS, &UPPER[..6]].concat(),
        LOWER.to_owned(),
        UPPER.to_owned(),
        [DIGITS, LOWER].concat(),
        [DIGITS, UPPER].concat(),
        [LOWER, UPPER].concat(),
        [DIGITS, LOWER, UPPER].concat(),
        [DIGITS, LOWER, UPPER, "-_"].concat(),
        [DIGITS, LOWER, UPPER, "+/"].concat(),
        [DIGITS, LOWER, UPPER, "-._~"].concat(),
    ];
    let alphabet =
        alphabets.into_iter().find(|alphabet| bare.iter().all(|value| value.chars().all(|c| alphabet.contains(c))))?;
    // Counters and clocks differ only at their end.
    let differing = (0..shortest).filter(|&at| !bare.iter().map(|value| value.as_bytes()[at]).all_equal()).count();
    (shortest >= SHORTEST && longest - shortest <= 3 && differing * 2 >= shortest).then_some((longest, alphabet))
}
