//! One SQLite file, which holds the data of all of a user's configs, and which several processes may share.

mod connection;
mod statements;
mod storage;

pub use connection::Sqlite;
pub use statements::SqliteTransaction;
