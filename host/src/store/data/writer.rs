//! Writes records into a dataset. Each space takes the place of the one that has its name.

use super::aliases::{self, Alias};
use super::dataset::Dataset;
use super::ledger;
use super::recognition::Identity;
use super::record::{Record, SecretName, SpaceName, Value, entry_size};
use crate::config::Config;
use crate::store::database::{ROWS_AT_ONCE, Transaction};
use crate::store::sql::{Purpose, add_parameters, cells};
use anyhow::Context;
use std::collections::BTreeMap;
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
    dataset: &'a Dataset,
    /// It tells whether a subject from version 1 was a key or a token.
    config: &'a Config,
    existing_secret: ExistingSecret,
    last_secret: Option<SecretName>,
    /// The spaces that go to the database together.
    batch: BTreeMap<SpaceName, BatchedSpace>,
    batch_bytes: u64,
    /// The space that entries go to.
    open_space: Option<SpaceName>,
    identities: Vec<(String, Identity)>,
    aliases: Vec<Alias>,
    /// The subjects from version 1, whose folders have their plain names.
    old_subjects: Vec<Alias>,
}

#[derive(Default)]
struct BatchedSpace {
    used: u64,
    /// Whether an earlier batch had some of its entries, and so has deleted those that it replaces.
    is_begun: bool,
    entries: Vec<(String, String, Value)>,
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
        Self {
            transaction,
            dataset,
            config,
            existing_secret,
            last_secret: None,
            batch: BTreeMap::new(),
            batch_bytes: 0,
            open_space: None,
            identities: Vec::new(),
            aliases: Vec::new(),
            old_subjects: Vec::new(),
        }
    }

    pub async fn put(&mut self, record: Record) -> anyhow::Result<()> {
        match record {
            Record::Space(given) => {
                let name = given.with_known_kind(self.config);
                if name != given
                    && let Some(subject) = Subject::from_id(&name.subject)
                {
                    self.old_subjects.push(Alias::plain(&name.tenant, &subject));
                }
                self.batch.insert(name.clone(), BatchedSpace::default());
                self.open_space = Some(name);
            }
            Record::Entry { bucket, key, value } => {
                let space = self.open_space.as_ref().and_then(|name| self.batch.get_mut(name));
                let space = space.context("an entry comes before any space")?;
                let size = entry_size(&bucket, &key, &value);
                space.used += size;
                space.entries.push((bucket, key, value));
                self.batch_bytes += size;
            }
            Record::Secret { of, key, sealed } => self.put_secret(of, key, sealed).await?,
            Record::Alias { tenant, subject, alias } => self.aliases.push(Alias { tenant, subject, alias }),
            Record::Tenant { name, identity } => self.identities.push((name, identity)),
            Record::End { .. } => {}
        }
        if self.batch_bytes >= BATCH_BYTES || self.batch.len() >= ROWS_AT_ONCE {
            self.write_batch().await?;
        }
        Ok(())
    }

    async fn put_secret(&mut self, name: SecretName, key_id: String, sealed: Value) -> anyhow::Result<()> {
        let mut values = cells![&self.dataset.owner, &name.tenant, &name.name, &name.subject];
        // One secret has several records where it is encrypted under several keys.
        if self.existing_secret == ExistingSecret::Replace && self.last_secret.as_ref() != Some(&name) {
            let delete = "DELETE FROM toolbay.secrets WHERE owner = $1 AND tenant = $2 AND name = $3 AND subject = $4";
            self.transaction.query(delete, values.clone()).await?;
        }
        values.extend(cells![key_id, sealed.0]);
        self.transaction.insert("toolbay.secrets", vec![values], "ON CONFLICT DO NOTHING").await?;
        self.last_secret = Some(name);
        Ok(())
    }

    async fn write_batch(&mut self) -> anyhow::Result<()> {
        let mut spaces = Vec::new();
        for (name, space) in &self.batch {
            spaces.push(cells![&self.dataset.owner, &name.tenant, &name.plugin, &name.subject, space.used as i64]);
        }
        let unique =
            if self.dataset.is_shared() { "tenant, plugin, subject" } else { "owner, tenant, plugin, subject" };
        let ending =
            format!("ON CONFLICT ({unique}) DO UPDATE SET used = excluded.used RETURNING id, tenant, plugin, subject");
        let table = "toolbay.spaces (owner, tenant, plugin, subject, used)";
        let mut replaced = Vec::new();
        let mut entries = Vec::new();
        for mut row in self.transaction.insert(table, spaces, &ending).await? {
            let id = row.integer()?;
            let name = SpaceName { tenant: row.text()?, plugin: row.text()?, subject: row.text()? };
            let space = self.batch.get_mut(&name).context("the database has changed a space's name")?;
            if !space.is_begun {
                replaced.push(id);
                space.is_begun = true;
            }
            entries.extend(space.entries.drain(..).map(|(bucket, key, value)| cells![id, bucket, key, value.0]));
        }
        if !replaced.is_empty() {
            let mut values = Vec::new();
            let delete =
                format!("DELETE FROM toolbay.entries WHERE space IN ({})", add_parameters(&mut values, replaced));
            self.transaction.query(&delete, values).await?;
        }
        self.transaction.insert("toolbay.entries", entries, "").await?;
        self.batch.retain(|name, _| self.open_space.as_ref() == Some(name));
        self.batch_bytes = 0;
        Ok(())
    }

    pub async fn finish(mut self) -> anyhow::Result<()> {
        self.write_batch().await?;
        let owner = &self.dataset.owner;
        ledger::record(&mut self.transaction, owner, self.identities).await?;
        aliases::replace(&mut self.transaction, owner, self.aliases).await?;
        aliases::reserve(&mut self.transaction, owner, self.old_subjects).await?;
        self.transaction.commit().await
    }
}
