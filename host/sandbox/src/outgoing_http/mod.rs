//! The guest's side of the network: outgoing `wasi:http`.

mod between_calls;
mod response;
mod send;

pub(crate) use send::OutgoingRequests;
