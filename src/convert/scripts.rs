//! Writing the scripts, for `convert` and `render` alike: their targets, templates and environments.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use itertools::Itertools;

use super::Summary;
use crate::{
    Error, Result,
    config::Config,
    data::Pool,
    environment::{self, Environments, Network},
    input::{LARGEST_SETTINGS, read_bytes, read_text},
    network_file::Saved,
    output::{Files, Folder, Inputs, relative_to},
    render::{self, DEFAULT_TARGET, Templates},
    requirements::{Requirements, map_objects},
    requirements_file,
    session::Session,
    stored,
};

/// The folder's copy of the requirements that were given in a file.
pub const REQUIREMENTS: &str = "requirements.csv";

#[derive(Clone, Debug, Default)]
pub struct ScriptOptions {
    pub targets: Vec<String>,
    pub templates: Option<PathBuf>,
    pub requirements: Option<PathBuf>,
}

/// Everything that the scripts are made from, besides the session and its data.
pub struct Scripts {
    pub targets: Vec<String>,
    templates: Templates,
    templates_folder: Option<PathBuf>,
    requirements: Requirements,
    requirements_copy: Option<Vec<u8>>,
    networks: Vec<Network>,
    /// Whether the folder's copy is what was read.
    pub keeps_requirements: bool,
}

impl Scripts {
    /// With `all`, also the targets that the folder has, which would otherwise go stale.
    pub fn read(options: &ScriptOptions, all: bool, folder: &Folder, config: &Config) -> Result<Self> {
        let remembered = folder.manifest.inputs.templates.as_ref().map(|path| folder.root.join(path));
        let templates_folder = options.templates.clone().or(remembered);
        let mut templates = Templates::built_in();
        if let Some(path) = &templates_folder {
            add_templates(path, &mut templates)?;
        }
        let has_files = |target: &&str| {
            folder
                .manifest
                .files
                .keys()
                .any(|path| path.starts_with(&format!("{target}/")) && folder.root.join(path).exists())
        };
        let present = templates.targets().filter(has_files).filter(|_| all || options.targets.is_empty());
        let targets = options
            .targets
            .iter()
            .map(String::as_str)
            .chain(present)
            .unique()
            .pad_using(1, |_| DEFAULT_TARGET)
            .map(str::to_owned)
            .collect_vec();
        targets.iter().try_for_each(|target| templates.check(target))?;

        let copy = folder.root.join(REQUIREMENTS);
        let is_the_copy =
            |path: &PathBuf| path.canonicalize().is_ok_and(|path| copy.canonicalize().is_ok_and(|copy| copy == path));
        let kept = (folder.manifest.files.contains_key(REQUIREMENTS) && copy.exists()).then(|| copy.clone());
        let source = options.requirements.clone().or(kept);
        let keeps_requirements = source.as_ref().is_some_and(is_the_copy);
        let given = source.as_deref().map(requirements_file::read).transpose()?;
        let requirements_copy = if keeps_requirements {
            Some(read_bytes(&copy, u64::from(u32::MAX))?)
        } else {
            given.as_ref().map(|given| given.to_csv().into())
        };
        let requirements = given.unwrap_or_default().join(Requirements::from_targets(&config.requirements)?)?;
        let networks = Saved::read(&folder.root)?.networks;
        Ok(Self { targets, templates, templates_folder, requirements, requirements_copy, networks, keeps_requirements })
    }

    /// Adds the scripts, and what is wrong with them, to the summary.
    pub fn render(
        &self,
        session: &Session,
        config: &Config,
        pool: &Pool,
        uploads: &BTreeMap<String, Bytes>,
        summary: &mut Summary,
    ) -> Result<Files> {
        let mut files = Files::from_iter(self.requirements_copy.clone().map(|copy| (REQUIREMENTS.to_owned(), copy)));
        let mut environments = Environments { version: environment::VERSION, ..Environments::default() };
        if !self.requirements.is_empty() {
            environments = self.requirements.environments(false);
            summary.notices.extend(map_objects(&mut environments, session, &config.objects)?);
            summary.add_environments(&environments);
        }
        environments.networks.clone_from(&self.networks);
        if !self.requirements.is_empty() || !self.networks.is_empty() {
            files.insert(environment::FILE.to_owned(), stored::to_json(&environments).into_bytes());
        }
        let material =
            render::Material { session, workload: &config.workload, environments: &environments, pool, uploads };
        let mut rendered = render::render(&material, &self.templates, &self.targets)?;
        summary.add_scripts(&rendered);
        files.append(&mut rendered.files);
        Ok(files)
    }

    pub fn remember(&self, inputs: &mut Inputs, folder: &Path) {
        inputs.templates = self.templates_folder.as_deref().map(|path| relative_to(folder, path));
    }
}

fn add_templates(folder: &Path, templates: &mut Templates) -> Result<()> {
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
    for entry in walkdir::WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|cause| {
            Error::input(format!("cannot read the templates: {cause}")).help("give their folder with --templates")
        })?;
        if entry.file_type().is_file() {
            templates.add(&relative_to(folder, entry.path()), read_text(entry.path(), LARGEST_SETTINGS)?)?;
        }
    }
    Ok(())
}
