//! Makes, moves and deletes the entries of folders.

use crate::disk::{self, At, Lock, paths};
use crate::reply::Reply;
use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use toolbay_sdk::{Error, Result, folders};

pub fn create_folder(given: &str) -> Result<Reply> {
    let located = paths::writable_folder(given)?;
    fs::create_dir_all(&located.path).at(&located.path)?;
    Ok(Reply::new(format!("Successfully created directory {given}"))
        .with_notes(located.note())
        .with_notes(located.note_if_new(given)))
}

pub fn move_entry(source: &str, destination: &str) -> Result<Reply> {
    let located = paths::writable(source)?.existing()?;
    let from = &located.path;
    if !from.is_dir() {
        paths::refuse_folder_path(source)?;
        paths::refuse_folder_path(destination)?;
    }
    let (to, note_on_place) = destination_of(from, source, destination)?;
    if from.is_symlink() {
        return Err(Error::new(format!("{} is a symlink, which a plugin cannot move", from.display())));
    }
    // They are taken in one order, so that two moves cannot wait for each other.
    let mut locks = Vec::new();
    for path in BTreeSet::from([from, &to]) {
        // A granted folder has no place beside it for a lock.
        if !path.is_dir() {
            locks.push(Lock::take(path)?);
        }
    }
    if to.symlink_metadata().is_ok() {
        return Err(Error::new(format!("Destination already exists: {}", to.display())));
    }
    let refusal = |why: &str| Error::new(format!("Cannot move {} to {}: {why}", from.display(), to.display()));
    let into_itself = "a folder cannot be moved into itself. Choose a destination outside it.";
    match fs::rename(from, &to) {
        Ok(()) => {}
        // The system also notices a destination that leads into the folder through a symlink.
        Err(error) if error.kind() == ErrorKind::InvalidInput && from.is_dir() => return Err(refusal(into_itself)),
        Err(error) => return Err(refusal(&disk::cause_of(&error))),
    }
    Ok(Reply::new(format!("Successfully moved {source} to {destination}"))
        .with_notes(located.note())
        .with_notes(note_on_place))
}

/// The path to move to, and a note if the caller could not tell which granted folder that is in.
fn destination_of(from: &Path, source: &str, destination: &str) -> Result<(PathBuf, Option<String>)> {
    let mut destination = destination.to_owned();
    // Two relative paths are meant in the same granted folder.
    if paths::is_relative(source) && paths::is_relative(&destination) {
        let is_start = |folder: &Path| paths::strip_typed_prefix(from, &folder.join(source)) == Some(Path::new(""));
        if let Some(folder) = folders::granted().into_iter().find(|folder| is_start(&folder.path)) {
            destination = folder.path.join(destination).to_string_lossy().into_owned();
        }
    }
    let located = paths::writable(&destination)?;
    // A name may be moved to another spelling of itself.
    if located.path == from
        && let Some(name) = folders::expand(&destination)?.file_name()
    {
        return Ok((from.with_file_name(name), None));
    }
    let note = located.note_if_new(&destination);
    Ok((located.named_exactly()?.in_existing_folder()?.path, note))
}

pub fn delete(given: &str) -> Result<Reply> {
    let located = paths::writable(given)?.existing()?.named_exactly()?;
    let path = &located.path;
    if folders::granted().iter().any(|folder| folder.path == *path) {
        return Err(Error::new(format!("{} is a granted folder, which cannot be deleted", path.display())));
    }
    if path.is_symlink() || !path.is_dir() {
        paths::refuse_folder_path(given)?;
    }
    if path.is_symlink() {
        fs::remove_file(path).at(path)?;
    } else if path.is_dir() {
        match fs::remove_dir(path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
                return Err(Error::new(format!("{} is not empty; delete what it holds first", path.display())));
            }
            outcome => outcome.at(path)?,
        }
    } else {
        Lock::take(path)?.delete()?;
    }
    Ok(Reply::new(format!("Successfully deleted {given}")).with_notes(located.note()))
}
