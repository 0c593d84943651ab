//! `wasi:keyvalue`, private to each plugin, tenant and subject.

mod bindings;
mod bucket;
mod keyvalue;
mod retries;
mod sqlite;
mod store;

pub(crate) use keyvalue::link;
pub(crate) use retries::Retries;
pub use sqlite::Sqlite;
pub use store::{Change, ENTRY_OVERHEAD, Space, Store, Write, Written};
