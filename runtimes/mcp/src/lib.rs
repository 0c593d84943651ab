//! Fronts a remote MCP server.
