//! The name by which paths and plugins know each subject.
//!
//! Operators lay out folders by plain names, such as `/srv/acme/ci`, and a key and a token can both be named `ci`.
//! The first of them keeps the plain name for good, and the other is known by its id, such as `token:ci`.

use super::dataset::Dataset;
use crate::config::Config;
use crate::store::database::{ROWS_AT_ONCE, Transaction};
use crate::store::sql::{Purpose, Row, UNKNOWN_KIND, add_parameters, cells};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::timeout;
use toolbay_sandbox::{Subject, SubjectKind};

/// The most aliases that are remembered. An issuer can give any number of subjects.
const MAX_REMEMBERED: usize = 10_000;
/// An import can change an alias.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);
const LOOK_TIMEOUT: Duration = Duration::from_millis(500);

/// `subject` is an id.
#[derive(Clone)]
pub(super) struct Alias {
    pub tenant: String,
    pub subject: String,
    pub alias: String,
}

/// One dataset's aliases, as far as this process has needed them.
pub(super) struct Aliases {
    /// The config's keys that do not have their plain name, by tenant and id.
    displaced_keys: HashSet<(String, String)>,
    settled: Instant,
    remembered: Mutex<HashMap<(String, Subject), Remembered>>,
}

/// An alias, and when it was last looked up.
type Remembered = (Arc<str>, Instant);

impl Alias {
    pub fn plain(tenant: &str, subject: &Subject) -> Self {
        Self { tenant: tenant.into(), subject: subject.id().into(), alias: subject.name().into() }
    }
}

/// Gives each subject its alias, unless it has one or that is another's.
pub(super) async fn reserve(transaction: &mut Transaction, owner: &str, aliases: Vec<Alias>) -> anyhow::Result<()> {
    let rows = aliases.into_iter().map(|each| cells![owner, each.tenant, each.subject, each.alias]).collect();
    transaction.insert("toolbay.aliases", rows, "ON CONFLICT DO NOTHING").await.map(drop)
}

/// Gives each subject its alias, in place of any that it has and of anyone who has that.
pub(super) async fn replace(transaction: &mut Transaction, owner: &str, aliases: Vec<Alias>) -> anyhow::Result<()> {
    if aliases.is_empty() {
        return Ok(());
    }
    let wanted: HashMap<_, _> = aliases.iter().map(|each| ((&each.tenant, &each.subject), &each.alias)).collect();
    let taken: HashSet<_> = aliases.iter().map(|each| (&each.tenant, &each.alias)).collect();
    let select = "SELECT tenant, subject, alias FROM toolbay.aliases WHERE owner = $1";
    for mut row in transaction.query(select, cells![owner]).await? {
        let old = Alias { tenant: row.text()?, subject: row.text()?, alias: row.text()? };
        let is_in_the_way = match wanted.get(&(&old.tenant, &old.subject)) {
            Some(alias) => **alias != old.alias,
            None => taken.contains(&(&old.tenant, &old.alias)),
        };
        if is_in_the_way {
            let delete = "DELETE FROM toolbay.aliases WHERE owner = $1 AND tenant = $2 AND subject = $3";
            transaction.query(delete, cells![owner, old.tenant, old.subject]).await?;
        }
    }
    reserve(transaction, owner, aliases).await
}

/// The spaces from version 1 whose tenants the config has, each with its id and the subject that it turns out to have.
async fn spaces_of_unknown_kind(
    transaction: &mut Transaction,
    owner: &str,
    config: &Config,
) -> anyhow::Result<Vec<(i64, String, Subject)>> {
    let select = "SELECT id, tenant, subject FROM toolbay.spaces WHERE owner = $1 AND subject LIKE $2";
    let mut spaces = Vec::new();
    for mut row in transaction.query(select, cells![owner, format!("{UNKNOWN_KIND}%")]).await? {
        let id = row.integer()?;
        let tenant = row.text()?;
        if config.roster(&tenant).is_some() {
            let subject = config.subject_named(&tenant, &row.text()?[UNKNOWN_KIND.len()..]);
            spaces.push((id, tenant, subject));
        }
    }
    Ok(spaces)
}

/// Says of each space from version 1 whether it was a key's or a token's.
async fn settle_unknown_kinds(transaction: &mut Transaction, owner: &str, config: &Config) -> anyhow::Result<()> {
    let spaces = spaces_of_unknown_kind(transaction, owner, config).await?;
    for kind in SubjectKind::ALL {
        let ids: Vec<_> = spaces.iter().filter(|(_, _, subject)| subject.kind() == kind).map(|(id, ..)| *id).collect();
        for ids in ids.chunks(ROWS_AT_ONCE) {
            let mut values = cells![format!("{}:", kind.name())];
            let ids = add_parameters(&mut values, ids.iter().copied());
            let new_subject = format!("$1 || substr(old.subject, {})", UNKNOWN_KIND.len() + 1);
            // An import may have given the subject a space meanwhile, and another replica may have been here first.
            let rename = format!(
                "UPDATE toolbay.spaces AS old SET subject = {new_subject} \
                 WHERE id IN ({ids}) AND subject LIKE '{UNKNOWN_KIND}%' AND NOT EXISTS (SELECT 1 FROM toolbay.spaces \
                 WHERE owner = old.owner AND tenant = old.tenant AND plugin = old.plugin AND subject = {new_subject})"
            );
            transaction.query(&rename, values).await?;
        }
    }
    let plain = spaces.iter().map(|(_, tenant, subject)| Alias::plain(tenant, subject)).collect();
    reserve(transaction, owner, plain).await
}

impl Aliases {
    /// It is `None` if there is anything for [`settle`](Self::settle) to do.
    pub async fn if_settled(
        transaction: &mut Transaction,
        owner: &str,
        config: &Config,
    ) -> anyhow::Result<Option<Self>> {
        let keys = keys_without_plain_name(transaction, owner, config).await?;
        for key in &keys {
            let select = "SELECT 1 FROM toolbay.aliases WHERE owner = $1 AND tenant = $2 AND alias = $3";
            if transaction.query(select, cells![owner, &key.tenant, &key.alias]).await?.is_empty() {
                return Ok(None);
            }
        }
        let is_settled = spaces_of_unknown_kind(transaction, owner, config).await?.is_empty();
        Ok(if is_settled { Some(Self::new(keys)) } else { None })
    }

    /// Reserves the name of each key of the config, so that no token can take a folder that was laid out for one.
    pub async fn settle(transaction: &mut Transaction, owner: &str, config: &Config) -> anyhow::Result<Self> {
        settle_unknown_kinds(transaction, owner, config).await?;
        let keys = keys_without_plain_name(transaction, owner, config).await?;
        reserve(transaction, owner, keys).await?;
        Ok(Self::new(keys_without_plain_name(transaction, owner, config).await?))
    }

    fn new(displaced_keys: Vec<Alias>) -> Self {
        let displaced_keys = displaced_keys.into_iter().map(|key| (key.tenant, key.subject)).collect();
        Self { displaced_keys, settled: Instant::now(), remembered: Mutex::default() }
    }

    pub async fn of(&self, dataset: &Dataset, tenant: &str, subject: &Subject) -> anyhow::Result<Arc<str>> {
        let whose = (tenant.to_owned(), subject.clone());
        let mut known = self.remembered.lock().get(&whose).cloned();
        if known.is_none()
            && subject.kind() == SubjectKind::Key
            && !self.displaced_keys.contains(&(tenant.into(), subject.id().into()))
        {
            known = Some((subject.name().into(), self.settled));
        }
        let alias = match known {
            Some((alias, since)) if since.elapsed() < LOOK_AGAIN_AFTER => return Ok(alias),
            // What is known stays in use while the database is down.
            Some((alias, _)) => match timeout(LOOK_TIMEOUT, find_or_claim(dataset, tenant, subject)).await {
                Ok(Ok(found)) => found.into(),
                _ => alias,
            },
            None => find_or_claim(dataset, tenant, subject).await?.into(),
        };
        let mut remembered = self.remembered.lock();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(whose, (alias.clone(), Instant::now()));
        Ok(alias)
    }
}

/// Each comes with the plain name that it lacks.
async fn keys_without_plain_name(
    transaction: &mut Transaction,
    owner: &str,
    config: &Config,
) -> anyhow::Result<Vec<Alias>> {
    let select = "SELECT tenant, subject FROM toolbay.aliases WHERE owner = $1 AND subject = 'key:' || alias";
    let mut plain = HashSet::new();
    for mut row in transaction.query(select, cells![owner]).await? {
        plain.insert((row.text()?, row.text()?));
    }
    let mut keys = Vec::new();
    for (tenant, roster) in config.tenants.iter().flat_map(|tenants| &tenants.rosters) {
        for key in &roster.key_subjects {
            if !plain.contains(&(tenant.to_string(), key.id().to_owned())) {
                keys.push(Alias::plain(tenant, key));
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
        dataset.database.query(Purpose::Change, insert, cells![&dataset.owner, tenant, subject.id(), &wanted]).await?;
        // A token can be named `key:ci`, so even an id may be taken.
        wanted = format!("{}:{wanted}", subject.kind().name());
    }
}
