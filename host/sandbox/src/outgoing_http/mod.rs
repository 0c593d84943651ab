//! The guest's side of the network: outgoing `wasi:http`.

mod between_calls;
mod held_memory;
mod renewal;
mod request_copy;
mod response;
mod send;

pub(crate) use held_memory::held_by_handle;
pub(crate) use send::OutgoingRequests;
