//! `manifest.json`: what the last conversion read, and a hash of each file that loadsmith wrote.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    input::{LARGEST_DATA, read_text},
    recording::BodyId,
    stored,
};

pub const FILE: &str = "manifest.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub inputs: Inputs,
    pub standing: Standing,
    pub files: BTreeMap<String, BodyId>,
}

/// Paths are relative to the folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    pub scripts: Vec<String>,
    pub data: Option<String>,
    pub more_data: Vec<String>,
    pub twin: Option<String>,
    pub templates: Option<String>,
    pub base_url: Option<String>,
    pub tests: Vec<String>,
    pub suite: Option<String>,
    pub allowed_hosts: Vec<String>,
    pub replays: Option<usize>,
    pub wait_seconds: Option<u64>,
    pub browser: Option<String>,
    pub parallel: Option<usize>,
    pub insecure: bool,
    pub ca_file: Option<String>,
    pub resolve: Vec<String>,
    /// It is shown and never run, because the folder may come from someone else.
    pub command: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Proven,
    /// No proof was asked for.
    NotProven,
    Failed,
}

impl Default for Manifest {
    fn default() -> Self {
        Self { version: VERSION, inputs: Inputs::default(), standing: Standing::Failed, files: BTreeMap::new() }
    }
}

impl Manifest {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let manifest: Self = stored::from_json(&path.to_string_lossy(), &read_text(&path, LARGEST_DATA)?, VERSION)
            .map_err(|error| {
                if error.help.is_some() {
                    error
                } else {
                    error.help("this is not loadsmith's manifest: move it away, or choose another folder")
                }
            })?;
        // The files that it lists may be deleted, and the folder may come from someone else.
        match manifest
            .files
            .keys()
            .find(|file| !Path::new(file).components().all(|part| matches!(part, Component::Normal(_))))
        {
            Some(file) => Err(Error::input(format!("{}: `{file}` is outside the folder", path.display()))),
            None => Ok(manifest),
        }
    }

    /// Whether the folder holds a conversion that a failed one must not replace.
    pub fn is_good(&self) -> bool {
        self.standing != Standing::Failed
    }
}
