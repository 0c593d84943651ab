//! `wasi:keyvalue`, private to each plugin, tenant and subject.

mod backend;
mod bindings;
mod bucket;
mod keyvalue;
mod retries;

pub use backend::{Backend, Change, ENTRY_OVERHEAD, Space, Write, Written};
pub(crate) use keyvalue::link;
pub(crate) use retries::Retries;
