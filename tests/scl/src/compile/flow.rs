//! The structure of the CODE section: routines, blocks and labels, laid out as jumps.

use super::labels::Labels;
use super::names::{Symbol, Symbols};
use super::statement::Statement;
use super::{Compiled, MAX_NESTING, Section, commands};
use crate::error::Location;
use crate::program::{Command, Condition, Instruction, LabelId, Loop, Operand, Subroutine, Type, Value, VariableId};

const MAX_SUBROUTINES: usize = 255;
const MAX_PARAMETERS: usize = 8;

/// Returns the instructions and the position of each label.
pub fn read(symbols: &mut Symbols, section: Section) -> Compiled<(Vec<Instruction>, Vec<usize>)> {
    let mut labels = Labels::default();
    let (mut main, subroutines) = split_routines(symbols, &mut labels, section.statements)?;
    if let Some(mut entry) = main.extract_if(..main.len().min(1), |s| s.accept("ENTRY")).next() {
        parameters(symbols, &mut entry)?;
        entry.finish()?;
    }
    let main_end = main.last().map_or(section.at, |last| last.at.clone());

    let mut layout = Layout { symbols, labels, code: Vec::new(), blocks: Vec::new(), in_main: true };
    layout.routine(main)?;
    layout.emit(Command::Exit { keep_alive: false }, &main_end);
    layout.in_main = false;
    for (body, declared) in subroutines.into_iter().zip(&symbols.subroutines) {
        layout.place(declared.start);
        layout.routine(body.statements)?;
        layout.emit(Command::Return, &body.at);
    }
    Ok((layout.code, layout.labels.positions))
}

/// Declares every subroutine first, because calls come before definitions.
fn split_routines(
    symbols: &mut Symbols,
    labels: &mut Labels,
    statements: Vec<Statement>,
) -> Compiled<(Vec<Statement>, Vec<Section>)> {
    let (mut main, mut subroutines) = (Vec::new(), Vec::new());
    let mut open: Option<Section> = None;
    for mut statement in statements {
        if statement.accept("SUBROUTINE") {
            if open.is_some() {
                return Err(statement.error("SUBROUTINE comes before END SUBROUTINE"));
            }
            declare_subroutine(symbols, &mut statement, labels.unnamed())?;
            open = Some(Section { at: statement.at, statements: Vec::new() });
        } else if statement.accept("END SUBROUTINE") {
            statement.finish()?;
            let stray = || statement.error("END SUBROUTINE without SUBROUTINE");
            subroutines.push(open.take().ok_or_else(stray)?);
        } else if let Some(body) = &mut open {
            body.statements.push(statement);
        } else if subroutines.is_empty() {
            main.push(statement);
        } else {
            return Err(statement.error("the main code must come before the subroutines"));
        }
    }
    match open {
        Some(body) => Err(body.at.compile_error("SUBROUTINE has no END SUBROUTINE")),
        None => Ok((main, subroutines)),
    }
}

fn declare_subroutine(symbols: &mut Symbols, statement: &mut Statement, start: LabelId) -> Compiled<()> {
    let name = symbols.new_name(statement)?;
    let parameters = parameters(symbols, statement)?;
    if symbols.subroutines.len() == MAX_SUBROUTINES {
        return Err(statement.error(format!("more than {MAX_SUBROUTINES} subroutines")));
    }
    symbols.declare(&name, Symbol::Subroutine(symbols.subroutines.len()));
    symbols.subroutines.push(Subroutine { start, parameters });
    statement.finish()
}

fn parameters(symbols: &Symbols, statement: &mut Statement) -> Compiled<Vec<VariableId>> {
    if !statement.accept("[") {
        return Ok(Vec::new());
    }
    let parameters = statement.list(|statement| symbols.scalar(statement))?;
    statement.expect("]")?;
    if parameters.len() > MAX_PARAMETERS {
        return Err(statement.error(format!("more than {MAX_PARAMETERS} parameters")));
    }
    if (1..parameters.len()).any(|index| parameters[..index].contains(&parameters[index])) {
        return Err(statement.error("a parameter is listed twice"));
    }
    Ok(parameters)
}

enum Block {
    /// `next_branch` is `None` once ELSE has been seen.
    If {
        next_branch: Option<LabelId>,
        end: LabelId,
    },
    Do(Box<Loop>),
    TestCase {
        end: LabelId,
    },
}

struct Layout<'a> {
    symbols: &'a Symbols,
    labels: Labels,
    code: Vec<Instruction>,
    blocks: Vec<(Block, Location)>,
    in_main: bool,
}

impl Layout<'_> {
    fn emit(&mut self, command: Command, at: &Location) {
        self.code.push(Instruction { command, at: at.clone() });
    }

    fn place(&mut self, label: LabelId) {
        self.labels.positions[label] = self.code.len();
    }

    fn routine(&mut self, statements: Vec<Statement>) -> Compiled<()> {
        for mut statement in statements {
            self.statement(&mut statement)?;
            statement.finish()?;
        }
        match self.blocks.last() {
            Some((Block::If { .. }, at)) => Err(at.compile_error("IF has no ENDIF")),
            Some((Block::Do(_), at)) => Err(at.compile_error("DO has no ENDDO")),
            Some((_, at)) => Err(at.compile_error("START TEST-CASE has no END TEST-CASE")),
            None => self.labels.end_routine(),
        }
    }

    fn statement(&mut self, statement: &mut Statement) -> Compiled<()> {
        if statement.peek_at(1).is_some_and(|second| second.is(":")) {
            let label = self.labels.define(statement, self.symbols)?;
            self.place(label);
            Ok(())
        } else if statement.accept("IF") {
            self.start_if(statement)
        } else if statement.accept("ELSEIF") {
            let condition = self.symbols.condition(statement)?;
            statement.expect("THEN")?;
            self.next_branch(statement, Some(condition))
        } else if statement.accept("ELSE") {
            self.next_branch(statement, None)
        } else if statement.accept("ENDIF") {
            self.end_if(statement)
        } else if statement.accept("DO") {
            self.start_do(statement)
        } else if statement.accept("ENDDO") {
            self.end_do(statement)
        } else if statement.accept("START TEST-CASE") {
            self.start_test_case(statement)
        } else if statement.accept("END TEST-CASE") {
            self.end_test_case(statement)
        } else if let Some(passed) = statement.choose(&[("PASS", true), ("FAIL", false)]) {
            self.verdict(statement, passed)
        } else if statement.sees("ENTRY") {
            Err(statement.error("ENTRY must be the first command of CODE"))
        } else if statement.sees("RETURN") && self.in_main {
            Err(statement.error("RETURN is outside a subroutine"))
        } else {
            let command = commands::read(statement, self.symbols, &mut self.labels)?;
            self.emit(command, &statement.at);
            Ok(())
        }
    }

    fn open(&mut self, block: Block, statement: &Statement) -> Compiled<()> {
        self.blocks.push((block, statement.at.clone()));
        if self.blocks.len() - usize::from(self.open_test_case().is_some()) > MAX_NESTING {
            return Err(statement.error(format!("IF and DO nest deeper than {MAX_NESTING}")));
        }
        Ok(())
    }

    /// Emits a jump over a branch and returns the label to place after that branch.
    fn skip_unless(&mut self, condition: Condition, at: &Location) -> LabelId {
        let label = self.labels.unnamed();
        self.emit(Command::GotoIf(Condition::Not(Box::new(condition)), label), at);
        label
    }

    fn start_if(&mut self, statement: &mut Statement) -> Compiled<()> {
        let condition = self.symbols.condition(statement)?;
        if statement.accept("GOTO") {
            let label = self.labels.target(statement)?;
            self.emit(Command::GotoIf(condition, label), &statement.at);
            return Ok(());
        }
        statement.expect("THEN")?;
        let next_branch = Some(self.skip_unless(condition, &statement.at));
        let end = self.labels.unnamed();
        self.open(Block::If { next_branch, end }, statement)
    }

    fn next_branch(&mut self, statement: &Statement, condition: Option<Condition>) -> Compiled<()> {
        let Some((Block::If { next_branch: Some(branch), end }, at)) = self.blocks.pop() else {
            return Err(statement.error("ELSE or ELSEIF without IF, or after ELSE"));
        };
        self.emit(Command::Goto(end), &statement.at);
        self.place(branch);
        let next_branch = condition.map(|condition| self.skip_unless(condition, &statement.at));
        self.blocks.push((Block::If { next_branch, end }, at));
        Ok(())
    }

    fn end_if(&mut self, statement: &Statement) -> Compiled<()> {
        let Some((Block::If { next_branch, end }, _)) = self.blocks.pop() else {
            return Err(statement.error("ENDIF without IF"));
        };
        if let Some(branch) = next_branch {
            self.place(branch);
        }
        self.place(end);
        Ok(())
    }

    fn start_do(&mut self, statement: &mut Statement) -> Compiled<()> {
        let symbols = self.symbols;
        let bound = |statement: &mut Statement| symbols.operand(statement, Type::Integer);
        let counter = symbols.place(statement, Type::Integer)?;
        statement.expect("=")?;
        let first = bound(statement)?;
        statement.expect(",")?;
        let last = bound(statement)?;
        let step = statement.clause(",", bound)?.unwrap_or(Operand::Literal(Value::Integer(1)));

        let (body, end) = (self.labels.unnamed(), self.labels.unnamed());
        let repeated = Box::new(Loop { counter, first, last, step, body, end });
        self.emit(Command::Do(repeated.clone()), &statement.at);
        self.place(body);
        self.labels.enclosing.push(end);
        self.open(Block::Do(repeated), statement)
    }

    fn end_do(&mut self, statement: &Statement) -> Compiled<()> {
        let Some((Block::Do(repeated), _)) = self.blocks.pop() else {
            return Err(statement.error("ENDDO without DO"));
        };
        let end = repeated.end;
        self.emit(Command::EndDo(repeated), &statement.at);
        self.place(end);
        self.labels.enclosing.pop();
        Ok(())
    }

    fn open_test_case(&self) -> Option<LabelId> {
        self.blocks.iter().find_map(|(block, _)| match block {
            Block::TestCase { end } => Some(*end),
            _ => None,
        })
    }

    fn start_test_case(&mut self, statement: &mut Statement) -> Compiled<()> {
        if self.open_test_case().is_some() {
            return Err(statement.error("test cases cannot nest"));
        }
        let text = String::from_utf8_lossy(&self.symbols.text_literal(statement)?).into_owned();
        self.emit(Command::StartTestCase(text), &statement.at);
        let end = self.labels.unnamed();
        self.labels.enclosing.push(end);
        self.open(Block::TestCase { end }, statement)
    }

    fn end_test_case(&mut self, statement: &Statement) -> Compiled<()> {
        let Some((Block::TestCase { end }, _)) = self.blocks.pop() else {
            return Err(statement.error("END TEST-CASE without START TEST-CASE"));
        };
        self.emit(Command::EndTestCase { passed: true, then: end }, &statement.at);
        self.place(end);
        self.labels.enclosing.pop();
        Ok(())
    }

    fn verdict(&mut self, statement: &mut Statement, passed: bool) -> Compiled<()> {
        statement.expect("TEST-CASE")?;
        let outside = || statement.error("PASS or FAIL is outside a test case");
        let end = self.open_test_case().ok_or_else(outside)?;
        let label = statement.clause("GOTO", |statement| self.labels.target(statement))?;
        self.emit(Command::EndTestCase { passed, then: label.unwrap_or(end) }, &statement.at);
        Ok(())
    }
}
