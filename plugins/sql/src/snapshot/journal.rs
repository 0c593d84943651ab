//! Reads a rollback journal, as "Database File Format" in SQLite's documents describes it.
//!
//! A journal belongs to one transaction, and has a random number in its header. It is a row of segments, each with a
//! header of its own. The writer completes a segment's header just before it changes those pages in the database.

use super::log::Entry;
use super::watched_file::{WatchedFile, is_page_size, number_at};
use crate::read_ahead::ReadAhead;
use crate::system::read_at;
use std::io;
use std::ops::Range;
use toolbay_sdk::folders;

const MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];
const HEADER_BYTES: usize = 28;
/// The random number, and the sizes of the database, a sector and a page. These are there from the start.
const FIXED_PART: Range<usize> = 12..HEADER_BYTES;
/// A writer that never waits for the disk has one segment, which goes on to the end of the file.
const UNCOUNTED: u32 = u32::MAX;
const CHECKSUM_STRIDE: usize = 200;
const MAX_NAME_BYTES: u32 = 4096;

pub struct Journal {
    pub file: WatchedFile,
    pub page_size: usize,
    pub database_pages: Option<u32>,
    header: [u8; HEADER_BYTES],
    sector_size: u64,
    /// Where the segment that is being read starts, and how many of its records have been read.
    segment: u64,
    records_read: u32,
}

impl Journal {
    /// A journal that is empty, or whose header is zeroed, is left over from a transaction that has ended.
    pub fn read(file: WatchedFile) -> io::Result<Option<Self>> {
        let Some(header) = file.start::<HEADER_BYTES>()? else { return Ok(None) };
        let sector_size = number_at(&header, 20);
        let page_size = number_at(&header, 24);
        let is_sector_size = sector_size.is_power_of_two() && (32..=65536).contains(&sector_size);
        if !is_sector_size || !is_page_size(page_size) || is_committed_with_other_databases(&file)? {
            return Ok(None);
        }
        Ok(Some(Self {
            file,
            page_size: page_size as usize,
            database_pages: None,
            header,
            sector_size: sector_size.into(),
            segment: 0,
            records_read: 0,
        }))
    }

    /// Whether the writer may have begun to change the database.
    pub fn is_hot(&self) -> bool {
        self.header.starts_with(&MAGIC)
    }

    pub fn is_current(&self) -> io::Result<bool> {
        let header = self.file.start::<HEADER_BYTES>()?;
        let is_same = header.is_some_and(|header| header[FIXED_PART] == self.header[FIXED_PART]);
        Ok(is_same && self.file.is_still_at_its_path())
    }

    /// The pages that the writer has saved since the last call.
    pub fn advance(&mut self) -> io::Result<Vec<Entry>> {
        let record_bytes = 4 + self.page_size + 4;
        let mut reader = ReadAhead::default();
        let mut entries = Vec::new();
        loop {
            let header = reader.read(&self.file.file, self.segment, HEADER_BYTES)?;
            if header.len() < HEADER_BYTES || !header.starts_with(&MAGIC) {
                return Ok(entries);
            }
            let records = number_at(header, 8);
            let nonce = number_at(header, 12);
            self.database_pages = Some(number_at(&self.header, 16));

            let offset_of = |record: u32| self.segment + self.sector_size + u64::from(record) * record_bytes as u64;
            while records == UNCOUNTED || self.records_read < records {
                let offset = offset_of(self.records_read);
                let record = reader.read(&self.file.file, offset, record_bytes)?;
                if record.len() < record_bytes {
                    return Ok(entries);
                }
                let page = number_at(record, 0);
                let content = &record[4..4 + self.page_size];
                if page == 0 || checksum(nonce, content) != number_at(record, 4 + self.page_size) {
                    return Ok(entries);
                }
                entries.push(Entry::new(page, offset + 4, content));
                self.records_read += 1;
            }
            // A header that is read while it is being completed can have its magic and still a count of zero.
            if records == 0 && !self.has_segment_at(offset_of(0))? {
                return Ok(entries);
            }
            self.segment = offset_of(records).next_multiple_of(self.sector_size);
            self.records_read = 0;
        }
    }

    fn has_segment_at(&self, offset: u64) -> io::Result<bool> {
        let mut magic = [0; MAGIC.len()];
        read_at(&self.file.file, offset, &mut magic)?;
        Ok(magic == MAGIC)
    }
}

fn checksum(nonce: u32, content: &[u8]) -> u32 {
    let samples = content.iter().rev().skip(CHECKSUM_STRIDE - 1).step_by(CHECKSUM_STRIDE);
    samples.fold(nonce, |sum, byte| sum.wrapping_add(u32::from(*byte)))
}

/// The journals of a transaction over several databases end with the name of a file, and deleting that is the commit.
fn is_committed_with_other_databases(journal: &WatchedFile) -> io::Result<bool> {
    let mut trailer = [0; 16];
    let Some(trailer_start) = journal.stamp()?.length.checked_sub(trailer.len() as u64) else { return Ok(false) };
    read_at(&journal.file, trailer_start, &mut trailer)?;
    let name_bytes = number_at(&trailer, 0);
    if !trailer.ends_with(&MAGIC) || !(1..=MAX_NAME_BYTES).contains(&name_bytes) {
        return Ok(false);
    }
    let mut name = vec![0; name_bytes as usize];
    read_at(&journal.file, trailer_start.saturating_sub(name_bytes.into()), &mut name)?;
    match folders::readable(&*String::from_utf8_lossy(&name)) {
        Ok(path) => Ok(!path.try_exists()?),
        Err(denial) => Err(io::Error::other(format!("it is in a transaction with a database elsewhere. {denial}"))),
    }
}
