//! Changes that a plugin has reported, gathered so that any number of them takes bounded room.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;

/// Past this many bytes of URIs, every document counts as changed.
pub(super) const MAX_DOCUMENT_BYTES: usize = 64 << 10;
const URI_OVERHEAD: usize = 32;

/// Each change once. It may come to stand for more than was reported, and never for less.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub(super) lists: BTreeSet<List>,
    pub(super) documents: BTreeSet<String>,
    pub(super) document_bytes: usize,
    pub(super) all_documents: bool,
}

impl Changes {
    pub fn of(change: Change) -> Self {
        let mut changes = Self::default();
        changes.add(change);
        changes
    }

    /// For those who may have missed something, and cannot learn what.
    pub fn everything() -> Self {
        Self { lists: [List::Tools, List::Prompts, List::Resources].into(), all_documents: true, ..Self::default() }
    }

    pub fn add(&mut self, change: Change) {
        match change {
            Change::List(list) => {
                self.lists.insert(list);
            }
            Change::Document(uri) => self.add_document(uri),
        }
    }

    fn add_document(&mut self, uri: String) {
        let size = uri.len() + URI_OVERHEAD;
        if !self.all_documents && self.documents.insert(uri) {
            self.document_bytes += size;
        }
        if self.document_bytes > MAX_DOCUMENT_BYTES {
            self.add_all_documents();
        }
    }

    fn add_all_documents(&mut self) {
        self.all_documents = true;
        self.documents.clear();
        self.document_bytes = 0;
    }

    pub fn merge(&mut self, other: Self) {
        self.lists.extend(other.lists);
        if other.all_documents {
            self.add_all_documents();
        }
        for uri in other.documents {
            self.add_document(uri);
        }
    }

    /// Takes out the changes of lists, and leaves those of documents.
    pub fn take_lists(&mut self) -> Self {
        Self { lists: std::mem::take(&mut self.lists), ..Self::default() }
    }

    pub fn has_lists(&self) -> bool {
        !self.lists.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.lists.is_empty() && self.documents.is_empty() && !self.all_documents
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.document_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(number: usize) -> Change {
        Change::Document(format!("note://{number}"))
    }

    #[test]
    fn a_repeated_change_takes_no_more_room() {
        let mut changes = Changes::of(document(1));
        for _ in 0..100_000 {
            changes.merge(Changes::of(document(1)));
        }
        assert_eq!(changes, Changes::of(document(1)));
    }

    #[test]
    fn too_many_documents_stand_for_all_and_change_no_list() {
        let mut changes = Changes::default();
        for number in 0..100_000 {
            changes.add(document(number));
        }
        assert_eq!(changes, Changes { all_documents: true, ..Changes::default() });
    }
}
