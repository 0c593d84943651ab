//! Reads a part of a dataset as records, all as of one moment, a page at a time.

use super::dataset::{Dataset, SELECTED_OTHERS, SELECTED_SPACES, Selection};
use super::record::{Record, SecretName, SpaceName, Value};
use crate::store::database::Transaction;
use crate::store::sql::{Purpose, cells};
use std::collections::VecDeque;

const PAGE_ENTRIES: i64 = 2000;
const PAGE_BYTES: i64 = 8 << 20;
const FROM_POSITION: &str =
    "FROM toolbay.entries WHERE space = $1 AND (bucket, key) >= ($2, $3) ORDER BY bucket, key LIMIT $4";

pub struct Reader {
    transaction: Transaction,
    ready: VecDeque<Record>,
    /// The spaces that have yet to be begun, each with its id.
    spaces: VecDeque<(i64, Record)>,
    position: Option<Position>,
}

/// The next entry to read.
struct Position {
    space: i64,
    bucket: String,
    key: String,
}

impl Reader {
    pub async fn open(dataset: &Dataset, selection: &Selection) -> anyhow::Result<Self> {
        let mut transaction = dataset.database.begin(Purpose::Read).await?;
        let values = selection.values(&dataset.owner);
        let mut ready = VecDeque::new();

        let left = "SELECT tenant FROM toolbay.tenants WHERE owner = $1 AND has_left = 1 ORDER BY tenant";
        for mut row in transaction.query(left, cells![&dataset.owner]).await? {
            ready.push_back(Record::Left { tenant: row.text()? });
        }
        ready.retain(|record| selection.has(record) == Some(true));

        let aliases =
            format!("SELECT tenant, subject, alias FROM toolbay.aliases WHERE {SELECTED_OTHERS} ORDER BY 1, 2");
        for mut row in transaction.query(&aliases, values.clone()).await? {
            ready.push_back(Record::Alias { tenant: row.text()?, subject: row.text()?, alias: row.text()? });
        }

        let secrets = format!(
            "SELECT tenant, name, subject, key_id, sealed FROM toolbay.secrets WHERE {SELECTED_OTHERS} ORDER BY 1, 2, 3"
        );
        for mut row in transaction.query(&secrets, values.clone()).await? {
            let of = SecretName { tenant: row.text()?, name: row.text()?, subject: row.text()? };
            ready.push_back(Record::Secret { of, key: row.text()?, sealed: Value(row.bytes()?) });
        }

        let mut spaces = VecDeque::new();
        let select = format!(
            "SELECT id, tenant, plugin, subject FROM toolbay.spaces WHERE {SELECTED_SPACES} AND used > 0 ORDER BY 2, 3, 4"
        );
        for mut row in transaction.query(&select, values).await? {
            let id = row.integer()?;
            let name = SpaceName { tenant: row.text()?, plugin: row.text()?, subject: row.text()? };
            spaces.push_back((id, Record::Space(name)));
        }
        Ok(Self { transaction, ready, spaces, position: None })
    }

    /// Leaves out each record that `keep` refuses, and a space's entries with it. Call it before the first `next`.
    pub(super) fn retain(&mut self, keep: impl Fn(&Record) -> bool) {
        self.ready.retain(&keep);
        self.spaces.retain(|(_, record)| keep(record));
    }

    /// The records that have yet to be read, without the entries.
    pub(super) fn heads(&self) -> impl Iterator<Item = &Record> {
        self.ready.iter().chain(self.spaces.iter().map(|(_, record)| record))
    }

    /// Ends its transaction in good order. Dropping it closes a connection, which PostgreSQL logs.
    pub async fn close(self) -> anyhow::Result<()> {
        self.transaction.commit().await
    }

    pub async fn next(&mut self) -> anyhow::Result<Option<Record>> {
        if self.ready.is_empty()
            && let Some(position) = self.position.take()
        {
            self.read_page(position).await?;
        }
        if let Some(record) = self.ready.pop_front() {
            return Ok(Some(record));
        }
        let Some((space, record)) = self.spaces.pop_front() else { return Ok(None) };
        self.position = Some(Position { space, bucket: String::new(), key: String::new() });
        Ok(Some(record))
    }

    /// The sizes come first, so that a page of large values is short.
    async fn read_page(&mut self, from: Position) -> anyhow::Result<()> {
        let page = |count: i64| cells![from.space, &from.bucket, &from.key, count];
        let sizes = format!("SELECT length(value), bucket, key {FROM_POSITION}");
        let mut count = 0;
        let mut bytes = 0;
        for mut row in self.transaction.query(&sizes, page(PAGE_ENTRIES + 1)).await? {
            let size = row.integer()?;
            if count == PAGE_ENTRIES || bytes >= PAGE_BYTES {
                self.position = Some(Position { space: from.space, bucket: row.text()?, key: row.text()? });
                break;
            }
            count += 1;
            bytes += size;
        }
        let entries = format!("SELECT bucket, key, value {FROM_POSITION}");
        for mut row in self.transaction.query(&entries, page(count)).await? {
            self.ready.push_back(Record::Entry { bucket: row.text()?, key: row.text()?, value: Value(row.bytes()?) });
        }
        Ok(())
    }
}
