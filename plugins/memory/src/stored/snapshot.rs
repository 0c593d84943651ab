//! The graph at one moment, for reading.

use super::items::unpack;
use super::node::StoredNode;
use super::page_cache::PageCache;
use super::paging::pack;
use super::root::Root;
use super::single_value;
use crate::graph::Totals;
use std::ops::{ControlFlow, Range};
use toolbay_sdk::Result;

pub struct Snapshot<'a> {
    root: Root,
    cache: &'a mut PageCache,
    /// The contents of page 0, where the root lists no pages.
    only_page: Vec<u8>,
}

impl<'a> Snapshot<'a> {
    /// `value` is what the root's key holds.
    pub(super) fn of(value: Option<&[u8]>, cache: &'a mut PageCache) -> Result<Self> {
        let Some(value) = value else { return Ok(Self { root: Root::default(), cache, only_page: Vec::new() }) };
        if let Some(root) = Root::decode(value)? {
            return Ok(Self { root, cache, only_page: Vec::new() });
        }
        let draft = single_value::decode(value)?;
        let only_page = pack(&draft.open_nodes().collect::<Vec<_>>())?;
        Ok(Self { root: draft.root, cache, only_page })
    }

    pub fn totals(&self) -> Totals {
        self.root.totals
    }

    pub fn all_pages(&self) -> Range<usize> {
        0..self.root.pages.len().max(1)
    }

    pub fn page_of(&self, name: &str) -> usize {
        self.root.page_of(name)
    }

    /// Shows `visit` the nodes of these pages, in the order of their names, until it breaks.
    ///
    /// A change to a page that has yet to be fetched makes the call start again. So it first fetches as many pages as
    /// have `expected_bytes`, and any further ones as it reaches them.
    pub fn visit(
        &mut self,
        pages: &[usize],
        expected_bytes: usize,
        mut visit: impl FnMut(&StoredNode) -> Result<ControlFlow<()>>,
    ) -> Result {
        let mut bytes = 0;
        let entries = pages.iter().filter_map(|index| self.root.pages.get(*index));
        self.cache.fetch(entries.take_while(|page| {
            let is_expected = bytes < expected_bytes;
            bytes += page.stored_bytes;
            is_expected
        }))?;
        for index in pages {
            let stored_page = self.root.pages.get(*index).map(|page| self.cache.contents(page)).transpose()?;
            for node in unpack(stored_page.as_ref().unwrap_or(&self.only_page)) {
                if visit(&node?)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
