//! What happened to one path.

use crate::history::tree::Mode;
use crate::id::Id;
use crate::libgit2::IndexEntry;
use std::collections::BTreeMap;

/// One side of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version {
    pub mode: Mode,
    /// It is zero for a file on disk that has not been hashed.
    pub id: Id,
    pub is_on_disk: bool,
    /// These two are for a submodule's own working tree.
    pub has_changed_files: bool,
    pub has_untracked_files: bool,
}

impl Version {
    pub fn stored(mode: Mode, id: Id) -> Self {
        Self { mode, id, is_on_disk: false, has_changed_files: false, has_untracked_files: false }
    }

    pub fn on_disk(mode: Mode, id: Id) -> Self {
        Self { is_on_disk: true, ..Self::stored(mode, id) }
    }

    pub fn of_entry(entry: &IndexEntry) -> Self {
        Self::stored(Mode::from_number(entry.mode), entry.id)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        Self { is_on_disk: other.is_on_disk, ..*self } == *other
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: Vec<u8>,
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// Where the file was before it was renamed.
    pub source: Option<Source>,
    /// The path has a conflict, so the side that is the index has no version.
    pub is_unmerged: bool,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: Vec<u8>,
    pub percent_alike: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChangeKind {
    Added,
    Deleted,
    Modified,
    Renamed,
    /// A file became a symlink, say.
    Retyped,
    Unmerged,
}

impl Change {
    pub fn new(path: &[u8], old: Option<Version>, new: Option<Version>) -> Self {
        Self { path: path.to_vec(), old, new, source: None, is_unmerged: false }
    }

    pub fn old_path(&self) -> &[u8] {
        self.source.as_ref().map_or(&self.path, |source| &source.path)
    }

    pub fn kind(&self) -> ChangeKind {
        match (self.old, self.new) {
            _ if self.is_unmerged => ChangeKind::Unmerged,
            _ if self.source.is_some() => ChangeKind::Renamed,
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            (Some(old), Some(new)) if old.mode.is_same_kind(new.mode) => ChangeKind::Modified,
            _ => ChangeKind::Retyped,
        }
    }
}

/// Joins the changes from a commit to the index with those from the index to the disk.
pub fn join(staged: Vec<Change>, unstaged: Vec<Change>) -> Vec<Change> {
    let mut sides: BTreeMap<_, _> = staged.into_iter().map(|change| (change.path, (change.old, change.new))).collect();
    for change in unstaged {
        sides.entry(change.path).or_insert((change.old, None)).1 = change.new;
    }
    let changed = sides.into_iter().filter(|(_, (old, new))| old.is_some() || new.is_some());
    changed.map(|(path, (old, new))| Change::new(&path, old, new)).collect()
}
