//! Named pieces of data, of which one can be found and read without reading the others.
//!
//! An archive is the number of entries, the length of its index, the index, and the data. The index has a record of
//! five numbers for each entry, in the order of their names, and then those names. Each number has four bytes, the
//! lowest first. Zip would need its whole directory parsed at each start, and a package can have 50,000 files.

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use std::collections::BTreeMap;
use std::io::{Read, Write};

const HEADER_SIZE: usize = 8;
const RECORD_SIZE: usize = 20;

/// Gives the bytes of an archive that have this offset and this length.
type ReadAt = Box<dyn Fn(usize, usize) -> Vec<u8> + Send + Sync>;

pub struct Archive {
    read_at: ReadAt,
    count: usize,
    index: Vec<u8>,
}

struct Record<'a> {
    name: &'a [u8],
    offset: usize,
    /// It is less than `size` if the data is deflated.
    stored_size: usize,
    size: usize,
}

fn number_at(bytes: &[u8], position: usize) -> usize {
    u32::from_le_bytes(bytes[position * 4..][..4].try_into().expect("the slice has four bytes")) as usize
}

impl Archive {
    pub fn open(read_at: impl Fn(usize, usize) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let header = read_at(0, HEADER_SIZE);
        let index = read_at(HEADER_SIZE, number_at(&header, 1));
        Self { read_at: Box::new(read_at), count: number_at(&header, 0), index }
    }

    pub fn in_memory(bytes: Vec<u8>) -> Self {
        Self::open(move |offset, length| bytes[offset..offset + length].to_vec())
    }

    /// The number of bytes from the archive's start to its end.
    pub fn length(&self) -> u64 {
        let mut data_length = 0;
        if self.count > 0 {
            let last = self.record(self.count - 1);
            data_length = last.offset + last.stored_size;
        }
        (HEADER_SIZE + self.index.len() + data_length) as u64
    }

    fn record(&self, position: usize) -> Record<'_> {
        let numbers = &self.index[position * RECORD_SIZE..];
        let names = &self.index[self.count * RECORD_SIZE..];
        Record {
            name: &names[number_at(numbers, 0)..][..number_at(numbers, 1)],
            offset: number_at(numbers, 2),
            stored_size: number_at(numbers, 3),
            size: number_at(numbers, 4),
        }
    }

    /// The records in order, from the first whose name does not sort before `name`.
    fn records_from(&self, name: &str) -> impl Iterator<Item = Record<'_>> + use<'_> {
        let mut low = 0;
        let mut high = self.count;
        while low < high {
            let middle = low.midpoint(high);
            if self.record(middle).name < name.as_bytes() {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        (low..self.count).map(|position| self.record(position))
    }

    fn find(&self, name: &str) -> Option<Record<'_>> {
        self.records_from(name).next().filter(|record| record.name == name.as_bytes())
    }

    pub fn size(&self, name: &str) -> Option<usize> {
        self.find(name).map(|record| record.size)
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let record = self.find(name)?;
        let stored = (self.read_at)(HEADER_SIZE + self.index.len() + record.offset, record.stored_size);
        if record.stored_size == record.size {
            return Some(stored);
        }
        let mut bytes = Vec::with_capacity(record.size);
        DeflateDecoder::new(stored.as_slice()).read_to_end(&mut bytes).expect("the archive was written whole");
        Some(bytes)
    }

    /// What follows `prefix` in each name that starts with it.
    pub fn names_after<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let names = self.records_from(prefix).map(|record| str::from_utf8(record.name).expect("names are text"));
        names.map_while(move |name| name.strip_prefix(prefix))
    }
}

/// Makes an archive in memory. Its bytes do not depend on the order in which entries are added.
pub struct ArchiveWriter {
    /// Each entry's size, and its bytes as they are stored.
    entries: BTreeMap<String, (usize, Vec<u8>)>,
    stored_size: usize,
    encoder: DeflateEncoder<Vec<u8>>,
}

impl ArchiveWriter {
    pub fn new() -> Self {
        Self { entries: BTreeMap::new(), stored_size: 0, encoder: DeflateEncoder::new(Vec::new(), Compression::new(2)) }
    }

    pub fn stored_size(&self) -> usize {
        self.stored_size
    }

    pub fn add(&mut self, name: String, bytes: Vec<u8>) {
        self.stored_size += bytes.len();
        self.entries.insert(name, (bytes.len(), bytes));
    }

    pub fn add_deflated(&mut self, name: String, bytes: Vec<u8>) -> std::io::Result<()> {
        self.encoder.write_all(&bytes)?;
        let deflated = self.encoder.reset(Vec::new())?;
        if deflated.len() < bytes.len() {
            self.stored_size += deflated.len();
            self.entries.insert(name, (bytes.len(), deflated));
        } else {
            self.add(name, bytes);
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<u8> {
        let names_length: usize = self.entries.keys().map(String::len).sum();
        let index_length = self.entries.len() * RECORD_SIZE + names_length;
        let mut numbers = vec![self.entries.len(), index_length];
        let mut name_offset = 0;
        let mut data_offset = 0;
        for (name, (size, stored)) in &self.entries {
            numbers.extend([name_offset, name.len(), data_offset, stored.len(), *size]);
            name_offset += name.len();
            data_offset += stored.len();
        }
        let mut archive = Vec::with_capacity(HEADER_SIZE + index_length + data_offset);
        for number in numbers {
            archive.extend((number as u32).to_le_bytes());
        }
        for name in self.entries.keys() {
            archive.extend(name.as_bytes());
        }
        for (_, stored) in self.entries.into_values() {
            archive.extend(stored);
        }
        archive
    }
}
