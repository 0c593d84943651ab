//! Plays the MCP client on the server's stdin and stdout.

mod contract;
mod errors;
mod exchange;
mod input;
mod patience;
mod session;

pub use contract::Server;
