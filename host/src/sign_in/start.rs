//! What every flow begins and ends with, and the flow that needs no more: client credentials.

use super::account::Account;
use super::challenge::valid_scopes;
use super::issued_for::IssuedFor;
use super::provider::Provider;
use super::record::SignIn;
use super::registration;
use super::token_answer::{Issued, Rejection};
use super::token_endpoint::TokenEndpoint;
use anyhow::Context;
use serde::{Deserialize, Serialize};
use url::Url;

/// All that is settled before the issuer is asked for anything.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Start {
    pub endpoint: TokenEndpoint,
    pub scopes: Vec<String>,
    pub issued_for: IssuedFor,
}

impl Start {
    pub async fn new(account: &Account, provider: &Provider, redirect: Option<&Url>) -> anyhow::Result<Self> {
        // A missing secret is reported before a person has gone to any trouble.
        account.check_client_secret().await?;
        let client = registration::client_for(account, provider, redirect).await?;
        let endpoint = TokenEndpoint::new(provider, client);
        let mut scopes = provider.scopes.clone();
        // A service can add to the scopes only where the operator has not chosen them.
        if account.oauth.scopes.is_none()
            && let Ok(Some(earlier)) = SignIn::read(account).await
            && earlier.issued_for.change_in(account).is_none()
            && earlier.endpoint.is_some_and(|earlier| earlier.issuer == endpoint.issuer)
        {
            scopes = valid_scopes([scopes, earlier.scopes, earlier.demanded_scopes].concat());
        }
        Ok(Self { endpoint, scopes, issued_for: IssuedFor::of(account) })
    }

    /// Ends a flow by trading `fields` for tokens.
    pub async fn finish(&mut self, account: &Account, fields: &[(&str, &str)]) -> anyhow::Result<SignIn> {
        let issued = self.endpoint.ask_for_tokens(account, fields).await;
        if issued.as_ref().is_err_and(is_unknown_client) {
            registration::forget(account, &self.endpoint.client).await?;
        }
        let issued = issued.with_context(|| format!("{} gave no token", self.endpoint.issuer))?;
        let mut sign_in =
            SignIn::without_tokens(self.issued_for.clone(), Some(self.endpoint.clone()), self.scopes.clone());
        sign_in.take_tokens(&issued);
        sign_in.id_token = issued.id_token;
        Ok(sign_in)
    }
}

pub(super) fn is_unknown_client(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Rejection>().is_some_and(|rejection| rejection.has_code(&["invalid_client"]))
}

/// The fields that say what access is wanted, apart from `resource`.
pub(super) fn wanted_access(account: &Account, scopes: &[String]) -> Vec<(String, String)> {
    let mut fields = Vec::from_iter(account.oauth.params.clone());
    if !scopes.is_empty() {
        fields.push(("scope".into(), scopes.join(" ")));
    }
    fields
}

pub(super) fn borrowed(fields: &[(String, String)]) -> Vec<(&str, &str)> {
    fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

pub(super) async fn ask_as_client(
    account: &Account,
    endpoint: &mut TokenEndpoint,
    scopes: &[String],
) -> anyhow::Result<Issued> {
    let mut fields = wanted_access(account, scopes);
    fields.push(("grant_type".into(), "client_credentials".into()));
    endpoint.ask_for_tokens(account, &borrowed(&fields)).await
}

/// Gets a token now, which shows that the credentials work. A call would otherwise get one when it needs it.
pub async fn with_client_credentials(account: &Account, provider: &Provider) -> anyhow::Result<SignIn> {
    let Start { mut endpoint, scopes, issued_for } = Start::new(account, provider, None).await?;
    let issued = ask_as_client(account, &mut endpoint, &scopes).await;
    let issued = issued.with_context(|| format!("{} gave no token", endpoint.issuer))?;
    let mut sign_in = SignIn::without_tokens(issued_for, Some(endpoint), scopes);
    sign_in.take_tokens(&issued);
    Ok(sign_in)
}
