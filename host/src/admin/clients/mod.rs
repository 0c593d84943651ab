//! The settings of MCP clients: where they are, how to edit them, and Toolbay's own entry in them.

pub mod client;
pub mod codex;
pub mod connection;
pub mod document;
pub mod entry;
pub mod files;
pub mod settings_file;
pub mod transplant;
pub mod variables;
