//! The inverted index as the archive has it: for each term, the operations that have it.

use super::meanings::Action;
use crate::archive::{Archive, ArchiveWriter};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An operation's place in the document.
pub type OperationNumber = usize;

/// Terms that begin with the same letters are listed together, and this is how many.
pub const SHARED_START: usize = 3;

/// One term in one operation. The keys are short, since a common term has a posting for most operations.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Posting {
    #[serde(rename = "o")]
    pub operation: OperationNumber,
    #[serde(rename = "a")]
    pub action: Action,
    /// From 0 to 255, how much the operation makes of the term.
    #[serde(rename = "w")]
    pub weight: u8,
    /// From 0 to 255, how much of the operation's title the term is.
    #[serde(rename = "t")]
    pub title_share: u8,
}

pub fn write(archive: &mut ArchiveWriter, postings: &BTreeMap<String, Vec<Posting>>) {
    let mut terms_by_start: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (term, list) in postings {
        archive.put(&postings_key(term), list);
        terms_by_start.entry(start_key(term)).or_default().push(term);
    }
    for (key, terms) in terms_by_start {
        archive.put(&key, &terms);
    }
}

pub fn of_term(archive: &Archive, term: &str) -> Vec<Posting> {
    archive.get(&postings_key(term)).unwrap_or_default()
}

/// The index's terms that begin as this one does, itself included.
pub fn terms_that_begin_like(archive: &Archive, term: &str) -> Vec<String> {
    archive.get(&start_key(term)).unwrap_or_default()
}

/// BM25's inverse document frequency, for a term that `count` of `total` operations have.
pub fn rarity(count: usize, total: usize) -> f32 {
    (1.0 + (total as f32 - count as f32 + 0.5) / (count as f32 + 0.5)).ln()
}

fn postings_key(term: &str) -> String {
    format!("search/term/{term}")
}

fn start_key(term: &str) -> String {
    format!("search/start/{}", String::from_iter(term.chars().take(SHARED_START)))
}
