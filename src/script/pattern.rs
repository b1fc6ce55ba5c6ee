//! Expected text, and how it is compared.

use super::Template;

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub text: Template,
    pub matching: Matching,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matching {
    pub syntax: Syntax,
    /// Or else a part will do.
    pub whole: bool,
    pub any_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Plain,
    /// With `*` and `?`.
    Glob,
    /// JavaScript's.
    Regex,
}

impl Matching {
    pub const EXACT: Self = Self { syntax: Syntax::Plain, whole: true, any_case: false };
    pub const PART: Self = Self { whole: false, ..Self::EXACT };
    pub const REGEX: Self = Self { syntax: Syntax::Regex, ..Self::PART };

    /// The source and the flags of a JavaScript regular expression for `text`.
    pub fn regex(self, text: &str) -> [String; 2] {
        let source = match self.syntax {
            Syntax::Plain => regex::escape(text),
            Syntax::Glob => text.split('*').map(glob_part).collect::<Vec<_>>().join(r"[\s\S]*"),
            Syntax::Regex => text.to_owned(),
        };
        [if self.whole { format!("^(?:{source})$") } else { source }, if self.any_case { "i" } else { "" }.to_owned()]
    }

    /// The longest text that whatever matches must hold.
    pub fn certain_part(self, text: &str) -> Option<&str> {
        match self.syntax {
            _ if self.any_case => None,
            Syntax::Plain => Some(text),
            Syntax::Glob => text.split(['*', '?']).map(str::trim).max_by_key(|part| part.len()),
            Syntax::Regex => (!text.contains(|c| r"\^$.|?*+()[]{}".contains(c))).then_some(text),
        }
    }
}

fn glob_part(part: &str) -> String {
    part.split('?').map(regex::escape).collect::<Vec<_>>().join(r"[\s\S]")
}

impl Pattern {
    pub fn exact(text: Template) -> Self {
        Self { text, matching: Matching::EXACT }
    }

    /// Reads `glob:`, `regexp:`, `regexpi:` and `exact:`. Text with none of them has the syntax `plain`.
    pub(super) fn with_prefix(argument: &str, plain: Syntax) -> Self {
        let (matching, text) = match argument.split_once(':') {
            Some(("regexp" | "regex", text)) => (Matching::REGEX, text),
            Some(("regexpi" | "regexi", text)) => (Matching { any_case: true, ..Matching::REGEX }, text),
            Some(("exact", text)) => (Matching::EXACT, text),
            Some(("glob", text)) => (Matching { syntax: Syntax::Glob, ..Matching::EXACT }, text),
            _ => (Matching { syntax: plain, ..Matching::EXACT }, argument),
        };
        // A `?` in the data is then no wildcard.
        let is_plain = matching.syntax == Syntax::Glob && !text.contains(['*', '?']);
        Self { text: Template::parse(text), matching: if is_plain { Matching::EXACT } else { matching } }
    }

    #[must_use]
    pub(super) fn anywhere(mut self) -> Self {
        self.matching.whole = false;
        self
    }
}
