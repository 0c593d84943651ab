//! The owners in the SQLite file: which is a claimant's, and whether another has data that it may be missing.

use super::claimant::Claimant;
use super::dataset::Dataset;
use super::first_release::{self, FIRST_RELEASE, Item, Newcomer, Taken};
use crate::config::{DEFAULT_TENANT, UserFolders};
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
    /// The owner whose data this was, until it was moved to PostgreSQL or to that owner.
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

    /// Whether it is what `dataset` held before that moved to PostgreSQL or to a new path.
    pub fn is_copy_of(&self, dataset: &Dataset) -> bool {
        self.copy_of == dataset.owner
    }

    pub fn has_gone(&self, user_folders: &UserFolders) -> bool {
        let file = user_folders.absolute(&self.used_by, &user_folders.home);
        !self.used_by.is_empty() && matches!(file.try_exists(), Ok(false))
    }

    pub fn is_in_use(&self, user_folders: &UserFolders) -> bool {
        !self.used_by.is_empty() && !self.has_gone(user_folders)
    }

    pub fn is_named_by(&self, file: &Path, user_folders: &UserFolders) -> bool {
        !self.used_by.is_empty() && user_folders.is_same_file(self.name(), file)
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
pub(super) async fn all_after_migration(database: &Database, claimant: &Claimant) -> anyhow::Result<Vec<Owner>> {
    first_release::read_in_secret_files(&first_release::pool(database), claimant).await?;
    all(database).await
}

/// Makes an owner for rows that `owner` has had, and that are now kept only as a copy. It gives the new name.
pub(super) async fn add_copy(transaction: &mut Transaction, owner: &str) -> anyhow::Result<String> {
    let copy = format!("{owner}@{:.3}", jiff::Timestamp::now());
    transaction.query("INSERT INTO owners (name, copy_of, used_by) VALUES ($1, $2, '')", cells![&copy, owner]).await?;
    Ok(copy)
}

pub(super) async fn move_rows(
    transaction: &mut Transaction,
    from: &str,
    to: &str,
    tables: &[&str],
) -> anyhow::Result<()> {
    for table in tables {
        transaction.query(&format!("UPDATE {table} SET owner = $2 WHERE owner = $1"), cells![from, to]).await?;
    }
    Ok(())
}

/// Makes `old` a copy of `heir`, which has imported all of it. It is then never served, and the heir's deletions reach
/// it. This gives its new name.
pub async fn keep_as_copy(old: &Dataset, heir: &Dataset) -> anyhow::Result<String> {
    let mut transaction = old.database.begin(Purpose::Change).await?;
    let copy = add_copy(&mut transaction, &heir.owner).await?;
    move_rows(&mut transaction, &old.owner, &copy, &["secrets", "spaces", "aliases", "tenants"]).await?;
    if old.owner != heir.owner {
        let names = cells![&old.owner, &heir.owner];
        transaction.query("UPDATE owners SET copy_of = $2 WHERE copy_of = $1", names.clone()).await?;
        transaction.query("UPDATE OR REPLACE taken SET owner = $2 WHERE owner = $1", names).await?;
        transaction.query("DELETE FROM owners WHERE name = $1", cells![&old.owner]).await?;
    }
    transaction.commit().await?;
    Ok(copy)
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
    claimant: &Claimant,
    if_moved: IfMoved,
    has_storage_elsewhere: bool,
) -> anyhow::Result<Dataset> {
    let user_folders = &claimant.source.user_folders;
    // The usual case only reads, so that it does not wait for another process's import.
    let owners = all_after_migration(database, claimant).await?;
    if let Some(owner) = find(&owners, claimant)?.filter(|owner| !owner.has_gone(user_folders)) {
        return Ok(owner.dataset.clone());
    }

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

    let gone: Vec<_> =
        owners.iter().filter(|owner| owner.has_gone(user_folders) && !is_plugin_file(owner.name())).collect();
    if if_moved == IfMoved::Refuse && claimant.plugin.is_none() && claimant.data_of.is_none() {
        // The newest comes first, since the config may have been moved more than once.
        for owner in gone.iter().rev() {
            if !reached_items(&owner.dataset, claimant).await?.is_empty() {
                return Err(moved(owner, claimant, &used_by).into());
            }
        }
    }
    let own = Dataset { database: database.clone(), owner: name_of(claimant.owning_file(), user_folders)? };
    transaction.query("INSERT INTO owners (name, used_by) VALUES ($1, $2)", cells![&own.owner, used_by]).await?;
    let gone_owners = gone.iter().map(|owner| owner.name()).collect();
    first_release::copy_own_part(transaction, Newcomer { claimant, own: &own, gone_owners, has_storage_elsewhere })
        .await?;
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
async fn reached_items(dataset: &Dataset, claimant: &Claimant) -> anyhow::Result<BTreeSet<Item>> {
    let Dataset { database, owner } = dataset;
    let mut items = BTreeSet::new();
    let spaces = "SELECT DISTINCT tenant, plugin FROM toolbay.spaces WHERE owner = $1 AND used > 0";
    for mut row in database.query(Purpose::Read, spaces, cells![owner]).await? {
        let tenant = row.text()?;
        let plugin = row.text()?;
        if claimant.reaches_storage(&tenant, &plugin) {
            items.insert(Item::storage(&tenant, &plugin));
        }
    }
    let secrets = "SELECT DISTINCT tenant, name FROM toolbay.secrets WHERE owner = $1";
    for mut row in database.query(Purpose::Read, secrets, cells![owner]).await? {
        let tenant = row.text()?;
        let name = row.text()?;
        if claimant.reaches_secret(&tenant, &name) {
            items.insert(Item::secret(&tenant, &name));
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
    let mut others = all(&local.database).await?;
    // A copy matters only to its own config, once that has lost the database which the data went to.
    others.retain(|other| other.copy_of.is_empty() || (other.is_copy_of(local) && !own.is_shared()));
    others.retain(|other| other.name() != local.owner);
    let own_items = reached_items(own, claimant).await?;
    let own_kinds: BTreeSet<_> = own_items.iter().map(|item| &item.what).collect();
    let taken = Taken::read(&local.database).await?;

    let mut notices = Vec::from_iter(first_release::notice_of_left_out(local, &claimant.source.config_flag()).await?);
    for other in others {
        let mut missing = reached_items(&other.dataset, claimant).await?;
        if other.is_first_release() {
            missing.retain(|item| !own_items.contains(item) && !taken.by(&local.owner, item));
        } else {
            // Two configs that have a plugin in use need not have the same tenants using it.
            missing.retain(|item| !own_kinds.contains(&item.what));
        }
        if !missing.is_empty() {
            notices.push(describe_missing(&missing, &other, local, claimant));
        }
    }
    Ok(notices)
}

fn describe_missing(missing: &BTreeSet<Item>, other: &Owner, local: &Dataset, claimant: &Claimant) -> String {
    let kinds = Vec::from_iter(missing.iter().map(|item| item.what.as_str()).collect::<BTreeSet<_>>());
    let tenants = Vec::from_iter(missing.iter().map(|item| item.tenant.as_str()).collect::<BTreeSet<_>>());
    let mut flags = format!("--from {}", quote(other.name()));
    let mut for_whom = String::new();
    if let [only] = tenants[..] {
        flags += &format!(" --tenant {}", quote(only));
    }
    if tenants != [DEFAULT_TENANT] {
        for_whom = format!(" for {}", tenants[0]);
    }
    if tenants.len() > 1 {
        for_whom += &format!(" and {} more", tenants.len() - 1);
    }
    match &claimant.plugin {
        Some(plugin) => flags += &format!(" --plugin {} --to {}", plugin.name, quote(&local.owner)),
        None => flags += &claimant.source.config_flag(),
    }
    let whose = if other.is_first_release() { "release 0.1.0" } else { other.name() };
    format!(
        "{} has no {}{for_whom} yet, and {whose} has its own. They are kept apart. If that is meant for this one, \
         run: toolbay data import {flags}",
        local.owner,
        kinds.join(" or "),
    )
}
