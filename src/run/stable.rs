//! `saved/stable.json`: the load that an adaptive run found, as an environment.

use std::{fs, io::Write, path::Path};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    environment::{Aspect, Comparator, Environment, Parameter, Unit},
    input::{LARGEST_DATA, read_text},
    results::UsersByCase,
    session::Session,
    stored,
};

pub const ID: &str = "stable";
pub const FILE: &str = "saved/stable.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Stable {
    version: u32,
    users: UsersByCase,
    /// The factor on the think times, without which the users mean little.
    pub think: Option<f64>,
    pub environment: Environment,
}

impl Stable {
    /// It keeps the limits and preconditions under which it was found.
    pub fn new(users: &UsersByCase, think: Option<f64>, watched: &Environment) -> Self {
        let total: u32 = users.values().sum();
        let capacity = Parameter {
            requirement: format!("{ID}.users"),
            description: format!(">= {total} users"),
            att_class: Aspect::Capacity,
            comparator: Some(Comparator::AtLeast),
            value: Some(total.into()),
            unit: Some(Unit::Users),
            percentile: None,
            mean: false,
            counted: "users".to_owned(),
        };
        let constraints = [capacity].into_iter().chain(watched.preconditions().cloned()).collect();
        let environment = Environment { id: ID.to_owned(), runnable: true, constraints, ..watched.clone() };
        Self { version: VERSION, users: users.clone(), think, environment }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let text = read_text(&path, LARGEST_DATA).map_err(|error| error.help("`loadsmith run --adapt` writes it"))?;
        stored::from_json(&path.to_string_lossy(), &text, VERSION)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(FILE);
        let write = || {
            let parent = path.with_file_name("");
            fs::create_dir_all(&parent)?;
            let draft = path.with_extension("new");
            fs::File::create(&draft)?.write_all(stored::to_json(self).as_bytes())?;
            fs::rename(draft, &path)
        };
        write().map_err(|cause| Error::file("write", &path, cause))
    }

    /// The users of each running test case.
    pub fn mix(&self, session: &Session) -> Result<Vec<u32>> {
        let mix = session.running_cases().filter_map(|case| self.users.get(&case.name).copied()).collect_vec();
        if mix.len() != self.users.len() || mix.len() != session.running_cases().count() || mix.contains(&0) {
            let message = format!("{FILE} does not give users to exactly the test cases that run");
            return Err(Error::input(message).help("find the load again with `loadsmith run --adapt`"));
        }
        Ok(mix)
    }
}
