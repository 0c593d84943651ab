//! How the graph is kept in storage.
//!
//! Everything about one name is a node. Nodes are sorted by name and cut into compressed pages, and a root lists the
//! pages. A change stores new pages under new keys, deletes the old ones and replaces the root, all in one transaction.
//! So a page never changes, a reader that finds all of a root's pages has seen one moment, and nothing is left over.
//!
//! A small graph is one JSON value in place of the root, as every graph of release 0.1.0 was.

mod damage;
mod draft;
mod items;
mod node;
mod page_cache;
mod paging;
mod root;
mod single_value;
mod snapshot;
mod transactions;

pub use draft::Draft;
pub use items::{Id, Item, items, oldest_first};
pub use node::StoredNode;
pub use snapshot::Snapshot;
pub use transactions::{change, read};
