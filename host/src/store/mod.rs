//! What outlasts a call: plugins' storage, and all that replicas share.
//!
//! One machine keeps storage in SQLite, and the rest in memory. Replicas keep everything in PostgreSQL, and tell each
//! other of changes through its relay.

mod backends;
mod event;
mod outbox;
mod postgres;
mod sqlite;
mod state;
mod tickets;

pub use backends::{Store, unavailable};
pub use event::{Event, TaskCommand, TenantNews};
pub use postgres::{Heard, Postgres, StoredTask};
pub use state::DatabaseState;
pub use tickets::Ticket;
