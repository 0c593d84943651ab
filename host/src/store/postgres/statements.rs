//! Runs the statements that are written for both databases.

use super::connection::Postgres;
use crate::store::sql::{Cell, Purpose, Row};
use anyhow::Context;
use bytes::BytesMut;
use deadpool_postgres::Object;
use std::error::Error;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

/// An export or an import takes as long as its data needs, and whoever reads an export may be slow.
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";
const BEGIN_CHANGE: &str =
    "BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '30s'";

/// It has a connection of the pool to itself.
pub struct PostgresTransaction(Option<Object>);

impl Postgres {
    pub async fn query(&self, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
        self.run(async |client| rows(client, &client.prepare_cached(statement).await?, values).await).await
    }

    pub async fn begin(&self, purpose: Purpose) -> anyhow::Result<PostgresTransaction> {
        // This brings the schema up to date, and fails in time if the database does not answer.
        self.query("SELECT 1", Vec::new()).await?;
        let transaction = PostgresTransaction(Some(self.pool.get().await?));
        let begin = if purpose == Purpose::Read { BEGIN_READ } else { BEGIN_CHANGE };
        transaction.client()?.batch_execute(begin).await?;
        Ok(transaction)
    }
}

impl PostgresTransaction {
    fn client(&self) -> anyhow::Result<&Object> {
        self.0.as_ref().context("the transaction has ended")
    }

    pub async fn query(&mut self, statement: &str, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
        let client = self.client()?;
        rows(client, &client.prepare_cached(statement).await?, values).await
    }

    pub async fn commit(mut self) -> anyhow::Result<()> {
        self.client()?.batch_execute("COMMIT").await?;
        self.0 = None;
        Ok(())
    }
}

/// Closing the connection undoes an unfinished transaction, and keeps it from the pool's next user.
impl Drop for PostgresTransaction {
    fn drop(&mut self) {
        if let Some(client) = self.0.take() {
            drop(Object::take(client));
        }
    }
}

async fn rows(client: &Object, statement: &tokio_postgres::Statement, values: Vec<Cell>) -> anyhow::Result<Vec<Row>> {
    let parameters: Vec<&(dyn ToSql + Sync)> = values.iter().map(|value| value as _).collect();
    let mut rows = Vec::new();
    for row in client.query(statement, &parameters).await? {
        let cells = (0..row.len()).map(|column| row.try_get(column));
        rows.push(Row::new(cells.collect::<Result<_, _>>()?));
    }
    Ok(rows)
}

/// Text and bytes travel alike, so a key that is text in SQLite can be bytes here.
impl ToSql for Cell {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Text(text) => text.as_bytes().to_sql(kind, out),
            Self::Bytes(bytes) => bytes.to_sql(kind, out),
            Self::Integer(number) => number.to_sql_checked(kind, out),
        }
    }

    fn accepts(kind: &Type) -> bool {
        [Type::TEXT, Type::BYTEA, Type::INT8].contains(kind)
    }

    to_sql_checked!();
}

impl FromSql<'_> for Cell {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        match *kind {
            Type::INT8 => Ok(Self::Integer(i64::from_sql(kind, raw)?)),
            Type::INT4 => Ok(Self::Integer(i32::from_sql(kind, raw)?.into())),
            _ => Ok(Self::Bytes(raw.to_vec())),
        }
    }

    fn accepts(kind: &Type) -> bool {
        [Type::TEXT, Type::BYTEA, Type::INT8, Type::INT4].contains(kind)
    }
}
