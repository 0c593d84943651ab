//! Adds one grant to a plugin's table, or takes one away.

use super::config_source::ConfigSource;
use super::parse_grant::{grantable_secret_name, variable_name};
use super::toml_tables::{add_to_list, child, dotted, remove_from_list, remove_key, set};
use super::values::Range;
use std::str::FromStr;
use toml_edit::{Array, InlineTable, Item, TableLike, Value};
use toolbay_sandbox::{Grant, SecretGrant};

const READ: &str = "read";
const WRITE: &str = "write";
const NETWORK: &str = "network";
const PRIVATE_NETWORK: &str = "private-network";
const CLIENT: &str = "client";
const STORAGE: &str = "storage";
const ENV: &str = "env";
const SECRETS: &str = "secrets";
const HOSTS: &str = "hosts";
const REVEAL: &str = "reveal";

pub(super) const FOLDER_LISTS: [&str; 2] = [READ, WRITE];

/// Whether other tenants, or the operator, may have the folders that are being granted.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Private,
    Shared,
}

/// Which of a plugin's tables is being edited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TableOwner {
    /// The table is `[plugins.NAME]`.
    Plugin,
    /// The table is a tenant's, and inherits what it leaves out from `[plugins.NAME]`.
    Tenant,
}

/// The keys that lead from a plugin's table to the list that `grant` is an item of, if it is one.
pub(super) fn list_keys(grant: &Grant) -> Option<Vec<&str>> {
    match grant {
        Grant::Read(_) => Some(vec![READ]),
        Grant::Write(_) => Some(vec![WRITE]),
        Grant::Network(_) => Some(vec![NETWORK]),
        Grant::PrivateNetwork(_) => Some(vec![PRIVATE_NETWORK]),
        Grant::Client(_) => Some(vec![CLIENT]),
        Grant::Secret(secret) if !secret.hosts.is_empty() => Some(vec![SECRETS, &secret.name, HOSTS]),
        Grant::Secret(_) | Grant::Storage(_) | Grant::Env { .. } => None,
    }
}

/// Adding what the table has already, in any spelling, changes nothing.
pub(super) fn add(plugin: &mut dyn TableLike, grant: &Grant, config_source: &ConfigSource) -> anyhow::Result<()> {
    let is_folder = |item: &Value, wanted: &str| names_folder(item, wanted, config_source);
    match grant {
        Grant::Read(path) => add_to_list(plugin, READ, path, |item| is_folder(item, path))?,
        Grant::Write(path) => add_to_list(plugin, WRITE, path, |item| is_folder(item, path))?,
        Grant::Network(rule) => add_to_list(plugin, NETWORK, &rule.text, |item| means(item, &rule.value))?,
        Grant::PrivateNetwork(range) => {
            add_to_list(plugin, PRIVATE_NETWORK, &range.text, |item| means(item, &Range(range.value)))?;
        }
        Grant::Client(feature) => add_to_list(plugin, CLIENT, feature.name(), |item| means(item, feature))?,
        Grant::Storage(None) => {
            plugin.entry(STORAGE).or_insert(Grant::default_storage_quota().text.into());
        }
        Grant::Storage(Some(quota)) => match plugin.get_mut(STORAGE).and_then(Item::as_table_like_mut) {
            Some(storage) => set(storage, "size", &quota.text),
            None => set(plugin, STORAGE, &quota.text),
        },
        Grant::Env { name, value } => {
            let name = variable_name(name)?;
            set(child(plugin, ENV, dotted())?, &name.0, value);
        }
        Grant::Secret(secret) => add_secret(plugin, secret)?,
    }
    Ok(())
}

/// Links are not followed, because a plugin sees a folder only under the names that it was granted.
fn names_folder(item: &Value, wanted: &str, config_source: &ConfigSource) -> bool {
    folder_path(item).is_some_and(|path| config_source.absolute(path) == config_source.absolute(wanted))
}

/// It changes nothing unless `grant` is a folder that the table has.
pub(super) fn mark_shared(plugin: &mut dyn TableLike, grant: &Grant, config_source: &ConfigSource) {
    let (key, path) = match grant {
        Grant::Read(path) => (READ, path),
        Grant::Write(path) => (WRITE, path),
        _ => return,
    };
    let Some(folders) = plugin.get_mut(key).and_then(Item::as_array_mut) else { return };
    for folder in folders.iter_mut().filter(|folder| names_folder(folder, path, config_source)) {
        let mut table = match folder.as_inline_table() {
            Some(table) => table.clone(),
            None => InlineTable::from_iter([("path", folder.clone())]),
        };
        table.insert("shared", true.into());
        table.fmt();
        *table.decor_mut() = folder.decor().clone();
        *folder = table.into();
    }
}

fn add_secret(plugin: &mut dyn TableLike, granted: &SecretGrant) -> anyhow::Result<()> {
    let name = grantable_secret_name(granted)?;
    let secrets = child(plugin, SECRETS, dotted())?;
    let secret = child(secrets, &name.0, InlineTable::new())?;
    if let Some(variable) = &granted.variable {
        set(secret, ENV, variable);
    }
    for host in &granted.hosts {
        add_to_list(secret, HOSTS, &host.text, |item| means(item, &host.value))?;
    }
    for place in &granted.places {
        add_to_list(secret, "in", &place.text, |item| means(item, &place.value))?;
    }
    if granted.reveal {
        secret.insert(REVEAL, true.into());
    }
    Ok(())
}

/// Returns whether the table had the grant. The comments of a key that goes are added to `orphans`.
pub(super) fn remove(
    plugin: &mut dyn TableLike,
    owner: TableOwner,
    grant: &Grant,
    config_source: &ConfigSource,
    orphans: &mut String,
) -> bool {
    // Links are followed, so that a folder is revoked under all of its names.
    let real = |path: &str| config_source.user_folders.real(path, config_source.base_folder());
    let is_folder = |item: &Value, wanted: &str| folder_path(item).is_some_and(|path| real(path) == real(wanted));
    match grant {
        Grant::Read(path) => remove_from_list(plugin, READ, |item| is_folder(item, path)),
        Grant::Write(path) => remove_from_list(plugin, WRITE, |item| is_folder(item, path)),
        Grant::Network(rule) => remove_from_list(plugin, NETWORK, |item| means(item, &rule.value)),
        Grant::PrivateNetwork(range) => {
            remove_from_list(plugin, PRIVATE_NETWORK, |item| means(item, &Range(range.value)))
        }
        Grant::Client(feature) => remove_from_list(plugin, CLIENT, |item| means(item, feature)),
        Grant::Storage(_) => remove_key(plugin, STORAGE, orphans),
        Grant::Env { name, .. } => match plugin.get_mut(ENV).and_then(Item::as_table_like_mut) {
            Some(env) => remove_key(env, name, orphans),
            None => false,
        },
        Grant::Secret(secret) => remove_secret(plugin, owner, secret, orphans),
    }
}

fn remove_secret(plugin: &mut dyn TableLike, owner: TableOwner, revoked: &SecretGrant, orphans: &mut String) -> bool {
    let Some(secrets) = plugin.get_mut(SECRETS).and_then(Item::as_table_like_mut) else { return false };
    let Some(secret) = secrets.get_mut(&revoked.name).and_then(Item::as_table_like_mut) else { return false };
    if revoked.hosts.is_empty() {
        return remove_key(secrets, &revoked.name, orphans);
    }
    for host in &revoked.hosts {
        if !remove_from_list(secret, HOSTS, |item| means(item, &host.value)) {
            return false;
        }
    }
    let is_revealed = secret.get(REVEAL).and_then(Item::as_bool) == Some(true);
    let has_no_hosts = secret.get(HOSTS).and_then(Item::as_array).is_some_and(Array::is_empty);
    // A tenant keeps its empty entry, because without one it would inherit the plugin's again.
    if has_no_hosts && !is_revealed && owner == TableOwner::Plugin {
        remove_key(secrets, &revoked.name, orphans);
    }
    true
}

/// Whether a list's item is some spelling of `wanted`.
fn means<T: FromStr + PartialEq>(item: &Value, wanted: &T) -> bool {
    let Some(text) = item.as_str() else { return false };
    text.parse::<T>().is_ok_and(|value| value == *wanted)
}

/// A folder is written as its path, or as a table that has a `path`.
pub(super) fn folder_path(item: &Value) -> Option<&str> {
    match item.as_inline_table() {
        Some(table) => table.get("path")?.as_str(),
        None => item.as_str(),
    }
}
