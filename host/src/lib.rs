//! Toolbay: an MCP server that runs sandboxed WebAssembly component plugins.
//!
//! A request flows `cli -> transport -> server -> catalog -> toolbay_sandbox`, and imports point
//! the same way. `docs/architecture.md` is the map.

mod admin;
mod catalog;
pub mod cli;
pub mod config;
mod database;
mod observe;
mod project;
mod server;
mod source;
mod transport;

/// 128 random bits in hex, for anything that a client must not be able to guess.
fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has no random numbers");
    hex::encode(bytes)
}
