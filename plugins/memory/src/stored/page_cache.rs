//! Fetches pages, in few trips to the database.

use super::damage::damaged;
use super::items::Id;
use super::root::PageEntry;
use std::collections::HashMap;
use toolbay_sdk::{Result, storage};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_KEYS: usize = 1000;

/// Pages as they are stored. A page never changes, so they stay good when a call starts again from a newer root.
#[derive(Default)]
pub struct PageCache(HashMap<Id, Vec<u8>>);

impl PageCache {
    /// It fails if a page has gone, which is no damage where the root has changed meanwhile.
    pub fn fetch<'a>(&mut self, pages: impl IntoIterator<Item = &'a PageEntry>) -> Result {
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        let mut missing = None;
        let mut wanted = pages.into_iter().peekable();
        while let Some(page) = wanted.next() {
            if !self.0.contains_key(&page.id) {
                batch.push(page);
                batch_bytes += page.stored_bytes;
            }
            let is_due = batch_bytes >= BATCH_BYTES || batch.len() >= BATCH_KEYS || wanted.peek().is_none();
            if !is_due || batch.is_empty() {
                continue;
            }
            let keys: Vec<_> = batch.iter().map(|page| page.key()).collect();
            for (page, value) in batch.drain(..).zip(storage::get_many_bytes(&keys)?) {
                match value {
                    Some(value) => drop(self.0.insert(page.id, value)),
                    // The others are still fetched, so that the next try has little left to do.
                    None => missing = Some(page.key()),
                }
            }
            batch_bytes = 0;
        }
        match missing {
            Some(key) => Err(damaged(format!("{key} is missing"))),
            None => Ok(()),
        }
    }

    /// The page's nodes, one after another.
    pub fn contents(&mut self, page: &PageEntry) -> Result<Vec<u8>> {
        self.fetch([page])?;
        lz4_flex::block::decompress_size_prepended(&self.0[&page.id]).map_err(damaged)
    }

    pub fn forget(&mut self, page: &PageEntry) {
        self.0.remove(&page.id);
    }
}
