//! Digests of values that the browser had, or that it sends later.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::{
    correlate::{
        Correlator,
        shapes::{exact_base64, is_token, same},
        sinks::{Sink, Site},
        traffic::Sample,
    },
    value::{Algorithm, Text, Transform},
};

/// These bounds keep the search for one value at about 30,000 digests.
const MOST_OWN: usize = 24;
const MOST_RECEIVED: usize = 2000;
const MOST_OTHERS: usize = 96;
const MOST_LATER_REQUESTS: usize = 24;
const JOINTS: [&str; 4] = ["", ":", "|", "."];

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w+/.~-]+(=+-?)?").expect("valid"));

/// What was hashed. Each piece may have been hashed by itself first.
type Recipe = Vec<(String, bool)>;

/// The algorithm and the bytes, if the text has a digest's length in hex or base64.
pub fn digest_in(text: &str) -> Option<(Algorithm, Vec<u8>)> {
    let of_length = |bytes: Vec<u8>| {
        Some((Algorithm::ALL[[16, 20, 32, 64].iter().position(|length| *length == bytes.len())?], bytes))
    };
    hex::decode(text).ok().and_then(of_length).or_else(|| of_length(exact_base64(text)?))
}

impl Correlator<'_> {
    pub(in crate::correlate) fn digest(&mut self, values: &[String], sink: &Sink) -> Option<Text> {
        let digests: Vec<_> = values.iter().map(|value| digest_in(value)).collect::<Option<_>>()?;
        let algorithm = digests.iter().map(|(algorithm, _)| *algorithm).all_equal_value().ok()?;
        if sink.site == Site::Check || (same(values) && !is_token(&values[0])) {
            return None;
        }
        let searches = self.traffic[sink.at].is_primary() && !same(values);
        let received =
            self.recent_before(sink.at).into_iter().filter(|_| searches).map(|at| self.contents(at)).collect_vec();
        let received = |replay: usize| {
            let contents = received.iter().flat_map(|contents| &contents[replay]).map(|content| &content.text);
            contents
                .filter(|text| (4..=1024).contains(&text.len()))
                .flat_map(|text| std::iter::once(text.clone()).chain(telling_words(text)))
                .unique()
                .take(MOST_RECEIVED)
                .sorted_by_key(|text| !is_token(text))
                .collect_vec()
        };
        let recipes: Vec<_> = (digests.iter().enumerate())
            .map(|(replay, (_, bytes))| self.recipe(replay, algorithm, bytes, received(replay), values, sink))
            .collect::<Option<_>>()?;
        recipes
            .iter()
            .map(|recipe| recipe.iter().map(|(_, is_hashed)| *is_hashed).collect_vec())
            .all_equal()
            .then_some(())?;
        let piece = |index: usize| {
            let pieces = recipes.iter().map(|recipe| recipe[index].0.clone()).collect_vec();
            let text = self.hashed_piece(&pieces, sink)?;
            Some(if recipes[0][index].1 { text.transformed([Transform::Digest(algorithm)]) } else { text })
        };
        let hashed: Text = (0..recipes[0].len()).map(piece).collect::<Option<_>>()?;
        let mut transforms = vec![Transform::Digest(algorithm)];
        if hex::decode(&values[0]).ok().as_ref() != Some(&digests[0].1) {
            transforms.push(Transform::HexToBase64);
            transforms.extend(self.base64_dialect(values, sink));
        } else if values[0].contains(char::is_uppercase) {
            transforms.push(Transform::Upper);
        }
        hashed.as_literal().is_none().then(|| hashed.transformed(transforms))
    }

    fn hashed_piece(&mut self, pieces: &[String], sink: &Sink) -> Option<Text> {
        if let Some(column) = self.entries.columns.iter().find(|column| column.values == pieces) {
            return Some(column.text());
        }
        let source = Sink {
            key: format!("{} source", sink.key),
            place: format!("{}, hashed", sink.place),
            echo: None,
            ..sink.clone()
        };
        // What is hashed and has no source was drawn, also where it is sent only later.
        self.explain_piece(pieces, &source).or_else(|| self.of_the_same_shape(pieces, &source))
    }

    fn recipe(
        &self,
        replay: usize,
        algorithm: Algorithm,
        wanted: &[u8],
        mut others: Vec<String>,
        values: &[String],
        sink: &Sink,
    ) -> Option<Recipe> {
        let aligned = &self.traffic[sink.at];
        let cells = self.entries.used().map(|column| column.values[replay].clone());
        let mut own = cells.take(MOST_OWN).collect_vec();
        // A constant or a file's name is seldom more than the digest of a cell.
        if aligned.is_primary() && !same(values) {
            let sample = &aligned.samples[replay];
            let variables = self.variables.all.iter().rev().filter_map(|variable| variable.values.get(replay).cloned());
            let body = String::from_utf8(sample.body.to_vec())
                .ok()
                .filter(|body| !body.is_empty() && !body.contains(&values[replay]));
            own = own
                .into_iter()
                .chain(words_sent(sample))
                .chain(variables.take(MOST_OWN))
                .chain(body)
                .unique()
                .collect();
            let later = self.traffic[sink.at + 1..].iter().filter(|later| later.is_primary()).take(MOST_LATER_REQUESTS);
            let later = later.flat_map(|later| words_sent(&later.samples[replay]));
            let sent = self.sources.sent.iter().rev().take(MOST_OTHERS).map(|sent| sent[replay].clone());
            others.extend(sent.chain(later));
        }
        own.retain(|piece| *piece != values[replay]);
        let is_it = |text: &str| algorithm.digest(text) == wanted;
        let spellings =
            |piece: &String| [piece.clone(), piece.to_lowercase(), piece.to_uppercase()].into_iter().dedup();
        if let Some(piece) = own.iter().chain(&others).flat_map(spellings).find(|piece| is_it(piece)) {
            return Some(vec![(piece, false)]);
        }
        let secrets =
            self.entries.used().filter(|column| column.secret).map(|column| (column.values[replay].clone(), true));
        let written = |(text, is_hashed): (String, bool)| {
            (if is_hashed { hex::encode(algorithm.digest(&text)) } else { text.clone() }, (text, is_hashed))
        };
        let own = secrets.chain(own.into_iter().take(MOST_OWN).map(|text| (text, false))).map(written).collect_vec();
        let others = others.into_iter().take(MOST_OTHERS).map(|text| written((text, false))).collect_vec();
        let pairs = own.iter().cartesian_product(own.iter().chain(&others)).flat_map(|(a, b)| [(a, b), (b, a)]);
        let is_short = |text: &String| text.len() <= 1024;
        let ((a, b), joint) = (pairs.filter(|(a, b)| is_short(&a.0) && is_short(&b.0)).cartesian_product(JOINTS))
            .find(|((a, b), joint)| is_it(&[a.0.as_str(), joint, &b.0].concat()))?;
        Some(vec![a.1.clone(), (joint.to_owned(), false), b.1.clone()])
    }
}

fn words_sent(sample: &Sample) -> Vec<String> {
    let own_headers = sample
        .exchange
        .headers
        .iter()
        .filter(|(name, _)| name.starts_with("x-") || name.contains("key") || *name == "cookie");
    let body = String::from_utf8_lossy(&sample.body);
    let target = crate::value::request_target(&sample.reply.url).replace('/', " ");
    let text = own_headers.map(|(_, value)| value).chain([target.as_str(), &body]).join("\n");
    telling_words(
        &Transform::apply_all(&[Transform::JsonDecode, Transform::UrlDecode], &text.replace('=', " "), None)
            .unwrap_or_default(),
    )
}

/// Those that are long, have a digit, or look random.
fn telling_words(text: &str) -> Vec<String> {
    let words = WORD.find_iter(text).flat_map(|word| {
        let word = word.as_str();
        [word, word.trim_end_matches('-'), word.trim_end_matches(['=', '-'])]
            .into_iter()
            .chain(word.rsplit(['/', '-']).next())
            .chain(word.split_once('-').and_then(|(_, rest)| Some(rest.rsplit_once('-')?.0)))
    });
    let telling = words.filter(|word| {
        is_token(word) || word.len() > 12 || (word.len() > 1 && word.contains(|c: char| c.is_ascii_digit()))
    });
    telling.unique().take(MOST_OTHERS * 4).sorted_by_key(|word| !is_token(word)).map(str::to_owned).collect()
}
