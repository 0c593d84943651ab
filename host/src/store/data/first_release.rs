//! Migrates what release 0.1.0 stored, when all of a user's configs shared their storage and secrets.
//!
//! Nothing says which config used what. So that data stays as it is, under an owner of its own, and each config takes
//! a copy of its part when it is first used.

use super::claimant::Claimant;
use super::dataset::{Dataset, Selection};
use super::keyring::Keyring;
use super::reader::Reader;
use super::record::{Record, SecretName};
use super::secrets::Secrets;
use super::writer::{ExistingSecret, Writer};
use crate::config::ConfigSource;
use crate::config::values::Variable;
use crate::store::database::Transaction;
use crate::store::sql::{Purpose, cells};
use anyhow::Context;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};
use toolbay_sandbox::folders::Template;

/// The owner of that data, as `2.sql` names it.
pub const FIRST_RELEASE: &str = "0.1.0";

/// Moves the files `secrets/TENANT/NAME` into the database, and deletes them.
pub(super) async fn take_in_secret_files(pool: &Dataset, keyring: &Keyring, claimant: &Claimant) -> anyhow::Result<()> {
    let folder = claimant.source.user_folders.secret_files();
    if !folder.is_dir() {
        return Ok(());
    }
    // The transaction also keeps other processes from doing the same.
    let mut transaction = pool.database.begin(Purpose::Change).await?;
    let mut files = Vec::new();
    for tenant_folder in std::fs::read_dir(&folder).into_iter().flatten() {
        let tenant_folder = tenant_folder?.path();
        let Some(tenant) = tenant_of(&tenant_folder, claimant) else { continue };
        for file in std::fs::read_dir(&tenant_folder).into_iter().flatten() {
            let file = file?;
            let Ok(Variable(name)) = file.file_name().to_string_lossy().parse() else { continue };
            let file = file.path();
            let value = match std::fs::read(&file) {
                // Another process has moved it already.
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
                value => value.with_context(|| format!("cannot read the secret in {}", file.display()))?,
            };
            let name = SecretName { tenant: tenant.clone(), name, subject: String::new() };
            let row = Secrets { dataset: pool, keyring }.row(&name, &keyring.machine_key()?, &value);
            let replace = "ON CONFLICT (owner, tenant, name, subject, key_id) DO UPDATE SET sealed = excluded.sealed";
            transaction.insert("toolbay.secrets", vec![row], replace).await?;
            files.push(file);
        }
    }
    transaction.commit().await?;
    // What cannot be deleted is only taken in again.
    for file in files {
        let _ = std::fs::remove_file(&file);
        let _ = file.parent().map(std::fs::remove_dir);
    }
    let _ = std::fs::remove_dir(folder);
    Ok(())
}

/// A long name is escaped to a digest, so its folder waits for a config that has the tenant.
fn tenant_of(folder: &Path, claimant: &Claimant) -> Option<String> {
    let escaped = folder.file_name()?.to_str()?;
    let decoded = percent_encoding::percent_decode_str(escaped).decode_utf8_lossy().into_owned();
    let configured = claimant.config.tenants.iter().flat_map(|tenants| tenants.rosters.keys());
    let mut candidates = std::iter::once(decoded).chain(configured.map(|name| name.to_string()));
    candidates.find(|name| Template::escape(name) == escaped)
}

/// The tenant and the plugin or secret that a record is part of.
fn item_of(record: &Record) -> Option<(String, String)> {
    match record {
        Record::Space(space) => Some((space.tenant.clone(), space.plugin.clone())),
        Record::Secret { of, .. } => Some((of.tenant.clone(), format!("secret {}", of.name))),
        _ => None,
    }
}

/// Copies the claimant's part into its new dataset, and commits `transaction`.
pub(super) async fn copy_own_part(
    mut transaction: Transaction,
    pool: &Dataset,
    own: &Dataset,
    claimant: &Claimant,
) -> anyhow::Result<()> {
    let since = transaction.query("SELECT since FROM owners WHERE name = $1", cells![FIRST_RELEASE]).await?.pop();
    let since = since.context("the file has lost its table of owners")?.integer()?;
    let upgrade = SystemTime::UNIX_EPOCH + Duration::from_millis(since as u64 + 1);
    let is_older = claimant.file().metadata().and_then(|file| file.modified()).is_ok_and(|time| time <= upgrade);
    let mut taken = BTreeSet::new();
    for mut row in transaction.query("SELECT tenant, item FROM taken", Vec::new()).await? {
        taken.insert((row.text()?, row.text()?));
    }
    let is_installed = claimant.plugin.as_ref().is_some_and(|plugin| is_installed(&claimant.source, &plugin.name));
    let is_its_own = |record: &Record| {
        let is_unclaimed = item_of(record).is_some_and(|item| !taken.contains(&item));
        // A config that has changed since the upgrade may be a new one, and a file may only have a plugin's name.
        let is_credible = match claimant.plugin {
            Some(_) => is_older && is_unclaimed && !is_installed,
            None => is_older || is_unclaimed,
        };
        is_credible && claimant.may_have_stored(record)
    };

    let mut reader = Reader::open(pool, &Selection::default()).await?;
    reader.retain(is_its_own);
    let items: BTreeSet<_> = reader.heads().filter_map(item_of).collect();
    let rows = items.into_iter().map(|(tenant, item)| cells![tenant, item]).collect();
    transaction.insert("taken", rows, "ON CONFLICT DO NOTHING").await?;
    let mut writer = Writer::within(transaction, own, &claimant.config, ExistingSecret::Keep);
    while let Some(record) = reader.next().await? {
        writer.put(record).await?;
    }
    reader.close().await?;
    writer.finish().await
}

/// Whether the default config has a plugin of this name. One that cannot be read might.
fn is_installed(source: &ConfigSource, plugin: &str) -> bool {
    let user_folders = &source.user_folders;
    let has_file = user_folders.plugins().join(format!("{plugin}.wasm")).exists();
    let default_config = ConfigSource::from_file(user_folders.clone(), user_folders.config_file()).load();
    has_file || default_config.map_or(true, |config| config.names(plugin))
}
