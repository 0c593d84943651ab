//! The owners in the SQLite file: which is a claimant's, and whether another has data that it may be missing.

use super::claimant::Claimant;
use super::dataset::Dataset;
use super::first_release::{FIRST_RELEASE, copy_own_part, take_in_secret_files};
use super::keyring::Keyring;
use crate::config::UserFolders;
use crate::store::database::{Database, Transaction};
use crate::store::sql::{Purpose, cells};
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use toolbay_sandbox::quote;

/// An owner is named by the path of its file, with `~` for the home folder.
pub struct Owner {
    pub dataset: Dataset,
    /// The file that last used its data, or nothing.
    used_by: String,
    /// The owner whose data this was, until that moved to PostgreSQL.
    copy_of: String,
}

/// The error for a new config that would find the data of a config that has gone. It has most likely been moved.
#[derive(Clone, Debug)]
pub struct MovedConfig(String);

impl fmt::Display for MovedConfig {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for MovedConfig {}

/// Whether a new config may start empty beside the data of one that has gone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfMoved {
    Refuse,
    GoOn,
}

impl Owner {
    pub fn name(&self) -> &str {
        self.dataset.name()
    }

    pub fn is_first_release(&self) -> bool {
        self.name() == FIRST_RELEASE
    }

    /// Whether it is what `dataset` held before that moved to PostgreSQL.
    pub fn is_copy_of(&self, dataset: &Dataset) -> bool {
        self.copy_of == dataset.owner
    }

    fn has_gone(&self, user_folders: &UserFolders) -> bool {
        let file = user_folders.absolute(&self.used_by, &user_folders.home);
        !self.used_by.is_empty() && matches!(file.try_exists(), Ok(false))
    }

    /// Links are followed now and never stored, since a deployment may swap what they lead to.
    pub fn is_named_by(&self, file: &Path, user_folders: &UserFolders) -> bool {
        let home = &user_folders.home;
        !self.used_by.is_empty() && user_folders.real(self.name(), home) == user_folders.real(file, home)
    }
}

async fn all_in(transaction: &mut Transaction, database: &Database) -> anyhow::Result<Vec<Owner>> {
    let mut owners = Vec::new();
    for mut row in transaction.query("SELECT name, used_by, copy_of FROM owners ORDER BY since", Vec::new()).await? {
        let dataset = Dataset { database: database.clone(), owner: row.text()? };
        owners.push(Owner { dataset, used_by: row.text()?, copy_of: row.text()? });
    }
    Ok(owners)
}

async fn all(database: &Database) -> anyhow::Result<Vec<Owner>> {
    let mut transaction = database.begin(Purpose::Read).await?;
    let owners = all_in(&mut transaction, database).await?;
    transaction.commit().await?;
    Ok(owners)
}

/// Like `all`, for a command that need not be any owner's.
pub(super) async fn all_after_migration(
    database: &Database,
    keyring: &Keyring,
    claimant: &Claimant,
) -> anyhow::Result<Vec<Owner>> {
    take_in_secret_files(&first_release(database), keyring, claimant).await?;
    all(database).await
}

fn first_release(database: &Database) -> Dataset {
    Dataset { database: database.clone(), owner: FIRST_RELEASE.into() }
}

fn name_of(file: &Path, user_folders: &UserFolders) -> anyhow::Result<String> {
    user_folders.portable(&file.to_string_lossy())
}

fn find<'a>(owners: &'a [Owner], claimant: &Claimant) -> anyhow::Result<Option<&'a Owner>> {
    let user_folders = &claimant.source.user_folders;
    let file = claimant.owning_file();
    let name = name_of(file, user_folders)?;
    let exact = owners.iter().find(|owner| owner.name() == name);
    Ok(exact.or_else(|| owners.iter().find(|owner| owner.is_named_by(file, user_folders))))
}

/// The claimant's dataset in the SQLite file, which is made if this is its first use.
pub(super) async fn open(
    database: &Database,
    keyring: &Keyring,
    claimant: &Claimant,
    if_moved: IfMoved,
) -> anyhow::Result<Dataset> {
    let user_folders = &claimant.source.user_folders;
    let pool = first_release(database);
    take_in_secret_files(&pool, keyring, claimant).await?;
    let used_by = name_of(claimant.file(), user_folders)?;

    let mut transaction = database.begin(Purpose::Change).await?;
    let owners = all_in(&mut transaction, database).await?;
    if let Some(owner) = find(&owners, claimant)? {
        if owner.has_gone(user_folders) {
            transaction.query("UPDATE owners SET used_by = $2 WHERE name = $1", cells![owner.name(), used_by]).await?;
        }
        transaction.commit().await?;
        return Ok(owner.dataset.clone());
    }

    let names_its_data = claimant.data_of.is_some();
    if if_moved == IfMoved::Refuse && claimant.plugin.is_none() && !names_its_data {
        for owner in owners.iter().filter(|owner| owner.has_gone(user_folders) && !is_plugin_file(owner.name())) {
            if !reached_items(&owner.dataset, claimant).await?.is_empty() {
                return Err(moved(owner, claimant, &used_by).into());
            }
        }
    }
    let own = Dataset { database: database.clone(), owner: name_of(claimant.owning_file(), user_folders)? };
    transaction.query("INSERT INTO owners (name, used_by) VALUES ($1, $2)", cells![&own.owner, used_by]).await?;
    copy_own_part(transaction, &pool, &own, claimant).await?;
    Ok(own)
}

fn is_plugin_file(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("wasm"))
}

fn moved(old: &Owner, claimant: &Claimant, own_name: &str) -> MovedConfig {
    let from = format!("--from {}{}", quote(old.name()), claimant.source.config_flag());
    MovedConfig(format!(
        "this config has no data yet, and {}, which has gone, had data for the same plugins\n\
         If it was moved here, bring its data with: toolbay data import {from}\n\
         If not, add this as the config's first line, to start empty: data = {own_name:?}",
        old.used_by
    ))
}

/// The plugins and the secrets of which the dataset has something that the claimant's grants would open.
async fn reached_items(dataset: &Dataset, claimant: &Claimant) -> anyhow::Result<BTreeSet<String>> {
    let Dataset { database, owner } = dataset;
    let mut items = BTreeSet::new();
    let spaces = "SELECT DISTINCT tenant, plugin FROM toolbay.spaces WHERE owner = $1 AND used > 0";
    for mut row in database.query(Purpose::Read, spaces, cells![owner]).await? {
        let tenant = row.text()?;
        let plugin = row.text()?;
        if claimant.reaches_storage(&tenant, &plugin) {
            items.insert(format!("storage of {plugin}"));
        }
    }
    let secrets = "SELECT DISTINCT tenant, name FROM toolbay.secrets WHERE owner = $1";
    for mut row in database.query(Purpose::Read, secrets, cells![owner]).await? {
        let tenant = row.text()?;
        let name = row.text()?;
        if claimant.reaches_secret(&tenant, &name) {
            items.insert(format!("secret {name}"));
        }
    }
    Ok(items)
}

/// Says which other owners have data where the claimant has none, so that it never starts empty in silence.
pub(super) async fn notices_of_others(
    local: &Dataset,
    own: &Dataset,
    claimant: &Claimant,
) -> anyhow::Result<Vec<String>> {
    let own_items = reached_items(own, claimant).await?;
    let mut notices = Vec::new();
    for other in all(&local.database).await? {
        if other.name() == local.owner || (own.is_shared() && other.is_copy_of(local)) {
            continue;
        }
        let items = reached_items(&other.dataset, claimant).await?;
        let missing: Vec<_> = items.difference(&own_items).map(String::as_str).collect();
        if missing.is_empty() {
            continue;
        }
        let whose = if other.is_first_release() { "release 0.1.0" } else { other.name() };
        let to = match &claimant.plugin {
            Some(plugin) => format!(" --plugin {} --to {}", plugin.name, quote(&local.owner)),
            None => claimant.source.config_flag(),
        };
        notices.push(format!(
            "{} has no {} yet, and {whose} has its own. They are kept apart; to copy it, run: \
             toolbay data import --from {}{to}",
            local.owner,
            missing.join(" or "),
            quote(other.name()),
        ));
    }
    Ok(notices)
}
