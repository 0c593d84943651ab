//! The guest's side of the network: outgoing `wasi:http`.

mod between_calls;
mod handler;
mod response;
mod send;

pub(crate) use handler::link;
pub(crate) use send::OutgoingRequests;
