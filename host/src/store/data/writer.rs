//! Writes records into a dataset. Each space takes the place of the one that has its name.

use super::aliases;
use super::dataset::Dataset;
use super::record::{Record, SecretName, SpaceName, entry_size};
use crate::config::Config;
use crate::store::database::Transaction;
use crate::store::sql::{Cell, Purpose, cells};
use anyhow::Context;
use toolbay_sandbox::Subject;

const BATCH_BYTES: u64 = 4 << 20;

/// What happens to a secret that the dataset has already.
#[derive(Clone, Copy, PartialEq)]
pub enum ExistingSecret {
    Keep,
    Replace,
}

/// Nothing changes until it has finished, and then all does at once.
pub struct Writer<'a> {
    transaction: Transaction,
    owner: &'a str,
    /// It tells whether a subject from version 1 was a key or a token.
    config: &'a Config,
    existing_secret: ExistingSecret,
    space: Option<OpenSpace>,
    last_secret: Option<SecretName>,
}

/// The space that entries go to.
struct OpenSpace {
    id: i64,
    used: u64,
    waiting: Vec<Vec<Cell>>,
    waiting_bytes: u64,
}

impl<'a> Writer<'a> {
    pub async fn open(
        dataset: &'a Dataset,
        config: &'a Config,
        existing_secret: ExistingSecret,
    ) -> anyhow::Result<Self> {
        let transaction = dataset.database.begin(Purpose::Change).await?;
        Ok(Self::within(transaction, dataset, config, existing_secret))
    }

    pub(super) fn within(
        transaction: Transaction,
        dataset: &'a Dataset,
        config: &'a Config,
        existing_secret: ExistingSecret,
    ) -> Self {
        Self { transaction, owner: &dataset.owner, config, existing_secret, space: None, last_secret: None }
    }

    pub async fn put(&mut self, record: Record) -> anyhow::Result<()> {
        let owner = self.owner;
        match record {
            Record::Space(name) => self.begin_space(name).await?,
            Record::Entry { bucket, key, value } => {
                let space = self.space.as_mut().context("an entry comes before any space")?;
                let size = entry_size(&bucket, &key, &value);
                space.used += size;
                space.waiting_bytes += size;
                space.waiting.push(cells![space.id, bucket, key, value.0]);
                if space.waiting_bytes >= BATCH_BYTES {
                    self.write_entries().await?;
                }
            }
            Record::Secret { of, key, sealed } => {
                let mut values = cells![owner, &of.tenant, &of.name, &of.subject];
                // One secret has several records where it is encrypted under several keys.
                if self.existing_secret == ExistingSecret::Replace && self.last_secret.as_ref() != Some(&of) {
                    let delete =
                        "DELETE FROM toolbay.secrets WHERE owner = $1 AND tenant = $2 AND name = $3 AND subject = $4";
                    self.transaction.query(delete, values.clone()).await?;
                }
                values.extend(cells![key, sealed.0]);
                self.transaction.insert("toolbay.secrets", vec![values], "ON CONFLICT DO NOTHING").await?;
                self.last_secret = Some(of);
            }
            Record::Alias { tenant, subject, alias } => {
                let values = cells![owner, tenant, subject, alias];
                let delete = "DELETE FROM toolbay.aliases WHERE owner = $1 AND tenant = $2 AND subject = $3 \
                    OR owner = $1 AND tenant = $2 AND alias = $4";
                self.transaction.query(delete, values.clone()).await?;
                self.transaction.insert("toolbay.aliases", vec![values], "").await?;
            }
            Record::Left { tenant } => {
                let values = cells![owner, tenant, "", "", 1];
                let on_conflict = "ON CONFLICT (owner, tenant) DO UPDATE SET keys = '', issuer = '', has_left = 1";
                self.transaction.insert("toolbay.tenants", vec![values], on_conflict).await?;
            }
            Record::End(_) => {}
        }
        Ok(())
    }

    async fn begin_space(&mut self, given: SpaceName) -> anyhow::Result<()> {
        self.end_space().await?;
        let name = given.with_known_kind(self.config);
        if name != given
            && let Some(subject) = Subject::from_id(&name.subject)
        {
            aliases::reserve(&mut self.transaction, self.owner, &name.tenant, &subject).await?;
        }
        // Each database names the unique constraint in its own way, so the insert names none.
        let names = cells![self.owner, name.tenant, name.plugin, name.subject];
        let table = "toolbay.spaces (owner, tenant, plugin, subject)";
        self.transaction.insert(table, vec![names.clone()], "ON CONFLICT DO NOTHING").await?;
        let lock = "UPDATE toolbay.spaces SET used = 0 \
            WHERE owner = $1 AND tenant = $2 AND plugin = $3 AND subject = $4 RETURNING id";
        let mut row = self.transaction.query(lock, names).await?.pop().context("the space was deleted meanwhile")?;
        let id = row.integer()?;
        self.transaction.query("DELETE FROM toolbay.entries WHERE space = $1", cells![id]).await?;
        self.space = Some(OpenSpace { id, used: 0, waiting: Vec::new(), waiting_bytes: 0 });
        Ok(())
    }

    async fn write_entries(&mut self) -> anyhow::Result<()> {
        let Some(space) = &mut self.space else { return Ok(()) };
        space.waiting_bytes = 0;
        self.transaction.insert("toolbay.entries", std::mem::take(&mut space.waiting), "").await
    }

    async fn end_space(&mut self) -> anyhow::Result<()> {
        self.write_entries().await?;
        if let Some(OpenSpace { id, used, .. }) = self.space.take() {
            let update = "UPDATE toolbay.spaces SET used = $2 WHERE id = $1";
            self.transaction.query(update, cells![id, used as i64]).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> anyhow::Result<()> {
        self.end_space().await?;
        self.transaction.commit().await
    }
}
