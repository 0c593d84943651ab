//! Changes one file at a time, and replaces it whole or not at all.
//!
//! A file's lock is a folder beside it. A call holds the lock while its draft, which has a random name, is alone in
//! that folder. The draft is made before the file is read, and renaming it is the only step that changes the file. So
//! deleting a call's draft takes its lock away at once, and no check can come too early or too late.

use super::errors::At;
use super::handles::NewFile;
use std::fs::{self, File};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use toolbay_sdk::{Error, Result};

/// A draft this old is deleted, since its call has most likely been cancelled or killed.
const STALE_AFTER: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_millis(5);
/// A longer name leaves no room for the ending of its lock's name.
const MAX_LOCKED_NAME: usize = 239;
const DRAFT_ENDING: &str = "draft";

/// The right to change one file. Without it, two edits at once would each undo the other.
pub struct Lock<'a> {
    path: &'a Path,
    draft: Draft,
}

impl<'a> Lock<'a> {
    pub fn take(path: &'a Path) -> Result<Self> {
        let folder = lock_folder(path);
        loop {
            if let Some(draft) = Draft::alone_in(&folder).at(path)? {
                return Ok(Self { path, draft });
            }
            clear_if_abandoned(&folder)?;
            std::thread::sleep(RETRY_AFTER);
        }
    }

    /// A reader sees all of the old contents or all of the new. The host carries the mode over.
    pub fn replace(self, contents: &[u8]) -> Result {
        self.refuse_if_read_only()?;
        self.draft.file.fill(contents).at(self.path)?;
        match fs::rename(&self.draft.path, self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::new(format!(
                "Nothing was changed: this call took so long that another began to change {}, or its folder was moved. \
                 Try again.",
                self.path.display()
            ))),
            outcome => outcome.at(self.path),
        }
    }

    pub fn delete(self) -> Result {
        self.refuse_if_read_only()?;
        fs::remove_file(self.path).at(self.path)
    }

    /// Renaming and deleting ask only the folder's permission, so they would succeed on a file that is read-only.
    fn refuse_if_read_only(&self) -> Result {
        match File::options().write(true).open(self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(self.path),
            _ => Ok(()),
        }
    }
}

struct Draft {
    path: PathBuf,
    file: NewFile,
}

impl Draft {
    /// Makes the folder, and a draft in it. It gives `None` if another call is in the way.
    fn alone_in(folder: &Path) -> io::Result<Option<Self>> {
        match fs::create_dir(folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            outcome => outcome?,
        }
        let random = RandomState::new().hash_one(folder);
        let path = folder.join(format!("{random:x}.{DRAFT_ENDING}"));
        let draft = match NewFile::create(&path) {
            Ok(file) => Self { path, file },
            // A waiting call has removed the folder while it was empty.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => {
                let _ = fs::remove_dir(folder);
                return Err(error);
            }
        };
        // That call may also have made the folder again, and put its own draft there.
        let is_alone = fs::read_dir(folder).is_ok_and(|entries| entries.count() == 1);
        Ok(is_alone.then_some(draft))
    }
}

impl Drop for Draft {
    /// The folder stays if another call's draft is in it.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        if let Some(folder) = self.path.parent() {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// The host gives a new file in `.NAME.toolbay-lock` the mode of `NAME` from the start.
fn lock_folder(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.len() <= MAX_LOCKED_NAME {
        return path.with_file_name(format!(".{name}.toolbay-lock"));
    }
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    path.with_file_name(format!(".toolbay-{:x}.lock", hasher.finish()))
}

/// Deletes the stale drafts in a lock's folder, and then the folder if it is empty.
fn clear_if_abandoned(folder: &Path) -> Result {
    let in_the_way = || Error::new(format!("Nothing was changed: {} is in the way. Delete it.", folder.display()));
    if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        return Err(in_the_way());
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_none_or(|ending| ending != DRAFT_ENDING) {
            return Err(in_the_way());
        }
        if is_stale(&path) {
            let _ = fs::remove_file(path);
        }
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}

fn is_stale(draft: &Path) -> bool {
    let Ok(changed) = draft.metadata().and_then(|found| found.modified()) else { return false };
    // A clock that was set back makes a draft seem to come from the future.
    let age = changed.elapsed().unwrap_or_else(|ahead| ahead.duration());
    age > STALE_AFTER
}
