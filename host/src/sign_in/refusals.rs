//! What follows when a service turns a token away, and a refresh cannot help.

use super::account::Account;
use super::challenge::{Challenge, valid_scopes};
use super::record::{SignIn, after, now};
use anyhow::anyhow;
use std::time::Duration;
use toolbay_sandbox::quote;

/// How long a token that was refused straight after a refresh is not refreshed for another 401.
const REFUSAL_PAUSE: Duration = Duration::from_secs(60);

/// What the user can do about a refusal.
pub(super) struct Advice {
    pub text: String,
    /// Why they must sign in again, if that would help.
    pub reason_to_sign_in: Option<String>,
}

/// Keeps a service that refuses every token from causing a refresh at each call.
pub(super) async fn note_refusal(account: &Account, token: &str) -> anyhow::Result<Advice> {
    let is_news = |sign_in: &SignIn| {
        let is_noted = sign_in.access.as_ref().and_then(|access| access.refused_until).is_some_and(|time| time > now());
        sign_in.has_token(token) && sign_in.can_renew(account) && !is_noted
    };
    if let Some(sign_in) = SignIn::read(account).await?.filter(is_news) {
        let note = |stored: &mut SignIn| {
            if let Some(access) = stored.access.as_mut().filter(|access| access.value == token) {
                access.refused_until = Some(after(REFUSAL_PAUSE));
            }
        };
        SignIn::change(account, &sign_in.id, note).await?;
    }
    Ok(advice(account, "the service does not accept the token".into()))
}

/// Records the scopes that a 403 demands, so that the next sign-in asks for them.
pub(super) async fn note_missing_scopes(account: &Account, header: &str) -> anyhow::Result<Option<Advice>> {
    let Some(challenge) = Challenge::parse(header) else { return Ok(None) };
    if challenge.error.as_deref() != Some("insufficient_scope") {
        return Ok(None);
    }
    let sign_in = SignIn::read(account).await?.ok_or_else(|| anyhow!("the user has signed out"))?;
    let mut missing = challenge.scopes;
    missing.retain(|scope| !sign_in.scopes.contains(scope));
    if missing.is_empty() {
        let text = "the service says that the token lacks a scope, and names none that has not been asked for".into();
        return Ok(Some(Advice { text, reason_to_sign_in: None }));
    }
    let reason = format!("the service needs more access: {}", missing.join(" "));
    if account.oauth.scopes.is_some() || !account.oauth.is_personal() {
        let all = [account.oauth.scopes.clone().unwrap_or(sign_in.scopes), missing].concat();
        let flags: String = all.iter().map(|scope| format!(" --scope {}", quote(scope))).collect();
        let text =
            format!("{reason}\nThe config does not ask for that. To add it, run: {}{flags}", account.login_command());
        return Ok(Some(Advice { text, reason_to_sign_in: None }));
    }
    if missing.iter().any(|scope| !sign_in.demanded_scopes.contains(scope)) {
        let add = |stored: &mut SignIn| {
            stored.demanded_scopes = valid_scopes(stored.demanded_scopes.iter().chain(&missing));
        };
        SignIn::change(account, &sign_in.id, add).await?;
    }
    Ok(Some(advice(account, reason)))
}

fn advice(account: &Account, reason: String) -> Advice {
    if !account.oauth.is_personal() {
        return Advice { text: reason, reason_to_sign_in: None };
    }
    Advice { text: format!("{reason}\n{}", account.how_to_sign_in()), reason_to_sign_in: Some(reason) }
}
