//! Gives the grants of a command line the form that a plugin's table has, so that both get the same checks.

use super::file::{Folder, Plugin, Setting, Storage};
use super::parse_grant::{grantable_secret_name, variable_name};
use super::values::{Range, Short, Size, Text};
use toolbay_sandbox::secrets::Place;
use toolbay_sandbox::{Grant, SecretGrant, StorageScope};

pub(super) fn plugin_table(grants: &[Grant]) -> anyhow::Result<Plugin> {
    let mut plugin = Plugin::default();
    for grant in grants {
        match grant {
            Grant::Read(path) => add_once(&mut plugin.read, folder(path)),
            Grant::Write(path) => add_once(&mut plugin.write, folder(path)),
            Grant::Network(rule) => add_once(&mut plugin.network, Text(rule.value.clone())),
            Grant::PrivateNetwork(range) => add_once(&mut plugin.private_network, Text(Range(range.value))),
            Grant::Client(feature) => add_once(&mut plugin.client, Text(*feature)),
            Grant::Storage(Some(quota)) => plugin.storage = Some(storage(quota.value)),
            Grant::Storage(None) => {
                plugin.storage.get_or_insert(storage(Grant::default_storage_quota().value));
            }
            Grant::Env { name, value } => {
                *plugin.env.get_or_add(variable_name(name)?) = Short(Setting::from_grant(value))
            }
            Grant::Secret(secret) => add_secret(&mut plugin, secret)?,
        }
    }
    // A table that is read from a file has its keys in order too.
    plugin.env.0.sort_by_key(|(name, _)| name.0.clone());
    plugin.secrets.0.sort_by_key(|(name, _)| name.0.clone());
    Ok(plugin)
}

fn folder(path: &str) -> Short<Folder> {
    Short(Folder { path: path.into(), at: None, shared: false })
}

fn storage(quota: u64) -> Short<Storage> {
    Short(Storage { size: Text(Size(quota)), per: StorageScope::default() })
}

fn add_secret(plugin: &mut Plugin, granted: &SecretGrant) -> anyhow::Result<()> {
    let is_held = plugin.secrets.get(&variable_name(&granted.name)?).is_some();
    let Short(secret) = plugin.secrets.get_or_add(grantable_secret_name(granted, is_held)?);
    if is_held && !granted.places.is_empty() {
        secret.places.get_or_insert_with(|| vec![Text(Place::default())]);
    }
    if let Some(variable) = &granted.variable {
        secret.env = Some(Text(variable_name(variable)?));
    }
    for host in &granted.hosts {
        add_once(&mut secret.hosts, Text(host.value.clone()));
    }
    for place in &granted.places {
        add_once(&mut secret.places, Text(place.value.clone()));
    }
    if granted.reveal {
        secret.reveal = Some(true);
    }
    Ok(())
}

fn add_once<T: PartialEq>(list: &mut Option<Vec<T>>, item: T) {
    let list = list.get_or_insert_default();
    if !list.contains(&item) {
        list.push(item);
    }
}
