//! The secrets that `toolbay secret set` stores, which are encrypted in the database.

use super::dataset::Dataset;
use super::keyring::{Key, Keyring};
use super::record::SecretName;
use crate::store::sql::{Cell, Purpose, Row, cells};
use anyhow::{Context, ensure};
use secrecy::SecretString;
use toolbay_sandbox::Subject;

pub(super) const ONE_SECRET: &str = "owner = $1 AND tenant = $2 AND name = $3 AND subject = $4";
pub(super) const HOW_TO_SHARE_A_KEY: &str = "give every machine the same key, with `secrets-key` in the config";

pub struct Secrets<'a> {
    pub dataset: &'a Dataset,
    pub keyring: Keyring,
}

pub(super) struct Found {
    pub value: Option<SecretString>,
    /// Whether any of the tenant's subjects has a value of its own.
    pub is_personal: bool,
}

impl Secrets<'_> {
    pub(super) fn values(&self, name: &SecretName) -> Vec<Cell> {
        cells![&self.dataset.owner, &name.tenant, &name.name, &name.subject]
    }

    pub(super) fn row(&self, name: &SecretName, key: &Key, value: &[u8]) -> Vec<Cell> {
        [self.values(name), cells![&key.id, key.seal(name, value)]].concat()
    }

    /// The subject's own value, or else the tenant's.
    pub(super) async fn get(&self, tenant: &str, subject: Option<&Subject>, name: &str) -> anyhow::Result<Found> {
        // The last part adds any one subject's row, which tells that the secret is personal.
        let select = "SELECT subject, sealed FROM toolbay.secrets \
                WHERE owner = $1 AND tenant = $2 AND name = $3 AND subject IN ('', $4) \
            UNION ALL SELECT * FROM (SELECT subject, sealed FROM toolbay.secrets \
                WHERE owner = $1 AND tenant = $2 AND name = $3 AND subject > '' LIMIT 1) AS any_subject";
        let subject = subject.map_or("", Subject::id);
        let mut wanted = SecretName { tenant: tenant.into(), name: name.into(), subject: subject.into() };
        let mut rows = Vec::new();
        for mut row in self.dataset.database.query(Purpose::Read, select, self.values(&wanted)).await? {
            rows.push((row.text()?, row.bytes()?));
        }
        let is_personal = rows.iter().any(|(subject, _)| !subject.is_empty());
        if rows.iter().all(|(subject, _)| *subject != wanted.subject) {
            wanted.subject.clear();
        }
        rows.retain(|(subject, _)| *subject == wanted.subject);
        if rows.is_empty() {
            return Ok(Found { value: None, is_personal });
        }
        let sealed: Vec<_> = rows.into_iter().map(|(_, sealed)| sealed).collect();
        let value = self.open(&wanted, &sealed)?.with_context(|| {
            format!("it is encrypted under a key that this host does not have; {HOW_TO_SHARE_A_KEY}, or set it again")
        })?;
        let text = String::from_utf8(value).ok().context("it is not UTF-8")?;
        Ok(Found { value: Some(text.into()), is_personal })
    }

    /// The value of exactly this secret, if there is one that a key of this machine opens.
    pub async fn value_of(&self, name: &SecretName) -> anyhow::Result<Option<Vec<u8>>> {
        let select = format!("SELECT sealed FROM toolbay.secrets WHERE {ONE_SECRET}");
        let mut rows = self.dataset.database.query(Purpose::Read, &select, self.values(name)).await?;
        self.open(name, &rows.iter_mut().map(Row::bytes).collect::<anyhow::Result<Vec<_>>>()?)
    }

    /// The value in any of these that a key of this machine opens.
    pub fn open(&self, name: &SecretName, sealed: &[Vec<u8>]) -> anyhow::Result<Option<Vec<u8>>> {
        Ok(self.open_one(name, sealed)?.map(|(_, value)| value))
    }

    /// Like `open`, and it also gives the index of the one that it opened.
    pub(super) fn open_one(&self, name: &SecretName, sealed: &[Vec<u8>]) -> anyhow::Result<Option<(usize, Vec<u8>)>> {
        let open = |key: &Key| sealed.iter().enumerate().find_map(|(index, each)| Some((index, key.open(name, each)?)));
        let open_with = |keys: &[Key]| keys.iter().find_map(open);
        // A config that names a variable which this process lacks must not close what the machine's key opens.
        let configured = self.keyring.configured_keys().map(|keys| open_with(&keys));
        if let Ok(Some(value)) = configured {
            return Ok(Some(value));
        }
        match open_with(&self.keyring.machine_keys()?) {
            Some(value) => Ok(Some(value)),
            None => configured,
        }
    }

    pub async fn set(&self, name: &SecretName, value: &str) -> anyhow::Result<()> {
        let mut transaction = self.dataset.database.begin(Purpose::Change).await?;
        transaction.query(&format!("DELETE FROM toolbay.secrets WHERE {ONE_SECRET}"), self.values(name)).await?;
        if self.dataset.is_shared() {
            // Under a key of its own, this machine would store what no replica can read.
            let mut used = Vec::new();
            for mut row in transaction.query("SELECT DISTINCT key_id FROM toolbay.secrets", Vec::new()).await? {
                used.push(row.text()?);
            }
            ensure!(
                used.is_empty() || self.keyring.keys()?.iter().any(|key| used.contains(&key.id)),
                "the database's other secrets are encrypted under a key that this machine does not have; \
                 {HOW_TO_SHARE_A_KEY}. If that key is lost, take them out with `toolbay secret remove`"
            );
        }
        let row = self.row(name, &self.keyring.key_for_new_secrets()?, value.as_bytes());
        let on_conflict = "ON CONFLICT (owner, tenant, name, subject, key_id) DO UPDATE SET sealed = excluded.sealed";
        transaction.insert("toolbay.secrets", vec![row], on_conflict).await?;
        transaction.commit().await
    }

    /// Says whether there was one.
    pub async fn remove(&self, name: &SecretName) -> anyhow::Result<bool> {
        let mut transaction = self.dataset.database.begin(Purpose::Change).await?;
        let delete = format!("DELETE FROM toolbay.secrets WHERE {ONE_SECRET} RETURNING name");
        let deleted = transaction.query(&delete, self.values(name)).await?;
        transaction.commit().await?;
        Ok(!deleted.is_empty())
    }

    /// Encrypts each secret anew that is under another key of the ring than the first, which is the one that replicas
    /// share.
    pub async fn move_to_first_key(&self) -> anyhow::Result<()> {
        let keys = self.keyring.keys()?;
        let select = "SELECT tenant, name, subject, key_id, sealed FROM toolbay.secrets \
            WHERE owner = $1 AND key_id <> $2";
        let first_id = keys.first().map_or("", |key| &key.id);
        let database = &self.dataset.database;
        for mut row in database.query(Purpose::Read, select, cells![&self.dataset.owner, first_id]).await? {
            let name = SecretName { tenant: row.text()?, name: row.text()?, subject: row.text()? };
            let key_id = row.text()?;
            let sealed = row.bytes()?;
            let Some(value) = keys.iter().find(|key| key.id == key_id).and_then(|key| key.open(&name, &sealed)) else {
                continue;
            };
            let mut transaction = database.begin(Purpose::Change).await?;
            let delete = format!("DELETE FROM toolbay.secrets WHERE {ONE_SECRET} AND sealed = $5 RETURNING name");
            // A secret that has been set or removed meanwhile stays so.
            if !transaction.query(&delete, [self.values(&name), cells![sealed]].concat()).await?.is_empty() {
                let row = self.row(&name, &keys[0], &value);
                transaction.insert("toolbay.secrets", vec![row], "ON CONFLICT DO NOTHING").await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
