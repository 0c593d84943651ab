//! Carries JSON-RPC to and from the server. Nothing here blocks except `Connection::wait`, so requests overlap.

mod body;
mod channel;
mod connection;
mod endpoint;
mod inbox;
mod mirrors;
mod receiving;
mod refusal;
mod transfer;

pub use connection::{Connection, Outcome, RequestId};
pub use endpoint::{Endpoint, STATELESS_REVISION};
pub use inbox::{ListKind, MailboxId};
pub use mirrors::Mirrors;
pub use receiving::Waiting;
