//! How `toolbay add` offers an OAuth token, and signs in before it lists the plugin.

use super::oauth_flags::OAuthFlags;
use super::prompt::{Consent, ask, confirm};
use super::review_text::visible;
use super::sign_in_flow::{FlowFlags, ask_for_client_secret, note_signed_in};
use super::terminal::note;
use crate::admin::add::PendingAdd;
use crate::admin::service::TOKEN;
use crate::sign_in::{Status, status};
use crate::source::openapi::OauthEndpoints;
use toml_edit::{Array, InlineTable};

/// The most of a document's scopes that are shown.
const MAX_SHOWN_SCOPES: usize = 40;

#[derive(clap::Args)]
#[command(next_help_heading = "Signing in with OAuth")]
pub struct SignInFlags {
    /// Sign in without being asked. Each of the flags below does so too
    #[arg(long)]
    login: bool,
    #[command(flatten)]
    flow: FlowFlags,
    #[command(flatten)]
    oauth: OAuthFlags,
}

impl SignInFlags {
    /// Gives the plugin a token, if the flags ask for one.
    pub fn apply(&self, pending: &mut PendingAdd) -> anyhow::Result<()> {
        let keys = self.oauth.keys()?;
        if self.login || self.flow.is_given() || !keys.is_empty() {
            pending.use_oauth(keys)?;
        }
        Ok(())
    }

    /// Signs in, if the plugin has a token, and says whether it did. With `is_refused`, a stored sign-in does not count.
    pub async fn sign_in(&self, pending: &PendingAdd, is_refused: bool) -> anyhow::Result<bool> {
        let Some(account) = pending.account()? else { return Ok(false) };
        let is_signed_in = !is_refused && matches!(status(&account).await, Ok(Status::SignedIn { .. }));
        if is_signed_in {
            return Ok(false);
        }
        for replacement in pending.replacements() {
            note(&replacement);
        }
        ask_for_client_secret(&account, pending.config_source()).await?;
        let sign_in = self.flow.sign_in(&account).await?;
        sign_in.store(&account).await?;
        note_signed_in(&account, &sign_in);
        Ok(true)
    }

    /// For a remote server that has answered 401. It says whether the person has now signed in.
    pub async fn after_refusal(&self, pending: &mut PendingAdd, consent: &Consent) -> anyhow::Result<bool> {
        if pending.uses_oauth() {
            return self.sign_in(pending, true).await;
        }
        if !consent.can_ask() {
            return Ok(false);
        }
        let has_token = pending.account()?.is_some();
        if !has_token && !pending.server_offers_sign_in().await? {
            return Ok(false);
        }
        if !confirm(&format!("{} wants you to sign in. Do that now?", pending.name()))? {
            return Ok(false);
        }
        pending.use_oauth(InlineTable::new())?;
        self.sign_in(pending, true).await
    }
}

/// Asks whether an API's OAuth token is to come from signing in, and for what that needs.
pub async fn offer_for_api(pending: &mut PendingAdd) -> anyhow::Result<()> {
    let Some(endpoints) = pending.oauth_endpoints()? else { return Ok(()) };
    let Some(stored) = pending.stored_name_of(TOKEN)? else { return Ok(()) };
    if !endpoints.has_usable_flow() || pending.has_stored_value(&stored).await {
        return Ok(());
    }
    let is_for_clients = endpoints.has_client_credentials && endpoints.authorization_url.is_none();
    note("Toolbay can get this token and keep it fresh, if you have an OAuth application at the service.");
    if !is_for_clients {
        note("Its redirect URL is http://127.0.0.1/callback. If that needs a port, start again with --redirect-port.");
    }
    let client_id = ask("The application's client ID, or Enter to give a token yourself:")?;
    if client_id.is_empty() {
        return Ok(());
    }
    let mut keys = InlineTable::from_iter([("client-id", client_id)]);
    let name = pending.client_secret_name();
    let secret = rpassword::prompt_password(format!("Its client secret, to store as {name}, or Enter for none: "))?;
    if !secret.trim().is_empty() {
        pending.store_value(&name, &secret).await?;
        keys.insert("client-secret", name.into());
    }
    if is_for_clients {
        keys.insert("flow", "client-credentials".into());
    }
    if let Some(scopes) = ask_for_scopes(&endpoints)? {
        keys.insert("scopes", scopes.into());
    }
    pending.use_oauth(keys)
}

fn ask_for_scopes(endpoints: &OauthEndpoints) -> std::io::Result<Option<Array>> {
    let scopes = &endpoints.scopes;
    if !scopes.is_empty() {
        let shown = &scopes[..scopes.len().min(MAX_SHOWN_SCOPES)];
        let rest = if shown.len() < scopes.len() {
            format!(", and {} more", scopes.len() - shown.len())
        } else {
            String::new()
        };
        note(&format!("The document has these scopes: {}{rest}", visible(&shown.join(" "))));
    }
    let answer = ask("The scopes to ask for, with spaces between, or Enter for the service's default:")?;
    Ok(if answer.is_empty() { None } else { Some(answer.split_whitespace().collect()) })
}

/// How to sign in later, for a plugin that has been added without that.
pub async fn next_step(
    pending: &mut PendingAdd,
    lacks_credential: bool,
    accept_command: &str,
    flags: &str,
) -> anyhow::Result<Option<String>> {
    let name = pending.name().to_owned();
    let has_token = pending.account()?.is_some();
    if lacks_credential && (has_token || pending.server_offers_sign_in().await?) {
        return Ok(Some(format!("To sign in to {name}, run: {accept_command} --login")));
    }
    if pending.uses_oauth() && !has_token {
        return Ok(Some(format!("Once {name} may reach its host, sign in with: toolbay login {name}{flags}")));
    }
    if pending.oauth_endpoints()?.is_some_and(|endpoints| endpoints.has_usable_flow())
        && let Some(stored) = pending.stored_name_of(TOKEN)?
        && !pending.has_stored_value(&stored).await
    {
        return Ok(Some(format!("To get its token by signing in, run: toolbay login {name} --client-id ID{flags}")));
    }
    Ok(None)
}
