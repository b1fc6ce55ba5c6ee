//! Performance requirements: reads them, checks them, and draws test environments from them (PRO-TEST).

mod check;
mod columns;
mod environments;
mod export;
mod mapping;
mod models;
mod row;
mod sentence;
mod table;
mod targets;

pub use self::mapping::map_objects;
use std::collections::HashMap;

use crate::{Error, Result, environment::limit::Limit};

const MOST_REQUIREMENTS: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Requirements {
    list: Vec<Requirement>,
}

#[derive(Clone, Debug)]
struct Requirement {
    id: String,
    file: String,
    /// Unknown for the targets of a configuration.
    row: Option<u64>,
    text: String,
    statement: Statement,
    /// The name of the load, where it is not the requirement's id.
    load_id: Option<String>,
}

/// What a requirement says.
#[derive(Clone, Debug, Default, PartialEq)]
struct Statement {
    /// Empty when it names none.
    object: String,
    condition: String,
    /// The main one first. Empty when it is not about performance.
    limits: Vec<Limit>,
    /// The users with whom the limits must hold.
    load: Option<Limit>,
    /// A phrase that stands in for a target.
    vague: Option<String>,
    /// A phrase that points elsewhere for the target.
    reference: Option<String>,
}

impl Requirements {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// An id that both have is an error.
    pub fn join(mut self, other: Self) -> Result<Self> {
        let known: HashMap<_, _> = self.list.iter().map(|requirement| (&requirement.id, requirement)).collect();
        if let Some((first, second)) = other.list.iter().find_map(|second| Some((known.get(&second.id)?, second))) {
            return Err(repeated_id(first, second));
        }
        self.list.extend(other.list);
        Ok(self)
    }

    /// Rows may share an id if they give different parameters of one requirement, as in the paper's format.
    fn new(list: Vec<Requirement>) -> Result<Self> {
        let mut seen = HashMap::new();
        for requirement in &list {
            let main = requirement.statement.limits.first().filter(|_| !sentence::is_sentence(&requirement.text));
            if let Some(first) = seen.insert((&requirement.id, main.map(Limit::subject)), requirement) {
                return Err(repeated_id(first, requirement));
            }
        }
        Ok(Self { list })
    }
}

impl Requirement {
    fn place(&self) -> String {
        self.row.map_or_else(|| self.file.clone(), |row| format!("{}, row {row}", self.file))
    }
}

fn repeated_id(first: &Requirement, second: &Requirement) -> Error {
    Error::input(format!("{}: the id `{}` is already used in {}", second.place(), second.id, first.place()))
        .help("give each requirement an `id` of its own")
}

fn refuse_too_many(file: &str, count: usize) -> Result<()> {
    if count > MOST_REQUIREMENTS {
        return Err(Error::input(format!("{file} is over the limit of {MOST_REQUIREMENTS} requirements")));
    }
    Ok(())
}
