//! Says who is signed in to which plugin, and deletes the sign-ins of a plugin that has gone.

use super::stored::Stored;
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, TEMPLATE};
use crate::sign_in::{Account, Connections, Status, status};
use crate::store::data::SecretName;
use toolbay_sandbox::Subject;

/// One OAuth secret, as one user has it.
pub struct SignInReport {
    pub account: Account,
    pub status: anyhow::Result<Status>,
}

impl SignInReport {
    async fn of(account: Account) -> Self {
        Self { status: status(&account).await, account }
    }

    pub fn is_usable(&self) -> bool {
        matches!(self.status, Ok(Status::SignedIn { .. } | Status::NeedsNoPerson))
    }

    /// It says what to do, if anything is to be done.
    pub fn describe(&self) -> String {
        match &self.status {
            Ok(Status::SignedIn { issuer, scopes }) if scopes.is_empty() => format!("signed in to {issuer}"),
            Ok(Status::SignedIn { issuer, scopes }) => format!("signed in to {issuer} for {}", scopes.join(" ")),
            Ok(Status::NeedsNoPerson) => "uses client credentials".into(),
            Ok(Status::MustSignIn(reason)) => format!("{reason}. {}", self.account.how_to_sign_in()),
            Err(error) => format!("the sign-in cannot be read: {error:#}"),
        }
    }
}

/// The sign-ins of the tenant's local user to one plugin.
pub async fn of_plugin(connections: &Connections, config: &Config, tenant: &str, plugin: &str) -> Vec<SignInReport> {
    let mut reports = Vec::new();
    for account in Account::all_of(connections, config, tenant, None, plugin) {
        reports.push(SignInReport::of(account).await);
    }
    reports
}

/// What keeps the plugin's tokens from being used. A hosted tenant's users sign in for themselves, when they call.
pub async fn problems(connections: &Connections, config: &Config, tenant: &str, plugin: &str) -> Vec<String> {
    let mut problems = Vec::new();
    // The template stands for many tenants, each with secrets of its own.
    if tenant == TEMPLATE {
        return problems;
    }
    for report in of_plugin(connections, config, tenant, plugin).await {
        if let Err(error) = report.account.check_client_secret().await {
            problems.push(format!("{plugin}: {error:#}"));
        } else if !report.is_usable() && tenant == DEFAULT_TENANT && !config.has_table_for(tenant) {
            problems.push(format!("{plugin}: {}", report.describe()));
        }
    }
    problems
}

/// The state of a stored sign-in. It is `None` if the config no longer has its secret.
pub async fn of_stored(stored: &Stored, name: &SecretName) -> Option<SignInReport> {
    let (plugin, secret) = name.sign_in()?;
    let subject = Subject::from_id(&name.subject);
    let accounts = Account::all_of(&stored.connections(), &stored.config, &name.tenant, subject.as_ref(), plugin);
    Some(SignInReport::of(accounts.into_iter().find(|account| account.secret.name == secret)?).await)
}

/// Deletes every user's sign-in to the plugin, so that another of its name inherits none. It gives their number.
pub async fn delete_all(config_source: &ConfigSource, plugin: &str) -> anyhow::Result<usize> {
    let mut count = 0;
    for dataset in Stored::open_or_empty(config_source)?.own_datasets().await? {
        count += dataset.delete_sign_ins(plugin).await?;
    }
    Ok(count)
}
