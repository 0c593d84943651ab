//! The index, which holds what the next commit would have.

use super::ffi::{self, Handle};
use super::{Library, c_text, check, create};
use crate::id::Id;
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use toolbay_sdk::Result;

const IGNORES_CASE: c_int = 1;
const ASSUME_UNCHANGED: u16 = 1 << 15;
const INTENT_TO_ADD: u16 = 1 << 13;
const SKIP_WORKTREE: u16 = 1 << 14;

pub struct Index {
    handle: Handle,
    /// They are sorted by path, and then by stage.
    pub entries: Vec<IndexEntry>,
}

pub struct IndexEntry {
    pub path: &'static [u8],
    pub id: Id,
    pub mode: u32,
    /// It is 0 unless the path has a conflict. Then 1 is the ancestor's version, 2 is ours and 3 is theirs.
    pub stage: u8,
    /// What the file was like when Git last looked. The times are seconds and nanoseconds.
    pub size: u32,
    pub modified: [u32; 2],
    pub changed: [u32; 2],
    /// `git add --intent-to-add` made the entry, so it has no contents yet.
    pub is_only_announced: bool,
    pub is_assumed_unchanged: bool,
    /// A sparse checkout leaves the file out.
    pub is_left_out: bool,
}

impl Library {
    pub fn load_index(&self) -> Result<Index> {
        check(unsafe { ffi::git_repository_set_index(self.repository, null_mut()) })?;
        let handle = create(|out| unsafe { ffi::git_repository_index(out, self.repository) })?;
        let count = unsafe { ffi::git_index_entrycount(handle) };
        let mut entries = Vec::with_capacity(count);
        for position in 0..count {
            let entry = unsafe { &*ffi::git_index_get_byindex(handle, position) };
            entries.push(IndexEntry {
                path: unsafe { CStr::from_ptr(entry.path) }.to_bytes(),
                id: entry.id.to_id(),
                mode: entry.mode,
                stage: ((entry.flags >> 12) & 3) as u8,
                size: entry.size,
                modified: entry.modified,
                changed: entry.changed,
                is_only_announced: entry.extended_flags & INTENT_TO_ADD != 0,
                is_assumed_unchanged: entry.flags & ASSUME_UNCHANGED != 0,
                is_left_out: entry.extended_flags & SKIP_WORKTREE != 0,
            });
        }
        // With `core.ignoreCase`, libgit2 has them in another order than trees do.
        if unsafe { ffi::git_index_caps(handle) } & IGNORES_CASE != 0 {
            entries.sort_by_key(|entry| (entry.path, entry.stage));
        }
        Ok(Index { handle, entries })
    }
}

impl Index {
    /// The tree that the entries in `folder` would make, if the index remembers it.
    pub fn cached_tree(&self, folder: &[u8]) -> Option<Id> {
        let folder = c_text(folder.strip_suffix(b"/").unwrap_or(folder)).ok()?;
        unsafe { ffi::bridge_cached_tree(self.handle, folder.as_ptr()).as_ref() }.map(|id| id.to_id())
    }

    /// The entries of one path. It has several in a conflict.
    pub fn entries_of(&self, path: &[u8]) -> &[IndexEntry] {
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path < path)..];
        &rest[..rest.iter().take_while(|entry| entry.path == path).count()]
    }
}
