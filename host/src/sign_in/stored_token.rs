//! Turns what is stored of a sign-in into the token that a call gets, or into the reason why it gets none.

use super::account::Account;
use super::record::{SignIn, Time, now};
use super::status::{Reason, reason_to_sign_in};
use std::time::{Duration, SystemTime};
use toolbay_sandbox::secrets::{SignInState, Token};

pub(super) struct UsersToken {
    pub token: Token,
    /// Whether the token has no value, and signing in would give it one.
    pub must_sign_in: bool,
}

impl UsersToken {
    fn of(token: Token) -> Self {
        Self { token, must_sign_in: false }
    }

    fn lacking(problem: String) -> Self {
        Self::of(Token::of(Err(problem)))
    }

    fn needing_sign_in(account: &Account, reason: &str) -> Self {
        Self { must_sign_in: true, ..Self::lacking(format!("{reason}\n{}", account.how_to_sign_in())) }
    }
}

/// `refused` is a value that is known to be of no use.
pub(super) fn token_of(account: &Account, stored: anyhow::Result<Option<SignIn>>, refused: Option<&str>) -> UsersToken {
    let is_personal = account.oauth.is_personal();
    match stored {
        Err(error) => {
            tracing::warn!(plugin = account.plugin, cause = format!("{error:#}"), "cannot read a sign-in");
            let mut found = UsersToken::lacking(format!("the token {} cannot be read: {error}", account.secret.name));
            found.token.sign_in = SignInState::Unknown;
            found
        }
        Ok(None) if is_personal => UsersToken::needing_sign_in(account, &Reason::NotSignedIn.to_string()),
        Ok(Some(sign_in)) if is_personal || sign_in.issued_for.change_in(account).is_none() => {
            let id = sign_in.id.clone();
            let mut found = of_sign_in(account, sign_in, refused);
            found.token.sign_in = SignInState::Stored(id);
            found
        }
        // Client credentials get their first token when a request needs it.
        Ok(_) => {
            let mut found = UsersToken::lacking("it has no token yet".into());
            found.token.renew_at = Some(SystemTime::UNIX_EPOCH);
            found
        }
    }
}

fn of_sign_in(account: &Account, sign_in: SignIn, refused: Option<&str>) -> UsersToken {
    let is_personal = account.oauth.is_personal();
    if is_personal && let Some(reason) = reason_to_sign_in(account, &sign_in) {
        return UsersToken::needing_sign_in(account, &reason.to_string());
    }

    let mut renew_at = match &sign_in.access {
        Some(access) if sign_in.can_renew(account) => access.renew_at,
        Some(access) => access.expires_at,
        None => Some(now()),
    };
    let mut access = sign_in.access.filter(|access| !access.has_expired());
    if let Some(failure) = &sign_in.failure {
        renew_at = renew_at.map(|time| time.max(failure.retry_at));
        access = access.filter(|access| refused != Some(&access.value));
    }
    let mut found = match (access, sign_in.failure) {
        (Some(access), _) => UsersToken::of(Token::of(Ok(access.value.into()))),
        (None, Some(failure)) if failure.is_refusal && is_personal => {
            UsersToken::needing_sign_in(account, &failure.cause)
        }
        (None, Some(failure)) if failure.is_refusal => UsersToken::lacking(failure.cause),
        (None, Some(failure)) => UsersToken::lacking(format!("{}\nNothing is lost; try again later.", failure.cause)),
        (None, None) => UsersToken::lacking("its token has expired; try again".into()),
    };
    found.token.previous = sign_in.previous_token.map(Into::into);
    found.token.renew_at = renew_at.map(system_time);
    found
}

fn system_time(time: Time) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(time.max(0) as u64)
}
