//! Finds out who a request is from.

use super::anonymous;
use super::exchange::Refusal;
use super::metadata::{challenge, endpoint_of};
use super::site::Site;
use super::tokens::Failure;
use crate::config::values::KeyDigest;
use crate::config::{Config, Credential, DEFAULT_TENANT, HeldKey, Principal};
use crate::tenant::Access;
use http::header::AUTHORIZATION;
use http::request::Parts;
use std::sync::Arc;
use toolbay_protocol::Error;
use toolbay_sandbox::{Subject, SubjectKind};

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
            let endpoint = endpoint_of(head.uri.path());
            Refusal::from(Error::new(code, message)).challenging(challenge(config, endpoint, kind, None))
        };
        let invalid = |why: &str| refuse(Error::UNAUTHORIZED, Some("invalid_token"), why);
        let missing =
            || refuse(Error::UNAUTHORIZED, None, "send the header Authorization: Bearer, with a key or a token");
        let Some(tenants) = &config.tenants else {
            anonymous::check_request(config, &head.headers).map_err(|why| refuse(Error::UNAUTHORIZED, None, &why))?;
            let anyone = Principal { tenant: DEFAULT_TENANT.into(), subject: None };
            return catalog.access(anyone, &Credential::Anonymous).map(Arc::new).ok_or_else(missing);
        };
        let header = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, bearer) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(missing)?;
        let bearer = bearer.trim();
        let unknown = || invalid("this key is not known, or has been revoked");

        let forbidden = |why: &str| Refusal::from(Error::new(Error::FORBIDDEN, why));
        let suspended = || forbidden("the operator has suspended this tenant");

        let digest = KeyDigest::of(bearer);
        if let Some(HeldKey { holder, key }) = tenants.keys.get(&digest) {
            if key.has_expired() {
                return Err(invalid("this key has expired; ask the operator for a new one"));
            }
            let Some(mut access) = catalog.access(holder.clone(), &Credential::Key(digest, holder.clone())) else {
                return Err(if tenants.is_suspended(&holder.tenant) { suspended() } else { unknown() });
            };
            access.expiry = key.expires.and_then(|expires| expires.try_into().ok());
            return Ok(Arc::new(access));
        }
        let oauth = match &config.http.oauth {
            Some(oauth) if bearer.contains('.') => oauth,
            _ => return Err(unknown()),
        };
        let token = Box::pin(self.issuer.verify(oauth, bearer)).await.map_err(|failure| match failure {
            Failure::Invalid(why) => invalid(&format!("the token is not valid: {why}")),
            Failure::NoKeys => Error::new(Error::BUSY, "the host cannot get the issuer's keys; try again later").into(),
        })?;

        if tenants.is_suspended(&token.tenant) {
            return Err(suspended());
        }
        let subject = Some(Subject::new(SubjectKind::Token, &token.subject));
        let access =
            catalog.access(Principal { tenant: token.tenant.into(), subject }, &Credential::Token(oauth.clone()));
        let mut access = access.ok_or_else(|| forbidden("the token's tenant is not served here"))?;
        if oauth.narrows_tokens() {
            let Some(held) = oauth.known_among(token.permissions) else {
                let why = "the token has none of this host's scopes or roles";
                return Err(refuse(Error::FORBIDDEN, Some("insufficient_scope"), why));
            };
            access.scopes = Some((oauth.clone(), held));
        }
        access.expiry = Some(token.expiry);
        Ok(Arc::new(access))
    }
}
