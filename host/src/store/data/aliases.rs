//! The name by which paths and plugins know each subject.
//!
//! Operators lay out folders by plain names, such as `/srv/acme/ci`, and a key and a token can both be named `ci`.
//! The first of them keeps the plain name for good, and the other is known by its id, such as `token:ci`.

use super::dataset::Dataset;
use super::record::UNKNOWN_KIND;
use crate::config::Config;
use crate::store::database::Transaction;
use crate::store::sql::{Cell, Purpose, Row, cells};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use toolbay_sandbox::{Subject, SubjectKind};

/// The most aliases of tokens that are remembered. An issuer can give any number of subjects.
const MAX_REMEMBERED: usize = 10_000;
const KEEP_THE_FIRST: &str = "ON CONFLICT DO NOTHING";

/// One dataset's aliases, as far as this process has needed them.
pub(super) struct Aliases {
    /// The keys whose plain name is another subject's, by tenant and id. Each other key of the config has its own.
    displaced_keys: HashSet<(String, String)>,
    remembered: Mutex<HashMap<(String, Subject), Arc<str>>>,
}

fn row(owner: &str, tenant: &str, subject: &Subject, alias: &str) -> Vec<Cell> {
    cells![owner, tenant, subject.id(), alias]
}

/// Gives the subject its plain name, unless it has an alias or the name has an owner.
pub(super) async fn reserve(
    transaction: &mut Transaction,
    owner: &str,
    tenant: &str,
    subject: &Subject,
) -> anyhow::Result<()> {
    transaction.insert("toolbay.aliases", vec![row(owner, tenant, subject, subject.name())], KEEP_THE_FIRST).await
}

/// Says of each row from version 1 whether it was a key's or a token's, if the config has its tenant.
async fn settle_unknown_kinds(transaction: &mut Transaction, owner: &str, config: &Config) -> anyhow::Result<()> {
    let select = "SELECT DISTINCT tenant, subject FROM toolbay.spaces WHERE owner = $1 AND subject LIKE $2";
    let rename = "UPDATE toolbay.spaces SET subject = $4 WHERE owner = $1 AND tenant = $2 AND subject = $3 \
        AND plugin NOT IN (SELECT plugin FROM toolbay.spaces WHERE owner = $1 AND tenant = $2 AND subject = $4)";
    for mut row in transaction.query(select, cells![owner, format!("{UNKNOWN_KIND}%")]).await? {
        let tenant = row.text()?;
        let stored = row.text()?;
        if config.roster(&tenant).is_some() {
            let subject = config.subject_named(&tenant, &stored[UNKNOWN_KIND.len()..]);
            transaction.query(rename, cells![owner, &tenant, stored, subject.id()]).await?;
            reserve(transaction, owner, &tenant, &subject).await?;
        }
    }
    Ok(())
}

impl Aliases {
    /// Reserves the name of each key of the config, so that no token can take a folder that was laid out for one.
    pub async fn settle(transaction: &mut Transaction, owner: &str, config: &Config) -> anyhow::Result<Self> {
        settle_unknown_kinds(transaction, owner, config).await?;
        let mut missing = keys_without_plain_name(transaction, owner, config).await?;
        if !missing.is_empty() {
            let rows = missing.iter().map(|(tenant, key)| row(owner, tenant, key, key.name())).collect();
            transaction.insert("toolbay.aliases", rows, KEEP_THE_FIRST).await?;
            missing = keys_without_plain_name(transaction, owner, config).await?;
        }
        let displaced_keys =
            missing.into_iter().map(|(tenant, key)| (tenant.to_owned(), key.id().to_owned())).collect();
        Ok(Self { displaced_keys, remembered: Mutex::default() })
    }

    pub async fn of(&self, dataset: &Dataset, tenant: &str, subject: &Subject) -> anyhow::Result<Arc<str>> {
        if subject.kind() == SubjectKind::Key && !self.displaced_keys.contains(&(tenant.into(), subject.id().into())) {
            return Ok(subject.name().into());
        }
        let whose = (tenant.to_owned(), subject.clone());
        if let Some(alias) = self.remembered.lock().get(&whose) {
            return Ok(alias.clone());
        }
        let alias = Arc::<str>::from(find_or_claim(dataset, tenant, subject).await?);
        let mut remembered = self.remembered.lock();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(whose, alias.clone());
        Ok(alias)
    }
}

async fn keys_without_plain_name<'a>(
    transaction: &mut Transaction,
    owner: &str,
    config: &'a Config,
) -> anyhow::Result<Vec<(&'a str, &'a Subject)>> {
    let select = "SELECT tenant, subject FROM toolbay.aliases WHERE owner = $1 AND subject = 'key:' || alias";
    let mut plain = HashSet::new();
    for mut row in transaction.query(select, cells![owner]).await? {
        plain.insert((row.text()?, row.text()?));
    }
    let mut keys = Vec::new();
    for (tenant, roster) in config.tenants.iter().flat_map(|tenants| &tenants.rosters) {
        for key in &roster.key_subjects {
            if !plain.contains(&(tenant.to_string(), key.id().to_owned())) {
                keys.push((&**tenant, key));
            }
        }
    }
    Ok(keys)
}

/// It is `None` for a subject that has never needed one.
pub async fn alias_of(dataset: &Dataset, tenant: &str, subject: &Subject) -> anyhow::Result<Option<String>> {
    let select = "SELECT alias FROM toolbay.aliases WHERE owner = $1 AND tenant = $2 AND subject = $3";
    let mut rows = dataset.database.query(Purpose::Read, select, cells![&dataset.owner, tenant, subject.id()]).await?;
    rows.pop().map(|mut row| row.text()).transpose()
}

pub async fn tenants_with_aliases(dataset: &Dataset) -> anyhow::Result<Vec<String>> {
    let select = "SELECT DISTINCT tenant FROM toolbay.aliases WHERE owner = $1";
    dataset.database.query(Purpose::Read, select, cells![&dataset.owner]).await?.iter_mut().map(Row::text).collect()
}

async fn find_or_claim(dataset: &Dataset, tenant: &str, subject: &Subject) -> anyhow::Result<String> {
    let insert = "INSERT INTO toolbay.aliases VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    let mut wanted = subject.name().to_owned();
    loop {
        if let Some(alias) = alias_of(dataset, tenant, subject).await? {
            return Ok(alias);
        }
        dataset.database.query(Purpose::Change, insert, row(&dataset.owner, tenant, subject, &wanted)).await?;
        // A token can be named `key:ci`, so even an id may be taken.
        wanted = format!("{}:{wanted}", subject.kind().name());
    }
}
