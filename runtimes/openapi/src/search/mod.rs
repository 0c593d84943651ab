//! The four tools that stand for an API's operations where those are too many to list, and the index that they search.

mod areas;
mod call;
mod definitions;
mod describe;
mod entries;
mod find;
mod index;
mod meanings;
mod postings;
mod query;
mod rank;
mod signature;
mod words;

pub use call::call;
pub use definitions::{TOOL_NAMES, tools};
pub use index::add_index;
