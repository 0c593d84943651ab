//! `toolbay login` and `toolbay logout`

use super::oauth_flags::OAuthFlags;
use super::options::{ForTenant, Global};
use super::sign_in_flow::{FlowFlags, ask_for_client_secret, note_signed_in};
use super::terminal::note;
use crate::admin::login::{PendingLogin, User};
use crate::admin::stored::Stored;
use crate::config::values::{Name, PluginName};
use crate::sign_in::{Revocation, sign_out};
use anyhow::ensure;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Login {
    #[command(flatten)]
    user: UserFlags,
    /// The secret that gets the token. With @HOST, that host is added to it [default: the plugin's only token]
    #[arg(long, value_name = "NAME[@HOST]")]
    secret: Option<String>,
    #[command(flatten)]
    flow: FlowFlags,
    #[command(flatten)]
    oauth: OAuthFlags,
}

#[derive(clap::Args)]
pub struct Logout {
    #[command(flatten)]
    user: UserFlags,
    /// Only the token of this secret
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
}

#[derive(clap::Args)]
struct UserFlags {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    #[command(flatten)]
    tenant: ForTenant,
    /// For one of the tenant's users: NAME, key:NAME or token:NAME
    #[arg(long, value_name = "NAME")]
    subject: Option<Name>,
}

impl UserFlags {
    fn user(&self) -> User {
        User {
            plugin: self.plugin.0.clone(),
            tenant: self.tenant.given().map(String::from),
            subject: self.subject.clone().map(|Name(name)| name),
        }
    }
}

impl Login {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let keys = self.oauth.keys()?;
        let pending = PendingLogin::prepare(&config_source, self.user.user(), self.secret.as_deref(), keys).await?;
        let account = pending.account.clone();
        for replacement in pending.replacements() {
            note(&replacement);
        }
        ask_for_client_secret(&account, &config_source).await?;
        let sign_in = self.flow.sign_in(&account).await?;
        let changes_config = pending.changes_config();
        let has_tools_to_review = pending.has_tools_to_review();
        pending.finish(&sign_in).await?;
        if changes_config {
            note(&format!("Saved how {} gets its token in {}", account.secret.name, config_source.path().display()));
        }
        note_signed_in(&account, &sign_in);
        if has_tools_to_review {
            note(&format!(
                "To review its tools, run: toolbay update {}{}",
                account.plugin,
                config_source.config_flag()
            ));
        }
        if self.user.tenant.given().is_some() && account.subject.is_none() && account.oauth.is_personal() {
            note("This serves only commands with --tenant. For the holder of a key or a token, add --subject.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Logout {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let stored = Stored::open_or_empty(&config_source)?;
        let user = self.user.user();
        let plugin = &user.plugin;
        let mut accounts = user.accounts(&stored, &stored.config)?;
        accounts.retain(|account| self.secret.as_ref().is_none_or(|name| *name == account.secret.name));
        ensure!(
            !accounts.is_empty(),
            "{plugin} has no such OAuth secret; to see which sign-ins are stored, run: toolbay secret list{}",
            config_source.config_flag()
        );
        for account in &accounts {
            let how_to_revoke = "To revoke them, use the service's own settings.";
            note(&match sign_out(account).await? {
                None => format!("{plugin} was not signed in."),
                Some(Revocation::Done) => format!("Signed out of {plugin}. Its tokens are deleted and revoked."),
                Some(Revocation::NotOffered) => {
                    format!(
                        "Signed out of {plugin}. Its tokens are deleted, and the issuer offers no revocation. {how_to_revoke}"
                    )
                }
                Some(Revocation::Failed(error)) => {
                    format!(
                        "Signed out of {plugin}. Its tokens are deleted, but not revoked: {error:#}\n{how_to_revoke}"
                    )
                }
            });
            if !account.oauth.is_personal() {
                note("It has client credentials, so its next call gets a new token.");
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
