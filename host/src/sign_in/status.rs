//! Whether a user is signed in, and if not, why.

use super::account::Account;
use super::record::SignIn;
use std::fmt;

pub enum Status {
    SignedIn {
        issuer: String,
        scopes: Vec<String>,
    },
    /// The account has client credentials, so the host gets a token when a call needs one.
    NeedsNoPerson,
    MustSignIn(Reason),
}

/// It displays as a clause, such as "the sign-in has expired".
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    NotSignedIn,
    /// This part of the config is not as it was.
    ConfigChanged(&'static str),
    Expired,
    /// The issuer has refused to refresh the token, in these words.
    Ended(String),
}

/// It reads the store, and asks no other server.
pub async fn status(account: &Account) -> anyhow::Result<Status> {
    if !account.oauth.is_personal() {
        return Ok(Status::NeedsNoPerson);
    }
    let Some(sign_in) = SignIn::read(account).await? else { return Ok(Status::MustSignIn(Reason::NotSignedIn)) };
    if let Some(reason) = reason_to_sign_in(account, &sign_in) {
        return Ok(Status::MustSignIn(reason));
    }
    Ok(Status::SignedIn { issuer: sign_in.issuer().into(), scopes: sign_in.scopes })
}

/// Why a person's stored sign-in is of no use, and no refresh can help.
pub(super) fn reason_to_sign_in(account: &Account, sign_in: &SignIn) -> Option<Reason> {
    if let Some(what) = sign_in.issued_for.change_in(account) {
        return Some(Reason::ConfigChanged(what));
    }
    if let Some(cause) = &sign_in.ended_because {
        return Some(Reason::Ended(cause.clone()));
    }
    let has_good_token = sign_in.access.as_ref().is_some_and(|access| !access.has_expired());
    if has_good_token || sign_in.can_renew(account) { None } else { Some(Reason::Expired) }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotSignedIn => f.write_str("the user has not signed in"),
            Self::ConfigChanged(what) => write!(f, "{what} has changed since the user signed in"),
            Self::Expired => f.write_str("the sign-in has expired"),
            Self::Ended(cause) => write!(f, "the sign-in has ended, since {cause}"),
        }
    }
}
