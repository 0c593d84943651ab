//! Toolbay: an MCP server that runs sandboxed WebAssembly component plugins.
//!
//! A request flows `cli -> transport -> server -> catalog -> toolbay_sandbox`, and imports point
//! the same way. `docs/architecture.md` is the map.

mod catalog;
pub mod cli;
mod config;
mod project;
mod server;
mod transport;
