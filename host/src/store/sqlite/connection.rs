//! Connections and migrations. The file is made when it is first needed.

use crate::store::sql::Purpose;
use crate::store::state::SchemaTooNew;
use anyhow::Context;
use rusqlite::{Connection, TransactionBehavior::Immediate};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// `PRAGMA user_version` counts how many of these a file has had. Add to the end only.
const MIGRATIONS: [&str; 2] = [include_str!("1.sql"), include_str!("2.sql")];
/// How long a write waits for another process's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

/// The right to use a connection, which may have yet to be opened.
pub(super) type Turn = OwnedMutexGuard<Option<Connection>>;

pub struct Sqlite {
    pub(super) path: PathBuf,
    writer: Arc<Mutex<Option<Connection>>>,
    /// Reads have a connection of their own, so that they never wait for a write to reach the disk.
    reader: Arc<Mutex<Option<Connection>>>,
}

impl Sqlite {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, writer: Arc::default(), reader: Arc::default() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) async fn turn(&self, purpose: Purpose) -> Turn {
        let connection = if purpose == Purpose::Read { &self.reader } else { &self.writer };
        connection.clone().lock_owned().await
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut Connection) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let mut turn = self.turn(purpose).await;
        let path = self.path.clone();
        tokio::task::spawn_blocking(move || match &mut *turn {
            Some(connection) => work(connection),
            None => work(turn.insert(open(&path)?)),
        })
        .await?
    }

    /// Free pages and the log still hold what was deleted, so this writes the file anew.
    pub async fn erase_deleted(&self) -> anyhow::Result<()> {
        let erase = |connection: &mut Connection| connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
        self.run(Purpose::Change, move |connection| Ok(erase(connection)?)).await
    }

    /// Moves the log into the file, so that the file alone holds all the data.
    pub async fn close(&self) {
        for purpose in [Purpose::Read, Purpose::Change] {
            if let Some(connection) = self.turn(purpose).await.take() {
                empty_the_log(&connection);
            }
        }
    }
}

/// It does not wait for other processes, since each of them does the same when it has finished.
pub(super) fn empty_the_log(connection: &Connection) {
    let _ = connection.busy_timeout(Duration::ZERO);
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    let _ = connection.busy_timeout(BUSY_TIMEOUT);
}

pub(super) fn open(path: &Path) -> anyhow::Result<Connection> {
    open_and_migrate(path).with_context(|| format!("cannot open {path:?}"))
}

fn open_and_migrate(path: &Path) -> anyhow::Result<Connection> {
    toolbay_sandbox::private::folder(path.parent().context("it has no folder")?)?;
    // SQLite does not wait for other processes while it switches a new file to WAL. The lock covers migrations too.
    let setup = std::fs::File::create(path.with_extension("lock"))?;
    setup.lock()?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // With foreign keys on, a migration that rebuilds a table would delete the rows that refer to it.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = OFF")?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = MIGRATIONS.get(version as usize..).context(SchemaTooNew(version.into()))?;
    if !pending.is_empty() {
        let transaction = connection.transaction_with_behavior(Immediate)?;
        for migration in pending {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
        empty_the_log(&connection);
    }
    connection.execute_batch("PRAGMA foreign_keys = ON")?;
    Ok(connection)
}
