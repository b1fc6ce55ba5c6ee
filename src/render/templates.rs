//! Finds, loads and renders the templates of a target.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use include_dir::{Dir, DirEntry, include_dir};
use itertools::Itertools;
use regex::Regex;
use tera::{Context, Kwargs, State, Tera};

use crate::{Error, Result};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// A line that holds only a statement or a comment.
static STATEMENT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*(\{% [^<\n](?:[^%\n]|%[^}\n])* |\{#[^#\n]*)(%\}|#\})[ \t]*\r?\n").expect("valid")
});

/// Each template in this folder of a target gives one output file.
const OUTPUTS: &str = "files/";
const EXTENSION: &str = ".tera";

/// The text of every file, by `TARGET/path`.
#[derive(Clone, Debug)]
pub struct Templates(BTreeMap<String, String>);

pub struct Target {
    name: String,
    tera: Tera,
    outputs: Vec<String>,
}

impl Templates {
    pub fn built_in() -> Self {
        let mut files = BTreeMap::new();
        let mut entries = BUILT_IN.entries().iter().collect_vec();
        while let Some(entry) = entries.pop() {
            match entry {
                DirEntry::Dir(folder) => entries.extend(folder.entries()),
                DirEntry::File(file) => {
                    files.insert(
                        file.path().to_string_lossy().replace('\\', "/"),
                        String::from_utf8_lossy(file.contents()).into_owned(),
                    );
                }
            }
        }
        Self(files)
    }

    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.0
            .keys()
            .filter_map(|path| path.split_once('/'))
            .filter(|(_, rest)| rest.starts_with(OUTPUTS))
            .map(|(target, _)| target)
            .dedup()
    }

    pub fn load(&self, target: &str) -> Result<Target> {
        if !self.targets().contains(&target) {
            return Err(Error::input(format!("there is no target `{target}`"))
                .help(format!("the targets are {}", self.targets().join(", "))));
        }
        let prefix = format!("{target}/");
        let files = self.0.iter().filter(|(path, _)| path.starts_with(&prefix));
        let mut tera = Tera::default();
        tera.autoescape_on(Vec::<&str>::new());
        tera.set_fallback_prefixes([prefix.clone()]).map_err(template_error)?;
        super::filters::register(&mut tera);
        let plain: Arc<BTreeMap<_, _>> =
            Arc::new(files.clone().map(|(path, text)| (path[prefix.len()..].to_owned(), text.clone())).collect());
        tera.register_function("verbatim", move |arguments: Kwargs, _: &State| {
            let file: &str = arguments.must_get("file")?;
            plain
                .get(file)
                .map(|text| text.trim_end().to_owned())
                .ok_or_else(|| tera::Error::message(format!("there is no file `{file}`")))
        });
        // The line end moves into the tag, which hides it and keeps line numbers right.
        let templates = files
            .filter(|(path, _)| path.ends_with(EXTENSION))
            .map(|(path, text)| (path, STATEMENT_LINE.replace_all(text, "$1\n$2")))
            .collect_vec();
        let outputs = templates
            .iter()
            .filter_map(|(path, _)| path[prefix.len()..].strip_prefix(OUTPUTS)?.strip_suffix(EXTENSION))
            .map(str::to_owned)
            .collect();
        tera.add_raw_templates(templates).map_err(template_error)?;
        Ok(Target { name: target.to_owned(), tera, outputs })
    }
}

impl Target {
    /// Each output's path and text.
    pub fn render_files(&self, context: &serde_json::Value) -> Result<Vec<(String, String)>> {
        let context = Context::from_serialize(context).map_err(template_error)?;
        let render = |output: &String| {
            let text = self.tera.render(&format!("{}/{OUTPUTS}{output}{EXTENSION}", self.name), &context);
            Ok((output.clone(), text.map_err(template_error)?))
        };
        self.outputs.iter().map(render).collect()
    }
}

fn template_error(error: tera::Error) -> Error {
    Error::input(error.to_string().trim_start_matches("error: "))
}
