//! Asks a remote MCP server, or another protected resource, who issues its tokens (RFC 9728).

use super::account::Account;
use super::challenge::{Challenge, valid_scopes};
use super::metadata::{self, well_known};
use super::web::{self, JSON, Web, excerpt};
use anyhow::ensure;
use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{Method, StatusCode};
use serde::Deserialize;
use url::Url;

const WELL_KNOWN_NAME: &str = "oauth-protected-resource";
/// Every revision has this request, and it opens no session.
const HARMLESS_REQUEST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{}}"#;

/// What a resource says of itself.
#[derive(Default)]
pub(super) struct Resource {
    /// Its own name for itself, if it has metadata.
    pub identifier: Option<String>,
    pub issuers: Vec<String>,
    /// The scopes that a first sign-in should ask for.
    pub scopes: Vec<String>,
}

#[derive(Deserialize)]
struct Document {
    resource: String,
    authorization_servers: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

/// Whether the account's remote MCP server turns away a request with no token, and says where to get one.
pub async fn asks_for_sign_in(account: &Account) -> anyhow::Result<bool> {
    let Some(server) = account.oauth.mcp_server() else { return Ok(false) };
    let web = account.web();
    let Some(challenge) = challenge_of(&web, &server).await? else { return Ok(false) };
    if challenge.resource_metadata.is_some() || read_document(&web, &server, None).await?.is_some() {
        return Ok(true);
    }
    Ok(metadata::of_issuer(&web, &server.origin().ascii_serialization()).await?.is_some())
}

/// `configured` is the config's `resource`, which the metadata may name in place of the server's address.
pub(super) async fn of_mcp_server(web: &Web, server: &Url, configured: Option<&str>) -> anyhow::Result<Resource> {
    let challenge = challenge_of(web, server).await?.unwrap_or_default();
    let document = read_document(web, server, challenge.resource_metadata.as_deref()).await?;
    let mut resource = checked(document, server, configured)?;
    if !challenge.scopes.is_empty() {
        resource.scopes = challenge.scopes;
    }
    Ok(resource)
}

pub(super) async fn at(web: &Web, url: &Url) -> anyhow::Result<Resource> {
    checked(read_document(web, url, None).await?, url, None)
}

/// It is `None` if the server does not answer 401.
async fn challenge_of(web: &Web, server: &Url) -> anyhow::Result<Option<Challenge>> {
    let request = web::request(Method::POST, server).header(CONTENT_TYPE, JSON);
    let request = request.header(ACCEPT, "application/json, text/event-stream").body(HARMLESS_REQUEST.into())?;
    let answer = web.probe(server, request).await?;
    if answer.status() != StatusCode::UNAUTHORIZED {
        return Ok(None);
    }
    let mut headers = answer.headers().get_all(WWW_AUTHENTICATE).iter();
    Ok(Some(headers.find_map(|header| Challenge::parse(header.to_str().ok()?)).unwrap_or_default()))
}

async fn read_document(web: &Web, url: &Url, announced: Option<&str>) -> anyhow::Result<Option<Document>> {
    let mut places = Vec::new();
    if let Some(announced) = announced {
        places.push(web.address(announced)?);
    }
    places.push(well_known(url, WELL_KNOWN_NAME, url.path()));
    places.push(well_known(url, WELL_KNOWN_NAME, ""));
    places.dedup();
    for place in &places {
        if let Some(document) = web.document(place).await? {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

/// A server that could name another resource would be handed tokens that are good at that one.
fn checked(document: Option<Document>, url: &Url, configured: Option<&str>) -> anyhow::Result<Resource> {
    let Some(document) = document else { return Ok(Resource::default()) };
    ensure!(
        covers(&document.resource, url) || configured == Some(&document.resource),
        "{url} asks for tokens that are meant for {:?}, which is another resource\n\
         If both are the same service, name that with `--resource`.",
        excerpt(&document.resource)
    );
    Ok(Resource {
        identifier: Some(document.resource),
        issuers: document.authorization_servers.unwrap_or_default(),
        scopes: valid_scopes(document.scopes_supported.unwrap_or_default()),
    })
}

/// Whether `url` is the resource, or lies under it.
fn covers(resource: &str, url: &Url) -> bool {
    let Ok(resource) = Url::parse(resource) else { return false };
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == url.origin() && folder(url).starts_with(&folder(&resource))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_resource_covers_only_its_own_origin_and_path() {
        let server = "https://a.example/team/mcp".parse().unwrap();
        for resource in ["https://a.example", "https://A.example:443/team/", "https://a.example/team/mcp/"] {
            assert!(super::covers(resource, &server), "{resource}");
        }
        for resource in ["https://b.example/team/mcp", "https://a.example/te", "http://a.example", "a.example"] {
            assert!(!super::covers(resource, &server), "{resource}");
        }
    }
}
