//! Runs the statements that are written for both databases.

use super::connection::{Sqlite, Turn, empty_the_log, open};
use crate::store::sql::{Cell, Purpose, Row};
use anyhow::Context;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ToSql, params_from_iter};
use tokio::task::spawn_blocking;

/// It takes the connection out of its place, so that dropping it closes the connection, which undoes its changes.
pub struct SqliteTransaction {
    connection: Option<Connection>,
    turn: Turn,
    changes_before: u64,
}

impl Sqlite {
    pub async fn query(&self, purpose: Purpose, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
        let statement = respelled(statement);
        self.run(purpose, move |connection| rows(connection, &statement, values)).await
    }

    pub async fn begin(&self, purpose: Purpose) -> anyhow::Result<SqliteTransaction> {
        let mut turn = self.turn(purpose).await;
        let path = self.path.clone();
        let begin = move || {
            let connection = match turn.take() {
                Some(connection) => connection,
                None => open(&path)?,
            };
            connection.execute_batch(if purpose == Purpose::Read { "BEGIN" } else { "BEGIN IMMEDIATE" })?;
            Ok(SqliteTransaction { changes_before: connection.total_changes(), connection: Some(connection), turn })
        };
        spawn_blocking(begin).await?
    }
}

impl SqliteTransaction {
    async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let connection = self.connection.take().context("the transaction has ended")?;
        let (outcome, connection) = spawn_blocking(move || (work(&connection), connection)).await?;
        self.connection = Some(connection);
        outcome
    }

    pub async fn query(&mut self, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
        let statement = respelled(statement);
        self.run(move |connection| rows(connection, &statement, values)).await
    }

    pub async fn commit(mut self) -> anyhow::Result<()> {
        let changes_before = self.changes_before;
        self.run(move |connection| {
            connection.execute_batch("COMMIT")?;
            // These transactions are rare, and may be a short command's last act.
            if connection.total_changes() != changes_before {
                empty_the_log(connection);
            }
            Ok(())
        })
        .await?;
        *self.turn = self.connection.take();
        Ok(())
    }
}

/// A statement holds no text from outside, so nothing but its tables and parameters can match.
fn respelled(statement: &str) -> String {
    statement.replace("toolbay.", "").replace('$', "?")
}

fn rows(connection: &Connection, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
    let mut statement = connection.prepare_cached(statement)?;
    let columns = statement.column_count();
    let read = |row: &rusqlite::Row| (0..columns).map(|column| row.get(column)).collect::<Result<_, _>>().map(Row::new);
    Ok(statement.query_map(params_from_iter(values), read)?.collect::<Result<_, _>>()?)
}

impl ToSql for Cell {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(place),
            Self::Bytes(bytes) => bytes.to_sql(place),
            Self::Integer(number) => number.to_sql(place),
        }
    }
}

impl FromSql for Cell {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value {
            ValueRef::Integer(number) => Ok(Self::Integer(number)),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Ok(Self::Bytes(bytes.to_vec())),
            _ => Err(FromSqlError::InvalidType),
        }
    }
}
