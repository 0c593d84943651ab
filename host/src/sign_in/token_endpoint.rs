//! The requests that a client makes in its own name: for a token, for a device code, and to revoke.

use super::account::Account;
use super::client::{Client, ClientKind};
use super::provider::Provider;
use super::token_answer::{Answer, Issued, Rejection};
use super::web::{Web, post_of};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::AUTHORIZATION;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use toolbay_sandbox::oauth::ClientAuth;
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

/// The fields whose values an error must not repeat.
const CREDENTIALS: [&str; 5] = ["code", "code_verifier", "device_code", "refresh_token", "token"];

/// It is fixed when a sign-in begins. Nothing that a server says later changes where credentials go.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TokenEndpoint {
    /// Who the person has signed in to.
    pub issuer: String,
    pub url: String,
    pub revocation_url: Option<String>,
    pub resource: Option<String>,
    pub client: Client,
}

impl TokenEndpoint {
    pub fn new(provider: &Provider, client: Client) -> Self {
        Self {
            issuer: provider.name(),
            url: provider.token_url.to_string(),
            revocation_url: provider.metadata.revocation_endpoint.clone(),
            resource: provider.resource.clone(),
            client,
        }
    }

    /// The error is a [`Rejection`] if the issuer gave one.
    pub async fn ask_for_tokens(&mut self, account: &Account, fields: &[(&str, &str)]) -> anyhow::Result<Issued> {
        let resource = self.resource.clone();
        let mut fields = fields.to_vec();
        fields.extend(resource.as_deref().map(|resource| ("resource", resource)));
        self.post(account, &self.url.clone(), &fields).await?.into_tokens()
    }

    /// Where it is not known how the issuer takes a client secret, this tries both ways, and keeps the one that works.
    pub async fn post(&mut self, account: &Account, address: &str, fields: &[(&str, &str)]) -> anyhow::Result<Answer> {
        let web = account.web();
        let url = web.address(address)?;
        let Some(secret) = self.client_secret(account).await? else {
            return self.post_once(&web, &url, fields, None).await;
        };
        let secret = secret.expose_secret();
        if let Some(auth) = account.oauth.client_auth.or(self.client.auth) {
            return self.post_once(&web, &url, fields, Some((secret, auth))).await;
        }
        let mut auth = ClientAuth::Basic;
        let mut answer = self.post_once(&web, &url, fields, Some((secret, auth))).await;
        if answer.as_ref().is_err_and(|error| error.downcast_ref().is_some_and(Rejection::may_be_about_client)) {
            auth = ClientAuth::Body;
            answer = self.post_once(&web, &url, fields, Some((secret, auth))).await;
        }
        if answer.is_ok() {
            self.client.auth = Some(auth);
        }
        answer
    }

    async fn client_secret(&self, account: &Account) -> anyhow::Result<Option<SecretString>> {
        // Once the config has another client, its secret is not this one's.
        let is_still_configured = account.oauth.client_id.as_ref() == Some(&self.client.id);
        match &self.client.kind {
            ClientKind::Configured if is_still_configured && account.secret.client_secret().is_some() => {
                account.client_secret().await.map(Some)
            }
            ClientKind::Registered { secret } => Ok(secret.as_deref().map(SecretString::from)),
            _ => Ok(None),
        }
    }

    async fn post_once(
        &self,
        web: &Web,
        url: &Url,
        fields: &[(&str, &str)],
        secret: Option<(&str, ClientAuth)>,
    ) -> anyhow::Result<Answer> {
        let id = self.client.id.as_str();
        let mut request = post_of(url, "application/x-www-form-urlencoded");
        let mut fields = fields.to_vec();
        match secret {
            Some((secret, ClientAuth::Basic)) => request = request.header(AUTHORIZATION, basic_login(id, secret)),
            Some((secret, ClientAuth::Body)) => fields.extend([("client_id", id), ("client_secret", secret)]),
            None => fields.push(("client_id", id)),
        }
        let body = Serializer::new(String::new()).extend_pairs(&fields).finish();
        let response = web.post(url, request.body(body.into_bytes())?).await?;

        fields.retain(|(name, _)| CREDENTIALS.contains(name));
        let credentials: Vec<_> =
            fields.iter().map(|(_, value)| *value).chain(secret.map(|(value, _)| value)).collect();
        Ok(Answer::of(&response, &credentials)?)
    }
}

/// RFC 6749 has both parts encoded as for a form, before they are joined.
fn basic_login(id: &str, secret: &str) -> String {
    let [id, secret] = [id, secret].map(|part| byte_serialize(part.as_bytes()).collect::<String>());
    format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")))
}
