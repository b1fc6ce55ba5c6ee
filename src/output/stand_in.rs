//! Makes many renames in a folder look like one.
//!
//! A copy made of hard links gets the new files first, and then changes places with the folder in one step. The folder
//! gets them out of sight, and changes places again, so that a shell that stands in it notices nothing. Whichever of
//! the two is aside can be deleted at any moment, because the other has every file.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{Result, process};

/// Linking more would take longer than a conversion should.
const MOST_ENTRIES: usize = 50_000;

pub struct StandIn {
    root: PathBuf,
    aside: PathBuf,
}

impl StandIn {
    fn beside(root: &Path) -> Option<Self> {
        let root = root.canonicalize().ok().filter(|_| process::EXCHANGES_FOLDERS)?;
        let aside = root.with_file_name(format!(".{}.loadsmith-swap", root.file_name()?.to_string_lossy()));
        Some(Self { root, aside })
    }

    pub fn is_left_beside(root: &Path) -> bool {
        Self::beside(root).is_some_and(|stand_in| stand_in.aside.is_dir())
    }

    pub fn clear_beside(root: &Path) {
        Self::beside(root).into_iter().for_each(|stand_in| drop(fs::remove_dir_all(stand_in.aside)));
    }

    /// `None` where the system cannot do it, as for a mount point. Nothing has changed then.
    pub fn take_place_of(root: &Path, update: &dyn Fn(&Path) -> Result<()>) -> Option<Self> {
        let stand_in = Self::beside(root)?;
        let Self { root, aside } = &stand_in;
        if link_all(root, aside).is_ok() && update(aside).is_ok() && process::exchange(root, aside).is_ok() {
            return Some(stand_in);
        }
        Self::clear_beside(root);
        None
    }

    pub fn give_back(self, update: &dyn Fn(&Path) -> Result<()>) {
        // If the folder cannot follow, the stand-in stays for good.
        if update(&self.aside).is_ok() {
            let _ = process::exchange(&self.root, &self.aside);
        }
        Self::clear_beside(&self.root);
    }
}

fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    for (count, entry) in WalkDir::new(from).into_iter().enumerate() {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        // git may be at work in a repository, and what it wrote into the stand-in would be lost.
        if count == MOST_ENTRIES || entry.file_name() == ".git" {
            return Err(io::ErrorKind::Unsupported.into());
        } else if entry.file_type().is_dir() {
            fs::create_dir(&copy)?;
            fs::set_permissions(&copy, fs::metadata(entry.path())?.permissions())?;
        } else {
            fs::hard_link(entry.path(), &copy)?;
        }
    }
    Ok(())
}
