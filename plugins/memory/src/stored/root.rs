//! The value that lists a graph's pages.

use super::damage::damaged;
use super::items::Id;
use crate::graph::Totals;
use serde::{Deserialize, Serialize};
use toolbay_sdk::Result;

/// Release 0.1.0 keeps its graph under this key too, so neither release can miss what the other has written.
pub const ROOT_KEY: &str = "graph.v1";

/// A root begins with this JSON string. A plugin that expects a JSON object there fails, and quotes it in its error.
const HEADER: &[u8] = b"\"This graph is in format 2, which needs a newer memory plugin. Nothing is lost.\"\n";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Root {
    pub last_id: Id,
    pub totals: Totals,
    /// They are in the order of their names. The first one starts at the empty name.
    pub pages: Vec<PageEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PageEntry {
    /// The page has the names from this one up to the next page's.
    pub start: String,
    pub id: Id,
    pub stored_bytes: usize,
}

impl PageEntry {
    pub fn key(&self) -> String {
        format!("page.{}", self.id)
    }
}

impl Root {
    /// It is `None` for a graph that is a single JSON value.
    pub fn decode(value: &[u8]) -> Result<Option<Self>> {
        if let Some(bytes) = value.strip_prefix(HEADER) {
            return postcard::from_bytes(bytes).map(Some).map_err(damaged);
        }
        if value.starts_with(b"\"") {
            return Err("A newer memory plugin has stored this graph. The user must update Toolbay to use it.".into());
        }
        Ok(None)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_io(self, HEADER.to_vec())?)
    }

    pub fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// The index of the page that has, or would have, this name. It is 0 where there are no pages.
    pub fn page_of(&self, name: &str) -> usize {
        self.pages.partition_point(|page| page.start.as_str() <= name).saturating_sub(1)
    }
}
