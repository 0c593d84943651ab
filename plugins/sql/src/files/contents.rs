//! Tells whether a file has changed, or has only been added to.

use crate::interruption;
use crate::scratch::TemporaryFile;
use crate::system::read_at;
use std::fs::File;
use std::io;
use std::path::Path;
use xxhash_rust::xxh3::Xxh3Default;

const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub struct Digest {
    length: u64,
    hash: u128,
}

impl Digest {
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::of_start(path, u64::MAX, |_, _| Ok(()))
    }

    /// Whether the file still begins with the contents that this is the digest of.
    pub fn is_start_of(self, path: &Path) -> io::Result<bool> {
        Ok(Self::of_start(path, self.length, |_, _| Ok(()))? == self)
    }

    /// A copy of those contents without an unfinished last line, unless the file no longer begins with them.
    pub fn copy_whole_lines(self, path: &Path) -> io::Result<Option<TemporaryFile>> {
        let copy = TemporaryFile::with_ending(path.extension().unwrap_or_default())?;
        let mut whole_lines = 0;
        let copied = Self::of_start(path, self.length, |offset, chunk| {
            if let Some(line_end) = chunk.iter().rposition(|byte| *byte == b'\n') {
                whole_lines = offset + line_end as u64 + 1;
            }
            copy.write(offset, chunk)
        })?;
        copy.file.set_len(whole_lines)?;
        Ok((copied == self).then_some(copy))
    }

    fn of_start(path: &Path, limit: u64, mut use_chunk: impl FnMut(u64, &[u8]) -> io::Result<()>) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut hasher = Xxh3Default::new();
        let mut buffer = vec![0; CHUNK_BYTES as usize];
        let mut length = 0;
        loop {
            let wanted = CHUNK_BYTES.min(limit - length) as usize;
            let count = read_at(&file, length, &mut buffer[..wanted])?;
            hasher.update(&buffer[..count]);
            use_chunk(length, &buffer[..count])?;
            length += count as u64;
            if count < buffer.len() {
                return Ok(Self { length, hash: hasher.digest128() });
            }
            interruption::check().map_err(io::Error::other)?;
        }
    }
}
