//! The guest's side of storage: `wasi:keyvalue`.

mod bindings;
mod bucket;
mod interface;

pub(crate) use interface::link;
