//! Listing folders, and walking them by patterns.

mod braces;
mod ignoring;
mod listing;
mod name_pattern;
mod pattern;
mod search;
mod skipped;
mod tree;
mod walker;

pub use listing::{Order, list, list_with_sizes};
pub use pattern::{Pattern, Reach};
pub use search::search;
pub use skipped::Sample;
pub use tree::tree;
pub use walker::{Found, Scope, Walker};
