//! Finds what differs between two states of a repository, and writes that as a patch.

pub mod change;
mod combined;
pub mod contents;
pub mod hunks;
pub mod patch;
pub mod renames;
mod similarity;
pub mod staged;
pub mod trees;
