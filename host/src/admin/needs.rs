//! Compares what a plugin asks for with what it is granted.

use crate::config::parse_grant::{self, InvalidGrant};
use crate::config::{Settings, TEMPLATE};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::storage::Backend;
use toolbay_sandbox::{Grant, Grants, Needs, Remedy, Spelled};

/// The needs that have no grant.
pub fn missing(needs: &Needs, settings: &Settings) -> Needs {
    let grants = &settings.grants;
    let mut missing = needs.clone();
    // A plugin that can use either kind of folder works with one of them.
    if grants.folders.iter().any(|folder| folder.write || needs.read.is_some()) {
        missing.read = None;
        missing.write = None;
    }
    let is_met = |needed: Rule| grants.network.iter().any(|granted| granted.meets_need(&needed));
    missing.network.retain(|host| !host.parse().is_ok_and(is_met));
    if grants.storage.is_some() {
        missing.storage = None;
    }
    missing.client.retain(|needed| grants.client.iter().all(|feature| feature.name() != needed));
    missing.env.retain(|needed, _| grants.env.iter().all(|(name, _)| name != needed));
    missing.secrets.retain(|needed, _| grants.secrets.iter().all(|secret| secret.name != *needed));
    missing
}

/// Describes each need that has no grant, and each grant that cannot be used.
pub fn unmet(plugin: &str, needs: &Needs, settings: &Settings, remedy: &Remedy) -> Vec<String> {
    let grants = &settings.grants;
    let mut problems = Vec::new();
    for wanted in wanted_grants(missing(needs, settings)) {
        problems.push(match wanted {
            Ok(grant) => {
                let advice = remedy.with(plugin, &grant);
                format!("{plugin} asks for {} {}, and has no such grant\n{advice}", grant.flag(), grant.flag_value())
            }
            Err(why) => format!("{plugin} asks for something that cannot be granted: {why}"),
        });
    }
    for secret in &grants.secrets {
        for host in &secret.hosts {
            if !may_connect(grants, host) {
                let name = &secret.name;
                let advice = remedy.with(plugin, &Grant::Network(Spelled::usual(host.clone())));
                problems
                    .push(format!("{plugin} has the secret {name} for {host}, and may not connect there\n{advice}"));
            }
        }
    }
    for folder in &grants.folders {
        let path = folder.path.fixed_part();
        if !path.is_dir() {
            problems.push(format!("{plugin}: the granted folder {path:?} does not exist"));
        }
    }
    problems
}

/// Describes each granted secret that has no value for the tenant.
pub async fn unreadable_secrets(plugin: &str, tenant: &str, settings: &Settings, backend: &dyn Backend) -> Vec<String> {
    let mut problems = Vec::new();
    // The template stands for many tenants, each with values of its own.
    if tenant != TEMPLATE {
        for secret in &settings.grants.secrets {
            if let Err(why) = secret.check(backend, tenant).await {
                problems.push(format!("{plugin}: {why}"));
            }
        }
    }
    problems
}

fn may_connect(grants: &Grants, hosts: &Rule) -> bool {
    grants.network.iter().any(|granted| granted.overlaps(hosts))
}

/// The grant that would meet each need, with a placeholder for what only the operator knows.
fn wanted_grants(needs: Needs) -> Vec<Result<Grant, InvalidGrant>> {
    let mut wanted = Vec::new();
    if needs.read.is_some() {
        wanted.push(Ok(Grant::Read("DIR".into())));
    } else if needs.write.is_some() {
        wanted.push(Ok(Grant::Write("DIR".into())));
    }
    for host in &needs.network {
        wanted.push(parse_grant::network(host));
    }
    if let Some(size) = &needs.storage {
        wanted.push(parse_grant::storage(size));
    }
    for feature in &needs.client {
        wanted.push(parse_grant::client(feature));
    }
    for name in needs.env.into_keys() {
        wanted.push(Ok(Grant::Env { name, value: "VALUE".into() }));
    }
    for (name, need) in &needs.secrets {
        wanted.push(parse_grant::declared_secret(name, need));
    }
    wanted
}
