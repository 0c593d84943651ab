//! Outgoing `wasi:http`, to the hosts that were granted.

mod address;
mod client;
mod connect;
mod response;
mod rule;
mod send;
#[cfg(test)]
mod tests;

pub(crate) use client::Network;
pub use connect::{Dialer, Resolve};
pub use rule::{Destination, Rule};
pub(crate) use send::OutgoingRequests;
