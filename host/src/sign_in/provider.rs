//! Finds out where an account signs in, and what it asks for there.

use super::account::Account;
use super::challenge::valid_scopes;
use super::metadata::{self, Metadata};
use super::resource::{self, Resource};
use super::web::{Web, excerpt, without_added_slash};
use crate::source::openapi::OauthEndpoints;
use anyhow::{Context, bail};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::oauth::OAuth;
use url::Url;

const OFFLINE_ACCESS: &str = "offline_access";
const HOW_TO_NAME_IT: &str = "name the issuer with `--issuer URL`, or give `--authorization-url` and `--token-url`";

/// An authorization server, as one account uses it.
#[derive(Clone)]
pub struct Provider {
    pub(super) metadata: Metadata,
    pub(super) token_url: Url,
    /// The value of the `resource` parameter.
    pub(super) resource: Option<String>,
    /// What a sign-in asks for, apart from the scopes that a service has since demanded.
    pub(super) scopes: Vec<String>,
    /// Whether the config names it. Otherwise a server or a plugin did, and could name another tomorrow.
    pub(super) is_configured: bool,
}

impl Provider {
    /// Takes the first of these that there is: the config's endpoints, its issuer, the issuer of the protected
    /// resource, what an API's document says, and the metadata at the root of one of the secret's hosts.
    pub async fn discover(account: &Account) -> anyhow::Result<Self> {
        let oauth = &account.oauth;
        let web = account.web();
        let is_configured = oauth.token_url.is_some() || oauth.issuer.is_some();
        let server = oauth.mcp_server();
        let configured_resource = oauth.resource.as_deref();
        let resource = match (&server, configured_resource.and_then(|resource| web.address(resource).ok())) {
            (Some(server), _) => resource::of_mcp_server(&web, server, configured_resource).await?,
            (None, Some(url)) if !is_configured => resource::at(&web, &url).await?,
            _ => Resource::default(),
        };

        let mut metadata = if is_configured {
            configured(&web, oauth).await?
        } else if !resource.issuers.is_empty() {
            of_first_issuer(&web, &resource.issuers).await?
        } else if let Some(server) = &server {
            of_older_mcp_server(&web, server).await?
        } else if let Some(declared) = account.declaration() {
            of_declaration(&web, declared, &account.secret.hosts).await?
        } else {
            of_hosts(&web, &account.secret.hosts).await?
        };
        if let Some(url) = &oauth.revocation_url {
            metadata.revocation_endpoint = Some(url.to_string());
        }

        let mut scopes = oauth.scopes.clone().unwrap_or(resource.scopes);
        // Many issuers give no refresh token without this scope. Alone, it would displace the issuer's default scopes.
        let has_offline_access = metadata.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE_ACCESS);
        if has_offline_access && oauth.is_personal() && !scopes.is_empty() {
            scopes = valid_scopes(scopes.iter().map(String::as_str).chain([OFFLINE_ACCESS]));
        }
        Ok(Self {
            token_url: web.address(&metadata.token_endpoint)?,
            metadata,
            resource: oauth.resource.clone().or(resource.identifier).or(server.as_ref().map(without_added_slash)),
            scopes,
            is_configured,
        })
    }

    /// Who the person signs in to: the issuer, or else the origin of the token endpoint.
    pub fn name(&self) -> String {
        match &self.metadata.issuer {
            Some(issuer) => excerpt(issuer),
            None => self.token_url.origin().ascii_serialization(),
        }
    }

    /// For a flow whose token is used once, and so needs no refresh token.
    pub fn without_refreshing(mut self) -> Self {
        self.scopes.retain(|scope| scope != OFFLINE_ACCESS);
        self
    }

    pub fn registers_clients(&self) -> bool {
        self.metadata.registration_endpoint.is_some()
    }

    pub fn has_code_flow(&self) -> bool {
        self.metadata.authorization_endpoint.is_some()
    }

    pub fn has_device_flow(&self) -> bool {
        self.metadata.device_authorization_endpoint.is_some()
    }
}

async fn configured(web: &Web, oauth: &OAuth) -> anyhow::Result<Metadata> {
    let Some(token_url) = &oauth.token_url else {
        return of_first_issuer(web, oauth.issuer.as_slice()).await;
    };
    Ok(Metadata {
        issuer: oauth.issuer.clone(),
        authorization_endpoint: oauth.authorization_url.as_ref().map(Url::to_string),
        token_endpoint: token_url.to_string(),
        device_authorization_endpoint: oauth.device_url.as_ref().map(Url::to_string),
        ..Metadata::default()
    })
}

/// A resource may have several issuers, of which `issuer` in the config can choose another.
async fn of_first_issuer(web: &Web, issuers: &[String]) -> anyhow::Result<Metadata> {
    let issuer = issuers.first().context("there is no issuer")?;
    metadata::of_issuer(web, issuer).await?.with_context(|| {
        let issuer = excerpt(issuer);
        format!("the issuer {issuer} publishes no OAuth metadata; give `--authorization-url` and `--token-url`")
    })
}

/// Revision 2025-03-26 has the server be its own issuer, with fixed paths if it has no metadata.
async fn of_older_mcp_server(web: &Web, server: &Url) -> anyhow::Result<Metadata> {
    let origin = server.origin().ascii_serialization();
    Ok(metadata::of_issuer(web, &origin).await?.unwrap_or_else(|| Metadata {
        authorization_endpoint: Some(format!("{origin}/authorize")),
        token_endpoint: format!("{origin}/token"),
        registration_endpoint: Some(format!("{origin}/register")),
        ..Metadata::default()
    }))
}

/// A document's addresses may be relative to the API's own.
async fn of_declaration(web: &Web, declared: OauthEndpoints, hosts: &[Rule]) -> anyhow::Result<Metadata> {
    let root = hosts.iter().find_map(Rule::root_url);
    let absolute = |address: String| match Url::options().base_url(root.as_ref()).parse(&address) {
        Ok(url) => url.into(),
        Err(_) => address,
    };
    match (declared.token_url, declared.discovery_url) {
        (Some(token_url), _) => Ok(Metadata {
            authorization_endpoint: declared.authorization_url.map(absolute),
            token_endpoint: absolute(token_url),
            ..Metadata::default()
        }),
        (None, Some(address)) => metadata::at(web, &absolute(address)).await,
        (None, None) => of_hosts(web, hosts)
            .await
            .context("the document has only the implicit or the password flow, which Toolbay does not use"),
    }
}

async fn of_hosts(web: &Web, hosts: &[Rule]) -> anyhow::Result<Metadata> {
    let mut first_error = None;
    for root in hosts.iter().filter_map(Rule::root_url) {
        match of_host(web, &root).await {
            Ok(Some(metadata)) => return Ok(metadata),
            Ok(None) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    match first_error {
        Some(error) => Err(error),
        None => bail!("none of the secret's hosts says where to sign in; {HOW_TO_NAME_IT}"),
    }
}

async fn of_host(web: &Web, root: &Url) -> anyhow::Result<Option<Metadata>> {
    if let Some(metadata) = metadata::of_issuer(web, &root.origin().ascii_serialization()).await? {
        return Ok(Some(metadata));
    }
    let issuers = resource::at(web, root).await?.issuers;
    if issuers.is_empty() { Ok(None) } else { of_first_issuer(web, &issuers).await.map(Some) }
}
