//! PostgreSQL, which holds what replicas share.

mod connection;
mod messages;
mod records;
mod statements;
mod storage;

pub use connection::Postgres;
pub use messages::Heard;
pub use records::StoredTask;
pub use statements::PostgresTransaction;
