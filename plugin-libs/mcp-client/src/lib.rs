//! What the runtimes that front an MCP server share, whether they reach it over stdio or HTTP.

pub mod bindings;
pub mod client;
pub mod message;
pub mod notices;
pub mod shapes;
