//! Toolbay: an MCP server that runs sandboxed WebAssembly component plugins.
//!
//! A request flows `cli -> transport -> server -> call -> catalog -> toolbay_sandbox`, and imports point
//! the same way. `docs/architecture.md` is the map.

mod admin;
mod allocator;
mod app;
mod browser_sign_in;
mod call;
mod catalog;
mod cipher;
pub mod cli;
pub mod config;
mod observe;
mod project;
mod random;
mod schema;
mod server;
mod sign_in;
mod skills;
mod source;
mod store;
mod tenant;
mod transport;
mod uri;
