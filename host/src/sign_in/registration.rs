//! Chooses the client for a sign-in, and registers one where there is none (RFC 7591).
//!
//! Clients are kept, each with its issuer, so that none is ever shown to another issuer.

use super::account::Account;
use super::client::{Client, ClientKind, only_auth_among};
use super::provider::Provider;
use super::token_answer::Answer;
use super::turns::Turns;
use super::web::{JSON, post_of, without_added_slash};
use crate::config::DEFAULT_TENANT;
use crate::source::is_loopback;
use crate::store::data::{SecretName, StoredSignIn};
use anyhow::{Context, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

const MAX_KEPT: usize = 8;
pub(super) const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

/// Users who begin at once must not each register a client.
static REGISTERING: Turns = Turns::new();

/// A client, and the one server that it is for.
#[derive(Clone, Serialize, Deserialize)]
struct Known {
    issuer: String,
    token_url: String,
    /// It is `None` for the device flow, and for a configured client.
    redirect: Option<String>,
    client: Client,
    /// In seconds since 1970.
    expires: Option<i64>,
    /// The config's scopes when it was registered, to which an issuer may hold it.
    scopes: Option<Vec<String>>,
}

impl Known {
    fn new(provider: &Provider, redirect: Option<&Url>, client: Client) -> Self {
        let redirect = redirect.map(without_added_slash);
        Self {
            issuer: provider.name(),
            token_url: provider.token_url.to_string(),
            redirect,
            client,
            expires: None,
            scopes: None,
        }
    }

    fn is_at(&self, provider: &Provider) -> bool {
        let origin = Url::parse(&self.token_url).map(|url| url.origin());
        self.issuer == provider.name() && origin == Ok(provider.token_url.origin())
    }

    fn is_registered_at(&self, provider: &Provider) -> bool {
        let is_current = self.expires.is_none_or(|time| time > Timestamp::now().as_second());
        matches!(self.client.kind, ClientKind::Registered { .. }) && self.is_at(provider) && is_current
    }

    fn loopback_port(&self) -> Option<u16> {
        let redirect = Url::parse(self.redirect.as_ref()?).ok()?;
        if is_loopback(&redirect.host()?) { redirect.port() } else { None }
    }
}

/// The account under whose tenant registered clients are kept. One client serves all the users of a host.
fn registrant(account: &Account) -> Account {
    let mut registrant = account.clone();
    if account.subject.is_some() {
        registrant.tenant = DEFAULT_TENANT.into();
    }
    registrant
}

fn name_of(account: &Account) -> SecretName {
    SecretName::of_clients(&account.tenant, &account.plugin, &account.secret.name)
}

async fn read(account: &Account) -> anyhow::Result<Vec<Known>> {
    match account.data().read_sign_in(&name_of(account)).await? {
        StoredSignIn::Value(value, _) => Ok(serde_json::from_slice(&value).unwrap_or_default()),
        StoredSignIn::Nothing | StoredSignIn::Unreadable(_) => Ok(Vec::new()),
    }
}

/// Each sign-in has its own copy of its client, so a write that is lost to another costs only a new registration.
async fn write(account: &Account, known: &[Known]) -> anyhow::Result<()> {
    let newest = &known[known.len().saturating_sub(MAX_KEPT)..];
    if newest.is_empty() {
        return account.data().remove_sign_in(&name_of(account)).await.map(drop);
    }
    account.data().set_sign_in(&name_of(account), &serde_json::to_string(newest)?).await
}

/// The loopback port that the kept registration has. Some issuers accept no other.
pub async fn registered_port(account: &Account, provider: &Provider) -> anyhow::Result<Option<u16>> {
    let known = read(&registrant(account)).await?;
    Ok(known.iter().rev().filter(|known| known.is_registered_at(provider)).find_map(Known::loopback_port))
}

/// Forgets a registration, so that the next sign-in makes a new one.
pub(super) async fn forget(account: &Account, client: &Client) -> anyhow::Result<()> {
    if !matches!(client.kind, ClientKind::Registered { .. }) {
        return Ok(());
    }
    let registrant = registrant(account);
    let mut known = read(&registrant).await?;
    known.retain(|known| known.client.id != client.id);
    write(&registrant, &known).await
}

/// Records that the configured client has worked with this issuer.
pub(super) async fn remember(account: &Account, issuer: &str, token_url: &str, client: &Client) -> anyhow::Result<()> {
    if client.kind != ClientKind::Configured {
        return Ok(());
    }
    let mut known = read(account).await?;
    if known.iter().any(|known| known.client == *client && known.issuer == issuer && known.token_url == token_url) {
        return Ok(());
    }
    known.retain(|known| known.client.kind != ClientKind::Configured);
    let client = client.clone();
    known.push(Known {
        issuer: issuer.into(),
        token_url: token_url.into(),
        redirect: None,
        client,
        expires: None,
        scopes: None,
    });
    write(account, &known).await
}

/// `redirect` is `None` for a flow that has no browser to send back.
pub(super) async fn client_for(
    account: &Account,
    provider: &Provider,
    redirect: Option<&Url>,
) -> anyhow::Result<Client> {
    let oauth = &account.oauth;
    let metadata = &provider.metadata;
    if let Some(id) = &oauth.client_id {
        check_issuer_is_unchanged(&read(account).await?, provider, id)?;
        let methods = metadata.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
        return Ok(Client { id: id.clone(), kind: ClientKind::Configured, auth: only_auth_among(methods) });
    }
    if let Some(url) = &oauth.client_metadata_url
        && metadata.client_id_metadata_document_supported == Some(true)
    {
        return Ok(Client { id: url.to_string(), kind: ClientKind::Described, auth: None });
    }
    let registrant = registrant(account);
    let _turn = REGISTERING.take(name_of(&registrant)).await;
    let mut known = read(&registrant).await?;
    let wanted_redirect = redirect.map(without_added_slash);
    let fits = |kept: &&Known| kept.redirect == wanted_redirect && kept.scopes == oauth.scopes;
    if let Some(kept) = known.iter().filter(fits).find(|kept| kept.is_registered_at(provider)) {
        return Ok(kept.client.clone());
    }
    let Some(endpoint) = &metadata.registration_endpoint else {
        bail!("{} does not register clients by itself\n{}", provider.name(), how_to_register(account, redirect));
    };
    let registered = register(account, provider, endpoint, redirect).await.map_err(|error| {
        let advice = how_to_register(account, redirect);
        anyhow::anyhow!("{} did not register Toolbay as a client: {error:#}\n{advice}", provider.name())
    })?;
    let client = registered.client.clone();
    known.push(registered);
    write(&registrant, &known).await?;
    Ok(client)
}

/// A server that could name another issuer at any time could have the client secret sent anywhere.
fn check_issuer_is_unchanged(known: &[Known], provider: &Provider, id: &str) -> anyhow::Result<()> {
    let earlier = known.iter().find(|known| known.client.kind == ClientKind::Configured && known.client.id == id);
    match earlier {
        Some(earlier) if !provider.is_configured && !earlier.is_at(provider) => bail!(
            "the client {id} belongs to {}, and the service now names the issuer {} with the token endpoint {}\n\
             If that is right, name the new one with `--issuer`, and give its `--client-id`.",
            earlier.issuer,
            provider.name(),
            provider.token_url
        ),
        _ => Ok(()),
    }
}

fn how_to_register(account: &Account, redirect: Option<&Url>) -> String {
    let mut with_redirect = String::new();
    let mut port_flag = String::new();
    if let Some(redirect) = redirect {
        with_redirect = format!(" with the redirect URL {redirect}");
        if let Some(port) = redirect.port().filter(|_| redirect.scheme() == "http") {
            port_flag = format!(" --redirect-port {port}");
        }
    }
    let retry = account.how_to_retry_with(&format!("--client-id ID{port_flag}"));
    format!("Make an OAuth application there{with_redirect}, and {retry}")
}

async fn register(
    account: &Account,
    provider: &Provider,
    endpoint: &str,
    redirect: Option<&Url>,
) -> anyhow::Result<Known> {
    let methods = provider.metadata.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
    let preferred = ["none", "client_secret_basic", "client_secret_post"];
    let method = preferred.into_iter().find(|method| methods.iter().any(|supported| supported == method));
    let is_hosted = redirect.is_some_and(|url| !url.host().is_some_and(|host| is_loopback(&host)));
    let mut description = json!({
        "client_name": "Toolbay",
        "application_type": if is_hosted { "web" } else { "native" },
        "token_endpoint_auth_method": method.unwrap_or("none"),
        "grant_types": [if redirect.is_some() { "authorization_code" } else { DEVICE_GRANT }, "refresh_token"],
        "response_types": Vec::from_iter(redirect.map(|_| "code")),
        "redirect_uris": Vec::from_iter(redirect.map(without_added_slash)),
    });
    if let Some(scopes) = &account.oauth.scopes
        && !scopes.is_empty()
    {
        description["scope"] = provider.scopes.join(" ").into();
    }

    let web = account.web();
    let url = web.address(endpoint)?;
    let response = web.post(&url, post_of(&url, JSON).body(description.to_string().into_bytes())?).await?;
    let answer = Answer::of(&response, &[])?;
    let given_method = answer.text("token_endpoint_auth_method");
    let has_secret = given_method.as_deref() != Some("none");
    let client = Client {
        id: answer.text("client_id").context("its answer has no `client_id`")?,
        kind: ClientKind::Registered { secret: if has_secret { answer.text("client_secret") } else { None } },
        auth: only_auth_among(given_method.as_slice()).or(only_auth_among(methods)),
    };
    let expires = answer.positive_number("client_secret_expires_at").map(|time| time as i64);
    Ok(Known { expires, scopes: account.oauth.scopes.clone(), ..Known::new(provider, redirect, client) })
}

/// Forgets every registration, also the one that a host's users share. Their sign-ins keep their own copies.
pub(super) async fn forget_all(account: &Account) -> anyhow::Result<()> {
    let mut known = read(account).await?;
    known.retain(|known| known.client.kind == ClientKind::Configured);
    write(account, &known).await
}
