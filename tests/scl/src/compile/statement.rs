//! The tokens of one command, with a cursor over them.

use super::Compiled;
use super::lexer::Token;
use crate::CompileError;
use crate::error::Location;

pub struct Statement {
    /// The command's first line.
    pub at: Location,
    /// Each token with its own line, which differs after a continuation.
    tokens: Vec<(Token, usize)>,
    position: usize,
}

impl Statement {
    pub fn new(at: Location, tokens: Vec<(Token, usize)>) -> Self {
        Self { at, tokens, position: 0 }
    }

    pub fn peek(&self) -> Option<&Token> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Option<&Token> {
        self.tokens.get(self.position + ahead).map(|(token, _)| token)
    }

    pub fn advance(&mut self) {
        self.position += 1;
    }

    /// Whether the keywords and symbols of `phrase`, split at spaces, come next.
    pub fn sees(&self, phrase: &str) -> bool {
        let mut parts = phrase.split(' ').enumerate();
        parts.all(|(ahead, part)| self.peek_at(ahead).is_some_and(|token| token.is(part)))
    }

    /// Consumes the whole phrase or nothing.
    pub fn accept(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        if seen {
            self.position += phrase.split(' ').count();
        }
        seen
    }

    /// Consumes the first phrase that matches and returns what it stands for.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.accept(phrase)).map(|(_, meaning)| *meaning)
    }

    /// Parses the clause that `phrase` opens, if it comes next.
    pub fn clause<T>(&mut self, phrase: &str, parse: impl FnOnce(&mut Self) -> Compiled<T>) -> Compiled<Option<T>> {
        self.accept(phrase).then(|| parse(self)).transpose()
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Compiled<T>) -> Compiled<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn expect(&mut self, phrase: &str) -> Compiled<()> {
        match phrase.split(' ').find(|part| !self.accept(part)) {
            Some(missing) => Err(self.expected(&format!("`{missing}`"))),
            None => Ok(()),
        }
    }

    pub fn word(&mut self, what: &str) -> Compiled<String> {
        let Some(Token::Word(word)) = self.peek().cloned() else {
            return Err(self.expected(what));
        };
        self.advance();
        Ok(word)
    }

    pub fn quoted(&mut self) -> Compiled<Vec<u8>> {
        let Some(Token::Text(text)) = self.peek().cloned() else {
            return Err(self.expected("a quoted string"));
        };
        self.advance();
        Ok(text)
    }

    /// An integer literal with an optional minus sign.
    pub fn number(&mut self) -> Compiled<i32> {
        let sign = if self.accept("-") { -1 } else { 1 };
        let Some(&Token::Number(digits)) = self.peek() else {
            return Err(self.expected("an integer"));
        };
        self.advance();
        let number = sign * i64::from(digits);
        i32::try_from(number).map_err(|_| self.error(format!("`{number}` is not a 32-bit integer")))
    }

    pub fn finish(&self) -> Compiled<()> {
        match self.peek() {
            Some(_) => Err(self.expected("the end of the command")),
            None => Ok(()),
        }
    }

    /// An error about the token that comes next.
    pub fn expected(&self, what: &str) -> CompileError {
        match self.tokens.get(self.position) {
            Some((token, line)) => self.at.on_line(*line).compile_error(format!("expected {what}, found {token}")),
            None => self.error(format!("expected {what}, found the end of the command")),
        }
    }

    /// An error about what was just read.
    pub fn error(&self, message: impl Into<String>) -> CompileError {
        let last_read = self.tokens.get(self.position.saturating_sub(1));
        let line = last_read.map_or(self.at.line, |(_, line)| *line);
        self.at.on_line(line).compile_error(message)
    }
}
