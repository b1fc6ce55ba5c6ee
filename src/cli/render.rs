use std::path::PathBuf;

use super::{Output, arguments::ScriptArguments, summary};
use crate::{Result, convert};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    output: ScriptArguments,
    /// Replace generated files even if they were edited
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: Arguments, out: Output) -> Result<u8> {
    let options =
        convert::RenderOptions { folder: arguments.folder, output: arguments.output.into(), force: arguments.force };
    Ok(summary::show(&convert::render(&options)?, out))
}
