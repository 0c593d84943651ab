//! One owner's rows in one database, and how a part of them is chosen, counted and deleted.

use super::record::{Record, SecretName, SpaceName, UNKNOWN_KIND, entry_size};
use crate::store::database::{Database, Transaction};
use crate::store::sql::{Cell, Purpose, cells};
use bytesize::ByteSize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use toolbay_sandbox::Subject;

/// These conditions take the values of [`Selection::values`].
pub(super) const SELECTED_SPACES: &str =
    "owner = $1 AND $2 IN ('', tenant) AND ($3 = '' OR subject IN ($3, $4, $5)) AND $6 IN ('', plugin)";
/// Secrets and aliases belong to no plugin.
pub(super) const SELECTED_OTHERS: &str =
    "owner = $1 AND $2 IN ('', tenant) AND ($3 = '' OR subject IN ($3, $4, $5)) AND $6 = ''";

#[derive(Clone)]
pub struct Dataset {
    pub(super) database: Database,
    /// In PostgreSQL it is empty, since a database has one owner.
    pub(super) owner: String,
}

/// A part of a dataset. What is `None` does not narrow it.
#[derive(Clone, Default)]
pub struct Selection {
    pub tenant: Option<String>,
    /// A subject's id, or a name, which stands for the key and the token that have it.
    pub subject: Option<String>,
    pub plugin: Option<String>,
}

/// What a dataset or an export holds.
#[derive(Default)]
pub struct Contents {
    /// The bytes of each space.
    pub spaces: BTreeMap<SpaceName, u64>,
    pub secrets: BTreeSet<SecretName>,
    /// The space that the last counted record belongs to.
    counting: Option<SpaceName>,
}

impl Selection {
    pub fn of_tenant(tenant: &str) -> Self {
        Self { tenant: Some(tenant.into()), ..Self::default() }
    }

    /// The stored forms of the subject.
    pub fn subjects(&self) -> [String; 3] {
        match &self.subject {
            None => Default::default(),
            Some(id) if Subject::from_id(id).is_some() => [id.clone(), id.clone(), id.clone()],
            Some(name) => ["key:", "token:", UNKNOWN_KIND].map(|kind| format!("{kind}{name}")),
        }
    }

    pub(super) fn values(&self, owner: &str) -> Vec<Cell> {
        let [first, second, third] = self.subjects();
        let tenant = self.tenant.as_deref().unwrap_or_default();
        cells![owner, tenant, first, second, third, self.plugin.as_deref().unwrap_or_default()]
    }

    /// Whether it has the record. `None` for an entry, which goes with its space.
    pub fn has(&self, record: &Record) -> Option<bool> {
        let (tenant, subject, plugin) = match record {
            Record::Space(space) => (&space.tenant, space.subject.as_str(), space.plugin.as_str()),
            Record::Secret { of, .. } => (&of.tenant, of.subject.as_str(), ""),
            Record::Alias { tenant, subject, .. } => (tenant, subject.as_str(), ""),
            Record::Left { tenant } => (tenant, "", ""),
            Record::Entry { .. } | Record::End(_) => return None,
        };
        let has_tenant = self.tenant.as_ref().is_none_or(|wanted| wanted == tenant);
        let has_subject = self.subject.is_none() || self.subjects().iter().any(|wanted| wanted == subject);
        let has_plugin = self.plugin.as_ref().is_none_or(|wanted| wanted == plugin);
        Some(has_tenant && has_subject && has_plugin)
    }
}

impl Contents {
    pub fn is_empty(&self) -> bool {
        self.spaces.is_empty() && self.secrets.is_empty()
    }

    pub fn bytes(&self) -> u64 {
        self.spaces.values().sum()
    }

    pub fn tenants(&self) -> BTreeSet<String> {
        let of_spaces = self.spaces.keys().map(|space| &space.tenant);
        of_spaces.chain(self.secrets.iter().map(|secret| &secret.tenant)).cloned().collect()
    }

    /// Adds a record that is being copied.
    pub fn count(&mut self, record: &Record) {
        match record {
            Record::Space(space) => {
                self.spaces.insert(space.clone(), 0);
                self.counting = Some(space.clone());
            }
            Record::Entry { bucket, key, value } => {
                if let Some(bytes) = self.counting.as_ref().and_then(|space| self.spaces.get_mut(space)) {
                    *bytes += entry_size(bucket, key, value);
                }
            }
            Record::Secret { of, .. } => {
                self.secrets.insert(of.clone());
            }
            _ => {}
        }
    }
}

/// Says how much there is, as "1.2 MiB of storage and 2 secrets".
impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let storage = format!("{} of storage", ByteSize(self.bytes()));
        let secrets = format!("{} secret{}", self.secrets.len(), if self.secrets.len() == 1 { "" } else { "s" });
        match (self.spaces.is_empty(), self.secrets.is_empty()) {
            (true, true) => f.write_str("nothing"),
            (false, true) => f.write_str(&storage),
            (true, false) => f.write_str(&secrets),
            (false, false) => write!(f, "{storage} and {secrets}"),
        }
    }
}

impl Dataset {
    pub fn is_shared(&self) -> bool {
        matches!(self.database, Database::Postgres(_))
    }

    /// Its name in the SQLite file, which `--from` takes.
    pub fn name(&self) -> &str {
        &self.owner
    }

    /// Where it is, for a person.
    pub fn place(&self) -> String {
        match &self.database {
            Database::Sqlite(sqlite) => format!("the data of {} in {}", self.owner, sqlite.path().display()),
            Database::Postgres(_) => "the config's database".into(),
        }
    }

    pub async fn contents(&self, selection: &Selection) -> anyhow::Result<Contents> {
        let mut transaction = self.database.begin(Purpose::Read).await?;
        let contents = self.contents_in(&mut transaction, selection).await?;
        transaction.commit().await?;
        Ok(contents)
    }

    pub(super) async fn contents_in(
        &self,
        transaction: &mut Transaction,
        selection: &Selection,
    ) -> anyhow::Result<Contents> {
        let mut contents = Contents::default();
        let spaces =
            format!("SELECT tenant, plugin, subject, used FROM toolbay.spaces WHERE {SELECTED_SPACES} AND used > 0");
        for mut row in transaction.query(&spaces, selection.values(&self.owner)).await? {
            let space = SpaceName { tenant: row.text()?, plugin: row.text()?, subject: row.text()? };
            contents.spaces.insert(space, row.integer()? as u64);
        }
        let secrets = format!("SELECT tenant, name, subject FROM toolbay.secrets WHERE {SELECTED_OTHERS}");
        for mut row in transaction.query(&secrets, selection.values(&self.owner)).await? {
            contents.secrets.insert(SecretName { tenant: row.text()?, name: row.text()?, subject: row.text()? });
        }
        Ok(contents)
    }

    /// Deletes storage and secrets, and says whether there were any. Aliases stay, since the folders that are named by them do.
    pub async fn delete(&self, selection: &Selection) -> anyhow::Result<bool> {
        let mut has_deleted = false;
        let mut transaction = self.database.begin(Purpose::Change).await?;
        for (table, condition) in [("spaces", SELECTED_SPACES), ("secrets", SELECTED_OTHERS)] {
            let delete = format!("DELETE FROM toolbay.{table} WHERE {condition} RETURNING 1");
            has_deleted |= !transaction.query(&delete, selection.values(&self.owner)).await?.is_empty();
        }
        transaction.commit().await?;
        Ok(has_deleted)
    }
}
