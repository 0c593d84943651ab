//! Compares the index with the files on disk. A file is read only if its size, times or mode have changed.

use crate::diff::change::{Change, Version};
use crate::history::tree::Mode;
use crate::id::Id;
use crate::libgit2::{Hasher, IndexEntry};
use crate::notes;
use crate::paths::{PathFilter, file_name};
use crate::repository::Repository;
use crate::worktree::cleaning;
use crate::worktree::disk::{BATCH, Disk, Kind, Status};
use crate::worktree::submodule::Submodules;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::time::UNIX_EPOCH;
use toolbay_sdk::Result;

/// A submodule's untracked files count in a status, and not in a diff.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Status,
    Diff,
}

pub fn compare(repository: &Repository, paths: &PathFilter, purpose: Purpose) -> Result<Vec<Change>> {
    let disk = Disk::new(repository.working_tree()?)?;
    // In a sparse checkout, a file that should be left out counts if it is there.
    let is_sparse = repository.config.flag("core.sparsecheckout") == Some(true);
    let mut entries: Vec<&IndexEntry> = Vec::new();
    for entry in &repository.index()?.entries {
        // Of the entries of a conflict, ours gives the mode, if there is one.
        if entry.stage > 0
            && let Some(last) = entries.last_mut()
            && last.path == entry.path
        {
            if entry.stage == 2 {
                *last = entry;
            }
        } else if (is_sparse || !entry.is_left_out) && !entry.is_assumed_unchanged && paths.has(entry.path) {
            entries.push(entry);
        }
    }
    let linked_folders = linked_folders(&disk, &entries);
    let comparison = Comparison::new(repository, purpose);

    let mut changes = Vec::new();
    for batch in entries.chunks(BATCH) {
        let paths: Vec<&[u8]> = batch.iter().map(|entry| entry.path).collect();
        for (entry, mut status) in batch.iter().zip(disk.statuses(&paths)) {
            if entry.is_left_out && status.is_none() {
                continue;
            }
            if str::from_utf8(entry.path).is_err() {
                notes::add_about(
                    "A plugin cannot open a name that is not UTF-8, so these are not compared",
                    entry.path,
                );
                continue;
            }
            if !linked_folders.is_empty() && folders_of(entry.path).any(|folder| linked_folders.contains(folder)) {
                status = None;
            } else if status.is_none() && !is_missing(repository, entry.path)? {
                notes::add_about(cleaning::UNREADABLE, entry.path);
                continue;
            }
            changes.extend(comparison.compare(entry, status)?);
        }
    }
    Ok(changes)
}

/// A file that has no status may only be in a folder that is closed to the user.
fn is_missing(repository: &Repository, path: &[u8]) -> Result<bool> {
    let error = cleaning::locate(repository, path)?.symlink_metadata().err();
    Ok(error.is_some_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)))
}

/// The folders that a symlink has replaced. Git takes the files that were in them for deleted.
fn linked_folders(disk: &Disk, entries: &[&IndexEntry]) -> HashSet<&'static [u8]> {
    let mut folders = Vec::new();
    let mut previous: &[u8] = &[];
    for entry in entries {
        let parent = &entry.path[..entry.path.len() - file_name(entry.path).len()];
        if parent != previous {
            folders.extend(folders_of(parent).filter(|folder| !previous.starts_with(&parent[..=folder.len()])));
            previous = parent;
        }
    }
    let statuses = disk.statuses(&folders);
    let links =
        folders.into_iter().zip(statuses).filter(|(_, status)| status.is_some_and(|is| is.kind == Kind::Symlink));
    links.map(|(folder, _)| folder).collect()
}

fn folders_of(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len()).filter(|&place| path[place] == b'/').map(|slash| &path[..slash])
}

struct Comparison<'a> {
    repository: &'a Repository,
    submodules: Submodules<'a>,
    /// When the index was written, in seconds and nanoseconds.
    index_written: [u32; 2],
    trusts_executable_bit: bool,
    trusts_time_of_change: bool,
    has_symlinks: bool,
    empty_blob: Id,
}

impl<'a> Comparison<'a> {
    fn new(repository: &'a Repository, purpose: Purpose) -> Self {
        let written = repository.location.git_folder.join("index").metadata().and_then(|index| index.modified());
        let written = written.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let is_on = |name| repository.config.flag(name) != Some(false);
        Self {
            repository,
            submodules: Submodules::new(repository, purpose),
            index_written: [written.as_secs() as u32, written.subsec_nanos()],
            trusts_executable_bit: is_on("core.filemode"),
            trusts_time_of_change: is_on("core.trustctime")
                && repository.config.text("core.checkstat") != Some("minimal"),
            has_symlinks: is_on("core.symlinks"),
            empty_blob: Hasher::for_blob(repository.algorithm, 0).finish(),
        }
    }

    fn compare(&self, entry: &IndexEntry, status: Option<Status>) -> Result<Option<Change>> {
        let old = Version::of_entry(entry);
        let mut new = match status {
            Some(status) => self.version_on_disk(entry, &status)?,
            None => None,
        };
        if entry.stage > 0 {
            return Ok(Some(Change { is_unmerged: true, ..Change::new(entry.path, None, new) }));
        }
        if entry.is_only_announced && new.is_some() {
            return Ok(Some(Change::new(entry.path, None, new)));
        }
        if let (Some(new), Some(status)) = (&mut new, status)
            && new.mode == old.mode
            && new.id.is_zero()
        {
            if self.looks_untouched(entry, &status) {
                return Ok(None);
            }
            // Git records a size of 0 where it does not trust the size.
            if entry.size == status.size as u32 || entry.size == 0 {
                new.id = cleaning::hash(self.repository, entry.path, Some(old.id))?.unwrap_or(old.id);
            }
        }
        if new.is_some_and(|new| new.is_same_as(&old)) {
            return Ok(None);
        }
        Ok(Some(Change::new(entry.path, Some(old), new)))
    }

    fn version_on_disk(&self, entry: &IndexEntry, status: &Status) -> Result<Option<Version>> {
        let old_mode = Mode::from_number(entry.mode);
        let mode = match status.kind {
            Kind::Folder => return self.submodules.version_on_disk(entry),
            Kind::Symlink => Mode::Symlink,
            Kind::Other => return Ok(None),
            Kind::File if old_mode == Mode::Symlink && !self.has_symlinks => old_mode,
            Kind::File if old_mode.is_file() && !self.trusts_executable_bit => old_mode,
            Kind::File if status.executable && self.trusts_executable_bit => Mode::Executable,
            Kind::File => Mode::File,
        };
        Ok(Some(Version::on_disk(mode, Id::zero(self.repository.algorithm))))
    }

    fn looks_untouched(&self, entry: &IndexEntry, status: &Status) -> bool {
        if status.size == 0 {
            return entry.id == self.empty_blob;
        }
        // Some builds of Git record no nanoseconds.
        let is_same = |recorded: [u32; 2], seconds: i64, nanoseconds: u32| {
            recorded[0] == seconds as u32 && (recorded[1] == nanoseconds || recorded[1] == 0)
        };
        // A file that is as new as the index may have changed again within the same tick of the clock.
        let is_older_than_index = [status.modified_seconds as u32, status.modified_nanoseconds] < self.index_written;
        entry.size == status.size as u32
            && is_older_than_index
            && is_same(entry.modified, status.modified_seconds, status.modified_nanoseconds)
            && (!self.trusts_time_of_change
                || is_same(entry.changed, status.changed_seconds, status.changed_nanoseconds))
    }
}
