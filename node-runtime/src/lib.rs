//! Runs an npm package that is an MCP server for Node, or a TypeScript project, as a Toolbay plugin.
//! README.md has the map.

mod archive;
mod bindings;
mod console;
mod copying;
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
mod project;
mod results;
mod server_output;
mod waiting;
