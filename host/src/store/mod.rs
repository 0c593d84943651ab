//! What outlasts a call: plugins' storage, stored secrets, and all that replicas share.
//!
//! One machine keeps storage and secrets in SQLite, and the rest in memory. Replicas keep everything in PostgreSQL, and tell each
//! other of changes through its relay.

mod backends;
pub mod data;
mod database;
mod event;
mod outbox;
mod postgres;
mod sign_in_links;
mod sql;
mod sqlite;
mod state;
mod tenant_quota;
mod tickets;

pub use backends::{Store, unavailable};
pub use event::{Event, TaskCommand, TenantNews};
pub use postgres::{Heard, Postgres, StoredTask};
pub use state::DatabaseState;
pub use tickets::Ticket;
