//! `convert --out DIR` with no input: the arguments of the folder's last conversion.

use std::{
    ffi::OsString,
    io::Write,
    path::{Path, PathBuf},
};

use clap::{ArgMatches, parser::ValueSource};
use itertools::Itertools;

use super::printable;
use crate::{
    Error, Result,
    output::{Folder, relative_to},
};

/// Options that replace one another: when one is given, none of its row is repeated.
const ALTERNATIVES: [[&str; 2]; 2] = [["test", "suite"], ["insecure", "ca_file"]];

/// What to add to the command line, which `given` has parsed. Nothing where that has an input.
pub fn arguments(given: &ArgMatches) -> Result<Vec<OsString>> {
    let has =
        |id: &str| given.ids().any(|known| known == id) && given.value_source(id) == Some(ValueSource::CommandLine);
    let Some(root) = given.get_one::<PathBuf>("out").filter(|_| !has("scripts") && !has("command")) else {
        return Ok(Vec::new());
    };
    let inputs = Folder::open(root)?.manifest.inputs;
    let is_given =
        |id: &str| has(id) || ALTERNATIVES.iter().any(|row| row.contains(&id) && row.iter().any(|other| has(other)));
    let path = |path: &String| relative_to(Path::new("."), &root.join(path));
    let options = [
        ("data", inputs.data.iter().chain(&inputs.more_data).map(path).collect_vec()),
        ("twin", inputs.twin.iter().map(path).collect()),
        ("base_url", Vec::from_iter(inputs.base_url)),
        ("test", inputs.tests),
        ("suite", Vec::from_iter(inputs.suite)),
        ("allow_host", inputs.allowed_hosts),
        ("replays", inputs.replays.iter().map(usize::to_string).collect()),
        ("wait", inputs.wait_seconds.iter().map(u64::to_string).collect()),
        ("browser", Vec::from_iter(inputs.browser)),
        ("parallel", inputs.parallel.iter().map(usize::to_string).collect()),
        ("ca_file", inputs.ca_file.iter().map(path).collect()),
        ("resolve", inputs.resolve),
    ];
    let options = options.into_iter().filter(|(id, _)| !is_given(id));
    let mut words = options
        .flat_map(|(id, values)| values.into_iter().map(move |value| format!("--{}={value}", id.replace('_', "-"))))
        .collect_vec();
    words.extend((inputs.insecure && !is_given("insecure")).then(|| "--insecure".to_owned()));

    if !inputs.command.is_empty() {
        let line = [&["--out".to_owned(), root.display().to_string()], &words[..], &["--".to_owned()], &inputs.command]
            .concat();
        return Err(Error::input(format!(
            "{} was converted from a command, which is run only when you give it",
            root.display()
        ))
        .help(format!("if you trust it: loadsmith convert {}", for_a_shell(&line))));
    }
    if inputs.scripts.is_empty() {
        return Err(Error::input(format!("{} holds no conversion to repeat", root.display()))
            .help("give a script to convert, or a command after --"));
    }
    // No path may pass for an option.
    let as_input = |script: String| if script.starts_with('-') { format!("./{script}") } else { script };
    words.splice(0..0, inputs.scripts.iter().map(path).map(as_input));
    let _ = writeln!(std::io::stderr(), "Repeating: {}", printable(&for_a_shell(&words)));
    Ok(words.into_iter().map(OsString::from).collect())
}

fn for_a_shell(words: &[String]) -> String {
    let is_plain = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=./:,@".contains(c));
    words
        .iter()
        .map(|word| if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) })
        .join(" ")
}
