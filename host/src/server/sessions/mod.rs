//! The HTTP sessions of older clients, bounded in number and in idle time.
//!
//! With a database, each replica keeps a copy of the sessions that it has seen, so that an ordinary
//! call needs no query. HTTP+SSE sessions stay with their stream.

mod entry;
mod lifecycle;
mod sharing;
mod table;

pub use entry::{SessionEntry, SessionKind};
pub use table::Sessions;
pub(super) use table::UPKEEP_INTERVAL;
