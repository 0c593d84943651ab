//! The file beside a database that says which of its pages are not to be taken from the database itself.

use super::journal::Journal;
use super::wal::Wal;
use super::watched_file::WatchedFile;
use crate::read_ahead::ReadAhead;
use std::io;
use xxhash_rust::xxh3::xxh3_64;

/// A writer puts a page in its log before it changes that page in the database. So for as long as a log is the same
/// log, every page that it does not name is unchanged.
pub enum Log {
    /// Holds pages that are committed, and newer than the database's.
    Wal(Wal),
    /// Holds pages as they were before a transaction that is under way, or that a crash cut off.
    Journal(Journal),
}

/// One page in a log.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The first page is 1.
    pub page: u32,
    offset: u64,
    fingerprint: u64,
}

impl Entry {
    pub fn new(page: u32, offset: u64, content: &[u8]) -> Self {
        Self { page, offset, fingerprint: xxh3_64(content) }
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.page == other.page && self.fingerprint == other.fingerprint
    }
}

impl Log {
    /// The entries that have been added since the last call, in their order.
    pub fn advance(&mut self) -> io::Result<Vec<Entry>> {
        match self {
            Self::Wal(wal) => wal.advance(),
            Self::Journal(journal) => journal.advance(),
        }
    }

    /// Whether the writer has not yet ended this log or begun it anew. If so, what was read of it earlier is complete.
    pub fn is_current(&self) -> io::Result<bool> {
        match self {
            Self::Wal(wal) => wal.is_current(),
            Self::Journal(journal) => journal.is_current(),
        }
    }

    pub fn page_size(&self) -> usize {
        match self {
            Self::Wal(wal) => wal.page_size,
            Self::Journal(journal) => journal.page_size,
        }
    }

    /// The length of the database as of the entries so far, unless it is just the length of its file.
    pub fn database_length(&self) -> Option<u64> {
        let pages = match self {
            Self::Wal(wal) => wal.database_pages,
            Self::Journal(journal) => journal.database_pages,
        };
        Some(u64::from(pages?) * self.page_size() as u64)
    }

    /// The entry's page, unless the writer has overwritten it.
    pub fn read<'a>(&self, entry: &Entry, reader: &'a mut ReadAhead) -> io::Result<Option<&'a [u8]>> {
        let content = reader.read(&self.file().file, entry.offset, self.page_size())?;
        Ok((xxh3_64(content) == entry.fingerprint).then_some(content))
    }

    fn file(&self) -> &WatchedFile {
        match self {
            Self::Wal(wal) => &wal.file,
            Self::Journal(journal) => &journal.file,
        }
    }
}
