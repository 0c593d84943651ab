//! Plays the MCP client on the server's stdin and stdout.

mod message;
mod notices;
mod session;
mod shapes;

pub use message::Fields;
pub use session::{Purpose, Session};
pub use shapes::{conversation, listing, prompt, reading, tool, tool_output};
