//! The guest's side of storage: `wasi:keyvalue`.

mod bindings;
mod bucket;
mod interface;

pub(crate) use bucket::{give_up_retry_turns, hand_over};
pub(crate) use interface::link;
