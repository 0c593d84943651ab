//! One user's place for one OAuth secret of one plugin.

use super::web::Web;
use crate::config::{Config, DEFAULT_TENANT, TEMPLATE};
use crate::source::openapi::OauthEndpoints;
use crate::store::data::{ConfigData, SecretName};
use anyhow::{Context, anyhow};
use secrecy::SecretString;
use std::sync::Arc;
use toolbay_sandbox::network::{Destination, Dialer, GuardedClient};
use toolbay_sandbox::oauth::OAuth;
use toolbay_sandbox::secrets::{Secret, Source};
use toolbay_sandbox::{Grants, Subject, quote};

/// The ways to the store and to the network, which all accounts of a config share.
#[derive(Clone)]
pub struct Connections {
    pub data: Arc<ConfigData>,
    pub dialer: Arc<Dialer>,
}

/// How much of an account the config file has. Advice must not name a command that needs the rest.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Saved,
    /// The flags of the running `toolbay login` are saved only once the sign-in has worked.
    ChangedByLogin,
    /// The running `toolbay add` has yet to save the plugin.
    BeingAdded,
}

/// Making one is cheap, and reads nothing.
#[derive(Clone)]
pub struct Account {
    pub(super) connections: Connections,
    pub tenant: String,
    /// It is `None` for a tenant's local user, and for client credentials, which are the whole tenant's.
    pub subject: Option<Subject>,
    pub plugin: String,
    pub secret: Arc<Secret>,
    pub oauth: Arc<OAuth>,
    grants: Arc<Grants>,
    /// What an API's document says of this secret, for a plugin that has yet to be pinned.
    pub declared: Option<OauthEndpoints>,
    pub stage: Stage,
}

impl Account {
    /// It is `None` if the secret is no OAuth token.
    pub fn new(
        connections: &Connections,
        tenant: &str,
        subject: Option<&Subject>,
        plugin: &str,
        grants: &Arc<Grants>,
        secret: &Arc<Secret>,
    ) -> Option<Self> {
        let oauth = secret.oauth()?.clone();
        Some(Self {
            connections: connections.clone(),
            tenant: tenant.into(),
            subject: if oauth.is_personal() { subject.cloned() } else { None },
            plugin: plugin.into(),
            secret: secret.clone(),
            oauth,
            grants: grants.clone(),
            declared: None,
            stage: Stage::Saved,
        })
    }

    /// One for each of the plugin's OAuth secrets. A tenant does without an inherited one by giving it no hosts.
    pub fn all_of(
        connections: &Connections,
        config: &Config,
        tenant: &str,
        subject: Option<&Subject>,
        plugin: &str,
    ) -> Vec<Self> {
        let Some(settings) = config.settings(tenant, plugin) else { return Vec::new() };
        let usable = settings.grants.secrets.iter().filter(|secret| !secret.hosts.is_empty());
        usable.filter_map(|secret| Self::new(connections, tenant, subject, plugin, &settings.grants, secret)).collect()
    }

    pub(super) fn data(&self) -> &ConfigData {
        &self.connections.data
    }

    /// Where its tokens are stored.
    pub(super) fn name(&self) -> SecretName {
        let subject = self.subject.as_ref().map_or("", Subject::id);
        SecretName::of_sign_in(&self.tenant, subject, &self.plugin, &self.secret.name)
    }

    /// What the API's document says of where its tokens come from.
    pub(super) fn declaration(&self) -> Option<OauthEndpoints> {
        if self.declared.is_some() {
            return self.declared.clone();
        }
        let config = self.data().config();
        config.pinned.get(&self.plugin)?.pin.as_ref().ok()?.openapi.as_ref()?.oauth_endpoints(&self.secret.name)
    }

    /// It may reach the plugin's hosts, those that the `oauth` table names, and any public host.
    pub(super) fn web(&self) -> Web {
        let oauth = &self.oauth;
        let issuer = oauth.issuer.as_ref().and_then(|issuer| issuer.parse().ok());
        let named = [&issuer, &oauth.authorization_url, &oauth.token_url, &oauth.device_url, &oauth.revocation_url];
        let mut hosts = [self.grants.network.clone(), self.secret.hosts.clone()].concat();
        hosts.extend(named.into_iter().flatten().filter_map(Destination::of_url).map(|named| named.rule()));
        let private_ranges = self.grants.private_network.clone();
        let client = GuardedClient::new(hosts, private_ranges, self.connections.dialer.clone());
        let how_to_grant = match self.stage {
            Stage::BeingAdded => "run this command again with".into(),
            _ => format!("allow it with: toolbay grant {}{}", self.plugin, self.flags(None)),
        };
        // The token itself goes to these hosts in plain HTTP, if the operator has written them so.
        Web::new(client.with_plain_http_to(self.secret.hosts.clone()), how_to_grant)
    }

    /// For a person's sign-in the client only names the application, so the operator's secret serves every tenant
    /// that has none of its own. Client credentials are an identity, and are shared only if the config says so.
    pub(super) async fn client_secret(&self) -> anyhow::Result<SecretString> {
        let secret = self.secret.client_secret().context("the config no longer has a `client-secret`")?;
        let own = secret.read(self.data(), &self.tenant).await;
        if own.is_err()
            && self.oauth.is_personal()
            && matches!(secret.source, Source::Stored(_))
            && self.has_operators_client()
            && let Ok(value) = secret.read(self.data(), DEFAULT_TENANT).await
        {
            return Ok(value);
        }
        own.map_err(|cause| anyhow!(cause))
    }

    /// Whether the plugin's own table, or the template, has the same client at the same issuer. A tenant's own issuer
    /// must not get the operator's secret only because the two secrets have one name.
    fn has_operators_client(&self) -> bool {
        let config = self.data().config();
        let settings = [DEFAULT_TENANT, TEMPLATE].into_iter().filter_map(|owner| config.settings(owner, &self.plugin));
        settings.flat_map(|settings| &settings.grants.secrets).any(|secret| {
            let Some(theirs) = secret.oauth() else { return false };
            let own = &self.oauth;
            let finds_same_issuer =
                own.resource == theirs.resource && self.secret.hosts.iter().all(|host| secret.hosts.contains(host));
            secret.client_secret() == self.secret.client_secret()
                && own.client_id == theirs.client_id
                && own.issuer == theirs.issuer
                && own.token_url == theirs.token_url
                && (own.issuer.is_some() || own.token_url.is_some() || finds_same_issuer)
        })
    }

    /// It fails if the config names a client secret that cannot be read.
    pub async fn check_client_secret(&self) -> anyhow::Result<()> {
        if self.secret.client_secret().is_some() {
            self.client_secret().await?;
        }
        Ok(())
    }

    /// The command that signs this user in.
    pub fn login_command(&self) -> String {
        let mut command = format!("toolbay login {}", self.plugin);
        if self.grants.secrets.iter().filter(|secret| secret.oauth().is_some()).count() > 1 {
            command += &format!(" --secret {}", self.secret.name);
        }
        command + &self.flags(self.subject.as_ref())
    }

    /// The clause that tells someone to sign this user in with these further flags.
    pub(super) fn how_to_retry_with(&self, flags: &str) -> String {
        match self.stage {
            Stage::Saved => format!("run: {} {flags}", self.login_command()),
            _ => format!("run this command again with {flags}"),
        }
    }

    /// The sentence that tells someone how to sign this user in.
    pub fn how_to_sign_in(&self) -> String {
        let who_runs = if self.tenant == DEFAULT_TENANT { "run" } else { "the operator can run" };
        format!("To sign in, {who_runs}: {}", self.login_command())
    }

    fn flags(&self, subject: Option<&Subject>) -> String {
        let mut flags = String::new();
        if self.tenant != DEFAULT_TENANT {
            flags += &format!(" --tenant {}", quote(&self.tenant));
        }
        if let Some(subject) = subject {
            flags += &format!(" --subject {}", quote(subject.id()));
        }
        flags + &self.data().config_flag()
    }
}
