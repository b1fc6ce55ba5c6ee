//! The escaper of OpenSTA's language, within its limits on names, lines and text.

use itertools::Itertools;

use super::view::Pieces;
use crate::recording::BodyId;

pub const VARIABLE_PREFIX: &str = "v_";

const LONGEST_NAME: usize = 16;

/// Leaves room on a line of 132 characters for what a template puts around it.
const LONGEST_RUN: usize = 72;

const LONGEST_LITERAL: usize = 65_535;

/// Of the 128 KB of text that a script may hold, the rest is for the subroutines.
const MOST_TEXT: usize = 120_000;

/// A long name keeps its start, and a hash keeps it apart from others.
pub fn name(name: &str, prefix: &str) -> String {
    let whole = format!("{prefix}{name}");
    if whole.len() <= LONGEST_NAME {
        return whole;
    }
    let start = whole[..whole.floor_char_boundary(LONGEST_NAME - 6)].trim_end_matches('_');
    format!("{start}_{}", &BodyId::of(name.as_bytes()).as_str()[..5])
}

/// A string expression. Headers and files take `latin1`, a byte for each character. A constant cannot
/// have `+`, and takes `joined`.
pub fn expression(text: &Pieces, latin1: bool, joined: bool) -> String {
    let terms = text.iter().flat_map(|piece| match (&piece.literal, &piece.value) {
        (_, Some(value)) => vec![name(&value.name, VARIABLE_PREFIX)],
        (Some(literal), _) if latin1 => {
            literals(&literal.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect_vec())
        }
        (literal, _) => literals(literal.as_deref().unwrap_or_default().as_bytes()),
    });
    let lines = terms.coalesce(|line, term| {
        if line.len() + term.len() < LONGEST_RUN && !joined {
            Ok(format!("{line} + {term}"))
        } else {
            Err((line, term))
        }
    });
    lines.pad_using(1, |_| "\"\"".to_owned()).join(if joined { " &\n    " } else { " + &\n    " })
}

fn literals(bytes: &[u8]) -> Vec<String> {
    let escape = |byte: &u8| match byte {
        b'~' | b'^' => format!("~{}", char::from(*byte)),
        b'\n' => "^J".to_owned(),
        b' '..=b'~' if *byte != b'"' => char::from(*byte).to_string(),
        // `~<FF>` is a form feed.
        0xff => "~<0FF>".to_owned(),
        _ => format!("~<{byte:02X}>"),
    };
    let runs = bytes
        .iter()
        .map(escape)
        .coalesce(|run, next| if run.len() + next.len() <= LONGEST_RUN { Ok(run + &next) } else { Err((run, next)) });
    runs.map(|run| format!("\"{run}\"")).collect()
}

/// What a finished script has too much of.
pub fn excess(script: &str) -> Option<String> {
    let code = script.lines().filter(|line| !line.trim_start().starts_with('!'));
    let length = |literal: &str| literal.len() - literal.matches("~<").count() * 4;
    let (mut total, mut in_command, mut longest) = (0, 0, 0);
    for line in code {
        let in_line: usize = line.split('"').skip(1).step_by(2).map(length).sum();
        total += in_line;
        longest = longest.max(in_command + in_line);
        in_command = if line.trim_end().ends_with('&') { in_command + in_line } else { 0 };
    }
    if longest >= LONGEST_LITERAL {
        return Some(format!("a text of {longest} bytes: SCL's variables hold {LONGEST_LITERAL}"));
    }
    (total > MOST_TEXT)
        .then(|| format!("a test case with {total} bytes of text: an SCL script holds about {MOST_TEXT}"))
}
