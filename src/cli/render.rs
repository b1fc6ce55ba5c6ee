use std::path::PathBuf;

use super::{Output, summary};
use crate::{Result, convert};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The load tools to write for [default: those in the folder]
    #[arg(long, value_delimiter = ',')]
    target: Vec<String>,
    /// Replace generated files even if they were edited
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: Arguments, out: Output) -> Result<u8> {
    let options =
        convert::RenderOptions { folder: arguments.folder, targets: arguments.target, force: arguments.force };
    Ok(summary::show(&convert::render(&options)?, out))
}
