//! Changes one file at a time, and replaces it whole or not at all.

use super::errors::At;
use super::handles;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use toolbay_sdk::{Error, Result};

/// A lock this old is taken over, since its call has most likely been cancelled or killed.
const STALE_AFTER: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_millis(5);
/// A longer name leaves no room for a draft's ending.
const MAX_DRAFTED_NAME: usize = 239;

/// The right to change one file. Without it, two edits at once would each undo the other.
pub struct Lock<'a> {
    path: &'a Path,
    marker: PathBuf,
    /// When the marker was made. A marker with another time is another call's.
    made: Option<SystemTime>,
}

impl<'a> Lock<'a> {
    pub fn take(path: &'a Path) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        path.file_name().hash(&mut hasher);
        let marker = path.with_file_name(format!(".toolbay-{:x}.lock", hasher.finish()));
        loop {
            match File::create_new(&marker) {
                Ok(_) => break,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error).at(path),
            }
            if is_stale(&marker) {
                let _ = fs::remove_file(&marker);
            }
            std::thread::sleep(RETRY_AFTER);
        }
        Ok(Self { path, made: time_of(&marker), marker })
    }

    /// A reader sees all of the old contents or all of the new. The host carries the mode over.
    pub fn replace(self, contents: &[u8]) -> Result {
        self.refuse_if_read_only()?;
        self.refuse_if_taken_over()?;
        let draft = self.draft();
        // A draft that is there already is a cancelled call's.
        let _ = fs::remove_file(&draft);
        let drafted = handles::create_file(&draft, contents);
        // Whoever has taken the lock over may have put a draft of their own under this name, so it is left alone.
        self.refuse_if_taken_over()?;
        let outcome = drafted.and_then(|()| fs::rename(&draft, self.path));
        if outcome.is_err() {
            let _ = fs::remove_file(&draft);
        }
        outcome.at(self.path)
    }

    pub fn delete(self) -> Result {
        self.refuse_if_read_only()?;
        fs::remove_file(self.path).at(self.path)
    }

    fn is_held(&self) -> bool {
        time_of(&self.marker) == self.made
    }

    /// A call that was only slow would undo the change of the one that took its lock.
    fn refuse_if_taken_over(&self) -> Result {
        if self.is_held() {
            return Ok(());
        }
        Err(Error::new(format!(
            "Nothing was changed: this call took so long that another began to change {}. Try again.",
            self.path.display()
        )))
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
        if self.is_held() {
            let _ = fs::remove_file(&self.marker);
        }
    }
}

fn time_of(marker: &Path) -> Option<SystemTime> {
    marker.metadata().and_then(|found| found.modified()).ok()
}

fn is_stale(marker: &Path) -> bool {
    let Some(made) = time_of(marker) else { return false };
    // A clock that was set back makes a lock seem to come from the future.
    let age = made.elapsed().unwrap_or_else(|ahead| ahead.duration());
    age > STALE_AFTER
}
