//! What is known of the server across calls: its revision, its session, its lists and what it is asked to watch.

mod handshake;
mod lists;
mod peer;
mod state;
mod watch;

pub use lists::{PROMPTS, RESOURCES, TEMPLATES, TOOLS};
pub use state::{Readiness, Session};
