//! Changes one file at a time, and replaces it whole or not at all.

use super::errors::At;
use super::handles;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;
use toolbay_sdk::Result;

/// A lock this old belongs to a call that was cancelled or killed.
const STALE_AFTER: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_millis(5);
/// A longer name leaves no room for a draft's ending.
const MAX_DRAFTED_NAME: usize = 239;

/// The right to change one file. Without it, two edits at once would each undo the other.
pub struct Lock<'a> {
    path: &'a Path,
    marker: PathBuf,
}

impl<'a> Lock<'a> {
    pub fn take(path: &'a Path) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        path.file_name().hash(&mut hasher);
        let marker = path.with_file_name(format!(".toolbay-{:x}.lock", hasher.finish()));
        loop {
            match File::create_new(&marker) {
                Ok(_) => return Ok(Self { path, marker }),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error).at(path),
            }
            if is_stale(&marker) {
                let _ = fs::remove_file(&marker);
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }

    /// A reader sees all of the old contents or all of the new. The host carries the mode over.
    pub fn replace(self, contents: &[u8]) -> Result {
        self.refuse_if_read_only()?;
        let draft = self.draft();
        // A draft that is there already is a cancelled call's.
        let _ = fs::remove_file(&draft);
        let outcome = handles::create_file(&draft, contents).and_then(|()| fs::rename(&draft, self.path));
        if outcome.is_err() {
            let _ = fs::remove_file(&draft);
        }
        outcome.at(self.path)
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

    /// The host gives a file named `.NAME.toolbay-draft` the mode of `NAME` from the start.
    fn draft(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        if name.len() > MAX_DRAFTED_NAME {
            return self.marker.with_extension("draft");
        }
        self.path.with_file_name(format!(".{name}.toolbay-draft"))
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.marker);
    }
}

fn is_stale(marker: &Path) -> bool {
    let Ok(made) = marker.metadata().and_then(|found| found.modified()) else { return false };
    // A clock that was set back makes a lock seem to come from the future.
    let age = made.elapsed().unwrap_or_else(|ahead| ahead.duration());
    age > STALE_AFTER
}
