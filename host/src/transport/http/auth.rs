//! Finds out who a request is from.

use super::anonymous;
use super::exchange::Refusal;
use super::metadata::{challenge, endpoint_of};
use super::site::Site;
use super::tokens::Failure;
use crate::config::values::KeyDigest;
use crate::config::{Config, Credential, DEFAULT_TENANT, HeldKey, OAuth, Principal, Tenants};
use crate::tenant::Access;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use http::request::Parts;
use std::sync::Arc;
use toolbay_protocol::Error;
use toolbay_sandbox::{Subject, SubjectKind};

/// Why a key or a token opens nothing.
pub enum Unidentified {
    /// Another one would not help.
    Refused(Error),
    /// A client is told how to get another. `kind` is the `error` of that challenge.
    Challenged { error: Error, kind: Option<&'static str> },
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
        match self.access_by_headers(config, &head.headers).await {
            Ok(access) => Ok(Arc::new(access)),
            Err(Unidentified::Refused(error)) => Err(error.into()),
            Err(Unidentified::Challenged { error, kind }) => {
                Err(Refusal::from(error).challenging(challenge(config, endpoint_of(head.uri.path()), kind, None)))
            }
        }
    }

    async fn access_by_headers(&self, config: &Config, headers: &HeaderMap) -> Result<Access, Unidentified> {
        let Some(tenants) = &config.tenants else { return self.anonymous_access(config, headers) };
        let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, bearer) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(missing)?;
        let bearer = bearer.trim();
        if let Some(access) = self.access_by_key(tenants, bearer)? {
            return Ok(access);
        }
        match &config.http.oauth {
            Some(oauth) if bearer.contains('.') => Box::pin(self.access_by_token(tenants, oauth, bearer)).await,
            _ => Err(unknown_key()),
        }
    }

    /// The access of the one user of a host that has no tenants.
    pub fn anonymous_access(&self, config: &Config, headers: &HeaderMap) -> Result<Access, Unidentified> {
        anonymous::check_request(config, headers).map_err(|why| unauthorized(None, &why))?;
        let anyone = Principal { tenant: DEFAULT_TENANT.into(), subject: None };
        self.server.app.catalog.access(anyone, &Credential::Anonymous).ok_or_else(missing)
    }

    /// It is `None` if the text is no key of the config's.
    pub fn access_by_key(&self, tenants: &Tenants, text: &str) -> Result<Option<Access>, Unidentified> {
        let digest = KeyDigest::of(text);
        let Some(HeldKey { holder, key }) = tenants.keys.get(&digest) else { return Ok(None) };
        if key.has_expired() {
            return Err(invalid("this key has expired; ask the operator for a new one"));
        }
        let credential = Credential::Key(digest, holder.clone());
        let Some(mut access) = self.server.app.catalog.access(holder.clone(), &credential) else {
            return Err(if tenants.is_suspended(&holder.tenant) { suspended() } else { unknown_key() });
        };
        access.expiry = key.expires.and_then(|expires| expires.try_into().ok());
        Ok(Some(access))
    }

    pub async fn access_by_token(
        &self,
        tenants: &Tenants,
        oauth: &Arc<OAuth>,
        text: &str,
    ) -> Result<Access, Unidentified> {
        let token = self.issuer.verify(oauth, text).await.map_err(|failure| match failure {
            Failure::Invalid(why) => invalid(&format!("the token is not valid: {why}")),
            Failure::NoKeys => {
                Unidentified::Refused(Error::new(Error::BUSY, "the host cannot get the issuer's keys; try again later"))
            }
        })?;

        if tenants.is_suspended(&token.tenant) {
            return Err(suspended());
        }
        let subject = Some(Subject::new(SubjectKind::Token, &token.subject));
        let principal = Principal { tenant: token.tenant.into(), subject };
        let access = self.server.app.catalog.access(principal, &Credential::Token(oauth.clone()));
        let mut access = access.ok_or_else(|| forbidden("the token's tenant is not served here"))?;
        if oauth.narrows_tokens() {
            let Some(held) = oauth.known_among(token.permissions) else {
                let error = Error::new(Error::FORBIDDEN, "the token has none of this host's scopes or roles");
                return Err(Unidentified::Challenged { error, kind: Some("insufficient_scope") });
            };
            access.scopes = Some((oauth.clone(), held));
        }
        access.expiry = Some(token.expiry);
        Ok(access)
    }
}

impl From<Unidentified> for Error {
    fn from(unidentified: Unidentified) -> Self {
        let (Unidentified::Refused(error) | Unidentified::Challenged { error, .. }) = unidentified;
        error
    }
}

fn unauthorized(kind: Option<&'static str>, why: &str) -> Unidentified {
    Unidentified::Challenged { error: Error::new(Error::UNAUTHORIZED, why), kind }
}

fn missing() -> Unidentified {
    unauthorized(None, "send the header Authorization: Bearer, with a key or a token")
}

fn invalid(why: &str) -> Unidentified {
    unauthorized(Some("invalid_token"), why)
}

pub fn unknown_key() -> Unidentified {
    invalid("this key is not known, or has been revoked")
}

fn forbidden(why: &str) -> Unidentified {
    Unidentified::Refused(Error::new(Error::FORBIDDEN, why))
}

fn suspended() -> Unidentified {
    forbidden("the operator has suspended this tenant")
}
