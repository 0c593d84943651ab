//! Chooses the account that a person signs in to, and makes its secret a token if it is none yet.

use super::oauth_edit::{OAuthEdit, TokenChoice};
use super::stored::{self, Stored};
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft, TEMPLATE};
use crate::sign_in::{Account, SignIn, Stage};
use anyhow::{Context, ensure};
use toml_edit::InlineTable;
use toolbay_sandbox::Subject;

/// Whose sign-in to which plugin a command is about.
pub struct User {
    pub plugin: String,
    pub tenant: Option<String>,
    /// A subject's id, or its name.
    pub subject: Option<String>,
}

/// A sign-in that is under way. The config changes only once it has worked.
pub struct PendingLogin {
    pub account: Account,
    user: User,
    edit: Option<OAuthEdit>,
    stored: Stored,
}

impl User {
    pub fn tenant(&self) -> &str {
        self.tenant.as_deref().unwrap_or(DEFAULT_TENANT)
    }

    /// One for each of the plugin's OAuth secrets.
    pub fn accounts(&self, stored: &Stored, config: &Config) -> anyhow::Result<Vec<Account>> {
        let tenant = self.tenant();
        ensure!(tenant != TEMPLATE, "each tenant's users sign in for themselves; name one tenant");
        let mut subject = None;
        if let Some(name) = &self.subject {
            let has_subjects = tenant != DEFAULT_TENANT || config.has_table_for(tenant);
            ensure!(has_subjects, "a subject belongs to a tenant; add --tenant");
            subject = Some(Subject::from_id(name).unwrap_or_else(|| config.subject_named(tenant, name)));
        }
        Ok(Account::all_of(&stored.connections(), config, tenant, subject.as_ref(), &self.plugin))
    }
}

impl PendingLogin {
    /// `secret` is `NAME` or `NAME@HOST`, and `keys` are set in its `oauth` table.
    pub async fn prepare(
        config_source: &ConfigSource,
        user: User,
        secret: Option<&str>,
        keys: InlineTable,
    ) -> anyhow::Result<Self> {
        let stored = Stored::open_or_empty(config_source)?;
        let config = &stored.config;
        let plugin = &user.plugin;
        ensure!(config.roster(user.tenant()).is_some(), "the config has no tenant {}", user.tenant());
        let settings = config.settings(user.tenant(), plugin).filter(|_| config.names(plugin));
        let settings = settings.with_context(|| format!("no plugin named {plugin} has grants; see `toolbay list`"))?;
        let pin = config.pinned.get(plugin).and_then(|pinned| pinned.pin.as_ref().ok());
        let is_api = pin.is_some_and(|pin| pin.openapi.is_some());
        let choice = TokenChoice { plugin, grants: &settings.grants, is_api, service_hosts: Vec::new() };
        let edit = choice.edit(secret, keys)?;
        let name = edit.secret.clone();

        let is_token = settings.grants.secrets.iter().any(|held| held.name == name && held.oauth().is_some());
        let needs_edit = !is_token || !edit.hosts.is_empty() || !edit.keys.is_empty();
        let accounts = if needs_edit {
            let mut draft = Draft::open(config_source)?;
            edit.apply(&mut draft, plugin, user.tenant.as_deref())?;
            user.accounts(&stored, &config_source.interpret(&draft.text())?)?
        } else {
            user.accounts(&stored, config)?
        };
        let account = accounts.into_iter().find(|account| account.secret.name == name);
        let mut account =
            account.with_context(|| format!("the secret {name} has no host; add --secret {name}@HOST"))?;
        if needs_edit {
            account.stage = Stage::ChangedByLogin;
        }
        // What is wrong with the store is reported before a person has gone to any trouble.
        let standing = stored.data.standing().await?;
        stored.check_tenant_name_is_free(&standing, user.tenant()).await?;
        Ok(Self { account, user, edit: needs_edit.then_some(edit), stored })
    }

    /// Whether it is a remote server that was added before it could list, so that no tool of it has been reviewed.
    pub fn has_tools_to_review(&self) -> bool {
        let pin = self.stored.config.pinned.get(&self.user.plugin).and_then(|pinned| pinned.pin.as_ref().ok());
        self.account.oauth.mcp_server().is_some() && pin.is_none_or(|pin| pin.tools.is_empty())
    }

    /// What to tell the person of each secret whose place the token takes.
    pub fn replacements(&self) -> Vec<String> {
        self.edit.as_ref().map(OAuthEdit::describe_replacements).unwrap_or_default()
    }

    pub fn changes_config(&self) -> bool {
        self.edit.is_some()
    }

    /// The tokens are stored first, so a running host that sees the new config finds them.
    pub async fn finish(self, sign_in: &SignIn) -> anyhow::Result<()> {
        sign_in.store(&self.account).await?;
        let config_source = &self.stored.config_source;
        if let Some(edit) = &self.edit {
            let mut draft = Draft::open(config_source)?;
            edit.apply(&mut draft, &self.user.plugin, self.user.tenant.as_deref())?;
            draft.save()?;
        }
        // A tenant of the template may be known by nothing but this sign-in.
        stored::after_edit(config_source).await;
        Ok(())
    }
}
