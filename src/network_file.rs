//! The generated network conditions of an output folder.

use std::{fs, io::Write, path::Path};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    environment::Network,
    input::{LARGEST_SCRIPT, read_text},
    network::{Step, Wait},
    stored,
};

pub const FILE: &str = "saved/network.json";
const VERSION: u32 = 1;
const LONGEST_ID: usize = 64;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    version: u32,
    pub networks: Vec<Network>,
    /// What the browsing conditions were generated from.
    #[serde(default)]
    pub steps: Vec<Step>,
}

impl Saved {
    /// Empty if the folder has none.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::from_json(&path.to_string_lossy(), &read_text(&path, LARGEST_SCRIPT)?)
    }

    pub fn from_json(name: &str, text: &str) -> Result<Self> {
        let saved: Self = stored::from_json(name, text, VERSION)?;
        let faulty = |id: &str, problem: &str| Error::input(format!("{name}: network `{id:.LONGEST_ID$}`: {problem}"));
        for Network { id, condition, .. } in &saved.networks {
            // An id names a file, beside those of the requirements' environments.
            let is_taken = id.strip_prefix(['E', 'e']).is_some_and(|number| number.parse::<u64>().is_ok());
            let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            if is_taken || !is_plain || !(1..=LONGEST_ID).contains(&id.len()) {
                return Err(
                    faulty(id, "this cannot be an id").help("use letters, digits and -, but not E and a number")
                );
            }
            if let Err(mut error) = Wait::under(*condition) {
                error.message = faulty(id, &error.message).message;
                return Err(error);
            }
        }
        if let Some(id) = saved.networks.iter().map(|network| &network.id).duplicates_by(|id| id.to_lowercase()).next()
        {
            return Err(faulty(id, "two have this id"));
        }
        Ok(saved)
    }

    pub fn write(mut self, folder: &Path) -> Result<()> {
        self.version = VERSION;
        let path = folder.join(FILE);
        let parent = path.with_file_name("");
        let write = || {
            fs::create_dir_all(&parent)?;
            let mut draft = tempfile::Builder::new().make_in(&parent, |path| fs::File::create_new(path))?;
            draft.write_all(stored::to_json(&self).as_bytes())?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|cause| Error::file("write", &path, cause))
    }
}
