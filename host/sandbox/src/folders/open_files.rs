//! The files that a tenant's calls have open. A deleted file keeps its space for as long as it is among them.

use cap_primitives::fs::Metadata;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::{Arc, Weak};

/// Tells one file from every other, whatever its names are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
}

/// It does not keep a file open, so nothing needs to tell it when one is closed.
#[derive(Default)]
pub(super) struct OpenFiles(Mutex<HashMap<FileId, Vec<Weak<File>>>>);

impl OpenFiles {
    /// It fails if the file was deleted while it was being opened, since its space has then been given back.
    pub fn add(&self, file: &Arc<File>) -> io::Result<()> {
        let Some(id) = file_id(&Metadata::from_file(file)?) else { return Ok(()) };
        {
            let mut files = self.0.lock();
            if files.len() == files.capacity() {
                files.retain(|_, handles| handles.iter().any(is_alive));
            }
            let handles = files.entry(id).or_default();
            handles.retain(is_alive);
            handles.push(Arc::downgrade(file));
        }
        if count_names(&Metadata::from_file(file)?) == 0 {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(())
    }

    pub fn contains(&self, id: FileId) -> bool {
        self.0.lock().get(&id).is_some_and(|handles| handles.iter().any(is_alive))
    }

    /// The length of each open file that has no name left.
    pub fn deleted(&self) -> HashMap<FileId, u64> {
        let mut open = Vec::new();
        for (id, handles) in self.0.lock().iter() {
            open.extend(handles.iter().find_map(Weak::upgrade).map(|file| (*id, file)));
        }
        let mut lengths = HashMap::new();
        for (id, file) in open {
            if let Ok(metadata) = Metadata::from_file(&file)
                && count_names(&metadata) == 0
            {
                lengths.insert(id, metadata.len());
            }
        }
        lengths
    }
}

pub(crate) fn is_same_file(one: &File, other: &File) -> bool {
    match (Metadata::from_file(one), Metadata::from_file(other)) {
        (Ok(one), Ok(other)) => file_id(&one) == file_id(&other),
        _ => false,
    }
}

fn is_alive(handle: &Weak<File>) -> bool {
    handle.strong_count() > 0
}

#[cfg(unix)]
pub(super) fn file_id(metadata: &Metadata) -> Option<FileId> {
    use cap_primitives::fs::MetadataExt;
    Some(FileId { device: metadata.dev(), inode: metadata.ino() })
}

#[cfg(not(unix))]
pub(super) fn file_id(_: &Metadata) -> Option<FileId> {
    None
}

/// How many hard links lead to the file.
#[cfg(unix)]
pub(super) fn count_names(metadata: &Metadata) -> u64 {
    cap_primitives::fs::MetadataExt::nlink(metadata)
}

#[cfg(not(unix))]
pub(super) fn count_names(_: &Metadata) -> u64 {
    1
}

/// Whether the file takes less space than its length.
#[cfg(unix)]
pub(super) fn may_have_holes(metadata: &Metadata) -> bool {
    cap_primitives::fs::MetadataExt::blocks(metadata).saturating_mul(512) < metadata.len()
}

#[cfg(not(unix))]
pub(super) fn may_have_holes(_: &Metadata) -> bool {
    true
}
