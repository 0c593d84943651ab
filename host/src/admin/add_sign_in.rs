//! The steps of adding a plugin whose secret is an OAuth token.

use super::add::PendingAdd;
use super::arguments::variable_name;
use super::oauth_edit::{OAuthEdit, TokenChoice};
use super::service::TOKEN;
use super::sign_ins;
use super::stored::Stored;
use crate::config::{ConfigSource, TEMPLATE};
use crate::sign_in::{Account, Stage, asks_for_sign_in};
use anyhow::{Context, ensure};
use toml_edit::InlineTable;

impl PendingAdd {
    pub fn config_source(&self) -> &ConfigSource {
        &self.edit.config_source
    }

    /// Whether [`use_oauth`](Self::use_oauth) has been called.
    pub fn uses_oauth(&self) -> bool {
        self.edit.oauth.is_some()
    }

    /// Makes one of its secrets a token, with `keys` in its `oauth` table. A service that has none gets `TOKEN`.
    pub fn use_oauth(&mut self, keys: InlineTable) -> anyhow::Result<()> {
        ensure!(
            self.edit.tenant() != TEMPLATE,
            "nobody can sign in as the template; add it with no --tenant, and then run: toolbay grant {} --tenant '*'",
            self.name()
        );
        let held = self.edit.held_with(&[])?;
        let is_api = self.review.api.is_some();
        let mut choice = TokenChoice { plugin: self.name(), grants: &held, is_api, service_hosts: Vec::new() };
        let has_token = held.secrets.iter().any(|secret| secret.name == TOKEN || secret.oauth().is_some());
        let mut named = None;
        match (self.service_hosts()?, &held.secrets[..]) {
            (Some(hosts), _) if !has_token => {
                ensure!(
                    !hosts.offered.is_empty(),
                    "say where the API is with --base-url, so that a token can go there"
                );
                choice.service_hosts = hosts.offered;
            }
            (None, [only]) => named = Some(only.name.as_str()),
            _ => {}
        }
        self.edit.oauth = Some(choice.edit(named, keys)?);
        self.edit.config().map(drop)
    }

    /// What to tell the person of each secret of the installed plugin whose place the token takes.
    pub fn replacements(&self) -> Vec<String> {
        if !self.edit.is_same_plugin && !self.review.takes_over_name {
            return Vec::new();
        }
        self.edit.oauth.as_ref().map(OAuthEdit::describe_replacements).unwrap_or_default()
    }

    /// The operator's account for its token. It is `None` if it has no token, or may not reach that token's hosts.
    pub fn account(&self) -> anyhow::Result<Option<Account>> {
        let config = self.edit.config()?;
        let connections = Stored::open_or_empty(self.config_source())?.connections();
        let mut accounts = Account::all_of(&connections, &config, self.edit.tenant(), None, self.name());
        if let Some(edit) = &self.edit.oauth {
            accounts.retain(|account| account.secret.name == edit.secret);
        }
        let Some(mut account) = accounts.into_iter().next() else { return Ok(None) };
        let network = &self.edit.held_with(&[])?.network;
        if !account.secret.hosts.iter().any(|host| network.iter().any(|granted| granted.overlaps(host))) {
            return Ok(None);
        }
        account.stage = Stage::BeingAdded;
        account.declared = self.review.api.as_ref().and_then(|report| report.api.oauth_endpoints(&account.secret.name));
        Ok(Some(account))
    }

    /// Whether it is a remote server that says where to sign in. It changes nothing.
    pub async fn server_offers_sign_in(&mut self) -> anyhow::Result<bool> {
        let has_other_secret = self.stored_name_of_token()?.is_none();
        if !self.edit.request.source.is_server() || self.edit.tenant() == TEMPLATE || has_other_secret {
            return Ok(false);
        }
        let earlier = self.edit.oauth.take();
        let account = self.use_oauth(InlineTable::new()).and_then(|()| self.account());
        self.edit.oauth = earlier;
        let Some(account) = account? else { return Ok(false) };
        Ok(asks_for_sign_in(&account).await.unwrap_or(false))
    }

    /// The name to store its client secret under.
    pub fn client_secret_name(&self) -> String {
        let name = format!("{}_CLIENT_SECRET", variable_name(self.name()));
        if name.starts_with(|first: char| first.is_ascii_uppercase()) { name } else { format!("OAUTH_{name}") }
    }

    /// Deletes the sign-ins under its name, unless a plugin in the config has that name. They are an earlier plugin's,
    /// or were made for an attempt to add this one.
    pub async fn forget_stray_sign_ins(&self) -> anyhow::Result<()> {
        if self.edit.is_same_plugin || self.review.takes_over_name {
            return Ok(());
        }
        let deleted = sign_ins::delete_all(self.config_source(), self.name()).await;
        deleted.map(drop).with_context(|| format!("cannot delete the sign-ins of an earlier {}", self.name()))
    }
}
