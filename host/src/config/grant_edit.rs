//! Adds one grant to a plugin's table, or takes one away.

use super::config_source::ConfigSource;
use super::file::Setting;
use super::parse_grant::variable_name;
use super::secret_edit::{self, TableOwner};
use super::toml_tables::{add_to_list, child, dotted, means, remove_from_list, remove_key, set, set_value};
use super::values::Range;
use toml_edit::{InlineTable, Item, TableLike, Value};
use toolbay_sandbox::Grant;

const READ: &str = "read";
const WRITE: &str = "write";
const NETWORK: &str = "network";
const PRIVATE_NETWORK: &str = "private-network";
const CLIENT: &str = "client";
const STORAGE: &str = "storage";
const ENV: &str = "env";

pub(super) const FOLDER_LISTS: [&str; 2] = [READ, WRITE];

/// Whether other tenants, or the operator, may have the folders that are being granted.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Private,
    Shared,
}

/// The keys that lead from a plugin's table to each list that `grant` has items of, and to a secret's `reveal`.
pub(super) fn list_keys(grant: &Grant) -> Vec<Vec<&str>> {
    let list = match grant {
        Grant::Read(_) => READ,
        Grant::Write(_) => WRITE,
        Grant::Network(_) => NETWORK,
        Grant::PrivateNetwork(_) => PRIVATE_NETWORK,
        Grant::Client(_) => CLIENT,
        Grant::Secret(secret) => return secret_edit::changed_keys(secret),
        Grant::Storage(_) | Grant::Env { .. } => return Vec::new(),
    };
    vec![vec![list]]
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
            let env = child(plugin, ENV, dotted())?;
            if Setting::from_grant(value).is_literal {
                set(env, &name.0, value);
            } else {
                let mut table = InlineTable::new();
                set(&mut table, "template", value);
                set_value(env, &name.0, table.into());
            }
        }
        Grant::Secret(secret) => secret_edit::add(plugin, secret)?,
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
        Grant::Secret(secret) => secret_edit::remove(plugin, owner, secret, orphans),
    }
}

/// A folder is written as its path, or as a table that has a `path`.
pub(super) fn folder_path(item: &Value) -> Option<&str> {
    match item.as_inline_table() {
        Some(table) => table.get("path")?.as_str(),
        None => item.as_str(),
    }
}
