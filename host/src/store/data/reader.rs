//! Reads a part of a dataset as records, all as of one moment, a page at a time.

use super::dataset::{Dataset, Selection};
use super::ledger;
use super::record::{Record, SecretName, SpaceName, Value};
use crate::store::database::{ROWS_AT_ONCE, Transaction};
use crate::store::sql::{Purpose, Row, add_parameters, cells};
use std::collections::{HashMap, HashSet, VecDeque};

const PAGE_ENTRIES: i64 = 2000;
const PAGE_BYTES: i64 = 4 << 20;
const FROM_POSITION: &str =
    "FROM toolbay.entries WHERE space = $1 AND (bucket, key) >= ($2, $3) ORDER BY bucket, key LIMIT $4";

pub struct Reader {
    transaction: Transaction,
    ready: VecDeque<Record>,
    /// The spaces that have yet to be begun.
    spaces: VecDeque<WaitingSpace>,
    /// Where it is in a space that takes several pages.
    position: Option<Position>,
}

struct WaitingSpace {
    id: i64,
    bytes: i64,
    record: Record,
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
        let mut ready = VecDeque::new();

        let (aliases, values) = selection.rows_of("aliases", &dataset.owner);
        for mut row in
            transaction.query(&format!("SELECT tenant, subject, alias {aliases} ORDER BY 1, 2"), values).await?
        {
            ready.push_back(Record::Alias { tenant: row.text()?, subject: row.text()?, alias: row.text()? });
        }

        let (secrets, values) = selection.rows_of("secrets", &dataset.owner);
        let select = format!("SELECT tenant, name, subject, key_id, sealed {secrets} ORDER BY 1, 2, 3");
        for mut row in transaction.query(&select, values).await? {
            let of = SecretName { tenant: row.text()?, name: row.text()?, subject: row.text()? };
            ready.push_back(Record::Secret { of, key: row.text()?, sealed: Value(row.bytes()?) });
        }

        let mut spaces = VecDeque::new();
        let (selected, values) = selection.rows_of("spaces", &dataset.owner);
        let select = format!("SELECT id, used, tenant, plugin, subject {selected} AND used > 0 ORDER BY 3, 4, 5");
        for mut row in transaction.query(&select, values).await? {
            let id = row.integer()?;
            let bytes = row.integer()?;
            let name = SpaceName { tenant: row.text()?, plugin: row.text()?, subject: row.text()? };
            spaces.push_back(WaitingSpace { id, bytes, record: Record::Space(name) });
        }

        let identities = ledger::identities(&mut transaction, &dataset.owner).await?;
        let mut reader = Self { transaction, ready, spaces, position: None };
        let tenants: HashSet<String> = reader.heads().filter_map(Record::tenant).map(String::from).collect();
        for (name, identity) in identities.into_iter().rev() {
            if selection.is_everything() || tenants.contains(&name) {
                reader.ready.push_front(Record::Tenant { name, identity });
            }
        }
        Ok(reader)
    }

    /// Leaves out each record that `keep` refuses, and a space's entries with it. Call it before the first `next`.
    pub(super) fn retain(&mut self, keep: impl Fn(&Record) -> bool) {
        self.ready.retain(&keep);
        self.spaces.retain(|space| keep(&space.record));
    }

    /// The records that have yet to be read, without the entries.
    pub(super) fn heads(&self) -> impl Iterator<Item = &Record> {
        self.ready.iter().chain(self.spaces.iter().map(|space| &space.record))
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
        if self.ready.is_empty() {
            match self.spaces.pop_front_if(|space| space.bytes > PAGE_BYTES) {
                Some(large) => {
                    self.position = Some(Position { space: large.id, bucket: String::new(), key: String::new() });
                    self.ready.push_back(large.record);
                }
                None => self.read_small_spaces().await?,
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Reads as many whole spaces as fit in a page, with one query.
    async fn read_small_spaces(&mut self) -> anyhow::Result<()> {
        let mut page = Vec::new();
        let mut bytes = 0;
        while page.len() < ROWS_AT_ONCE
            && let Some(space) = self.spaces.pop_front_if(|space| bytes + space.bytes <= PAGE_BYTES)
        {
            bytes += space.bytes;
            page.push(space);
        }
        if page.is_empty() {
            return Ok(());
        }
        let mut values = Vec::new();
        let ids = add_parameters(&mut values, page.iter().map(|space| space.id));
        let select =
            format!("SELECT space, bucket, key, value FROM toolbay.entries WHERE space IN ({ids}) ORDER BY 1, 2, 3");
        let mut entries = HashMap::<i64, Vec<Record>>::new();
        for mut row in self.transaction.query(&select, values).await? {
            entries.entry(row.integer()?).or_default().push(entry(&mut row)?);
        }
        for space in page {
            self.ready.push_back(space.record);
            self.ready.extend(entries.remove(&space.id).unwrap_or_default());
        }
        Ok(())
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
            self.ready.push_back(entry(&mut row)?);
        }
        Ok(())
    }
}

fn entry(row: &mut Row) -> anyhow::Result<Record> {
    Ok(Record::Entry { bucket: row.text()?, key: row.text()?, value: Value(row.bytes()?) })
}
