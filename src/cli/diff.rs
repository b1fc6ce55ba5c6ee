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
    let changes = diff::changes(&session(&arguments.old)?, &session(&arguments.new)?);
    out.result(&serde_json::json!({ "changes": changes }), || diff::text(&changes, usize::MAX));
    Ok(u8::from(!changes.is_empty()))
}

fn session(path: &Path) -> Result<Session> {
    if path.is_dir() { Folder::open(path)?.session() } else { read_session(path) }
}
