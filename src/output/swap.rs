//! Replaces the generated files whole or not at all, and never one that someone edited.
//!
//! The new files are written into a staging folder, the manifest last. From then on the swap is only
//! renames, and if it is cut short the next command finishes it. `stand_in` hides those renames where it can.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use itertools::Itertools;

use super::{Files, Folder, Manifest, RECORDINGS, REPORT, manifest, stand_in::StandIn};
use crate::{
    Error, Result, config, process,
    recording::{Bodies, BodyId, Recording},
    report, stored,
};

pub const STAGING: &str = ".staging";
pub const LOCK: &str = ".lock";

pub struct Change<'a> {
    pub files: Files,
    /// Whether an earlier generated file goes when it is not among `files`.
    pub replaces: &'a dyn Fn(&str) -> bool,
    /// Sets what the manifest says besides its files.
    pub describe: &'a dyn Fn(&mut Manifest),
    pub recordings: Option<(&'a [Vec<Recording>], &'a Bodies)>,
    /// Whether a file may be replaced although it was edited.
    pub may_overwrite: &'a dyn Fn(&str) -> bool,
}

impl Folder {
    /// Fails if a generated file that `is_affected` has been changed since it was written.
    pub fn refuse_edits(&self, is_affected: &dyn Fn(&str) -> bool) -> Result<()> {
        refuse(
            &self.root,
            self.manifest.files.keys().filter(|path| is_affected(path) && is_edited(&self.root, path, &self.manifest)),
        )
    }

    pub fn commit(&self, change: &Change) -> Result<()> {
        let root = &self.root;
        let unwritable = |cause| Error::file("write to", root, cause);
        fs::create_dir_all(root).map_err(unwritable)?;
        let _lock = lock(root).map_err(unwritable)?;
        finish(root)?;
        let mut manifest = Manifest::read(root)?;
        let replaced = manifest.files.keys().filter(|path| (change.replaces)(path)).chain(change.files.keys()).unique();
        let would_be_lost = |path: &&String| {
            is_edited(root, path, &manifest) && fs::read(root.join(path)).ok().as_ref() != change.files.get(*path)
        };
        refuse(root, replaced.filter(|path| !(change.may_overwrite)(path)).filter(would_be_lost))?;
        manifest.files.retain(|path, _| !(change.replaces)(path));
        // The report holds times and stays out of git, so its hash must not change the manifest.
        let listed = change.files.iter().filter(|(path, _)| *path != REPORT);
        manifest.files.extend(listed.map(|(path, content)| (path.clone(), BodyId::of(content))));
        (change.describe)(&mut manifest);
        if let Err(cause) = stage(root, change, &manifest) {
            let _ = fs::remove_dir_all(root.join(STAGING));
            return Err(unwritable(cause));
        }
        finish(root)
    }

    pub fn create_config(&self) -> Result<()> {
        let path = self.root.join(config::FILE);
        match File::create_new(&path).and_then(|mut file| io::Write::write_all(&mut file, config::STARTER.as_bytes())) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(Error::file("write", &path, cause)),
            _ => Ok(()),
        }
    }
}

/// A file that the manifest does not list is the user's own, and so counts as edited.
fn is_edited(root: &Path, path: &str, manifest: &Manifest) -> bool {
    let file = root.join(path);
    let is_generated = |content: &[u8]| match path {
        REPORT => report::is_generated(content),
        _ => manifest.files.get(path) == Some(&BodyId::of(content)),
    };
    file.is_dir() || fs::read(file).is_ok_and(|content| !is_generated(&content))
}

fn refuse<'a>(root: &Path, edited: impl Iterator<Item = &'a String>) -> Result<()> {
    match edited.map(|path| root.join(path).display().to_string()).join(", ") {
        paths if paths.is_empty() => Ok(()),
        paths => Err(Error::input(format!("edited, or not written by loadsmith: {paths}"))
            .help("move it away to keep it, or pass --force to replace it")),
    }
}

fn lock(root: &Path) -> io::Result<File> {
    let file = File::options().write(true).create(true).truncate(false).open(root.join(LOCK))?;
    file.lock()?;
    Ok(file)
}

fn stage(root: &Path, change: &Change, manifest: &Manifest) -> io::Result<()> {
    let staging = root.join(STAGING);
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    if let Some((tests, bodies)) = change.recordings {
        super::write_recordings(&staging.join(RECORDINGS), tests, bodies)?;
    }
    write_all(&staging, &change.files)?;
    if change.files.contains_key(REPORT) {
        process::restrict_to_owner(&staging.join(REPORT))?;
    }
    // What could stop a rename must stop the swap before it starts.
    change.files.keys().try_for_each(|path| create_parent(&root.join(path)))?;
    let draft = staging.join("manifest.draft");
    create_parent(&draft).and_then(|()| fs::write(&draft, stored::to_json(manifest)))?;
    fs::rename(draft, staging.join(manifest::FILE))
}

fn write_all(folder: &Path, files: &Files) -> io::Result<()> {
    files.iter().try_for_each(|(path, content)| {
        create_parent(&folder.join(path)).and_then(|()| fs::write(folder.join(path), content))
    })
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

pub fn recover(root: &Path) -> Result<()> {
    if root.join(STAGING).join(manifest::FILE).exists() || StandIn::is_left_beside(root) {
        let _lock = lock(root).map_err(|cause| Error::file("write to", root, cause))?;
        finish(root)?;
    }
    Ok(())
}

fn finish(root: &Path) -> Result<()> {
    StandIn::clear_beside(root);
    if !root.join(STAGING).join(manifest::FILE).exists() {
        return Ok(());
    }
    let Some(stand_in) = StandIn::take_place_of(root, &move_into_place) else { return move_into_place(root) };
    stand_in.give_back(&move_into_place);
    Ok(())
}

/// Moves a complete staging folder into place. It can be run again from any point.
fn move_into_place(root: &Path) -> Result<()> {
    let staging = root.join(STAGING);
    let (old, new) = (Manifest::read(root)?, Manifest::read(&staging)?);
    let swap = || {
        if staging.join(RECORDINGS).exists() && root.join(RECORDINGS).exists() {
            fs::rename(root.join(RECORDINGS), staging.join("old-recordings"))?;
        }
        old.files.keys().filter(|path| !new.files.contains_key(*path)).for_each(|path| remove(root, path));
        let paths = new.files.keys().map(String::as_str).chain([RECORDINGS, REPORT, manifest::FILE]);
        for path in paths.filter(|path| staging.join(path).exists()) {
            create_parent(&root.join(path)).and_then(|()| fs::rename(staging.join(path), root.join(path)))?;
        }
        fs::remove_dir_all(&staging)
    };
    swap().map_err(|cause| Error::file("write to", root, cause))
}

/// Removes a file, and the folders that this leaves empty.
fn remove(root: &Path, path: &str) {
    let _ = fs::remove_file(root.join(path));
    let _ = Path::new(path)
        .ancestors()
        .skip(1)
        .filter(|folder| *folder != Path::new(""))
        .try_for_each(|folder| fs::remove_dir(root.join(folder)));
}

pub fn discard(folder: &Folder) {
    if folder.manifest.files.is_empty() || folder.refuse_edits(&|_| true).is_err() {
        return;
    }
    folder
        .manifest
        .files
        .keys()
        .map(String::as_str)
        .chain([manifest::FILE, REPORT, LOCK])
        .for_each(|path| remove(&folder.root, path));
    let _ = fs::remove_dir_all(folder.root.join(RECORDINGS));
    let _ = fs::remove_dir(&folder.root);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(files: &[(&str, &str)]) -> Change<'static> {
        let files = files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect();
        Change { files, replaces: &|_| true, describe: &|_| {}, recordings: None, may_overwrite: &|_| false }
    }

    #[test]
    fn a_swap_that_was_cut_short_is_finished_by_the_next_command() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        Folder::open(root).unwrap().commit(&change(&[("a/one", "old"), ("b/stale", "old")])).unwrap();
        fs::write(root.join("a/mine"), "mine").unwrap();
        let new = change(&[("a/one", "new"), ("two", "new")]);
        let files = new.files.iter().map(|(path, content)| (path.clone(), BodyId::of(content))).collect();
        stage(root, &new, &Manifest { files, ..Manifest::default() }).unwrap();
        fs::rename(root.join(STAGING).join("two"), root.join("two")).unwrap();

        Folder::open(root).unwrap().refuse_edits(&|_| true).unwrap();
        let texts = ["a/one", "two", "a/mine"].map(|path| fs::read_to_string(root.join(path)).unwrap());
        assert_eq!(texts, ["new", "new", "mine"]);
        assert!(!root.join("b").exists() && !root.join(STAGING).exists());
    }

    #[test]
    fn a_file_of_the_users_is_not_overwritten() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("one"), "mine").unwrap();
        let error = Folder::open(root.path()).unwrap().commit(&change(&[("one", "new"), ("two", "new")])).unwrap_err();
        assert_eq!(error.exit_code(), 2);
        assert_eq!(fs::read_to_string(root.path().join("one")).unwrap(), "mine");
        assert!(!root.path().join("two").exists());
    }
}
