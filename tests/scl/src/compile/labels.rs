//! Jump targets: a routine's own labels, and the unnamed ones that blocks need.

use std::collections::HashMap;

use super::Compiled;
use super::names::{self, Symbols};
use super::statement::Statement;
use crate::error::Location;
use crate::program::LabelId;

const MAX_LABELS: usize = 255;

#[derive(Default)]
pub struct Labels {
    pub positions: Vec<usize>,
    /// The open DO loops and test cases, each known by its end. No jump may enter one.
    pub enclosing: Vec<LabelId>,
    named: HashMap<String, LabelId>,
    /// What encloses each label that the current routine has defined.
    defined: HashMap<LabelId, Vec<LabelId>>,
    jumps: Vec<Jump>,
}

struct Jump {
    name: String,
    label: LabelId,
    enclosing: Vec<LabelId>,
    at: Location,
}

impl Labels {
    pub fn unnamed(&mut self) -> LabelId {
        self.positions.push(0);
        self.positions.len() - 1
    }

    /// Reads the target of a GOTO, which may be defined later.
    pub fn target(&mut self, statement: &mut Statement) -> Compiled<LabelId> {
        let name = names::name(statement)?;
        let label = self.id(&name);
        let (enclosing, at) = (self.enclosing.clone(), statement.at.clone());
        self.jumps.push(Jump { name, label, enclosing, at });
        Ok(label)
    }

    /// Reads `name:`.
    pub fn define(&mut self, statement: &mut Statement, symbols: &Symbols) -> Compiled<LabelId> {
        let name = symbols.new_name(statement)?;
        statement.expect(":")?;
        let label = self.id(&name);
        if self.defined.insert(label, self.enclosing.clone()).is_some() {
            return Err(statement.error(format!("the label `{name}` is defined twice")));
        }
        if self.defined.len() > MAX_LABELS {
            return Err(statement.error(format!("more than {MAX_LABELS} labels in one routine")));
        }
        Ok(label)
    }

    /// Checks the routine's jumps and forgets its names.
    pub fn end_routine(&mut self) -> Compiled<()> {
        for Jump { name, label, enclosing, at } in self.jumps.drain(..) {
            let Some(around_label) = self.defined.get(&label) else {
                return Err(at.compile_error(format!("no label `{name}` in this routine")));
            };
            if !enclosing.starts_with(around_label) {
                let message = format!("the jump to `{name}` enters a DO loop or a test case");
                return Err(at.compile_error(message));
            }
        }
        self.named.clear();
        self.defined.clear();
        Ok(())
    }

    fn id(&mut self, name: &str) -> LabelId {
        let name = name.to_ascii_uppercase();
        let label = self.named.get(&name).copied().unwrap_or_else(|| self.unnamed());
        self.named.insert(name, label);
        label
    }
}
