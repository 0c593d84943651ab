//! Adds the hosts, places and `reveal` of a secret to a plugin's table, or takes them away.

use super::parse_grant::grantable_secret_name;
use super::toml_tables::{add_to_list, child, dotted, means, remove_from_list, remove_key, set, set_value};
use toml_edit::{Array, InlineTable, Item, TableLike};
use toolbay_sandbox::SecretGrant;
use toolbay_sandbox::secrets::Place;

pub(super) const SECRETS: &str = "secrets";
const HOSTS: &str = "hosts";
const PLACES: &str = "in";
const REVEAL: &str = "reveal";

/// Which of a plugin's tables is being edited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TableOwner {
    /// The table is `[plugins.NAME]`.
    Plugin,
    /// The table is a tenant's, and inherits what it leaves out from `[plugins.NAME]`.
    Tenant,
}

/// The keys that lead from a plugin's table to each value of the secret that granting or revoking may change.
pub(super) fn changed_keys(secret: &SecretGrant) -> Vec<Vec<&str>> {
    let mut keys = Vec::new();
    if !secret.hosts.is_empty() || secret.reveal {
        keys.push(HOSTS);
    }
    if !secret.places.is_empty() {
        keys.push(PLACES);
    }
    if secret.reveal {
        keys.push(REVEAL);
    }
    keys.into_iter().map(|key| vec![SECRETS, &secret.name, key]).collect()
}

/// A secret with no `in` has the default place. Call this before its places are edited, so that it keeps that one.
pub(super) fn write_default_place(plugin: &mut dyn TableLike, name: &str) -> anyhow::Result<()> {
    let secret = child(child(plugin, SECRETS, dotted())?, name, InlineTable::new())?;
    if !secret.contains_key(PLACES) {
        add_to_list(secret, PLACES, &Place::default().to_string(), |_| false)?;
    }
    Ok(())
}

pub(super) fn add(plugin: &mut dyn TableLike, granted: &SecretGrant) -> anyhow::Result<()> {
    let secrets = child(plugin, SECRETS, dotted())?;
    let name = grantable_secret_name(granted, secrets.contains_key(&granted.name))?;
    let secret = child(secrets, &name.0, InlineTable::new())?;
    if let Some(variable) = &granted.variable {
        set(secret, "env", variable);
    }
    if let Some(stored) = &granted.stored {
        set(secret, "stored", stored);
    }
    for host in &granted.hosts {
        add_to_list(secret, HOSTS, &host.text, |item| means(item, &host.value))?;
    }
    for place in &granted.places {
        add_to_list(secret, PLACES, &place.text, |item| means(item, &place.value))?;
    }
    if granted.reveal {
        set_value(secret, REVEAL, true.into());
    }
    tidy(secrets, &name.0);
    Ok(())
}

/// Returns whether the table had all of it. A grant that names places or `reveal` leaves the hosts as they are.
pub(super) fn remove(
    plugin: &mut dyn TableLike,
    owner: TableOwner,
    revoked: &SecretGrant,
    orphans: &mut String,
) -> bool {
    let Some(secrets) = plugin.get_mut(SECRETS).and_then(Item::as_table_like_mut) else { return false };
    let Some(secret) = secrets.get_mut(&revoked.name).and_then(Item::as_table_like_mut) else { return false };
    let was_granted = if revoked.has_terms() {
        remove_terms(secret, owner, revoked, orphans)
    } else if revoked.hosts.is_empty() {
        return remove_key(secrets, &revoked.name, orphans);
    } else {
        revoked.hosts.iter().all(|host| remove_from_list(secret, HOSTS, |item| means(item, &host.value)))
    };
    let has_no_hosts = secret.get(HOSTS).and_then(Item::as_array).is_some_and(Array::is_empty);
    // A tenant keeps its empty entry, because without one it would inherit the plugin's again.
    if was_granted && has_no_hosts && !is_revealed(secret) && owner == TableOwner::Plugin {
        remove_key(secrets, &revoked.name, orphans);
    }
    tidy(secrets, &revoked.name);
    was_granted
}

fn remove_terms(secret: &mut dyn TableLike, owner: TableOwner, revoked: &SecretGrant, orphans: &mut String) -> bool {
    if revoked.reveal {
        if !is_revealed(secret) {
            return false;
        }
        match owner {
            TableOwner::Plugin => drop(remove_key(secret, REVEAL, orphans)),
            TableOwner::Tenant => set_value(secret, REVEAL, false.into()),
        }
        // Only a revealed secret may leave its hosts out.
        secret.entry(HOSTS).or_insert(Array::new().into());
    }
    revoked.places.iter().all(|place| remove_from_list(secret, PLACES, |item| means(item, &place.value)))
}

fn is_revealed(secret: &dyn TableLike) -> bool {
    secret.get(REVEAL).and_then(Item::as_bool) == Some(true)
}

/// The last value in braces owns the space before the closing one, which would stay before a new comma.
pub(super) fn tidy(secrets: &mut dyn TableLike, name: &str) {
    if let Some(secret) = secrets.get_mut(name).and_then(Item::as_inline_table_mut)
        && !secret.is_dotted()
        && !secret.to_string().contains('\n')
    {
        secret.fmt();
    }
}
