//! Shell completions and man pages, made from the definition of the arguments.

use std::{fs, path::Path};

use clap::Command;
use clap_complete::Shell;

use super::Output;
use crate::{Error, Result};

pub(super) fn completions(mut command: Command, shell: Shell, out: Output) -> u8 {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    let script = String::from_utf8_lossy(&script);
    out.result(&script, || script.replace('\t', "    "));
    0
}

pub(super) fn pages(command: Command, folder: &Path) -> Result<u8> {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.map(|()| 0).map_err(|cause| Error::file("write to", folder, cause))
}
