//! Reads a database where it is, and checks afterwards that no page changed before it was read.

use super::epoch::Epoch;
use super::log::Entry;
use crate::read_ahead::ReadAhead;
use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

/// Without a log, pages need not be told apart, and any size will do.
const ANY_PAGE_SIZE: usize = 65536;
/// A query that is bound to be repeated should end early, so the check also runs while it reads.
const READS_BETWEEN_LOOKS_AT_CLOCK: u32 = 128;
const TIME_BETWEEN_CHECKS: Duration = Duration::from_millis(25);

pub struct InPlace {
    epoch: Epoch,
    length: u64,
    page_size: usize,
    /// The pages to take from the log, as it was at the start.
    logged: HashMap<u32, Entry>,
    /// The pages that have entered the log since, and so may have changed in the database.
    logged_later: PageSet,
    read_from_database: PageSet,
    has_shrunk: bool,
    is_torn: bool,
    database_reader: ReadAhead,
    log_reader: ReadAhead,
    reads: u32,
    next_check: Instant,
}

impl InPlace {
    pub fn new(mut epoch: Epoch) -> io::Result<Self> {
        let mut logged = HashMap::new();
        let mut length = epoch.stamp.length;
        let mut page_size = ANY_PAGE_SIZE;
        if let Some(log) = &mut epoch.log {
            // The stamp is older than the log, so a checkpoint may have made the file longer in between.
            length = epoch.database.stamp()?.length;
            logged.extend(log.advance()?.into_iter().map(|entry| (entry.page, entry)));
            length = log.database_length().unwrap_or(length);
            page_size = log.page_size();
        }
        Ok(Self {
            epoch,
            length,
            page_size,
            logged,
            logged_later: PageSet::default(),
            read_from_database: PageSet::default(),
            has_shrunk: false,
            is_torn: false,
            database_reader: ReadAhead::default(),
            log_reader: ReadAhead::default(),
            reads: 0,
            next_check: Instant::now() + TIME_BETWEEN_CHECKS,
        })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Gives the number of bytes read. It may fail because the database has changed, which `is_intact` then tells.
    pub fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.check_now_and_then()?;
        let wanted = self.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted && !self.is_torn {
            let count = self.read_within_page(offset + filled as u64, &mut buffer[filled..wanted])?;
            if count == 0 {
                break;
            }
            filled += count;
        }
        if self.is_torn {
            return Err(io::Error::other("the database changed while it was read"));
        }
        Ok(filled)
    }

    /// Whether everything that has been read belongs to the one committed state that the database had at the start.
    pub fn is_intact(&mut self) -> io::Result<bool> {
        self.is_torn = self.is_torn || self.has_read_changed_page()? || !self.epoch.has_lasted()?;
        Ok(!self.is_torn)
    }

    fn read_within_page(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let page = (offset / self.page_size as u64) as u32 + 1;
        let start = (offset % self.page_size as u64) as usize;
        let length = buffer.len().min(self.page_size - start);
        let bytes = match (&self.epoch.log, self.logged.get(&page)) {
            (Some(log), Some(entry)) => {
                let Some(content) = log.read(entry, &mut self.log_reader)? else {
                    self.is_torn = true;
                    return Ok(0);
                };
                &content[start..start + length]
            }
            _ => {
                self.read_from_database.insert(page);
                self.database_reader.read(&self.epoch.database.file, offset, length)?
            }
        };
        buffer[..bytes.len()].copy_from_slice(bytes);
        Ok(bytes.len())
    }

    fn has_read_changed_page(&mut self) -> io::Result<bool> {
        if self.epoch.is_database_unchanged()? {
            return Ok(false);
        }
        let Some(log) = &mut self.epoch.log else { return Ok(true) };
        for entry in log.advance()? {
            if u64::from(entry.page - 1) * (self.page_size as u64) < self.length {
                self.logged_later.insert(entry.page);
            }
        }
        // Pages that are cut off the end vanish without entering the log.
        self.has_shrunk |= log.database_length().is_some_and(|length| length < self.length);
        Ok(self.has_shrunk || self.logged_later.overlaps(&self.read_from_database))
    }

    fn check_now_and_then(&mut self) -> io::Result<()> {
        self.reads += 1;
        if self.reads.is_multiple_of(READS_BETWEEN_LOOKS_AT_CLOCK) && Instant::now() >= self.next_check {
            let started = Instant::now();
            self.is_intact()?;
            // A check reads all that a writer has not yet committed, which may be much.
            self.next_check = Instant::now() + TIME_BETWEEN_CHECKS.max(started.elapsed() * 10);
        }
        Ok(())
    }
}

/// One bit for each page.
#[derive(Default)]
struct PageSet(Vec<u64>);

impl PageSet {
    fn insert(&mut self, page: u32) {
        let word = page as usize / 64;
        if self.0.len() <= word {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (page % 64);
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(mine, theirs)| mine & theirs != 0)
    }
}
