//! `toolbay check`

use super::terminal::{emit, show};
use super::{Global, grant, list};
use crate::catalog::Catalog;
use crate::config::values::Size;
use crate::config::{DEFAULT_TENANT, Settings, TEMPLATE};
use crate::server::Access;
use serde_json::json;
use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use toolbay_protocol::{List, quirks};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::{Grant, Needs, SecretGrant, Spelled};

#[derive(clap::Args)]
pub struct Check {
    /// A .wasm file or a folder of them. Without --config, only these are checked
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tenant: super::ForTenant,
    #[command(flatten)]
    grants: grant::Flags,
}

impl Check {
    /// Exits with 1 if there is a problem. What only some clients reject is a warning.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let catalog = Catalog::open(global.config_source(&self.paths, &self.grants)?)?;
        let snapshot = catalog.snapshot();
        let tenants: Vec<_> = match (self.tenant.given(), &snapshot.config.tenants) {
            (None, Some(tenants)) if !tenants.rosters.is_empty() => {
                tenants.rosters.keys().map(|name| &**name).collect()
            }
            (given, _) => vec![given.unwrap_or(DEFAULT_TENANT)],
        };
        let (mut problems, mut warnings, mut plugins, mut tools) =
            (Vec::new(), Vec::new(), HashSet::new(), HashSet::new());
        for tenant in tenants {
            let view = Access::local(&catalog, tenant)?.tenant.view();
            problems.extend(list::problems(&snapshot, &view).await);
            for plugin in view.plugins() {
                plugins.insert(plugin.name.clone());
                if let Ok(code) = plugin.code().await {
                    let needs = code.manifest.clone().unwrap_or_default().needs;
                    problems.extend(unmet(&plugin.name, tenant, &needs, &plugin.settings, &plugin.remedy));
                }
            }
            let lists = view.lists(None).await;
            let listed: Vec<_> = lists.items(List::Tools).collect();
            warnings.extend(quirks::rejections(&listed));
            tools.extend(listed.iter().map(|tool| tool["name"].to_string()));
        }
        for found in [&mut problems, &mut warnings] {
            let mut seen = HashSet::new();
            found.retain(|each| seen.insert(each.clone()));
        }

        if self.json {
            emit(&format!("{:#}", json!({"problems": problems, "warnings": warnings})))?;
        } else {
            problems.iter().try_for_each(|problem| show(&format!("problem: {}", problem.replace('\n', "\n  "))))?;
            warnings.iter().try_for_each(|warning| show(&format!("warning: {warning}")))?;
            show(&format!(
                "plugins: {}, tools: {}, problems: {}, warnings: {}",
                plugins.len(),
                tools.len(),
                problems.len(),
                warnings.len()
            ))?;
        }
        Ok(ExitCode::from(u8::from(!problems.is_empty())))
    }
}

/// The needs that have no grant.
pub fn missing(needs: &Needs, settings: &Settings) -> Needs {
    let mut needs = needs.clone();
    // A plugin that can use either kind of folder works with one of them.
    if settings.grants.folders.iter().any(|folder| folder.write || needs.read.is_some()) {
        (needs.read, needs.write) = (None, None);
    }
    // A wildcard asks for whichever such hosts the operator chooses.
    let is_met = |need: &str| {
        need.parse::<Rule>().is_ok_and(|need| settings.grants.network.iter().any(|has| has.overlaps(&need)))
    };
    needs.network.retain(|need| !is_met(need));
    needs.storage.take_if(|_| settings.grants.storage.is_some());
    needs.client.retain(|need| settings.grants.client.iter().all(|topic| topic.name() != need));
    needs.env.retain(|need, _| settings.grants.env.iter().all(|(name, _)| name != need));
    needs.secrets.retain(|need, _| settings.grants.secrets.iter().all(|secret| secret.name != *need));
    needs
}

/// The declared needs that have no grant, and the grants that cannot be used.
pub fn unmet(
    plugin: &str,
    tenant: &str,
    needs: &Needs,
    settings: &Settings,
    remedy: &toolbay_sandbox::Remedy,
) -> Vec<String> {
    let missing = wanted_grants(missing(needs, settings)).into_iter().map(|wanted| match wanted {
        Ok(grant) => {
            let advice = remedy.with(plugin, &grant);
            format!("{plugin} asks for {} {}, and has no such grant\n{advice}", grant.flag(), grant.flag_value())
        }
        Err(why) => format!("{plugin} asks for something that cannot be granted: {why}"),
    });
    let secrets = settings
        .grants
        .secrets
        .iter()
        .filter(|_| tenant != TEMPLATE)
        .filter_map(|secret| secret.read(tenant, None).err())
        .map(|why| format!("{plugin}: {why}"));
    let hosts = settings.grants.secrets.iter().flat_map(|secret| secret.hosts.iter().map(|host| (&secret.name, host)));
    let unreachable =
        hosts.filter(|(_, host)| !settings.grants.network.iter().any(|has| has.overlaps(host))).map(|(name, host)| {
            format!(
                "{plugin} has the secret {name} for {host}, and may not connect there\n{}",
                remedy.with(plugin, &Grant::Network(Spelled::usual(host.clone())))
            )
        });
    let folders = settings.grants.folders.iter().map(|folder| folder.path.fixed_part()).filter(|path| !path.is_dir());
    missing
        .chain(secrets)
        .chain(unreachable)
        .chain(folders.map(|path| format!("{plugin}: the granted folder {path:?} does not exist")))
        .collect()
}

/// The grant that would meet each need, with a placeholder for what only the operator knows.
fn wanted_grants(needs: Needs) -> Vec<Result<Grant, String>> {
    let mut wanted = Vec::new();
    if needs.read.is_some() {
        wanted.push(Ok(Grant::Read("DIR".into())));
    } else if needs.write.is_some() {
        wanted.push(Ok(Grant::Write("DIR".into())));
    }
    for host in needs.network {
        wanted.push(host.parse().map(Grant::Network));
    }
    if let Some(size) = needs.storage {
        wanted.push(size.parse::<Spelled<Size>>().map(|size| Grant::Storage(Some(size.map(|size| size.0)))));
    }
    for feature in needs.client {
        wanted.push(feature.parse().map(Grant::Client));
    }
    for name in needs.env.into_keys() {
        wanted.push(Ok(Grant::Env { name, value: "VALUE".into() }));
    }
    for (name, need) in needs.secrets {
        let hosts: Result<_, _> = need.hosts.iter().map(|host| host.parse()).collect();
        wanted.push(hosts.map(|hosts| Grant::Secret(SecretGrant { name, hosts, ..SecretGrant::default() })));
    }
    wanted
}
