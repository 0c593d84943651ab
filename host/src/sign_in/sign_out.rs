//! Deletes a user's tokens, and has the issuer revoke them (RFC 7009).

use super::account::Account;
use super::record::SignIn;
use super::registration;
use super::token_answer::Rejection;

/// What became of the tokens at the issuer.
pub enum Revocation {
    Done,
    /// The issuer has no endpoint for it, so the tokens stay good there until they expire.
    NotOffered,
    Failed(anyhow::Error),
}

/// It gives `None` if nothing was stored. The tokens are deleted whatever the issuer does.
pub async fn sign_out(account: &Account) -> anyhow::Result<Option<Revocation>> {
    let sign_in = SignIn::read(account).await;
    let was_stored = account.data().remove_sign_in(&account.name()).await?;
    if account.subject.is_none() {
        // An issuer that has forgotten its client only shows an error page, so this is the way to a new one.
        registration::forget_all(account).await?;
    }
    match sign_in {
        _ if !was_stored => Ok(None),
        Ok(Some(sign_in)) => Ok(Some(revoke(account, sign_in).await)),
        Ok(None) => Ok(Some(Revocation::NotOffered)),
        Err(error) => Ok(Some(Revocation::Failed(error))),
    }
}

pub(super) async fn revoke(account: &Account, sign_in: SignIn) -> Revocation {
    let Some(mut endpoint) = sign_in.endpoint else { return Revocation::NotOffered };
    let Some(address) = endpoint.revocation_url.clone() else { return Revocation::NotOffered };
    let access_token = sign_in.access.map(|access| access.value);
    for (kind, token) in [("refresh_token", sign_in.refresh_token), ("access_token", access_token)] {
        let Some(token) = token else { continue };
        if let Err(error) = endpoint.post(account, &address, &[("token", &token), ("token_type_hint", kind)]).await
            && !error.downcast_ref::<Rejection>().is_some_and(is_harmless)
        {
            return Revocation::Failed(error);
        }
    }
    Revocation::Done
}

/// An access token may have gone with its refresh token, or be of a kind that the issuer cannot revoke.
fn is_harmless(rejection: &Rejection) -> bool {
    rejection.has_code(&["invalid_token", "unsupported_token_type"])
}
