//! PostgreSQL, which holds what replicas share.

mod address;
mod connection;
mod messages;
mod password_file;
mod records;
mod sign_in_links;
mod statements;
mod storage;
mod tls;
mod tls_policy;

pub use connection::Postgres;
pub use messages::Heard;
pub use records::StoredTask;
pub use statements::PostgresTransaction;
