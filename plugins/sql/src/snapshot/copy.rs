//! Copies a database that changes too often to be read in place.
//!
//! The file is copied from front to back. Pages may change meanwhile, but each of those enters the log first. So the
//! log is followed all along, and the pages from it take the place of the file's.

use super::epoch::Epoch;
use super::log::{Entry, Log};
use super::wal::Wal;
use crate::read_ahead::ReadAhead;
use crate::scratch::Scratch;
use crate::system::read_at;
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// A multiple of every page size.
const CHUNK_BYTES: usize = 512 << 10;
/// How long the next generation of a write-ahead log may take to appear. A slower writer needs no following.
const WAIT_FOR_NEXT_LOG: Duration = Duration::from_millis(50);

/// Makes `target` one committed state of the database, or else says that the epoch ended too soon.
pub fn copy(path: &Path, epoch: Epoch, target: &mut Scratch, give_up_at: Instant) -> io::Result<bool> {
    let mut copier = Copier { path, epoch, target, from_log: BTreeSet::new() };
    let mut chunk = vec![0; CHUNK_BYTES];
    let mut copied = 0;
    let mut next_look_at_log = Instant::now();
    loop {
        let count = read_at(&copier.epoch.database.file, copied, &mut chunk)?;
        copier.write_from_database(copied, &chunk[..count])?;
        copied += count as u64;

        let is_last = count < CHUNK_BYTES;
        let now = Instant::now();
        if is_last || now >= next_look_at_log {
            if !copier.catch_up(give_up_at)? {
                return Ok(false);
            }
            // Following a busy log must leave some time for the copying.
            next_look_at_log = Instant::now() + now.elapsed() / 4;
        }
        if is_last {
            let length = copier.epoch.log.as_ref().and_then(Log::database_length);
            copier.target.set_length(length.unwrap_or(copied));
            return Ok(true);
        }
        if now > give_up_at {
            return Ok(false);
        }
    }
}

struct Copier<'a> {
    path: &'a Path,
    epoch: Epoch,
    target: &'a mut Scratch,
    /// Where the pages start that have come from the log.
    from_log: BTreeSet<u64>,
}

impl Copier<'_> {
    fn write_from_database(&mut self, offset: u64, chunk: &[u8]) -> io::Result<()> {
        let page_size = self.epoch.log.as_ref().map_or(0, Log::page_size);
        let mut done = 0;
        for logged in self.from_log.range(offset..offset + chunk.len() as u64) {
            let start = (logged - offset) as usize;
            self.target.write(offset + done as u64, &chunk[done..start])?;
            done = chunk.len().min(start + page_size);
        }
        self.target.write(offset + done as u64, &chunk[done..])
    }

    /// Takes in what the log has gained, and says whether that accounts for every change to the database so far.
    fn catch_up(&mut self, give_up_at: Instant) -> io::Result<bool> {
        while Instant::now() < give_up_at {
            if !self.take_new_entries()? {
                return Ok(false);
            }
            if self.epoch.has_lasted()? {
                return Ok(true);
            }
            // A log that has ended gains nothing more, but its last entries may not have been taken yet.
            if !self.take_new_entries()? || !self.move_to_next_log()? {
                return Ok(false);
            }
        }
        Ok(false)
    }

    fn take_new_entries(&mut self) -> io::Result<bool> {
        let Some(log) = &mut self.epoch.log else { return Ok(true) };
        let entries = log.advance()?;
        self.write_from_log(entries)
    }

    /// Says whether all of the entries could still be read.
    fn write_from_log(&mut self, mut entries: Vec<Entry>) -> io::Result<bool> {
        let Some(log) = &self.epoch.log else { return Ok(true) };
        let mut pages_seen = HashSet::new();
        entries.reverse();
        entries.retain(|entry| pages_seen.insert(entry.page));

        let mut reader = ReadAhead::default();
        for entry in entries.iter().rev() {
            let Some(content) = log.read(entry, &mut reader)? else { return Ok(false) };
            let offset = u64::from(entry.page - 1) * content.len() as u64;
            self.target.write(offset, content)?;
            self.from_log.insert(offset);
        }
        Ok(true)
    }

    /// Goes on with the next generation of a write-ahead log, if no commit has been missed.
    fn move_to_next_log(&mut self) -> io::Result<bool> {
        let Some(Log::Wal(ended)) = &self.epoch.log else { return Ok(false) };
        let give_up_at = Instant::now() + WAIT_FOR_NEXT_LOG;
        while Instant::now() < give_up_at && ended.file.is_still_at_its_path() {
            let Some(mut next) = Wal::open(self.path)? else { continue };
            let entries = next.advance()?;
            match next.continues(ended) {
                None => continue,
                Some(false) => return Ok(false),
                Some(true) => {
                    next.database_pages = next.database_pages.or(ended.database_pages);
                    self.epoch.log = Some(Log::Wal(next));
                    return self.write_from_log(entries);
                }
            }
        }
        Ok(false)
    }
}
