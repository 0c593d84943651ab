//! Which hosts a plugin may reach, and the connections to them.

mod address;
mod client;
mod connect;
mod guarded;
mod rule;
mod socket_handles;
mod tcp;
#[cfg(test)]
mod tests;

pub use address::is_public;
pub(crate) use client::{Network, Pool};
pub(crate) use connect::ConnectError;
pub use connect::{Dialer, Resolve};
pub use guarded::{Forbidden, GuardedClient};
pub use rule::{Destination, Rule};
pub(crate) use socket_handles::{held_by_socket, is_socket, may_use_address};
pub(crate) use tcp::{Lookup, Lookups};
