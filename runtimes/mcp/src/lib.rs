//! Fronts a remote MCP server, whose address is in the attachment `server`.
//!
//! `plugin` exports the contract. `call` takes one of a client's requests through its rounds, `session` knows the
//! server's revision and its lists, and `transport` carries messages over HTTP.

mod call;
mod failure;
pub mod plugin;
mod session;
mod settings;
mod transport;
mod turns;
