//! Says what an API that has moved to another host lacks there.

use super::hosts::ServiceHosts;
use crate::config::{ConfigSource, DEFAULT_TENANT};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::quote;

/// A new document or base URL moves no grant, so this gives the command that does. It is `None` if nothing is missing,
/// or if the plugin had no host before either.
pub fn advice_on_moved_host(config_source: &ConfigSource, plugin: &str, tenant: Option<&str>) -> Option<String> {
    let config = config_source.load().ok()?;
    let pin = config.pinned.get(plugin)?.pin.as_ref().ok()?;
    let grants = &config.settings(tenant.unwrap_or(DEFAULT_TENANT), plugin)?.grants;
    let hosts = ServiceHosts::of(&pin.source, Some(pin.openapi.as_deref()?), grants).ok()?;
    let host = hosts.main_host()?;
    let rule = host.parse().ok()?;
    let is_among = |granted: &[Rule]| granted.iter().any(|granted| granted.overlaps(&rule));

    let mut flags = Vec::new();
    if !is_among(&grants.network) {
        flags.push(format!("--network {}", quote(&host)));
    }
    if !grants.secrets.iter().any(|secret| is_among(&secret.hosts)) {
        flags.extend(
            grants.secrets.iter().map(|secret| format!("--secret {}", quote(&format!("{}@{host}", secret.name)))),
        );
    }
    if flags.is_empty() || grants.network.is_empty() {
        return None;
    }
    let caution = if hosts.withheld_main().is_some() { ", on this machine or a private network" } else { "" };
    let advice = config_source.remedy(tenant).around(plugin, &flags.join(" "));
    Some(format!(
        "The API is at {host}{caution}, and what {plugin} was granted for another host does not apply.\n{advice}"
    ))
}
