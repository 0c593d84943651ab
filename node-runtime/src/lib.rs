//! Runs an npm package that is an MCP server for Node, as a Toolbay plugin. README.md has the map.

mod archive;
mod engine;
mod exit;
mod layer;
mod mcp;
mod modules;
mod native;
mod notes;
mod pack;
mod package;
mod plugin;
mod server_output;
mod waiting;
