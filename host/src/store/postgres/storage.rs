//! Plugins' storage in PostgreSQL.

use super::connection::Postgres;
use crate::store::tenant_quota::Room;
use anyhow::ensure;
use toolbay_sandbox::storage::{ENTRY_OVERHEAD, Space, Write, Written};

const IN_BUCKET: &str = "FROM toolbay.entries JOIN toolbay.spaces ON space = id \
    WHERE tenant = $1 AND plugin = $2 AND subject = $3 AND bucket = $4";

fn bytes<'a>(keys: impl IntoIterator<Item = &'a String>) -> Vec<&'a [u8]> {
    keys.into_iter().map(String::as_bytes).collect()
}

/// The sandbox's `Backend` describes these. A write also gives the bytes by which it grew its space.
impl Postgres {
    pub async fn read(
        &self,
        space: Space,
        bucket: String,
        keys: Vec<String>,
        max_bytes: u64,
    ) -> anyhow::Result<Vec<Option<Vec<u8>>>> {
        self.run(async move |client| {
            // Values past the limit are never sent.
            let select = format!(
                "SELECT total, CASE WHEN total <= $6 THEN value END FROM (
                    SELECT place, value, coalesce(sum(length(value)) OVER (), 0) AS total
                    FROM unnest($5::bytea[]) WITH ORDINALITY AS wanted (name, place)
                    LEFT JOIN LATERAL (SELECT value {IN_BUCKET} AND key = name) AS found ON true
                ) AS sized ORDER BY place"
            );
            let select = client.prepare_cached(&select).await?;
            let limit = max_bytes as i64;
            let Space { tenant, plugin, subject } = &space;
            let keys = bytes(&keys);
            let rows = client.query(&select, &[tenant, plugin, subject, &bucket.as_bytes(), &keys, &limit]).await?;
            ensure!(
                rows.first().is_none_or(|row| row.get::<_, i64>(0) <= limit),
                "the values are larger than {} together",
                bytesize::ByteSize(max_bytes)
            );
            Ok(rows.iter().map(|row| row.get(1)).collect())
        })
        .await
    }

    pub async fn keys(&self, space: Space, bucket: String, first: String, count: u32) -> anyhow::Result<Vec<String>> {
        self.run(async move |client| {
            let select =
                client.prepare_cached(&format!("SELECT key {IN_BUCKET} AND key >= $5 ORDER BY key LIMIT $6")).await?;
            let Space { tenant, plugin, subject } = &space;
            let count = i64::from(count);
            let rows = client
                .query(&select, &[tenant, plugin, subject, &bucket.as_bytes(), &first.as_bytes(), &count])
                .await?;
            rows.iter().map(|row| Ok(String::from_utf8(row.get(0))?)).collect()
        })
        .await
    }

    pub async fn write(
        &self,
        space: Space,
        bucket: String,
        write: Write,
        room: Room,
    ) -> anyhow::Result<(Written, i64)> {
        const LOCK: &str = "INSERT INTO toolbay.spaces AS old (tenant, plugin, subject) VALUES ($1, $2, $3) \
            ON CONFLICT (tenant, plugin, subject) DO UPDATE SET used = old.used RETURNING id, used";
        const LOOK: &str = "SELECT value FROM toolbay.entries WHERE space = $1 AND bucket = $2 AND key = $3";
        const DELETE: &str = "DELETE FROM toolbay.entries WHERE space = $1 AND bucket = $2 AND key = ANY($3) \
            RETURNING length(key) + length(value)";
        const INSERT: &str = "WITH counted AS (UPDATE toolbay.spaces SET used = $5 WHERE id = $1) \
            INSERT INTO toolbay.entries SELECT $1, $2, * FROM unnest($3::bytea[], $4::bytea[])";
        self.run(async move |client| {
            let transaction = client.transaction().await?;
            let bucket = bucket.as_bytes();
            let lock = transaction.prepare_cached(LOCK).await?;
            let row = transaction.query_one(&lock, &[&space.tenant, &space.plugin, &space.subject]).await?;
            let id: i64 = row.get(0);
            let before: i64 = row.get(1);
            let mut current = None;
            if let Some(key) = write.look_at {
                let look = transaction.prepare_cached(LOOK).await?;
                current = transaction.query_opt(&look, &[&id, &bucket, &key.as_bytes()]).await?.map(|row| row.get(0));
            }
            let Some(changes) = (write.decide)(current) else { return Ok((Written::Declined, 0)) };
            // Of two changes to one key, the last counts.
            let changes: std::collections::BTreeMap<_, _> = changes.into_iter().collect();
            let overhead = bucket.len() as i64 + ENTRY_OVERHEAD as i64;
            let delete = transaction.prepare_cached(DELETE).await?;
            let old = transaction.query(&delete, &[&id, &bucket, &bytes(changes.keys())]).await?;
            let freed: i64 = old.iter().map(|row| i64::from(row.get::<_, i32>(0)) + overhead).sum();
            let (keys, values): (Vec<_>, Vec<_>) =
                changes.iter().filter_map(|(key, value)| Some((key.as_bytes(), value.as_deref()?))).unzip();
            let added: i64 =
                keys.iter().zip(&values).map(|(key, value)| (key.len() + value.len()) as i64 + overhead).sum();
            let used = before - freed + added;
            if used > before && used as u64 > write.quota {
                return Ok((Written::OverQuota(used as u64), 0));
            }
            if let Err(cause) = room.check_quota(used - before) {
                return Ok((Written::NoRoom(cause), 0));
            }
            transaction
                .execute(&transaction.prepare_cached(INSERT).await?, &[&id, &bucket, &keys, &values, &used])
                .await?;
            transaction.commit().await?;
            Ok((Written::Done, used - before))
        })
        .await
    }
}
