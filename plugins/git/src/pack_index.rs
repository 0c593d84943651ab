//! Searches the index of a pack, and reads only the pages of it that the search touches.

use crate::files;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

const PAGE_BYTES: u64 = 4096;
/// The pages that are kept of all indexes together.
const MAX_PAGES: usize = 8192;
const VERSION_2_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
/// For each first byte of an id, the index starts with the number of objects up to that byte.
const COUNTS_BYTES: u64 = 256 * 4;
/// An offset with this bit is a position in the table of offsets that need 64 bits.
const LARGE_OFFSET: u64 = 1 << 31;

#[derive(Debug, PartialEq)]
pub enum Search {
    Missing,
    Found { id: [u8; 32], offset: u64 },
    Ambiguous,
}

#[derive(Default)]
pub struct PackIndexes {
    indexes: HashMap<usize, PackIndex>,
    pages: usize,
    /// A repository can have more packs than a plugin may have open files, so only the last one stays open.
    open: Option<(PathBuf, File)>,
}

struct PackIndex {
    path: PathBuf,
    pages: Vec<Option<Box<[u8]>>>,
}

impl PackIndexes {
    /// Looks for the ids that have the first `digits` hexadecimal digits of `wanted`, which is zero after those.
    /// `key` stands for the pack, and `path` gives its index's path.
    pub fn search(
        &mut self,
        key: usize,
        path: impl FnOnce() -> PathBuf,
        wanted: &[u8],
        digits: usize,
    ) -> io::Result<Search> {
        if self.pages > MAX_PAGES {
            self.indexes.clear();
            self.pages = 0;
        }
        let index = self.indexes.entry(key).or_insert_with(|| PackIndex { path: path(), pages: Vec::new() });
        Reader { index, pages: &mut self.pages, open: &mut self.open }.search(wanted, digits)
    }
}

/// The number of objects in a pack.
pub fn count_objects(path: &Path) -> io::Result<u64> {
    let mut index = PackIndex { path: path.to_owned(), pages: Vec::new() };
    let mut reader = Reader { index: &mut index, pages: &mut 0, open: &mut None };
    let counts = reader.header_bytes()?;
    reader.number(counts + COUNTS_BYTES - 4)
}

struct Reader<'a> {
    index: &'a mut PackIndex,
    pages: &'a mut usize,
    open: &'a mut Option<(PathBuf, File)>,
}

impl Reader<'_> {
    fn search(&mut self, wanted: &[u8], digits: usize) -> io::Result<Search> {
        let counts = self.header_bytes()?;
        let is_version_1 = counts == 0;
        let table = counts + COUNTS_BYTES;
        let id_bytes = wanted.len() as u64;
        // Version 1 has each offset before its id. Version 2 has all ids, then checksums, then offsets.
        let place_of_id =
            |row: u64| if is_version_1 { table + row * (id_bytes + 4) + 4 } else { table + row * id_bytes };

        let first_byte = u64::from(wanted[0]);
        let end = self.number(counts + first_byte * 4)?;
        let mut low = if first_byte == 0 { 0 } else { self.number(counts + first_byte * 4 - 4)? };
        let mut high = end;
        let mut id = [0; 32];
        let mut next = [0; 32];
        while low < high {
            let middle = low.midpoint(high);
            self.read(place_of_id(middle), &mut id[..wanted.len()])?;
            if id[..wanted.len()] < *wanted {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if low >= end {
            return Ok(Search::Missing);
        }
        self.read(place_of_id(low), &mut id[..wanted.len()])?;
        if !share_digits(&id, wanted, digits) {
            return Ok(Search::Missing);
        }
        if digits < wanted.len() * 2 && low + 1 < end {
            self.read(place_of_id(low + 1), &mut next[..wanted.len()])?;
            if share_digits(&next, wanted, digits) {
                return Ok(Search::Ambiguous);
            }
        }

        if is_version_1 {
            return Ok(Search::Found { id, offset: self.number(place_of_id(low) - 4)? });
        }
        let objects = self.number(table - 4)?;
        let offsets = table + objects * (id_bytes + 4);
        let mut offset = self.number(offsets + low * 4)?;
        if offset >= LARGE_OFFSET {
            let place = offsets + objects * 4 + (offset - LARGE_OFFSET) * 8;
            offset = (self.number(place)? << 32) | self.number(place + 4)?;
        }
        Ok(Search::Found { id, offset })
    }

    fn header_bytes(&mut self) -> io::Result<u64> {
        let mut header = [0; 8];
        self.read(0, &mut header)?;
        Ok(if header == VERSION_2_HEADER { 8 } else { 0 })
    }

    fn number(&mut self, place: u64) -> io::Result<u64> {
        let mut bytes = [0; 4];
        self.read(place, &mut bytes)?;
        Ok(u32::from_be_bytes(bytes).into())
    }

    fn read(&mut self, mut place: u64, mut into: &mut [u8]) -> io::Result<()> {
        while !into.is_empty() {
            let page = self.page(place / PAGE_BYTES)?;
            let available = page.get((place % PAGE_BYTES) as usize..).unwrap_or_default();
            if available.is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let length = available.len().min(into.len());
            into[..length].copy_from_slice(&available[..length]);
            into = &mut into[length..];
            place += length as u64;
        }
        Ok(())
    }

    fn page(&mut self, number: u64) -> io::Result<&[u8]> {
        let position = number as usize;
        if self.index.pages.get(position).is_none_or(Option::is_none) {
            let file = match self.open.take() {
                Some((path, file)) if path == self.index.path => file,
                _ => File::open(&self.index.path)?,
            };
            let page = files::read_at(&file, number * PAGE_BYTES, PAGE_BYTES as usize)?;
            *self.open = Some((self.index.path.clone(), file));
            if page.is_empty() {
                return Ok(&[]);
            }
            if self.index.pages.len() <= position {
                self.index.pages.resize(position + 1, None);
            }
            self.index.pages[position] = Some(page.into());
            *self.pages += 1;
        }
        Ok(self.index.pages[position].as_deref().unwrap_or_default())
    }
}

fn share_digits(one: &[u8], other: &[u8], digits: usize) -> bool {
    let whole = digits / 2;
    one[..whole] == other[..whole] && (digits.is_multiple_of(2) || one[whole] >> 4 == other[whole] >> 4)
}
