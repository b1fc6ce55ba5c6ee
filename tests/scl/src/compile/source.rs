//! Reads a script and its includes into a flat list of statements.

use std::fs;
use std::path::Path;

use super::Compiled;
use super::lexer::{self, Token};
use super::statement::Statement;
use crate::error::Location;
use crate::program::MAX_TEXT_BYTES;

const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_LITERAL_TOTAL: usize = 128 * 1024;

pub fn read_script(repository: &Path, origin: &Location) -> Compiled<Vec<Statement>> {
    let mut reader = Reader { repository, statements: Vec::new(), literal_total: 0 };
    reader.paste(&origin.file, origin, 0)?;
    Ok(reader.statements)
}

/// Reads a file of the repository; a failure is blamed on the place that asked for it.
pub fn read_file(repository: &Path, file: &str, asked_at: &Location) -> Compiled<Vec<u8>> {
    fs::read(repository.join(file)).map_err(|error| asked_at.compile_error(format!("cannot read {file}: {error}")))
}

/// Lines without their LF or CRLF, with their numbers.
pub fn numbered_lines(content: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let lines = content.split_inclusive(|byte| *byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)).zip(1..)
}

/// A quoted file name with no directory in it.
pub fn file_name(statement: &mut Statement) -> Compiled<String> {
    let name = String::from_utf8_lossy(&statement.quoted()?).into_owned();
    if name.is_empty() || !name.chars().all(|c| lexer::is_name_character(c) || c == '.') {
        return Err(statement.error(format!("`{name}` is not a plain file name")));
    }
    Ok(name)
}

struct Reader<'a> {
    repository: &'a Path,
    statements: Vec<Statement>,
    literal_total: usize,
}

impl Reader<'_> {
    fn paste(&mut self, file: &str, asked_at: &Location, depth: usize) -> Compiled<()> {
        let content = read_file(self.repository, file, asked_at)?;
        let file = Location::whole_file(file);
        let mut command = Vec::new();
        let mut continued_from: Option<Location> = None;
        for (line, number) in numbered_lines(&content) {
            let here = file.on_line(number);
            let mut tokens = lexer::tokenize(line).map_err(|why| here.compile_error(why))?;
            let continues = tokens.pop_if(|last| last.is("&") || last.is("-")).is_some();
            if tokens.is_empty() {
                if continues || continued_from.is_some() {
                    return Err(here.compile_error("a continued command has an empty line"));
                }
                continue;
            }
            self.extend_command(&mut command, tokens, &here)?;
            let start = continued_from.take().unwrap_or(here);
            if continues {
                continued_from = Some(start);
            } else {
                self.add(Statement::new(start, std::mem::take(&mut command)), depth)?;
            }
        }
        match continued_from {
            Some(start) => Err(start.compile_error("the file ends in a continuation")),
            None => Ok(()),
        }
    }

    fn extend_command(
        &mut self,
        command: &mut Vec<(Token, usize)>,
        tokens: Vec<Token>,
        here: &Location,
    ) -> Compiled<()> {
        for (position, token) in tokens.into_iter().enumerate() {
            if let Token::Text(text) = &token {
                self.literal_total += text.len();
                if self.literal_total > MAX_LITERAL_TOTAL {
                    return Err(here.compile_error("the script has more than 128 KB of literals"));
                }
                // Two literals with only a continuation between them are one.
                if let (0, Some((Token::Text(start), _))) = (position, command.last_mut()) {
                    start.extend(text);
                    if start.len() > MAX_TEXT_BYTES {
                        let message = format!("the literal has more than {MAX_TEXT_BYTES} bytes");
                        return Err(here.compile_error(message));
                    }
                    continue;
                }
            }
            command.push((token, here.line));
        }
        Ok(())
    }

    fn add(&mut self, mut statement: Statement, depth: usize) -> Compiled<()> {
        if !statement.accept("INCLUDE") {
            self.statements.push(statement);
            return Ok(());
        }
        let name = file_name(&mut statement)?;
        statement.finish()?;
        if depth == MAX_INCLUDE_DEPTH {
            return Err(statement.error(format!("includes nest deeper than {MAX_INCLUDE_DEPTH}")));
        }
        self.paste(&format!("Scripts/Include/{name}"), &statement.at, depth + 1)
    }
}
