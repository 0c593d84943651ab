//! Plays the MCP client on the server's stdin and stdout.

mod client;
mod errors;
mod exchange;
mod input;
mod message;
mod notices;
mod patience;
mod session;
mod shapes;

pub use client::Purpose;
pub use errors::failure;
pub use message::Fields;
pub use session::Session;
pub use shapes::{conversation, listing, prompt, reading, tool, tool_output};
