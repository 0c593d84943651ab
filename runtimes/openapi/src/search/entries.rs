//! Leads from an operation's number to its name, if the caller is served that operation.

use super::postings::OperationNumber;
use crate::archive::{Archive, ArchiveWriter};
use crate::operation::Heading;
use crate::served;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use toolbay_sdk::Result;
use toolbay_sdk::bindings::toolbay::plugin::operations;

const COUNT_KEY: &str = "search/count";
/// A search may have to pass over many operations that are not served, so they are read in groups.
const ENTRIES_PER_RECORD: usize = 32;

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    is_read_only: bool,
}

pub struct Entries<'a> {
    archive: &'a Archive,
    allows_changes: bool,
    records: HashMap<usize, Vec<Entry>>,
}

pub fn write<'a>(archive: &mut ArchiveWriter, headings: impl Iterator<Item = &'a Heading>) {
    let entry = |heading: &Heading| Entry { name: heading.name.clone(), is_read_only: heading.is_read_only() };
    let entries: Vec<Entry> = headings.map(entry).collect();
    archive.put(COUNT_KEY, &entries.len());
    for (record, group) in entries.chunks(ENTRIES_PER_RECORD).enumerate() {
        archive.put(&record_key(record), &group);
    }
}

/// How many operations the document has, served or not.
pub fn count(archive: &Archive) -> usize {
    archive.get(COUNT_KEY).expect("every archive has an index")
}

impl<'a> Entries<'a> {
    pub fn new(archive: &'a Archive) -> Result<Self> {
        Ok(Self { archive, allows_changes: !served::is_read_only()?, records: HashMap::new() })
    }

    /// The names of the first `limit` of these operations that are served.
    pub fn served_names(&mut self, numbers: &[OperationNumber], limit: usize) -> Vec<String> {
        let allows_changes = self.allows_changes;
        let mut served = Vec::new();
        for batch in numbers.chunks(limit.clamp(1, ENTRIES_PER_RECORD)) {
            if served.len() >= limit {
                break;
            }
            let mut names = Vec::new();
            for number in batch {
                let entry = self.entry(*number);
                if entry.is_read_only || allows_changes {
                    names.push(entry.name.clone());
                }
            }
            let answers = operations::are_served(&names);
            served.extend(names.into_iter().zip(answers).filter(|(_, is_served)| *is_served).map(|(name, _)| name));
        }
        served.truncate(limit);
        served
    }

    /// The name of an operation, served or not.
    pub fn name(&mut self, number: OperationNumber) -> &str {
        &self.entry(number).name
    }

    fn entry(&mut self, number: OperationNumber) -> &Entry {
        let record = number / ENTRIES_PER_RECORD;
        let read = || self.archive.get(&record_key(record)).expect("each number has an entry");
        &self.records.entry(record).or_insert_with(read)[number % ENTRIES_PER_RECORD]
    }
}

fn record_key(record: usize) -> String {
    format!("search/entries/{record}")
}
