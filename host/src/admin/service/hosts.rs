//! The hosts that a service is at, and which of them may be offered on a document's word.

use crate::source::openapi::{DocumentLocation, PinnedApi};
use crate::source::{Remote, is_loopback, key_in_query};
use anyhow::{Context, ensure};
use std::net::IpAddr;
use std::time::Duration;
use toolbay_sandbox::Grants;
use toolbay_sandbox::network::{Destination, Rule, is_public};
use url::{Host, Url};

/// The variable that replaces a document's server.
pub const BASE_URL: &str = "BASE_URL";
/// The variable that leaves an API only the operations which change nothing.
pub const READ_ONLY: &str = "READ_ONLY";

/// A person could not review more.
const MAX_OFFERED: usize = 20;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);
const LOCAL_ENDINGS: [&str; 6] = [".local", ".lan", ".home", ".internal", ".home.arpa", ".ts.net"];

/// Where one tenant's plugin would send its requests.
#[derive(Debug, Default)]
pub struct ServiceHosts {
    /// The address of the MCP server, or of the API's default server, if that is known.
    pub main: Option<Url>,
    /// Whether the operator's own words show that the main host may be on a private network.
    may_be_private: bool,
    /// The hosts to offer, as a grant spells them.
    pub offered: Vec<String>,
    /// The addresses on this machine or a private network that only the document names. They are not offered.
    pub withheld: Vec<Url>,
}

impl ServiceHosts {
    /// `held` is all that the plugin has been granted.
    pub fn of(source: &Remote, api: Option<&PinnedApi>, held: &Grants) -> anyhow::Result<Self> {
        if let Remote::Mcp(url) = source {
            return Ok(Self::chosen(url.clone()));
        }
        // Another instance of the API has its own token, which must not go to the hosts of the public one.
        if let Some((_, base_url)) = held.env.iter().find(|(name, value)| name == BASE_URL && !value.is_empty()) {
            return Ok(Self::chosen(check_base_url(base_url)?));
        }
        let Some(api) = api else { return Ok(Self::default()) };
        let Some(default_server) = api.servers.first() else { return Ok(Self::default()) };
        let document_url = match source {
            Remote::Openapi(DocumentLocation::Url(url)) => Some(url),
            _ => None,
        };
        let is_documents_host = |url: &Url| document_url.is_some_and(|document| is_same_machine(document, url));

        let mut hosts = Self { main: Url::parse(default_server).ok(), ..Self::default() };
        // That a document gives its own host as plain HTTP shows nothing, since its author also chooses the addresses.
        hosts.may_be_private = hosts.main.as_ref().is_some_and(|main| is_documents_host(main) && seems_private(main));
        let servers = std::iter::once(default_server).chain(&api.operation_servers);
        for url in servers.filter_map(|server| Url::parse(server).ok()) {
            let Some(rule) = rule_for(&url) else { continue };
            if seems_private(&url) && !is_documents_host(&url) && !held.network.contains(&rule) {
                hosts.withheld.push(url);
            } else if !hosts.offered.contains(&rule.to_string()) && hosts.offered.len() < MAX_OFFERED {
                hosts.offered.push(rule.to_string());
            }
        }
        Ok(hosts)
    }

    fn chosen(url: Url) -> Self {
        let offered = rule_for(&url).iter().map(Rule::to_string).collect();
        let may_be_private = seems_private(&url) || url.scheme() == "http";
        Self { main: Some(url), may_be_private, offered, withheld: Vec::new() }
    }

    /// The main host, as a grant spells it.
    pub fn main_host(&self) -> Option<String> {
        Some(rule_for(self.main.as_ref()?)?.to_string())
    }

    /// The default server, if it is among those that are not offered.
    pub fn withheld_main(&self) -> Option<&Url> {
        self.main.as_ref().filter(|main| self.withheld.contains(main))
    }

    /// The private addresses behind a name on the operator's own network, which granting the name does not open.
    pub async fn private_addresses(&self) -> Vec<IpAddr> {
        let Some(url) = &self.main else { return Vec::new() };
        let Some(name) = url.domain() else { return Vec::new() };
        if !self.may_be_private || is_this_machine(url) {
            return Vec::new();
        }
        let Ok(Ok(found)) = tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((name, 0))).await else {
            return Vec::new();
        };
        let mut addresses: Vec<_> = found.map(|socket| socket.ip().to_canonical()).collect();
        addresses.retain(|address| !is_public(*address) && !is_link_local(*address));
        addresses.sort();
        addresses.dedup();
        addresses
    }
}

/// No error repeats the text, since it may hold a password.
pub fn check_base_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| rule_for(url).is_some());
    let url = url.context("a base URL is like https://api.example.com or http://localhost:3000/api")?;
    ensure!(
        url.username().is_empty() && url.password().is_none() && key_in_query(&url).is_none(),
        "a base URL cannot hold a login or a key, which would go in the config; leave that out, and grant it as a \
         secret, as in --secret NAME@HOST --in query:KEY"
    );
    ensure!(url.query().is_none() && url.fragment().is_none(), "a base URL cannot have a `?` or a `#`");
    Ok(url)
}

fn rule_for(url: &Url) -> Option<Rule> {
    let origin = url.origin().ascii_serialization().parse().ok()?;
    Some(Destination::of(&origin)?.rule())
}

fn is_this_machine(url: &Url) -> bool {
    let name = url.domain().unwrap_or_default().trim_end_matches('.');
    url.host().is_some_and(|host| is_loopback(&host)) || name == "localhost" || name.ends_with(".localhost")
}

fn is_same_machine(a: &Url, b: &Url) -> bool {
    a.host() == b.host() || (is_this_machine(a) && is_this_machine(b))
}

/// Any other name that leads to a private address is refused when it is dialled.
fn seems_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            is_this_machine(url) || !name.contains('.') || LOCAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
        }
        None => false,
    }
}

/// A cloud's metadata service has such an address.
fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(source: &str, server: &str) -> Vec<String> {
        let api = PinnedApi { servers: vec![server.into()], ..PinnedApi::default() };
        ServiceHosts::of(&source.parse().unwrap(), Some(&api), &Grants::default()).unwrap().offered
    }

    #[test]
    fn a_private_host_is_offered_only_if_the_document_came_from_it() {
        let private = "localhost LOCALHOST. app.localhost 127.0.0.1 0x7f.1 2130706433 0.0.0.0 [::1] [::ffff:10.0.0.1] \
                       169.254.169.254 192.168.1.1 nas nas.local metadata.google.internal";
        for host in private.split_whitespace() {
            let server = format!("https://{host}:8443/api");
            assert!(offered("openapi:https://example.com/api.json", &server).is_empty(), "{host}");
            assert!(offered("openapi:api.json", &server).is_empty(), "{host}");
            assert_eq!(offered(&format!("openapi:https://{host}/api.json"), &server).len(), 1, "{host}");
        }
        assert_eq!(offered("openapi:api.json", "https://API.example.com:443/v1"), ["api.example.com"]);
        assert!(offered("openapi:api.json", "https://*.example.com").is_empty());
    }

    #[test]
    fn a_document_cannot_have_the_private_addresses_of_its_public_name_offered() {
        let may_be_private = |source: &str, server: &str| {
            let api = PinnedApi { servers: vec![server.into()], ..PinnedApi::default() };
            ServiceHosts::of(&source.parse().unwrap(), Some(&api), &Grants::default()).unwrap().may_be_private
        };
        assert!(!may_be_private("openapi:https://example.com/api.json", "http://example.com:2375"));
        assert!(may_be_private("openapi:https://nas.local/api.json", "http://nas.local:3000"));
        assert!(may_be_private("mcp:http://example.com/mcp", ""));
    }
}
