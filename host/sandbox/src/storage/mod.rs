//! Storage that is private to each plugin, tenant and subject, and what it needs of a database.

mod backend;
mod retries;

pub use backend::{Backend, Change, ENTRY_OVERHEAD, Space, Write, Written};
pub(crate) use retries::{Retries, RetryTurn};
