//! Named records in one attachment. A call reads only the records that it needs, however many there are.
//!
//! The bytes are the number of records, then a table with an entry for each in the order of their keys, and then each
//! key with its record. An entry has the key's offset, the key's length and the record's length. Each number has four
//! bytes. An archive is only ever read by the runtime that wrote it, so the format has no version.

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use toolbay_sdk::bindings::toolbay::plugin::attachments;

const ATTACHMENT: &str = "api";
const NUMBER_BYTES: u32 = 4;
const ENTRY_BYTES: u32 = 3 * NUMBER_BYTES;

#[derive(Default)]
pub struct ArchiveWriter {
    records: BTreeMap<String, Vec<u8>>,
}

impl ArchiveWriter {
    pub fn put_bytes(&mut self, key: &str, record: Vec<u8>) {
        self.records.insert(key.into(), record);
    }

    pub fn put(&mut self, key: &str, record: &impl Serialize) {
        self.put_bytes(key, serde_json::to_vec(record).expect("a record is JSON"));
    }

    pub fn finish(self) -> Vec<u8> {
        let count = self.records.len() as u32;
        let mut bytes = count.to_le_bytes().to_vec();
        let mut offset = NUMBER_BYTES + count * ENTRY_BYTES;
        for (key, record) in &self.records {
            for number in [offset, key.len() as u32, record.len() as u32] {
                bytes.extend(number.to_le_bytes());
            }
            offset += (key.len() + record.len()) as u32;
        }
        for (key, record) in self.records {
            bytes.extend(key.as_bytes());
            bytes.extend(record);
        }
        bytes
    }
}

pub enum Archive {
    /// The one that travels in the plugin's file.
    Attached,
    #[cfg(test)]
    InMemory(Vec<u8>),
}

impl Archive {
    /// The bare runtime has none.
    pub fn attached() -> Option<Self> {
        attachments::size(ATTACHMENT).map(|_| Self::Attached)
    }

    pub fn get<Record: DeserializeOwned>(&self, key: &str) -> Option<Record> {
        let bytes = self.get_bytes(key)?;
        Some(serde_json::from_slice(&bytes).expect("this runtime wrote the record"))
    }

    pub fn get_bytes(&self, key: &str) -> Option<Vec<u8>> {
        let [count] = self.read_numbers(0);
        let mut candidates = 0..count;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            let [offset, key_length, record_length] = self.read_numbers(NUMBER_BYTES + middle * ENTRY_BYTES);
            match self.read(offset, key_length).as_slice().cmp(key.as_bytes()) {
                Ordering::Equal => return Some(self.read(offset + key_length, record_length)),
                Ordering::Less => candidates.start = middle + 1,
                Ordering::Greater => candidates.end = middle,
            }
        }
        None
    }

    fn read_numbers<const COUNT: usize>(&self, offset: u32) -> [u32; COUNT] {
        let bytes = self.read(offset, COUNT as u32 * NUMBER_BYTES);
        let (numbers, _) = bytes.as_chunks();
        std::array::from_fn(|index| u32::from_le_bytes(numbers[index]))
    }

    fn read(&self, offset: u32, length: u32) -> Vec<u8> {
        match self {
            Self::Attached => attachments::read(ATTACHMENT, offset.into(), length),
            #[cfg(test)]
            Self::InMemory(bytes) => bytes[offset as usize..][..length as usize].to_vec(),
        }
    }
}
