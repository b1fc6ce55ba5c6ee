use std::path::{Path, PathBuf};

use super::Output;
use crate::{
    Result, diff,
    output::{Folder, read_session},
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
    let ((old, old_folder), (new, new_folder)) = (read(&arguments.old)?, read(&arguments.new)?);
    let tests = || old_folder.iter().chain(&new_folder).flat_map(Folder::recordings_if_any).collect::<Vec<_>>();
    let changes = diff::changes_given(&old, &new, || diff::occasional(tests().iter()));
    out.result(&serde_json::json!({ "changes": changes }), || diff::text(&changes, usize::MAX));
    Ok(u8::from(!changes.is_empty()))
}

fn read(path: &Path) -> Result<(Session, Option<Folder>)> {
    if !path.is_dir() {
        return Ok((read_session(path)?, None));
    }
    let folder = Folder::open(path)?;
    Ok((folder.session()?, Some(folder)))
}
