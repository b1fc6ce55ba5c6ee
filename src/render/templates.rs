//! Finds, loads and renders the templates of a target.

use std::{borrow::Cow, collections::BTreeMap, sync::LazyLock};

use include_dir::{Dir, DirEntry, include_dir};
use itertools::Itertools;
use regex::Regex;
use tera::{Context, Tera, Value};

use super::{Material, Remarks, filters};
use crate::{Error, Result, names::identifier};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// A line that holds only a statement or a comment.
static STATEMENT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*(\{% [^<\n](?:[^%\n]|%[^}\n])* %\}|\{#[^#\n]*#\})[ \t]*\r?\n").expect("valid")
});

/// Each file in this folder of a target gives output: rendered if it is a template, and else copied.
const OUTPUTS: &str = "files/";
const EXTENSION: &str = ".tera";

/// Where a target has this template, every output passes through it as `text`.
const FINISH: &str = "finish.tera";

/// With `{case}` in its path, an output is written for each test case: the variable, its list, and the key that names it.
const REPEATED: [(&str, &str, &str); 4] = [
    ("case", "test_cases", "file_name"),
    ("module", "modules", "file_name"),
    ("pool", "pools", "name"),
    ("environment", "environments", "id"),
];

/// The output folder's own.
const RESERVED_NAMES: [&str; 5] = ["data", "saved", "results", "failures", "unproven"];

/// The text of every file, by `TARGET/path`.
#[derive(Clone, Debug)]
pub struct Templates(BTreeMap<String, Cow<'static, str>>);

pub struct Output {
    pub path: String,
    pub text: String,
    pub is_script: bool,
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
                        String::from_utf8_lossy(file.contents()),
                    );
                }
            }
        }
        Self(files)
    }

    /// Adds a file of the user's, in place of any built-in one with that path.
    pub fn add(&mut self, path: &str, text: String) -> Result<()> {
        match path.split_once('/') {
            Some((target, _))
                if RESERVED_NAMES.contains(&target) || identifier(target, "target") != target.replace('-', "_") =>
            {
                Err(Error::input(format!("`{target}` cannot be the name of a target"))
                    .help("use lower-case letters, digits and - or _, and no name that the output folder has"))
            }
            None if path.ends_with(EXTENSION) => {
                Err(Error::input(format!("the template {path} is in no target's folder"))
                    .help(format!("the layout is TARGET/{path}, such as jmeter/{path}")))
            }
            place => {
                // A built-in target sets its own line ends, whatever editor saved the file.
                let is_built_in = place.is_some_and(|(target, _)| BUILT_IN.contains(target));
                self.0.insert(path.to_owned(), if is_built_in { text.replace("\r\n", "\n") } else { text }.into());
                Ok(())
            }
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.0
            .keys()
            .filter_map(|path| path.split_once('/'))
            .filter(|(_, rest)| rest.starts_with(OUTPUTS))
            .map(|(target, _)| target)
            .dedup()
    }

    /// Finds the errors that need no session. Built-in templates have none.
    pub fn check(&self, target: &str) -> Result<()> {
        if self.0.values().all(|text| matches!(text, Cow::Borrowed(_))) && self.targets().contains(&target) {
            return Ok(());
        }
        self.load(target, None, &Remarks::default()).map(drop)
    }

    fn files<'a>(&'a self, target: &str) -> BTreeMap<&'a str, &'a str> {
        self.0
            .iter()
            .filter_map(|(path, text)| Some((path.strip_prefix(target)?.strip_prefix('/')?, &**text)))
            .collect()
    }

    fn load(&self, target: &str, material: Option<&Material>, remarks: &Remarks) -> Result<Tera> {
        if !self.targets().contains(&target) {
            return Err(Error::input(format!("there is no target `{target}`"))
                .help(format!("the targets are {}", self.targets().join(", "))));
        }
        let files = self.files(target);
        let mut tera = Tera::default();
        tera.autoescape_on(Vec::<&str>::new());
        tera.set_fallback_prefixes([format!("{target}/")]).map_err(template_error)?;
        filters::register(&mut tera, &files, material, remarks);
        // The line end moves into a comment, which hides it and keeps line numbers right.
        let templates = files.iter().filter(|(path, _)| path.ends_with(EXTENSION));
        tera.add_raw_templates(
            templates.map(|(path, text)| (format!("{target}/{path}"), STATEMENT_LINE.replace_all(text, "$1{#\n#}"))),
        )
        .map_err(template_error)?;
        Ok(tera)
    }

    pub(super) fn render(
        &self,
        target: &str,
        view: &Value,
        material: &Material,
        remarks: &Remarks,
    ) -> Result<Vec<Output>> {
        let tera = self.load(target, Some(material), remarks)?;
        let files = self.files(target);
        let mut context = Context::new();
        for (name, value) in view.as_map().into_iter().flatten() {
            context.insert_value(name.to_string(), value.clone());
        }
        let mut outputs = Vec::new();
        for (name, source) in files.iter().filter_map(|(path, text)| Some((path.strip_prefix(OUTPUTS)?, *text))) {
            let repeated = REPEATED.iter().find(|(variable, ..)| name.contains(&format!("{{{variable}}}")));
            let once = [Value::none()];
            let items = repeated.and_then(|(_, list, _)| view.get_from_path(list)?.as_array()).unwrap_or(&once);
            for item in items.iter().filter(|item| item.get_from_path("weight").and_then(Value::as_u64) != Some(0)) {
                let mut path = name.strip_suffix(EXTENSION).unwrap_or(name).to_owned();
                if let Some((variable, _, key)) = repeated {
                    path = path.replace(
                        &format!("{{{variable}}}"),
                        item.get_from_path(key).and_then(Value::as_str).unwrap_or_default(),
                    );
                    context.insert_value(*variable, item.clone());
                }
                let render = |name: &str, context: &Context| {
                    tera.render(&format!("{target}/{name}"), context).map_err(template_error)
                };
                let is_template = name.ends_with(EXTENSION);
                let mut text =
                    if is_template { render(&format!("{OUTPUTS}{name}"), &context)? } else { source.to_owned() };
                if files.contains_key(FINISH) {
                    text = render(FINISH, &tera::context! { text => &text, path => &path })?;
                }
                outputs.push(Output {
                    path,
                    text,
                    is_script: is_template && repeated.is_none_or(|(variable, ..)| *variable == "case"),
                });
            }
        }
        Ok(outputs)
    }
}

fn template_error(error: tera::Error) -> Error {
    Error::input(error.to_string().trim_start_matches("error: "))
}
