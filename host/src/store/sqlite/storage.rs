//! Plugins' storage in SQLite.

use super::connection::Sqlite;
use crate::store::sql::Purpose;
use crate::store::tenant_quota::Room;
use anyhow::{Context, ensure};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior::Immediate, params};
use std::fs::File;
use std::path::Path;
use toolbay_sandbox::storage::{ENTRY_OVERHEAD, Space, Write, Written};

const IN_BUCKET: &str = "FROM entries JOIN spaces ON space = id \
    WHERE owner = ?1 AND tenant = ?2 AND plugin = ?3 AND subject = ?4 AND bucket = ?5";

/// A bucket, with all that names it.
struct Place {
    owner: String,
    space: Space,
    bucket: String,
}

impl Place {
    fn value(&self, connection: &Connection, key: &str) -> rusqlite::Result<Option<Vec<u8>>> {
        let Self { owner, space: Space { tenant, plugin, subject }, bucket } = self;
        let mut select = connection.prepare_cached(&format!("SELECT value {IN_BUCKET} AND key = ?6"))?;
        select.query_row(params![owner, tenant, plugin, subject, bucket, key], |row| row.get(0)).optional()
    }

    fn write(&self, connection: &mut Connection, write: Write, room: Room) -> anyhow::Result<(Written, i64)> {
        const MAKE: &str =
            "INSERT INTO spaces (owner, tenant, plugin, subject) VALUES (?1, ?2, ?3, ?4) RETURNING id, used";
        const FIND: &str =
            "SELECT id, used FROM spaces WHERE owner = ?1 AND tenant = ?2 AND plugin = ?3 AND subject = ?4";
        const DELETE: &str =
            "DELETE FROM entries WHERE space = ?1 AND bucket = ?2 AND key = ?3 RETURNING length(value)";
        const INSERT: &str = "INSERT INTO entries VALUES (?1, ?2, ?3, ?4)";
        let Self { owner, space: Space { tenant, plugin, subject }, bucket } = self;
        let transaction = connection.transaction_with_behavior(Immediate)?;
        let current = write.look_at.map(|key| self.value(&transaction, &key)).transpose()?;
        let Some(changes) = (write.decide)(current.flatten()) else { return Ok((Written::Declined, 0)) };

        let names = [owner, tenant, plugin, subject];
        let found = transaction.prepare_cached(FIND)?.query_row(names, |row| row.try_into()).optional()?;
        let (id, before): (i64, i64) = match found {
            Some(found) => found,
            None => transaction.prepare_cached(MAKE)?.query_row(names, |row| row.try_into())?,
        };
        let mut used = before;
        for (key, value) in changes {
            let overhead = (bucket.len() + key.len()) as i64 + ENTRY_OVERHEAD as i64;
            let mut delete = transaction.prepare_cached(DELETE)?;
            let old: Option<i64> = delete.query_row(params![id, bucket, key], |row| row.get(0)).optional()?;
            used -= old.map_or(0, |length| length + overhead);
            if let Some(value) = value {
                transaction.prepare_cached(INSERT)?.execute(params![id, bucket, key, value])?;
                used += value.len() as i64 + overhead;
            }
        }
        if used > before && used as u64 > write.quota {
            return Ok((Written::OverQuota(used as u64), 0));
        }
        if let Some(cause) = lack_of_room(&transaction, &room, used - before)? {
            return Ok((Written::NoRoom(cause), 0));
        }
        transaction.prepare_cached("UPDATE spaces SET used = ?2 WHERE id = ?1")?.execute([id, used])?;
        transaction.commit()?;
        Ok((Written::Done, used - before))
    }
}

/// Why the tenant may not have `growth` more bytes, which the transaction has written, if it may not.
fn lack_of_room(transaction: &Connection, room: &Room, growth: i64) -> anyhow::Result<Option<String>> {
    if !room.limits(growth) {
        return Ok(None);
    }
    if let Err(cause) = room.check_quota(growth) {
        return Ok(Some(cause));
    }
    let file = Path::new(transaction.path().context("the database has no file")?);
    // Only the folder is opened, since closing the database's own file would release SQLite's locks.
    let Some(folder) = file.parent().and_then(|folder| File::open(folder).ok()) else { return Ok(None) };
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let size: i64 = transaction.prepare_cached(size)?.query_row([], |row| row.get(0))?;
    // The new bytes go to the log first. The file then grows by those, and by all that the log had before.
    let bytes = growth as u64 + (size as u64).saturating_sub(file.metadata()?.len());
    Ok(room.check_disk(growth, &folder, bytes).err())
}

/// The sandbox's `Backend` describes these. A write also gives the bytes by which it grew its space.
impl Sqlite {
    pub async fn read(
        &self,
        owner: &str,
        space: Space,
        bucket: String,
        keys: Vec<String>,
        max_bytes: u64,
    ) -> anyhow::Result<Vec<Option<Vec<u8>>>> {
        let place = Place { owner: owner.into(), space, bucket };
        self.run(Purpose::Read, move |connection| {
            let transaction = connection.transaction()?;
            let mut total = 0;
            let read = |key: &String| {
                let value = place.value(&transaction, key)?;
                total += value.as_ref().map_or(0, Vec::len) as u64;
                ensure!(total <= max_bytes, "the values are larger than {} together", bytesize::ByteSize(max_bytes));
                Ok(value)
            };
            keys.iter().map(read).collect()
        })
        .await
    }

    pub async fn keys(
        &self,
        owner: &str,
        space: Space,
        bucket: String,
        first: String,
        count: u32,
    ) -> anyhow::Result<Vec<String>> {
        let owner = owner.to_owned();
        self.run(Purpose::Read, move |connection| {
            let mut select =
                connection.prepare_cached(&format!("SELECT key {IN_BUCKET} AND key >= ?6 ORDER BY key LIMIT ?7"))?;
            let values = params![owner, space.tenant, space.plugin, space.subject, bucket, first, count];
            Ok(select.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
        .await
    }

    pub async fn write(
        &self,
        owner: &str,
        space: Space,
        bucket: String,
        write: Write,
        room: Room,
    ) -> anyhow::Result<(Written, i64)> {
        let place = Place { owner: owner.into(), space, bucket };
        self.run(Purpose::Change, move |connection| place.write(connection, write, room)).await
    }
}
