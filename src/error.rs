//! The one error type: what went wrong, where, the way out, and the exit code that follows.

use std::{fmt, ops::Range, path::Path};

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Lines longer than this are not shown under a message: minified files would fill the screen.
const LONGEST_QUOTED_LINE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The script, the app or the proof failed.
    Failed,
    /// Bad arguments or input, or a missing program.
    Input,
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub fault: Fault,
    pub message: String,
    pub help: Option<String>,
    quote: Option<Box<(NamedSource<String>, Range<usize>)>>,
}

impl Error {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into(), help: None, quote: None }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(Fault::Input, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Fault::Failed, message)
    }

    pub fn file(verb: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::input(format!("cannot {verb} {}: {cause}", path.display()))
    }

    pub fn json(file: &str, text: &str, cause: &serde_json::Error) -> Self {
        let line_start: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        let at = text.floor_char_boundary(line_start + cause.column().saturating_sub(1));
        let error = Self::input(format!("{file}: {cause}"));
        // Another kind of file, given by mistake, may hold passwords.
        if text.trim_start().starts_with('{') { error.quoting(file, text, at..at) } else { error }
    }

    pub fn toml(file: &str, text: &str, cause: &toml::de::Error) -> Self {
        let span = cause.span().unwrap_or_default();
        let line = text[..span.start].matches('\n').count() + 1;
        Self::input(format!("{file}, line {line}: {}", cause.message())).quoting(file, text, span)
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Shows the line of `text` that holds `span`, with a caret.
    #[must_use]
    pub fn quoting(mut self, file: &str, text: &str, span: Range<usize>) -> Self {
        let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        if line.len() <= LONGEST_QUOTED_LINE {
            self.quote = Some(Box::new((NamedSource::new(file, text.to_owned()), span)));
        }
        self
    }

    pub fn exit_code(&self) -> u8 {
        match self.fault {
            Fault::Failed => 1,
            Fault::Input => 2,
            Fault::Interrupted => 130,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl Diagnostic for Error {
    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.quote.as_ref()?.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let span = self.quote.as_ref()?.1.clone();
        Some(Box::new(std::iter::once(LabeledSpan::underline(span))))
    }
}

/// The known name that `wrong` is most likely a misspelling of.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The innermost cause, where network libraries keep the useful words.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.last().unwrap_or(error).to_string()
}
