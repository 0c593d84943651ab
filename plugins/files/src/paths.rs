//! Finds the file that a path means.

use crate::disk::At;
use std::path::{Path, PathBuf};
use toolbay_sdk::{Error, Result, folders};
use unicode_normalization::UnicodeNormalization;

pub fn readable(given: impl AsRef<Path>) -> Result<PathBuf> {
    folders::readable(given).map(as_stored)
}

pub fn writable(given: impl AsRef<Path>) -> Result<PathBuf> {
    folders::writable(given).map(as_stored)
}

/// Where a write to `given` should go. Renaming over a symlink would replace the link itself.
pub fn target(given: &str) -> Result<PathBuf> {
    let mut path = writable(given)?;
    if path.is_dir() {
        return Err(Error::new(format!("EISDIR: it is a directory, '{}'", path.display())));
    }
    for _ in 0..40 {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name(path.read_link().at(&path)?);
    }
    Err(Error::new(format!("{given} is a loop of symlinks")))
}

/// An accented letter can be one character or two, and names from macOS often have the other form.
fn as_stored(path: PathBuf) -> PathBuf {
    path.iter().fold(PathBuf::new(), |folder, name| {
        let exact = folder.join(name);
        if name.is_ascii() || exact.symlink_metadata().is_ok() {
            return exact;
        }
        let name = name.to_string_lossy();
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        entries.find(|entry| entry.file_name().to_string_lossy().nfc().eq(name.nfc())).map_or(exact, |same| same.path())
    })
}
