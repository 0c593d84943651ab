//! Saves calls to the host while a file is read from front to back.

use crate::system::read_at;
use std::fs::File;
use std::io;

const MAX_BYTES: usize = 256 << 10;

/// Holds a stretch of one file as it was when it was read. The stretch grows for as long as the reads move forward.
#[derive(Default)]
pub struct ReadAhead {
    start: u64,
    length: usize,
    buffer: Vec<u8>,
}

impl ReadAhead {
    /// The bytes are fewer than `length` only where the file ends.
    pub fn read(&mut self, file: &File, offset: u64, length: usize) -> io::Result<&[u8]> {
        let end = self.start + self.length as u64;
        if offset < self.start || offset + length as u64 > end {
            let follows = offset >= self.start && offset <= end + self.length as u64;
            let wanted = if follows { (self.length * 2).min(MAX_BYTES).max(length) } else { length };
            if self.buffer.len() < wanted {
                self.buffer.resize(wanted, 0);
            }
            self.forget();
            self.start = offset;
            self.length = read_at(file, offset, &mut self.buffer[..wanted])?;
        }
        let from = (offset - self.start) as usize;
        Ok(&self.buffer[from..self.length.min(from + length)])
    }

    /// For when the file may have changed.
    pub fn forget(&mut self) {
        self.length = 0;
    }
}
