//! Keeps a host that has no tenants, and so asks for no key, from serving other machines unawares.

use super::tls;
use crate::config::Config;
use anyhow::{bail, ensure};
use http::{HeaderMap, HeaderName};
use std::net::SocketAddr;

const ADD_A_TENANT: &str = "to add one, run: toolbay key add TENANT SUBJECT";
const OR_TRUST_THE_PROXY: &str = "if a proxy authenticates every request, set `allow-anonymous = true` under [http]";

/// Fails if there are no tenants, and the address or the config shows that the host is meant for other machines.
pub fn check_start(config: &Config, address: SocketAddr) -> anyhow::Result<()> {
    if config.tenants.is_some() {
        return Ok(());
    }
    ensure!(
        address.ip().is_loopback(),
        "cannot listen on {address}: without a tenant to authenticate, Toolbay listens only on loopback; {ADD_A_TENANT}"
    );
    ensure!(
        config.http.oauth.is_none(),
        "http.oauth needs a tenant, or the template [tenants.\"*\"]; add one to the config"
    );
    let mut public_setting = config.http.setting_that_needs_tenants();
    if let Some(files) = &config.integrations.tls
        && !config.http.allow_anonymous
        && !tls::is_for_loopback(files)?
    {
        public_setting = Some("a certificate in http.tls that does not name localhost");
    }
    if let Some(setting) = public_setting {
        bail!(
            "the config has {setting} and no tenant, so anyone could call its tools; {ADD_A_TENANT}; or, {OR_TRUST_THE_PROXY}"
        );
    }
    Ok(())
}

/// Says why a host with no tenants must not serve this request. The config may have changed since the start, and a
/// proxy may be in front of a host whose config does not mention it.
pub fn check_request(config: &Config, headers: &HeaderMap) -> Result<(), String> {
    if let Some(setting) = config.http.setting_that_needs_tenants() {
        return Err(format!("this host has {setting} and no tenant, so it serves nobody; {ADD_A_TENANT}"));
    }
    if !config.http.allow_anonymous && headers.keys().any(is_added_by_proxies) {
        return Err(format!(
            "this request came through a proxy, and the host has no tenant to authenticate; {ADD_A_TENANT}; or, {OR_TRUST_THE_PROXY}"
        ));
    }
    Ok(())
}

fn is_added_by_proxies(header: &HeaderName) -> bool {
    matches!(header.as_str(), "forwarded" | "x-forwarded-for" | "x-forwarded-host" | "x-forwarded-proto" | "x-real-ip")
}
