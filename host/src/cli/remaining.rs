//! What a plugin can still reach after a grant has been revoked.

use super::terminal::note;
use crate::config::grant::Grant;
use crate::config::values::Range;
use crate::config::{Config, DEFAULT_TENANT, Settings, UserFolders};

const MAX_WARNINGS: usize = 20;

/// With no `tenant` the change was to [plugins.NAME], which may leave any tenant with a copy of the grant.
pub fn warn(config: &Config, user_folders: &UserFolders, plugin: &str, tenant: Option<&str>, revoked: &Grant) {
    let others = config.tenants.iter().flat_map(|tenants| tenants.rosters.keys()).filter(|_| tenant.is_none());
    let holders = [tenant.unwrap_or(DEFAULT_TENANT)].into_iter().chain(others.map(|name| &**name));
    let kept = holders.flat_map(|holder| {
        let grants = config.settings(holder, plugin).map_or(Vec::new(), |has| overlapping(revoked, has, user_folders));
        grants.into_iter().map(move |grant| (holder, grant))
    });
    for (holder, grant) in kept.take(MAX_WARNINGS) {
        let whose = if holder == DEFAULT_TENANT { String::new() } else { format!(" of {holder}") };
        note(&format!("warning: {plugin}{whose} still has {grant}, which reaches some or all of that"));
    }
}

/// The grants among `settings` that give access to what `grant` would.
fn overlapping(grant: &Grant, settings: &Settings, user_folders: &UserFolders) -> Vec<String> {
    match grant {
        Grant::Item(list @ ("read" | "write"), path) => {
            let path = user_folders.real(path, &user_folders.home);
            let others =
                settings.grants.folders.iter().filter(|folder| folder.write || *list == "read").filter(|folder| {
                    let other = user_folders.real(folder.path.as_path(), &user_folders.home);
                    path.starts_with(&other) || other.starts_with(&path)
                });
            let verb = |write| if write { "write" } else { "read" };
            others.map(|folder| format!("{} {}", verb(folder.write), folder.path.as_path().display())).collect()
        }
        Grant::Item("network", host) => {
            let others =
                settings.grants.network.iter().filter(|rule| host.parse().is_ok_and(|host| rule.overlaps(&host)));
            others.map(|rule| format!("network {rule}")).collect()
        }
        _ => {
            let has = match grant {
                Grant::Item("client", topic) => settings.grants.client.iter().any(|has| has.name() == topic),
                Grant::Item(_, range) => {
                    range.parse().is_ok_and(|Range(range)| settings.grants.private_network.contains(&range))
                }
                Grant::Storage(_) => settings.grants.storage.is_some(),
                Grant::Env(name, _) => settings.grants.env.iter().any(|(has, _)| has == name),
                Grant::Secret { name, host, .. } => {
                    settings.grants.secrets.iter().filter(|has| has.name == *name).any(|has| {
                        host.as_ref().is_none_or(|host| {
                            host.parse().is_ok_and(|host| has.hosts.iter().any(|has| has.overlaps(&host)))
                        })
                    })
                }
                Grant::Declared(..) => false,
            };
            Vec::from_iter(has.then(|| grant.to_string()))
        }
    }
}
