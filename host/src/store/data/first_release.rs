//! Migrates what release 0.1.0 stored, when all of a user's configs shared their storage and secrets.
//!
//! Nothing says which config used what. So that data stays as it is, under an owner of its own, and each config takes
//! a copy of its part when it is first used.

use super::claimant::Claimant;
use super::dataset::{Contents, Dataset, Selection};
use super::reader::Reader;
use super::record::{Record, SecretName};
use super::writer::{ExistingSecret, Writer};
use crate::config::values::Variable;
use crate::config::{ConfigSource, DEFAULT_TENANT, name_of_folder};
use crate::store::database::{Database, Transaction};
use crate::store::sql::{Purpose, UNKNOWN_KIND, cells};
use anyhow::Context;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use toolbay_sandbox::folders::Template;
use toolbay_sandbox::{Subject, quote};

/// The owner of that data, as `2.sql` names it.
pub const FIRST_RELEASE: &str = "0.1.0";

/// With a name after it, this marks a subject whose storage an owner did not take.
const LEFT_OUT: &str = "left out ";

/// A part of a tenant's data, in the words that the table `taken` and notices have.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item {
    pub tenant: String,
    pub what: String,
}

impl Item {
    pub fn storage(tenant: &str, plugin: &str) -> Self {
        Self { tenant: tenant.into(), what: format!("storage of {plugin}") }
    }

    pub fn secret(tenant: &str, name: &str) -> Self {
        Self { tenant: tenant.into(), what: format!("secret {name}") }
    }

    /// This is no data, but says that a name was a key's.
    fn key(tenant: &str, name: &str) -> Self {
        Self { tenant: tenant.into(), what: format!("key {name}") }
    }

    fn of(record: &Record) -> Option<Self> {
        match record {
            Record::Space(space) => Some(Self::storage(&space.tenant, &space.plugin)),
            Record::Secret { of, .. } => Some(Self::secret(&of.tenant, &of.name)),
            _ => None,
        }
    }
}

/// The owners that have taken each item. The owner of the data itself has "taken" the files that it has read in.
pub(super) struct Taken(BTreeMap<Item, BTreeSet<String>>);

impl Taken {
    pub async fn read(database: &Database) -> anyhow::Result<Self> {
        let mut taken = BTreeMap::<_, BTreeSet<_>>::new();
        for mut row in database.query(Purpose::Read, "SELECT tenant, item, owner FROM taken", Vec::new()).await? {
            taken.entry(Item { tenant: row.text()?, what: row.text()? }).or_default().insert(row.text()?);
        }
        Ok(Self(taken))
    }

    pub fn by(&self, owner: &str, item: &Item) -> bool {
        self.0.get(item).is_some_and(|owners| owners.contains(owner))
    }

    fn takers(&self, item: &Item) -> impl Iterator<Item = &String> {
        self.0.get(item).into_iter().flatten().filter(|owner| *owner != FIRST_RELEASE)
    }

    fn by_any(&self, item: &Item) -> bool {
        self.takers(item).next().is_some()
    }
}

async fn mark_taken(transaction: &mut Transaction, owner: &str, items: BTreeSet<Item>) -> anyhow::Result<()> {
    let rows = items.into_iter().map(|item| cells![owner, item.tenant, item.what]).collect();
    transaction.insert("taken", rows, "ON CONFLICT DO NOTHING").await.map(drop)
}

pub(super) fn pool(database: &Database) -> Dataset {
    Dataset { database: database.clone(), owner: FIRST_RELEASE.into() }
}

/// The part of the selection of which no config has taken a copy.
pub async fn never_copied(pool: &Dataset, selection: &Selection) -> anyhow::Result<Contents> {
    let taken = Taken::read(&pool.database).await?;
    let mut contents = pool.contents(selection).await?;
    contents.spaces.retain(|space, _| !taken.by_any(&Item::storage(&space.tenant, &space.plugin)));
    contents.secrets.retain(|secret| !taken.by_any(&Item::secret(&secret.tenant, &secret.name)));
    Ok(contents)
}

/// Names the first subject whose storage `own` did not take, because another config has a key of that name.
pub(super) async fn notice_of_left_out(own: &Dataset, config_flag: &str) -> anyhow::Result<Option<String>> {
    let select = "SELECT tenant, substr(item, length($2) + 1) AS name FROM taken WHERE owner = $1 AND item LIKE $2 || '%' \
        AND EXISTS (SELECT 1 FROM spaces WHERE owner = $3 AND tenant = taken.tenant AND subject = $4 || name) \
        AND NOT EXISTS (SELECT 1 FROM spaces WHERE owner = $1 AND tenant = taken.tenant AND subject = 'token:' || name)";
    let values = cells![&own.owner, LEFT_OUT, FIRST_RELEASE, UNKNOWN_KIND];
    let mut rows = own.database.query(Purpose::Read, select, values).await?;
    let count = rows.len();
    let Some(first) = rows.first_mut() else { return Ok(None) };
    let tenant = first.text()?;
    let name = first.text()?;
    let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
    Ok(Some(format!(
        "release 0.1.0 has storage of {name} in {tenant}{others} that this config did not take, since another has a key \
         of that name. If it was a token's here, run: toolbay data import --from 0.1.0 --tenant {} --subject {}{config_flag}",
        quote(&tenant),
        quote(&name)
    )))
}

/// Reads each of the files `secrets/TENANT/NAME` into the database, once. They stay, since a grant may name one.
pub(super) async fn read_in_secret_files(pool: &Dataset, claimant: &Claimant) -> anyhow::Result<()> {
    let mut files = secret_files(claimant);
    if !files.is_empty() {
        let taken = Taken::read(&pool.database).await?;
        files.retain(|(name, _)| !taken.by(FIRST_RELEASE, &Item::secret(&name.tenant, &name.name)));
    }
    if files.is_empty() {
        return Ok(());
    }
    let secrets = claimant.secrets(pool);
    let key = secrets.keyring.machine_key()?;
    let mut rows = Vec::new();
    for (name, file) in &files {
        let value = std::fs::read(file).with_context(|| format!("cannot read the secret in {}", file.display()))?;
        rows.push(secrets.row(name, &key, &value));
    }
    let mut transaction = pool.database.begin(Purpose::Change).await?;
    transaction.insert("toolbay.secrets", rows, "ON CONFLICT DO NOTHING").await?;
    let items = files.iter().map(|(name, _)| Item::secret(&name.tenant, &name.name)).collect();
    mark_taken(&mut transaction, FIRST_RELEASE, items).await?;
    transaction.commit().await
}

fn secret_files(claimant: &Claimant) -> Vec<(SecretName, PathBuf)> {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files = Vec::new();
    for folder in entries(claimant.source.user_folders.secret_files()) {
        let escaped = folder.file_name().to_string_lossy().into_owned();
        // A long name is escaped to a digest, so its folder waits for a config that has the tenant.
        let mut configured = claimant.config.tenants.iter().flat_map(|tenants| tenants.rosters.keys());
        let long_name = || configured.find(|name| Template::escape(name) == escaped).map(|name| name.to_string());
        let Some(tenant) = name_of_folder(&escaped).or_else(long_name) else { continue };
        for file in entries(folder.path()).filter(|file| file.path().is_file()) {
            if let Ok(Variable(name)) = file.file_name().to_string_lossy().parse() {
                files.push((SecretName { tenant: tenant.clone(), name, subject: String::new() }, file.path()));
            }
        }
    }
    files
}

/// What decides which part of the data is a new owner's.
pub(super) struct Newcomer<'a> {
    pub claimant: &'a Claimant,
    pub own: &'a Dataset,
    /// The owners whose files have gone. It may be one of them, whose copy is newer.
    pub gone_owners: BTreeSet<&'a str>,
    /// Whether its storage was in its database all along.
    pub has_storage_elsewhere: bool,
}

/// Copies the newcomer's part into its dataset, and commits `transaction`.
pub(super) async fn copy_own_part(mut transaction: Transaction, newcomer: Newcomer<'_>) -> anyhow::Result<()> {
    let Newcomer { claimant, own, .. } = newcomer;
    let since = transaction.query("SELECT since FROM owners WHERE name = $1", cells![FIRST_RELEASE]).await?.pop();
    let since = since.context("the file has lost its table of owners")?.integer()?;
    let upgrade = SystemTime::UNIX_EPOCH + Duration::from_millis(since as u64 + 1);
    let is_older = claimant.file().metadata().and_then(|file| file.modified()).is_ok_and(|time| time <= upgrade);
    let taken = Taken::read(&own.database).await?;
    let is_installed = claimant.plugin.as_ref().is_some_and(|plugin| is_installed(&claimant.source, &plugin.name));

    // A config that has changed since the upgrade may be a new one, unless it shows its age in another way.
    let mut old_tenants = BTreeSet::new();
    if claimant.source.is_default_file() {
        old_tenants.insert(DEFAULT_TENANT);
    }
    let keys = claimant.config.tenants.iter().flat_map(|tenants| tenants.keys.values());
    old_tenants.extend(keys.filter(|held| held.key.created.is_none()).map(|held| &*held.holder.tenant));
    let is_credible = |item: &Item| {
        if taken.takers(item).any(|owner| newcomer.gone_owners.contains(owner.as_str())) {
            return false;
        }
        match claimant.plugin {
            // A file may have nothing but a plugin's name.
            Some(_) => is_older && !is_installed && !taken.by_any(item),
            None => is_older || old_tenants.contains(item.tenant.as_str()) || !taken.by_any(item),
        }
    };
    let is_its_own = |record: &Record| {
        let is_stored_elsewhere = newcomer.has_storage_elsewhere && matches!(record, Record::Space(_));
        Item::of(record).is_some_and(|item| is_credible(&item))
            && claimant.may_have_stored(record)
            && !is_stored_elsewhere
    };
    // What was a key's under another config must not become a token's here.
    let own_keys = key_items(claimant);
    let of_anothers_key = |record: &Record| {
        let Record::Space(space) = record else { return None };
        let name = space.subject.strip_prefix(UNKNOWN_KIND)?;
        let key = Item::key(&space.tenant, name);
        let is_anothers = taken.by_any(&key) && !own_keys.contains(&key) && claimant.config.http.oauth.is_some();
        if is_anothers { Some(Item { what: format!("{LEFT_OUT}{name}"), ..key }) } else { None }
    };

    let mut reader = Reader::open(&pool(&own.database), &Selection::default()).await?;
    reader.retain(is_its_own);
    let mut items: BTreeSet<_> = reader.heads().filter_map(of_anothers_key).collect();
    reader.retain(|record| of_anothers_key(record).is_none());
    items.extend(reader.heads().filter_map(Item::of));
    if !items.is_empty() {
        items.extend(own_keys);
    }
    mark_taken(&mut transaction, &own.owner, items).await?;
    let mut writer = Writer::within(transaction, own, &claimant.config, ExistingSecret::Keep);
    while let Some(record) = reader.next().await? {
        writer.put(record).await?;
    }
    reader.close().await?;
    writer.finish().await
}

fn key_items(claimant: &Claimant) -> BTreeSet<Item> {
    let mut items = BTreeSet::new();
    for (tenant, roster) in claimant.config.tenants.iter().flat_map(|tenants| &tenants.rosters) {
        items.extend(roster.key_subjects.iter().map(Subject::name).map(|name| Item::key(tenant, name)));
    }
    items
}

/// Whether the default config has a plugin of this name. One that cannot be read might.
fn is_installed(source: &ConfigSource, plugin: &str) -> bool {
    let user_folders = &source.user_folders;
    let has_file = user_folders.plugins().join(format!("{plugin}.wasm")).exists();
    let default_config = ConfigSource::from_file(user_folders.clone(), user_folders.config_file()).load();
    has_file || default_config.map_or(true, |config| config.names(plugin))
}
