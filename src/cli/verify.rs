use std::path::PathBuf;

use super::{
    Output,
    arguments::{ConnectionArguments, OriginArguments},
    progress::Terminal,
    summary,
};
use crate::{Result, convert};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    origins: OriginArguments,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(arguments: Arguments, out: Output) -> Result<u8> {
    let options = convert::VerifyOptions {
        folder: arguments.folder,
        base_url: arguments.origins.base_url,
        moves: arguments.origins.map,
        connection: arguments.connection.into(),
    };
    let verified = convert::verify(&options, &Terminal::new()).await?;
    Ok(summary::show(&verified, out))
}
