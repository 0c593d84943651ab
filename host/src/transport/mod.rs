//! Transports carry messages between a client and the server, and say who sent them. They enforce no quota.

pub mod http;
mod pipes;
mod signal;
pub mod stdio;
