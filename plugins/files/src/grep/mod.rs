//! Searching the text of files.

mod accents;
mod matcher;
mod query;
mod report;
mod search;

pub use query::{Mode, Query};
pub use search::{grep_file, grep_folder};
