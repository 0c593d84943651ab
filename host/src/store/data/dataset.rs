//! One owner's rows in one database, and how a part of them is chosen, counted and deleted.

use super::record::{Record, SecretName, SpaceName, entry_size};
use crate::store::database::{Database, Transaction};
use crate::store::sql::{Cell, Purpose, Row, UNKNOWN_KIND, add_parameters, cells};
use bytesize::ByteSize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use toolbay_sandbox::Subject;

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

    pub fn is_everything(&self) -> bool {
        self.tenant.is_none() && self.subject.is_none() && self.plugin.is_none()
    }

    /// The stored forms of the subject.
    pub fn subjects(&self) -> Vec<String> {
        match &self.subject {
            None => Vec::new(),
            Some(id) if Subject::from_id(id).is_some() => vec![id.clone()],
            Some(name) => ["key:", "token:", UNKNOWN_KIND].map(|kind| format!("{kind}{name}")).into(),
        }
    }

    /// `FROM` and `WHERE` for its rows in one table, with their values. Only spaces and sign-ins belong to a plugin.
    pub(super) fn rows_of(&self, table: &str, owner: &str) -> (String, Vec<Cell>) {
        let mut clause = format!("FROM toolbay.{table} WHERE owner = $1");
        let mut values = cells![owner];
        if let Some(tenant) = &self.tenant {
            clause += &format!(" AND tenant = {}", add_parameters(&mut values, [tenant]));
        }
        if self.subject.is_some() {
            clause += &format!(" AND subject IN ({})", add_parameters(&mut values, self.subjects()));
        }
        match &self.plugin {
            Some(plugin) if table == "spaces" => {
                clause += &format!(" AND plugin = {}", add_parameters(&mut values, [plugin]));
            }
            Some(plugin) if table == "secrets" => {
                let pattern = SecretName::start_for(plugin) + "%";
                clause += &format!(" AND name LIKE {}", add_parameters(&mut values, [pattern]));
            }
            Some(_) => clause += " AND false",
            None => {}
        }
        (clause, values)
    }

    /// Whether it has the record. An entry goes with its space, so this cannot tell of one.
    pub fn has(&self, record: &Record) -> bool {
        let Some(tenant) = record.tenant() else { return false };
        let has_tenant = self.tenant.as_ref().is_none_or(|wanted| wanted == tenant);
        let (subject, plugin) = match record {
            Record::Space(space) => (&space.subject, Some(space.plugin.as_str())),
            Record::Secret { of, .. } => (&of.subject, of.plugin()),
            Record::Alias { subject, .. } => (subject, None),
            _ => return has_tenant,
        };
        let has_subject = self.subject.is_none() || self.subjects().contains(subject);
        let has_plugin = self.plugin.is_none() || self.plugin.as_deref() == plugin;
        has_tenant && has_subject && has_plugin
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
        let (spaces, values) = selection.rows_of("spaces", &self.owner);
        let select = format!("SELECT tenant, plugin, subject, used {spaces} AND used > 0");
        for mut row in transaction.query(&select, values).await? {
            let space = SpaceName { tenant: row.text()?, plugin: row.text()?, subject: row.text()? };
            contents.spaces.insert(space, row.integer()? as u64);
        }
        let (secrets, values) = selection.rows_of("secrets", &self.owner);
        for mut row in transaction.query(&format!("SELECT tenant, name, subject {secrets}"), values).await? {
            contents.secrets.insert(SecretName { tenant: row.text()?, name: row.text()?, subject: row.text()? });
        }
        Ok(contents)
    }

    /// The bytes of all of a tenant's spaces.
    pub(super) async fn total_of(&self, tenant: &str) -> anyhow::Result<u64> {
        let select =
            "SELECT CAST(coalesce(sum(used), 0) AS BIGINT) FROM toolbay.spaces WHERE owner = $1 AND tenant = $2";
        let mut rows = self.database.query(Purpose::Read, select, cells![&self.owner, tenant]).await?;
        Ok(rows.first_mut().map_or(Ok(0), Row::integer)? as u64)
    }

    /// Deletes a plugin's sign-ins, for every tenant and subject, and gives their number.
    pub async fn delete_sign_ins(&self, plugin: &str) -> anyhow::Result<usize> {
        let selection = Selection { plugin: Some(plugin.into()), ..Selection::default() };
        let found = self.contents(&selection).await?.secrets;
        if !found.is_empty() {
            let (rows, values) = selection.rows_of("secrets", &self.owner);
            self.database.query(Purpose::Change, &format!("DELETE {rows}"), values).await?;
        }
        Ok(found.iter().filter(|name| name.sign_in().is_some()).count())
    }

    /// Deletes storage and secrets, and says whether there were any. Aliases stay, since the folders that are named by them do.
    pub async fn delete(&self, selection: &Selection) -> anyhow::Result<bool> {
        let mut has_deleted = false;
        let mut transaction = self.database.begin(Purpose::Change).await?;
        for table in ["spaces", "secrets"] {
            let (rows, values) = selection.rows_of(table, &self.owner);
            has_deleted |= !transaction.query(&format!("DELETE {rows} RETURNING 1"), values).await?.is_empty();
        }
        transaction.commit().await?;
        Ok(has_deleted)
    }
}
