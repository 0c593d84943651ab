//! What a plugin can still reach after a grant has been revoked.

use crate::config::{Config, DEFAULT_TENANT, TEMPLATE, UserFolders};
use toolbay_sandbox::folders::Folder;
use toolbay_sandbox::{Grant, Grants, SecretGrant, Spelled};

/// A grant that remains, and reaches some or all of what a revoked one did.
#[derive(Debug, PartialEq)]
pub struct RevokeWarning {
    pub tenant: String,
    pub remaining: Grant,
}

/// With no `tenant` the change was to `[plugins.NAME]`. That, like a change to the template, may leave any tenant with
/// a copy of the grant.
pub(super) fn revoke_warnings(
    config: &Config,
    user_folders: &UserFolders,
    plugin: &str,
    tenant: Option<&str>,
    revoked: &Grant,
) -> Vec<RevokeWarning> {
    let mut tenants = vec![tenant.unwrap_or(DEFAULT_TENANT)];
    if matches!(tenant, None | Some(TEMPLATE))
        && let Some(hosted) = &config.tenants
    {
        let names = hosted.rosters.keys().map(|name| &**name);
        tenants.extend(names.filter(|name| Some(*name) != tenant));
    }
    let mut warnings = Vec::new();
    for tenant in tenants {
        let Some(settings) = config.settings(tenant, plugin) else { continue };
        for remaining in overlapping(revoked, &settings.grants, user_folders) {
            warnings.push(RevokeWarning { tenant: tenant.into(), remaining });
        }
    }
    warnings
}

/// The tenants whose tables give them the plugin.
pub(super) fn tenants_with_plugin(config: &Config, plugin: &str) -> Vec<String> {
    let rosters = config.tenants.iter().flat_map(|hosted| &hosted.rosters);
    rosters.filter(|(_, roster)| roster.plugins.contains_key(plugin)).map(|(name, _)| name.to_string()).collect()
}

/// The grants among `held` that give access to what `revoked` did.
fn overlapping(revoked: &Grant, held: &Grants, user_folders: &UserFolders) -> Vec<Grant> {
    let is_still_held = match revoked {
        Grant::Read(path) => return overlapping_folders(path, held.folders.iter(), user_folders),
        Grant::Write(path) => {
            let writable = held.folders.iter().filter(|folder| folder.write);
            return overlapping_folders(path, writable, user_folders);
        }
        Grant::Network(revoked_rule) => {
            let rules = held.network.iter().filter(|rule| rule.overlaps(&revoked_rule.value));
            return rules.map(|rule| Grant::Network(Spelled::usual(rule.clone()))).collect();
        }
        Grant::PrivateNetwork(range) => held.private_network.contains(&range.value),
        Grant::Client(feature) => held.client.contains(feature),
        Grant::Storage(_) => held.storage.is_some(),
        Grant::Env { name, .. } => held.env.iter().any(|(held_name, _)| held_name == name),
        Grant::Secret(secret) if secret.has_terms() && is_revealed(held, &secret.name) => {
            return vec![Grant::reveal(&secret.name)];
        }
        Grant::Secret(secret) => holds_secret(held, secret),
    };
    if is_still_held { vec![revoked.clone()] } else { Vec::new() }
}

/// The grants of those `folders` that contain `path` or are inside it.
fn overlapping_folders<'a>(
    path: &str,
    folders: impl Iterator<Item = &'a Folder>,
    user_folders: &UserFolders,
) -> Vec<Grant> {
    let revoked_path = user_folders.real(path, &user_folders.home);
    let mut grants = Vec::new();
    for folder in folders {
        let held_path = user_folders.real(folder.path.as_path(), &user_folders.home);
        if revoked_path.starts_with(&held_path) || held_path.starts_with(&revoked_path) {
            let spelling = folder.path.as_path().display().to_string();
            grants.push(if folder.write { Grant::Write(spelling) } else { Grant::Read(spelling) });
        }
    }
    grants
}

/// A plugin that has a secret's value can put it in any place.
fn is_revealed(held: &Grants, name: &str) -> bool {
    held.secrets.iter().any(|secret| secret.name == name && secret.reveal)
}

fn holds_secret(held: &Grants, revoked: &SecretGrant) -> bool {
    let Some(secret) = held.secrets.iter().find(|secret| secret.name == revoked.name) else { return false };
    if revoked.has_terms() {
        return revoked.places.iter().any(|place| secret.allows(&place.value));
    }
    if revoked.hosts.is_empty() {
        return true;
    }
    revoked.hosts.iter().any(|host| secret.hosts.iter().any(|held_host| held_host.overlaps(&host.value)))
}
