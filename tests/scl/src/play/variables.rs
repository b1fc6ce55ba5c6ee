//! Where variables live, by scope, and how they draw from their values.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::program::{Operand, Place, Program, Scope, Text, Type, Value, Values, Variable, VariableId};

struct Cell {
    value: Value,
    /// The array elements that have been set. The others read as `value`, which stays blank.
    elements: HashMap<i32, Value>,
    /// How many values NEXT has taken.
    taken: u64,
}

impl Cell {
    fn blank(variable: &Variable) -> Self {
        let value = match variable.kind {
            Type::Integer => Value::Integer(0),
            Type::Character => Value::Text(Text::default()),
        };
        Self { value, elements: HashMap::new(), taken: 0 }
    }
}

fn clear(cells: &mut [Cell], program: &Program, scope: Scope) {
    for (cell, variable) in cells.iter_mut().zip(&program.variables) {
        if variable.scope == scope {
            *cell = Cell::blank(variable);
        }
    }
}

/// The SCRIPT and GLOBAL variables.
pub struct SharedVariables(Mutex<Shared>);

struct Shared {
    cells: Vec<Cell>,
    users_in_script: usize,
}

impl SharedVariables {
    pub fn new(program: &Program) -> Self {
        let cells = program.variables.iter().map(Cell::blank).collect();
        Self(Mutex::new(Shared { cells, users_in_script: 0 }))
    }
}

/// One user's view of all variables.
pub struct Variables<'a> {
    program: &'a Program,
    own: Vec<Cell>,
    shared: &'a SharedVariables,
}

impl<'a> Variables<'a> {
    pub fn new(program: &'a Program, shared: &'a SharedVariables) -> Self {
        Self { program, own: program.variables.iter().map(Cell::blank).collect(), shared }
    }

    pub fn enter_script(&mut self) {
        lock(&self.shared.0).users_in_script += 1;
    }

    pub fn leave_script(&mut self, keep_alive: bool) {
        clear(&mut self.own, self.program, Scope::Local);
        let mut shared = lock(&self.shared.0);
        shared.users_in_script -= 1;
        if shared.users_in_script == 0 && !keep_alive {
            clear(&mut shared.cells, self.program, Scope::Script);
        }
    }

    fn with_cell<T>(&mut self, id: VariableId, action: impl FnOnce(&mut Cell) -> T) -> T {
        match self.program.variables[id].scope {
            Scope::Local | Scope::Thread => action(&mut self.own[id]),
            Scope::Script | Scope::Global => action(&mut lock(&self.shared.0).cells[id]),
        }
    }

    fn index(&mut self, place: &Place) -> Result<Option<i32>, String> {
        let Some(index) = &place.index else {
            return Ok(None);
        };
        let index = self.integer(index)?;
        let variable = &self.program.variables[place.variable];
        match variable.bounds {
            Some((low, high)) if (low..=high).contains(&index) => Ok(Some(index)),
            _ => Err(format!("index {index} is outside the array `{}`", variable.name)),
        }
    }

    pub fn get(&mut self, place: &Place) -> Result<Value, String> {
        let index = self.index(place)?;
        Ok(self.with_cell(place.variable, |cell| match index {
            Some(index) => cell.elements.get(&index).unwrap_or(&cell.value).clone(),
            None => cell.value.clone(),
        }))
    }

    /// Stores a value, cut off at the declared size.
    pub fn set(&mut self, place: &Place, mut value: Value) -> Result<(), String> {
        let index = self.index(place)?;
        let size = self.program.variables[place.variable].size;
        if let Value::Text(text) = &mut value
            && text.len() > size
        {
            *text = Arc::new(text[..size].to_vec());
        }
        self.with_cell(place.variable, |cell| match index {
            Some(index) => _ = cell.elements.insert(index, value),
            None => cell.value = value,
        });
        Ok(())
    }

    pub fn append(&mut self, id: VariableId, tail: &[u8]) {
        let size = self.program.variables[id].size;
        self.with_cell(id, |cell| {
            if let Value::Text(text) = &mut cell.value {
                let text = Arc::make_mut(text);
                text.extend_from_slice(tail);
                text.truncate(size);
            }
        });
    }

    /// Fixes an element's index now, for a result that arrives later.
    pub fn pin(&mut self, place: &Place) -> Result<Place, String> {
        let index = self.index(place)?.map(|index| Operand::Literal(Value::Integer(index)));
        Ok(Place { variable: place.variable, index: index.map(Box::new) })
    }

    pub fn next(&mut self, id: VariableId) {
        let Some(values) = &self.program.variables[id].values else {
            return;
        };
        self.with_cell(id, |cell| {
            cell.value = nth_wrapping(values, cell.taken);
            cell.taken += 1;
        });
    }

    pub fn reset(&mut self, id: VariableId) {
        self.with_cell(id, |cell| cell.taken = 0);
    }

    pub fn generate(&mut self, id: VariableId) {
        let Some(values) = &self.program.variables[id].values else {
            return;
        };
        // Each RandomState has new keys, which is the standard library's only randomness.
        let random = RandomState::new().hash_one(id);
        self.with_cell(id, |cell| cell.value = nth_wrapping(values, random));
    }
}

fn nth_wrapping(values: &Values, position: u64) -> Value {
    match values {
        Values::List(list) | Values::File(list) => list[(position % list.len() as u64) as usize].clone(),
        Values::Range(low, high) => {
            let count = u64::from(high.abs_diff(*low)) + 1;
            Value::Integer(low.wrapping_add_unsigned((position % count) as u32))
        }
    }
}
