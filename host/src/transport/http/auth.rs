//! Finds out who a request is from, and tells a client how to prove it.

use super::exchange::Refusal;
use super::site::Site;
use super::tokens::Failure;
use crate::config::values::KeyDigest;
use crate::config::{Config, Credential, DEFAULT_TENANT, OAuth, Principal};
use crate::tenant::Access;
use axum::extract::State;
use axum::response::Response;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{StatusCode, Uri};
use serde_json::json;
use std::sync::Arc;
use toolbay_protocol::{Error, reply};

pub const METADATA: &str = "/.well-known/oauth-protected-resource";

/// The public address, without the path of any endpoint.
fn base(config: &Config) -> &str {
    let url = config.http.url.as_ref().map_or("", |url| url.as_str().trim_end_matches('/'));
    url.strip_suffix("/mcp").unwrap_or(url)
}

/// The path under which a proxy serves this host.
pub fn prefix(config: &Config) -> &str {
    let path = config.http.url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
    path.strip_suffix("/mcp").unwrap_or(path)
}

fn all_scopes(oauth: &OAuth) -> Vec<&str> {
    oauth.scopes.0.iter().map(|(scope, _)| scope.0.as_str()).collect()
}

/// The value of `WWW-Authenticate`.
pub fn challenge(config: &Config, path: &str, error: Option<&str>, scope: Option<&str>) -> String {
    let mut challenge = r#"Bearer realm="toolbay""#.to_owned();
    challenge.extend(error.map(|error| format!(r#", error="{error}""#)));
    if let Some(oauth) = &config.http.oauth {
        let scope = scope.map_or_else(|| all_scopes(oauth).join(" "), String::from);
        challenge.extend((!scope.is_empty()).then(|| format!(r#", scope="{scope}""#)));
        let endpoint = if path == "/mcp" { path } else { "/sse" };
        challenge += &format!(r#", resource_metadata="{}{METADATA}{endpoint}""#, base(config));
    }
    challenge
}

/// RFC 9728.
pub async fn metadata(State(site): State<&'static Site>, uri: Uri) -> Result<Response, Refusal> {
    let config = site.config();
    let none = || Refusal::new(StatusCode::NOT_FOUND, "this host does not use OAuth");
    let oauth = config.http.oauth.as_ref().ok_or_else(none)?;
    let mut metadata = json!({
        "resource": format!("{}{}", base(&config), &uri.path()[METADATA.len()..]),
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !oauth.scopes.0.is_empty() {
        metadata["scopes_supported"] = json!(all_scopes(oauth));
    }
    Ok(super::exchange::json(reply::Response { body: metadata.to_string().into(), status: 200 }))
}

impl Site {
    pub async fn authenticate(&self, head: &Parts) -> Result<Arc<Access>, Refusal> {
        let mut config = self.config();
        loop {
            let outcome = self.identify(&config, head).await;
            // A reload meanwhile may have voided the terms that it was checked by, though it is good by the new.
            if outcome.is_ok() || Arc::ptr_eq(&std::mem::replace(&mut config, self.config()), &config) {
                return outcome;
            }
        }
    }

    async fn identify(&self, config: &Config, head: &Parts) -> Result<Arc<Access>, Refusal> {
        let catalog = &self.server.app.catalog;
        let refuse = |code, kind, message: &str| {
            Refusal::from(Error::new(code, message)).challenging(challenge(config, head.uri.path(), kind, None))
        };
        let invalid = |why: &str| refuse(Error::UNAUTHORIZED, Some("invalid_token"), why);
        let missing =
            || refuse(Error::UNAUTHORIZED, None, "send the header Authorization: Bearer, with a key or a token");
        let Some(tenants) = &config.tenants else {
            let anyone = Principal { tenant: DEFAULT_TENANT.into(), subject: None };
            return catalog.access(anyone, &Credential::Anonymous).map(Arc::new).ok_or_else(missing);
        };
        let header = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, bearer) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(missing)?;
        let bearer = bearer.trim();
        let unknown = || invalid("this key is not known, or has been revoked");

        let digest = KeyDigest::of(bearer);
        if let Some(holder) = tenants.keys.get(&digest) {
            let access = catalog.access(holder.clone(), &Credential::Key(digest, holder.clone()));
            return access.map(Arc::new).ok_or_else(unknown);
        }
        let oauth = match &config.http.oauth {
            Some(oauth) if bearer.contains('.') => oauth,
            _ => return Err(unknown()),
        };
        let audiences = match &oauth.audience {
            Some(audience) => vec![audience.clone()],
            None => ["", "/", "/mcp", "/sse"].map(|path| format!("{}{path}", base(config))).into(),
        };
        let token = Box::pin(self.issuer.verify(oauth, &audiences, bearer)).await.map_err(|failure| match failure {
            Failure::Invalid(why) => invalid(&format!("the token is not valid: {why}")),
            Failure::NoKeys => Error::new(Error::BUSY, "the host cannot get the issuer's keys; try again later").into(),
        })?;

        let forbidden = |why: &str| Refusal::from(Error::new(Error::FORBIDDEN, why));
        let principal = Principal { tenant: token.tenant.into(), subject: Some(token.subject.into()) };
        let access = catalog.access(principal, &Credential::Token(oauth.clone()));
        let mut access = access.ok_or_else(|| forbidden("the token's tenant is not served here"))?;
        let Principal { tenant, subject } = &access.principal;
        if tenants
            .roster(tenant)
            .zip(subject.as_ref())
            .is_some_and(|(roster, subject)| roster.subjects.contains(subject))
        {
            return Err(forbidden("the token's subject has the name of a key's, whose data it must not get"));
        }
        let held: Vec<_> =
            token.scopes.into_iter().filter(|scope| all_scopes(oauth).contains(&scope.as_str())).collect();
        access.scopes = match (oauth.scopes.0.is_empty(), held.is_empty()) {
            (true, _) => None,
            (false, true) => {
                return Err(refuse(
                    Error::FORBIDDEN,
                    Some("insufficient_scope"),
                    "the token has none of this host's scopes",
                ));
            }
            (false, false) => Some((oauth.clone(), held)),
        };
        access.expiry = Some(token.expiry);
        Ok(Arc::new(access))
    }
}
