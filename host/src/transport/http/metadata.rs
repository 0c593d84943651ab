//! Tells a client how to get a token: the challenge of RFC 6750, and the resource's metadata of RFC 9728.

use super::exchange::{self, Refusal};
use super::site::Site;
use crate::config::{Config, ENDPOINTS};
use axum::extract::State;
use axum::response::Response;
use http::{StatusCode, Uri};
use serde_json::json;
use toolbay_protocol::reply;

pub const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// The endpoint that the client of this request was pointed at. Only HTTP+SSE posts to another path than that.
pub fn endpoint_of(path: &str) -> &'static str {
    ENDPOINTS.into_iter().find(|endpoint| *endpoint == path).unwrap_or("/sse")
}

/// The value of `WWW-Authenticate`.
pub fn challenge(config: &Config, endpoint: &str, error: Option<&str>, scope: Option<&str>) -> String {
    let mut challenge = r#"Bearer realm="toolbay""#.to_owned();
    if let Some(error) = error {
        challenge += &format!(r#", error="{error}""#);
    }
    if let Some(oauth) = &config.http.oauth
        && let Some(url) = &config.http.url
    {
        let scope = scope.map_or_else(|| oauth.scopes_to_request().join(" "), String::from);
        if !scope.is_empty() {
            challenge += &format!(r#", scope="{scope}""#);
        }
        // This address is under the path of `http.url`, which may be all that a proxy passes on.
        challenge += &format!(r#", resource_metadata="{}{WELL_KNOWN}{endpoint}""#, url.base());
    }
    challenge
}

/// The metadata of the resource that the rest of the path names. RFC 9728 puts the resource's whole path there, and
/// the challenge only its endpoint.
pub async fn document(State(site): State<&'static Site>, uri: Uri) -> Result<Response, Refusal> {
    let config = site.config();
    let (Some(oauth), Some(url)) = (&config.http.oauth, &config.http.url) else {
        return Err(Refusal::new(StatusCode::NOT_FOUND, "this host does not use OAuth"));
    };
    let is_resource = |path: &str| path.is_empty() || ENDPOINTS.contains(&path);
    let mut path = &uri.path()[WELL_KNOWN.len()..];
    if !is_resource(path) {
        path = path.strip_prefix(url.prefix()).unwrap_or(path);
    }
    if !is_resource(path) {
        return Err(Refusal::new(StatusCode::NOT_FOUND, "this host has no such resource"));
    }
    let mut metadata = json!({
        "resource": format!("{}{path}", url.base()),
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
    });
    let scopes = oauth.scopes_to_request();
    if !scopes.is_empty() {
        metadata["scopes_supported"] = json!(scopes);
    }
    Ok(exchange::json(reply::Response { body: metadata.to_string().into(), status: 200 }))
}
