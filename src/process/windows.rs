//! Windows.

use std::{
    io,
    os::windows::process::CommandExt,
    path::Path,
    process::{Child, Command},
};

pub fn prepare(_: &mut Command) {}

pub fn end_tree(child: &mut Child, _: &str) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
    let _ = child.wait();
}

pub struct Signals(tokio::signal::windows::CtrlC);

impl Signals {
    pub fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn next(&mut self) -> Option<()> {
        self.0.recv().await
    }
}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}

pub fn is_root() -> bool {
    false
}

/// Files inherit the access list of the folder that the user chose.
pub fn restrict_to_owner(_: &Path) -> io::Result<()> {
    Ok(())
}
