use std::path::{Path, PathBuf};

use super::Output;
use crate::{
    Result, diff,
    output::{Folder, read_session},
    recording::Recording,
    session::Session,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `convert` wrote, or its session.json
    #[arg(value_name = "OLD_DIR")]
    old: PathBuf,
    /// The same, after the change
    #[arg(value_name = "NEW_DIR")]
    new: PathBuf,
}

pub fn run(arguments: &Arguments, out: Output) -> Result<u8> {
    let ((old, old_tests), (new, new_tests)) = (read(&arguments.old)?, read(&arguments.new)?);
    let tests: Vec<_> = old_tests.iter().chain(&new_tests).map(Vec::as_slice).collect();
    let changes = diff::changes_given(&old, &new, &tests);
    out.result(&serde_json::json!({ "changes": changes }), || diff::text(&changes, usize::MAX));
    Ok(u8::from(!changes.is_empty()))
}

/// A fresh clone has no recordings, and they only refine the answer.
fn read(path: &Path) -> Result<(Session, Vec<Vec<Recording>>)> {
    if !path.is_dir() {
        return Ok((read_session(path)?, Vec::new()));
    }
    let folder = Folder::open(path)?;
    Ok((folder.session()?, folder.recordings_without_bodies().unwrap_or_default()))
}
