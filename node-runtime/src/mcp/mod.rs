//! Plays the MCP client on the server's stdin and stdout.

mod errors;
mod exchange;
mod input;
mod patience;
mod session;

pub use errors::failure;
pub use mcp_client::client::Purpose;
pub use mcp_client::message::Fields;
pub use session::Session;
