//! One interface to SQLite and PostgreSQL, so that all that manages data is written once.
//!
//! Statements are in the SQL that both take, and are spelled as for PostgreSQL: `toolbay.spaces` and `$1`.

use super::postgres::{Postgres, PostgresTransaction};
use super::sql::{Cell, Purpose, Row, add_parameters};
use super::sqlite::{Sqlite, SqliteTransaction};
use std::sync::Arc;

/// Both databases limit the number of a statement's parameters.
pub const ROWS_AT_ONCE: usize = 500;

#[derive(Clone)]
pub enum Database {
    Sqlite(Arc<Sqlite>),
    Postgres(Arc<Postgres>),
}

/// Dropping one undoes its changes.
pub enum Transaction {
    Sqlite(SqliteTransaction),
    Postgres(Box<PostgresTransaction>),
}

impl Database {
    /// Runs one short statement by itself.
    pub async fn query(&self, purpose: Purpose, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
        match self {
            Self::Sqlite(sqlite) => sqlite.query(purpose, statement, values).await,
            Self::Postgres(postgres) => postgres.query(statement, values).await,
        }
    }

    pub async fn begin(&self, purpose: Purpose) -> anyhow::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => Ok(Transaction::Sqlite(sqlite.begin(purpose).await?)),
            Self::Postgres(postgres) => Ok(Transaction::Postgres(Box::new(postgres.begin(purpose).await?))),
        }
    }
}

impl Transaction {
    pub async fn query(&mut self, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
        match self {
            Self::Sqlite(transaction) => transaction.query(statement, values).await,
            Self::Postgres(transaction) => transaction.query(statement, values).await,
        }
    }

    /// Runs `INSERT INTO table VALUES rows ending`, for many rows in few statements, and gives what that returns.
    pub async fn insert(&mut self, table: &str, mut rows: Vec<Vec<Cell>>, ending: &str) -> anyhow::Result<Vec<Row>> {
        let mut returned = Vec::new();
        while !rows.is_empty() {
            let mut tuples = Vec::new();
            let mut values = Vec::new();
            for row in rows.drain(..rows.len().min(ROWS_AT_ONCE)) {
                tuples.push(format!("({})", add_parameters(&mut values, row)));
            }
            returned.extend(
                self.query(&format!("INSERT INTO {table} VALUES {} {ending}", tuples.join(", ")), values).await?,
            );
        }
        Ok(returned)
    }

    pub async fn commit(self) -> anyhow::Result<()> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await,
            Self::Postgres(transaction) => transaction.commit().await,
        }
    }
}
