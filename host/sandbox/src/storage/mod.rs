//! Storage that is private to each plugin, tenant and subject, and what the sandbox needs of a database.

mod backend;
mod no_backend;
mod retries;

pub use backend::{Backend, Change, ENTRY_OVERHEAD, Space, StoredSecret, Write, Written};
pub use no_backend::NoBackend;
pub(crate) use retries::{Retries, RetryTurn};
