//! Named records in one attachment. A call reads only the records that it needs, however many there are.
//!
//! The bytes are the number of slots, then a hash table with that many, and then each key with its record. A slot has
//! the key's offset, the key's length and the record's length, or zeros if it is free. Each number has four bytes. An
//! archive is only ever read by the runtime that wrote it, so the format has no version.

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use toolbay_sdk::bindings::toolbay::plugin::attachments;

const ATTACHMENT: &str = "api";
const NUMBER_BYTES: u32 = 4;
const SLOT_BYTES: u32 = 3 * NUMBER_BYTES;
const FREE_SLOT: [u32; 3] = [0; 3];
/// With this many slots for each record, a key is seldom far from the first slot that it tries.
const SLOTS_PER_RECORD: u32 = 3;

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
        let slot_count = self.records.len() as u32 * SLOTS_PER_RECORD;
        let mut slots = vec![FREE_SLOT; slot_count as usize];
        let mut offset = NUMBER_BYTES + slot_count * SLOT_BYTES;
        for (key, record) in &self.records {
            let free = slots_to_try(key, slot_count).find(|slot| slots[*slot as usize] == FREE_SLOT);
            slots[free.expect("most slots are free") as usize] = [offset, key.len() as u32, record.len() as u32];
            offset += (key.len() + record.len()) as u32;
        }
        let mut bytes = slot_count.to_le_bytes().to_vec();
        for number in slots.as_flattened() {
            bytes.extend(number.to_le_bytes());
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
        let [slot_count] = self.read_numbers(0);
        for slot in slots_to_try(key, slot_count) {
            let numbers = self.read_numbers(NUMBER_BYTES + slot * SLOT_BYTES);
            if numbers == FREE_SLOT {
                break;
            }
            let [offset, key_length, record_length] = numbers;
            if key_length as usize == key.len() && self.read(offset, key_length) == key.as_bytes() {
                return Some(self.read(offset + key_length, record_length));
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

/// Every slot, from the one that the key's hash names.
fn slots_to_try(key: &str, slot_count: u32) -> impl Iterator<Item = u32> {
    let mut hasher = DefaultHasher::new();
    hasher.write(key.as_bytes());
    let first = (hasher.finish() as u32).checked_rem(slot_count).unwrap_or(0);
    (first..slot_count).chain(0..first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_record_is_found_and_no_other() {
        for count in [0, 1, 2, 5000] {
            let mut writer = ArchiveWriter::default();
            for number in 0..count {
                writer.put(&format!("key {number}"), &number);
            }
            let archive = Archive::InMemory(writer.finish());
            for number in 0..2 * count + 1 {
                assert_eq!(archive.get(&format!("key {number}")), (number < count).then_some(number));
            }
        }
    }
}
