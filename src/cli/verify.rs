use std::path::PathBuf;

use url::Url;

use super::{
    Output,
    arguments::{ConnectionArguments, web_url},
    progress::Terminal,
    summary,
};
use crate::{Result, convert};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `convert` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The app's address, in place of the recorded one
    #[arg(long, value_name = "URL", value_parser = web_url)]
    base_url: Option<Url>,
    /// Send what was recorded for one origin to another; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = old_and_new)]
    map: Vec<(String, Url)>,
    #[command(flatten)]
    connection: ConnectionArguments,
}

fn old_and_new(text: &str) -> Result<(String, Url), String> {
    let (old, new) =
        text.split_once('=').ok_or("expected two origins, like https://cdn.example.com=http://localhost:9000")?;
    Ok((old.to_owned(), web_url(new)?))
}

pub async fn run(arguments: Arguments, out: Output) -> Result<u8> {
    let options = convert::VerifyOptions {
        folder: arguments.folder,
        base_url: arguments.base_url,
        moves: arguments.map,
        connection: arguments.connection.into(),
    };
    let verified = convert::verify(&options, &Terminal::new()).await?;
    Ok(summary::show(&verified, out))
}
