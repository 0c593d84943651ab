//! Bytes that the plugin keeps for itself: a sort that spills, a copy of a database, or a loaded table.

use crate::system::{read_at, write_at};
use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;
use toolbay_sdk::folders;

const BLOCK_BYTES: usize = 256 << 10;
/// All scratch space together takes 64 MiB of memory at most. The rest goes to the temporary folder.
const MAX_BLOCKS_IN_MEMORY: usize = 256;

thread_local! {
    static BLOCKS_IN_MEMORY: Cell<usize> = const { Cell::new(0) };
    static WAS_FULL: Cell<bool> = const { Cell::new(false) };
    static FILES_MADE: Cell<u64> = const { Cell::new(0) };
}

/// Like a file that is gone when it is dropped. Its start is in memory, and what follows is on disk.
#[derive(Default)]
pub struct Scratch {
    blocks: Vec<Vec<u8>>,
    rest: Option<TemporaryFile>,
    length: u64,
}

impl Scratch {
    /// For what lasts between calls, and so should leave the memory to queries.
    pub fn on_disk() -> io::Result<Self> {
        Ok(Self { blocks: Vec::new(), rest: Some(TemporaryFile::new()?), length: 0 })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// The space stays taken, since whoever shortens scratch space fills it again.
    pub fn set_length(&mut self, length: u64) {
        self.length = length;
    }

    /// Gives the number of bytes read, which is less than asked for only at the end.
    pub fn read(&self, mut offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut unfilled = &mut buffer[..count];
        while !unfilled.is_empty() && offset < self.bytes_in_memory() {
            let (block, start, length) = place_in_memory(offset, unfilled.len());
            let (part, after) = unfilled.split_at_mut(length);
            part.copy_from_slice(&self.blocks[block][start..start + length]);
            unfilled = after;
            offset += length as u64;
        }
        let mut filled = 0;
        if let Some(rest) = &self.rest
            && !unfilled.is_empty()
        {
            filled = read_at(&rest.file, offset - self.bytes_in_memory(), unfilled)?;
        }
        unfilled[filled..].fill(0);
        Ok(count)
    }

    pub fn write(&mut self, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        let end = offset + bytes.len() as u64;
        self.make_room(end)?;
        while !bytes.is_empty() && offset < self.bytes_in_memory() {
            let (block, start, length) = place_in_memory(offset, bytes.len());
            self.blocks[block][start..start + length].copy_from_slice(&bytes[..length]);
            bytes = &bytes[length..];
            offset += length as u64;
        }
        if let Some(rest) = &self.rest
            && !bytes.is_empty()
        {
            rest.write(offset - self.bytes_in_memory(), bytes)?;
        }
        self.length = self.length.max(end);
        Ok(())
    }

    fn bytes_in_memory(&self) -> u64 {
        (self.blocks.len() * BLOCK_BYTES) as u64
    }

    fn make_room(&mut self, end: u64) -> io::Result<()> {
        while self.rest.is_none() && self.bytes_in_memory() < end {
            if BLOCKS_IN_MEMORY.get() < MAX_BLOCKS_IN_MEMORY {
                BLOCKS_IN_MEMORY.set(BLOCKS_IN_MEMORY.get() + 1);
                self.blocks.push(vec![0; BLOCK_BYTES]);
            } else {
                self.rest = Some(TemporaryFile::new()?);
            }
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        BLOCKS_IN_MEMORY.set(BLOCKS_IN_MEMORY.get() - self.blocks.len());
    }
}

/// The block that holds `offset`, where in it that is, and how many of `length` bytes are in the same block.
fn place_in_memory(offset: u64, length: usize) -> (usize, usize, usize) {
    let start = offset as usize % BLOCK_BYTES;
    (offset as usize / BLOCK_BYTES, start, length.min(BLOCK_BYTES - start))
}

/// Whether the temporary folder has refused a write since this was last asked.
pub fn take_was_full() -> bool {
    WAS_FULL.take()
}

fn explain_failed_write(error: io::Error) -> io::Error {
    WAS_FULL.set(true);
    io::Error::new(io::ErrorKind::StorageFull, format!("the plugin's temporary folder takes no more ({error})"))
}

/// A file in the temporary folder, which is removed when this is dropped.
pub struct TemporaryFile {
    pub file: File,
    pub path: PathBuf,
}

impl TemporaryFile {
    pub fn new() -> io::Result<Self> {
        Self::with_ending("".as_ref())
    }

    pub fn with_ending(ending: &OsStr) -> io::Result<Self> {
        FILES_MADE.set(FILES_MADE.get() + 1);
        let path = folders::temporary().join(format!("sql-scratch-{}", FILES_MADE.get())).with_extension(ending);
        let file = File::options().read(true).write(true).create_new(true).open(&path).map_err(explain_failed_write)?;
        Ok(Self { file, path })
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        write_at(&self.file, offset, bytes).map_err(explain_failed_write)
    }

    /// The time that the system gives to a file that is written now. It lags behind the clock by up to a tick.
    pub fn time_of_a_write(&self) -> io::Result<SystemTime> {
        self.write(0, b".")?;
        self.file.metadata()?.modified()
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        // The host removes what is left when the instance ends.
        _ = fs::remove_file(&self.path);
    }
}
