//! Lists of observations or relations. They stay in their stored form, which takes a third of the memory of strings.

use super::damage::damaged;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::hash::BuildHasher;
use toolbay_sdk::Result;

/// Entities, observations, relations and pages are numbered in the order in which they were made, from 1.
pub type Id = u64;

/// A list of more bytes than this is searched through an index.
const LONG_LIST: usize = 2048;

/// An observation, or a relation as one of its ends sees it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Item<'a> {
    pub id: Id,
    /// The observation, or the name at the relation's other end.
    pub text: &'a str,
    /// It is empty for an observation.
    pub relation_type: &'a str,
}

impl<'a> Item<'a> {
    fn contents(&self) -> (&'a str, &'a str) {
        (self.text, self.relation_type)
    }
}

/// The values that were stored one after another in `bytes`.
pub fn unpack<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = Result<T>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        match postcard::take_from_bytes(std::mem::take(&mut bytes)) {
            Ok((value, rest)) => {
                bytes = rest;
                Some(Ok(value))
            }
            Err(error) => Some(Err(damaged(error))),
        }
    })
}

/// The items of a stored list, oldest first.
pub fn items(bytes: &[u8]) -> impl Iterator<Item = Result<Item<'_>>> {
    unpack(bytes)
}

/// Puts entities or relations back in the order in which they were made.
pub fn oldest_first<T>(mut numbered: Vec<(Id, T)>) -> Vec<T> {
    numbered.sort_unstable_by_key(|(id, _)| *id);
    numbered.into_iter().map(|(_, value)| value).collect()
}

/// A list that can be changed.
#[derive(Default)]
pub struct ItemList {
    bytes: Vec<u8>,
    is_changed: bool,
    /// Where an item with each hash begins, for the first `indexed_bytes` of a long list.
    index: HashMap<u64, usize>,
    indexed_bytes: usize,
}

impl ItemList {
    pub fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    pub fn push(&mut self, item: Item) -> Result {
        // Doubling would leave a large import with too little memory.
        let needed = item.text.len() + item.relation_type.len() + size_of::<Id>();
        if self.bytes.capacity() - self.bytes.len() < needed {
            self.bytes.reserve_exact(needed + self.bytes.len() / 4);
        }
        postcard::to_io(&item, &mut self.bytes)?;
        self.is_changed = true;
        Ok(())
    }

    pub fn contains(&mut self, text: &str, relation_type: &str) -> Result<bool> {
        let wanted = (text, relation_type);
        let mut start = 0;
        if self.bytes.len() > LONG_LIST {
            self.complete_index()?;
            match self.index.get(&self.index.hasher().hash_one(wanted)) {
                Some(first_with_that_hash) => start = *first_with_that_hash,
                None => return Ok(false),
            }
        }
        for item in items(&self.bytes[start..]) {
            if item?.contents() == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn complete_index(&mut self) -> Result {
        while self.indexed_bytes < self.bytes.len() {
            let (item, rest) = postcard::take_from_bytes::<Item>(&self.bytes[self.indexed_bytes..]).map_err(damaged)?;
            let hash = self.index.hasher().hash_one(item.contents());
            self.index.entry(hash).or_insert(self.indexed_bytes);
            self.indexed_bytes = self.bytes.len() - rest.len();
        }
        Ok(())
    }

    /// Removes the items that `is_doomed` accepts, and says how many there were.
    pub fn remove(&mut self, mut is_doomed: impl FnMut(Item) -> bool) -> Result<u64> {
        let mut kept = Self { is_changed: true, ..Self::default() };
        let mut removed = 0;
        for item in items(&self.bytes) {
            let item = item?;
            if is_doomed(item) {
                removed += 1;
            } else {
                kept.push(item)?;
            }
        }
        if removed > 0 {
            *self = kept;
        }
        Ok(removed)
    }
}
