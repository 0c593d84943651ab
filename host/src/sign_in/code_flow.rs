//! The authorization code flow, with PKCE.

use super::account::Account;
use super::provider::Provider;
use super::record::SignIn;
use super::start::{Start, wanted_access};
use super::web::{excerpt, without_added_slash};
use crate::random::random_id;
use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

/// A flow that waits for the browser to come back.
///
/// It can be finished in another process. It holds secrets, so it must be encrypted wherever it is kept meanwhile.
#[derive(Clone, Serialize, Deserialize)]
pub struct CodeFlow {
    start: Start,
    authorization_url: String,
    redirect: String,
    verifier: String,
    /// The issuer exactly as its metadata or the config gives it.
    issuer: Option<String>,
    promises_issuer: bool,
}

impl CodeFlow {
    /// It registers a client for `redirect`, if there is none.
    pub async fn begin(account: &Account, provider: &Provider, redirect: &Url) -> anyhow::Result<Self> {
        let metadata = &provider.metadata;
        let endpoint = metadata.authorization_endpoint.as_deref().with_context(|| {
            format!("no page for signing in is known for {}; give its `--authorization-url`", provider.name())
        })?;
        let authorization_url = account.web().address(endpoint)?.to_string();
        check_pkce(account, provider)?;
        Ok(Self {
            start: Start::new(account, provider, Some(redirect)).await?,
            authorization_url,
            redirect: without_added_slash(redirect),
            verifier: random_id() + &random_id(),
            issuer: metadata.issuer.clone(),
            promises_issuer: metadata.authorization_response_iss_parameter_supported == Some(true),
        })
    }

    pub fn scopes(&self) -> &[String] {
        &self.start.scopes
    }

    /// The page to send the person to. `state` must be unguessable, and the caller checks it when it comes back.
    pub fn link(&self, account: &Account, state: &str) -> anyhow::Result<Url> {
        let endpoint = &self.start.endpoint;
        let mut fields = wanted_access(account, &self.start.scopes);
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier));
        let fixed = [
            ("response_type", "code"),
            ("client_id", &endpoint.client.id),
            ("redirect_uri", &self.redirect),
            ("state", state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        fields.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        fields.extend(endpoint.resource.clone().map(|resource| ("resource".to_owned(), resource)));

        let mut link = Url::parse(&self.authorization_url)?;
        // The endpoint's own query stays, but cannot put its values in place of these.
        let mut own_query: Vec<_> = link.query_pairs().into_owned().collect();
        own_query.retain(|(name, _)| fields.iter().all(|(field, _)| field != name));
        link.set_fragment(None);
        link.query_pairs_mut().clear().extend_pairs(own_query).extend_pairs(fields);
        Ok(link)
    }

    /// Trades the code in `query`, which the browser came back with, for tokens. It stores nothing.
    pub async fn finish(mut self, account: &Account, query: &str) -> anyhow::Result<SignIn> {
        let field = |wanted: &str| {
            let mut pairs = url::form_urlencoded::parse(query.as_bytes());
            pairs.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
        };
        self.check_issuer(field("iss").as_deref())?;
        let issuer = &self.start.endpoint.issuer;
        match (field("error").as_deref(), field("error_description")) {
            (Some("access_denied"), None) => bail!("the sign-in was declined at {issuer}"),
            (Some(error), None) => bail!("{issuer} answered {}", excerpt(error)),
            (Some(error), Some(why)) => bail!("{issuer} answered {} ({})", excerpt(error), excerpt(&why)),
            (None, _) => {}
        }
        let code = field("code").filter(|code| !code.is_empty()).context("the browser came back with no code")?;
        if let Some(what) = self.start.issued_for.change_in(account) {
            bail!("{what} has changed since this sign-in began; start again");
        }
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &self.verifier),
        ];
        self.start.finish(account, &fields).await
    }

    /// A code from another issuer must not go to this one's token endpoint (RFC 9207).
    fn check_issuer(&self, named: Option<&str>) -> anyhow::Result<()> {
        let expected = &self.start.endpoint.issuer;
        let Some(named) = named else {
            ensure!(!self.promises_issuer, "the answer does not name its issuer, though {expected} always does");
            return Ok(());
        };
        let is_expected = match &self.issuer {
            Some(issuer) => named == issuer,
            // With only endpoints to go by, the issuer must be where the token endpoint is.
            None => origin_of(named).is_some() && origin_of(named) == origin_of(&self.start.endpoint.url),
        };
        ensure!(
            is_expected,
            "the answer comes from the issuer {:?}, and the sign-in began at {expected}\n\
             If both are the same service, name its issuer exactly with `--issuer`.",
            excerpt(named)
        );
        Ok(())
    }
}

fn origin_of(address: &str) -> Option<url::Origin> {
    Some(Url::parse(address).ok()?.origin())
}

/// Many issuers have PKCE and do not say so. MCP allows those only if the operator has chosen them.
fn check_pkce(account: &Account, provider: &Provider) -> anyhow::Result<()> {
    let name = provider.name();
    let is_from_mcp_server = account.oauth.mcp_server().is_some() && !provider.is_configured;
    match &provider.metadata.code_challenge_methods_supported {
        Some(methods) => ensure!(
            methods.iter().any(|method| method == "S256"),
            "{name} does not support PKCE with S256, without which a stolen code could be used"
        ),
        None => ensure!(
            !is_from_mcp_server || provider.metadata.issuer.is_none(),
            "{name} does not say that it supports PKCE, which MCP requires\n\
             If you know that it does, name it with `--issuer`."
        ),
    }
    Ok(())
}
