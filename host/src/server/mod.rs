//! MCP: turns a client's messages into work, whatever transport they came by.

mod audience;
mod calls;
mod dispatch;
mod incoming;
mod link;
mod listen;
mod methods;
mod outlet;
mod replica;
mod seal;
mod served;
mod session;
mod sessions;
mod state;
mod task;

pub use incoming::{ArrivingBody, Incoming, Rejection};
pub use link::Link;
pub use listen::send_notices;
pub use outlet::{Inbox, Outgoing, Outlet};
pub use replica::join_replicas;
pub use session::Session;
pub use sessions::{SessionEntry, SessionKind};
pub use state::Server;
