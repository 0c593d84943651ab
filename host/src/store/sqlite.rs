//! Storage in one SQLite file, which several processes may share.

use anyhow::{Context, ensure};
use futures_util::future::BoxFuture;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior::Immediate, params};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use toolbay_sandbox::storage::{Backend, ENTRY_OVERHEAD, Space, Write, Written};

/// `PRAGMA user_version` counts how many of these a file has had. Add to the end only.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE spaces (
        id INTEGER PRIMARY KEY,
        tenant TEXT NOT NULL, plugin TEXT NOT NULL, subject TEXT NOT NULL,
        used INTEGER NOT NULL DEFAULT 0,
        UNIQUE (tenant, plugin, subject)
    ) STRICT;
    CREATE TABLE entries (
        space INTEGER NOT NULL REFERENCES spaces ON DELETE CASCADE,
        bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (space, bucket, key)
    ) STRICT;
"];

const IN_BUCKET: &str =
    "FROM entries JOIN spaces ON space = id WHERE tenant = ?1 AND plugin = ?2 AND subject = ?3 AND bucket = ?4";

/// The file is created when a plugin first uses storage.
pub struct Sqlite {
    path: PathBuf,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Sqlite {
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: Arc::default() }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let mut slot = self.connection.clone().lock_owned().await;
        let path = self.path.clone();
        tokio::task::spawn_blocking(move || match &mut *slot {
            Some(connection) => work(connection),
            None => work(slot.insert(open(&path).map_err(|error| anyhow::anyhow!("cannot open {path:?}: {error:#}"))?)),
        })
        .await?
    }
}

fn open(path: &Path) -> anyhow::Result<Connection> {
    toolbay_sandbox::private::folder(path.parent().context("it has no folder")?)?;
    // SQLite does not wait for other processes while it switches a new file to WAL.
    let setup = std::fs::File::create(path.with_extension("lock"))?;
    setup.lock()?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(20))?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
    let transaction = connection.transaction_with_behavior(Immediate)?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = MIGRATIONS
        .get(version as usize..)
        .with_context(|| format!("a newer Toolbay wrote it (schema version {version})"))?;
    for (migration, next) in pending.iter().zip(version + 1..) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", next)?;
    }
    transaction.commit()?;
    Ok(connection)
}

fn value(connection: &Connection, space: &Space, bucket: &str, key: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    let mut select = connection.prepare_cached(&format!("SELECT value {IN_BUCKET} AND key = ?5"))?;
    select.query_row(params![space.tenant, space.plugin, space.subject, bucket, key], |row| row.get(0)).optional()
}

impl Backend for Sqlite {
    fn read(
        &self,
        space: Space,
        bucket: String,
        keys: Vec<String>,
        max_bytes: u64,
    ) -> BoxFuture<'_, anyhow::Result<Vec<Option<Vec<u8>>>>> {
        Box::pin(self.run(move |connection| {
            let transaction = connection.transaction()?;
            let mut total = 0;
            let read = |key: &String| {
                let value = value(&transaction, &space, &bucket, key)?;
                total += value.as_ref().map_or(0, Vec::len) as u64;
                ensure!(total <= max_bytes, "the values are larger than {} together", bytesize::ByteSize(max_bytes));
                Ok(value)
            };
            keys.iter().map(read).collect()
        }))
    }

    fn keys(
        &self,
        space: Space,
        bucket: String,
        first: String,
        count: u32,
    ) -> BoxFuture<'_, anyhow::Result<Vec<String>>> {
        Box::pin(self.run(move |connection| {
            let mut select =
                connection.prepare_cached(&format!("SELECT key {IN_BUCKET} AND key >= ?5 ORDER BY key LIMIT ?6"))?;
            let keys = select
                .query_map(params![space.tenant, space.plugin, space.subject, bucket, first, count], |row| {
                    row.get(0)
                })?;
            Ok(keys.collect::<Result<_, _>>()?)
        }))
    }

    fn write(&self, space: Space, bucket: String, write: Write) -> BoxFuture<'_, anyhow::Result<Written>> {
        Box::pin(self.run(move |connection| {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            let current = write.look_at.map(|key| value(&transaction, &space, &bucket, &key)).transpose()?;
            let Some(changes) = (write.decide)(current.flatten()) else { return Ok(Written::Declined) };
            let (id, before): (i64, i64) = transaction
                .prepare_cached("INSERT INTO spaces (tenant, plugin, subject) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET used = used RETURNING id, used")?
                .query_row([space.tenant, space.plugin, space.subject], |row| row.try_into())?;
            let mut used = before;
            for (key, value) in changes {
                let overhead = (bucket.len() + key.len()) as i64 + ENTRY_OVERHEAD as i64;
                let mut delete = transaction.prepare_cached("DELETE FROM entries WHERE space = ?1 AND bucket = ?2 AND key = ?3 RETURNING length(value)")?;
                let old: Option<i64> = delete.query_row(params![id, bucket, key], |row| row.get(0)).optional()?;
                used -= old.map_or(0, |length| length + overhead);
                if let Some(value) = value {
                    transaction.prepare_cached("INSERT INTO entries VALUES (?1, ?2, ?3, ?4)")?.execute(params![id, bucket, key, value])?;
                    used += value.len() as i64 + overhead;
                }
            }
            if used > before && used as u64 > write.quota {
                return Ok(Written::OverQuota(used as u64));
            }
            transaction.prepare_cached("UPDATE spaces SET used = ?2 WHERE id = ?1")?.execute([id, used])?;
            transaction.commit()?;
            Ok(Written::Done)
        }))
    }

    fn has(&self, plugin: String) -> BoxFuture<'_, anyhow::Result<bool>> {
        let select = "SELECT 1 FROM spaces WHERE plugin = ?1 AND used > 0";
        let find = move |connection: &mut Connection| Ok(connection.prepare(select)?.exists([plugin])?);
        Box::pin(async { Ok(self.path.exists() && self.run(find).await?) })
    }

    fn forget(&self, plugin: String) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(self.run(move |connection| {
            if connection.execute("DELETE FROM spaces WHERE plugin = ?1", [plugin])? > 0 {
                // Free pages and the log would still hold the values.
                connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
            }
            Ok(())
        }))
    }
}
