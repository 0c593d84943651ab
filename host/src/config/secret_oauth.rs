//! The `oauth` table of a secret, which makes that secret a token that Toolbay gets by signing in.

use super::values::{Scope, Short, Text, Variable};
use crate::source::{is_loopback, is_secure};
use anyhow::{bail, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::str::FromStr;
use toolbay_sandbox::network::{Destination, Rule};
use toolbay_sandbox::oauth::{ClientAuth, Flow, OAuth};
use url::Url;

/// The parameters that Toolbay sets itself, or that other keys stand for.
const OWN_PARAMETERS: [&str; 10] = [
    "client_id",
    "client_secret",
    "code_challenge",
    "code_challenge_method",
    "grant_type",
    "redirect_uri",
    "resource",
    "response_type",
    "scope",
    "state",
];

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SecretOAuth {
    pub flow: Option<Flow>,
    pub client_id: Option<String>,
    pub client_secret: Option<Short<ClientSecret>>,
    pub client_auth: Option<ClientAuth>,
    pub client_metadata_url: Option<Text<OAuthAddress>>,
    pub scopes: Option<Vec<Text<Scope>>>,
    pub issuer: Option<Text<OAuthAddress>>,
    pub authorization_url: Option<Text<OAuthAddress>>,
    pub token_url: Option<Text<OAuthAddress>>,
    pub device_url: Option<Text<OAuthAddress>>,
    pub revocation_url: Option<Text<OAuthAddress>>,
    pub resource: Option<String>,
    pub params: BTreeMap<String, String>,
    pub redirect_url: Option<Text<OAuthAddress>>,
    pub redirect_port: Option<NonZeroU16>,
}

/// Where the client secret is kept.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClientSecret {
    pub env: Option<Text<Variable>>,
    pub file: Option<String>,
    pub stored: Option<Text<Variable>>,
    pub shared: bool,
}

/// An http or https address with no login in it.
#[derive(Clone, Debug, PartialEq)]
pub struct OAuthAddress {
    pub url: Url,
    /// Parsing adds a slash, which would make an issuer another one.
    pub text: String,
}

impl FromStr for OAuthAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.fragment().is_none();
        match Url::parse(text) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) && is_plain(&url) => {
                Ok(Self { url, text: text.trim().into() })
            }
            _ => Err("expected an https:// address with no login or `#`"),
        }
    }
}

/// The short form takes only a name in capitals, so that a pasted value is refused and never repeated as a name.
impl FromStr for ClientSecret {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_in_capitals = text.starts_with(|first: char| first.is_ascii_uppercase())
            && !text.contains(|letter: char| letter.is_ascii_lowercase());
        match text.parse() {
            Ok(name) if is_in_capitals => Ok(Self { stored: Some(Text(name)), ..Self::default() }),
            _ => Err("a client secret's value never goes in the config or on the command line; give a name in \
                      capitals, such as CLIENT_SECRET, and store the value with `toolbay secret set CLIENT_SECRET`"),
        }
    }
}

fn overrides<T: PartialEq>(own: &Option<T>, base: &Option<T>) -> bool {
    own.is_some() && own != base
}

impl SecretOAuth {
    /// A tenant's table over the plugin's own. `has_own_hosts` says whether the tenant's secret has other hosts.
    pub(super) fn over(self, base: &Self, has_own_hosts: bool) -> Self {
        let base = base.clone();
        // A secret belongs to one client at one issuer, so a tenant that has another of either inherits none.
        let has_own_client = overrides(&self.client_id, &base.client_id);
        let finds_own_issuer = has_own_hosts || overrides(&self.resource, &base.resource);
        let has_own_issuer = overrides(&self.issuer, &base.issuer)
            || overrides(&self.token_url, &base.token_url)
            || (finds_own_issuer && base.issuer.is_none() && base.token_url.is_none());
        let inherited_secret = if has_own_client || has_own_issuer { None } else { base.client_secret };
        Self {
            flow: self.flow.or(base.flow),
            client_id: self.client_id.or(base.client_id),
            client_secret: self.client_secret.or(inherited_secret),
            client_auth: self.client_auth.or(base.client_auth),
            client_metadata_url: self.client_metadata_url.or(base.client_metadata_url),
            scopes: self.scopes.or(base.scopes),
            issuer: self.issuer.or(base.issuer),
            authorization_url: self.authorization_url.or(base.authorization_url),
            token_url: self.token_url.or(base.token_url),
            device_url: self.device_url.or(base.device_url),
            revocation_url: self.revocation_url.or(base.revocation_url),
            resource: self.resource.or(base.resource),
            params: base.params.into_iter().chain(self.params).collect(),
            redirect_url: self.redirect_url.or(base.redirect_url),
            redirect_port: self.redirect_port.or(base.redirect_port),
        }
    }

    pub(super) fn resolve(self, plugin_source: Option<&str>) -> anyhow::Result<OAuth> {
        self.check()?;
        let url = |address: Option<Text<OAuthAddress>>| address.map(|Text(address)| address.url);
        Ok(OAuth {
            plugin_source: plugin_source.map(String::from),
            flow: self.flow.unwrap_or_default(),
            client_id: self.client_id,
            client_auth: self.client_auth,
            client_metadata_url: url(self.client_metadata_url),
            scopes: self.scopes.map(|scopes| scopes.into_iter().map(|Text(Scope(scope))| scope).collect()),
            issuer: self.issuer.map(|Text(address)| address.text),
            authorization_url: url(self.authorization_url),
            token_url: url(self.token_url),
            device_url: url(self.device_url),
            revocation_url: url(self.revocation_url),
            resource: self.resource,
            params: self.params,
            redirect_url: url(self.redirect_url),
            redirect_port: self.redirect_port.map(NonZeroU16::get),
        })
    }

    /// Plain HTTP may lead only to this machine, or to one of `hosts`, which get the token in plain HTTP anyway.
    pub(super) fn check_transport(&self, hosts: &[Rule]) -> anyhow::Result<()> {
        let endpoints = [&self.authorization_url, &self.token_url, &self.device_url, &self.revocation_url];
        for Text(address) in endpoints.into_iter().chain([&self.issuer, &self.client_metadata_url]).flatten() {
            let destination = Destination::of_url(&address.url);
            let is_own_host = destination.is_some_and(|destination| hosts.iter().any(|host| host.names(&destination)));
            ensure!(
                is_secure(&address.url) || is_own_host,
                "expected an https:// address, not {}; http:// is only for this machine and the secret's own hosts",
                address.url
            );
        }
        Ok(())
    }

    fn check(&self) -> anyhow::Result<()> {
        ensure!(self.client_id.as_ref().is_none_or(|id| !id.trim().is_empty()), "`client-id` is empty");
        ensure!(self.client_secret.is_none() || self.client_id.is_some(), "`client-secret` needs its `client-id`");
        if self.flow == Some(Flow::ClientCredentials) {
            ensure!(self.client_secret.is_some(), "client credentials need `client-id` and `client-secret`");
        }
        if let Some(Short(secret)) = &self.client_secret {
            let has_source = secret.env.is_some() || secret.file.is_some() || secret.stored.is_some();
            ensure!(has_source, "`client-secret` needs `stored`, `env` or `file`");
        }
        if self.authorization_url.is_some() || self.device_url.is_some() {
            ensure!(self.token_url.is_some(), "`authorization-url` and `device-url` need `token-url` beside them");
        }
        if let Some(Text(OAuthAddress { url, .. })) = &self.redirect_url {
            let is_local = url.scheme() == "http" && url.host().is_some_and(|host| is_loopback(&host));
            ensure!(is_local, "`redirect-url` must lead to this machine, as http://localhost:8765/callback does");
        }
        if let Some(name) = self.params.keys().find(|name| OWN_PARAMETERS.contains(&name.as_str())) {
            bail!("`params` cannot set {name}, which Toolbay sets from the other keys of `oauth`");
        }
        Ok(())
    }
}
