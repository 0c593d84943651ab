//! What one request's credential opens, and for how long.

use crate::catalog::{Catalog, Tenant};
use crate::config::{Credential, OAuth, Principal};
use serde_json::json;
use std::sync::Arc;
use std::time::SystemTime;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::{Error, excerpt};
use wildmatch::WildMatch;

pub struct Access {
    pub principal: Principal,
    pub tenant: Arc<Tenant>,
    /// Cancelled when the config drops the key or the tenant. That ends streams, calls and tasks.
    pub revoked: CancellationToken,
    /// A token's. That ends only streams.
    pub expiry: Option<SystemTime>,
    /// The scopes that the token has, if the config defines any.
    pub scopes: Option<(Arc<OAuth>, Vec<String>)>,
}

impl Access {
    /// `None` if the config does not honour the credential.
    pub fn new(catalog: &Catalog, principal: Principal, credential: &Credential) -> Option<Self> {
        let tenant = catalog.tenant(&principal.tenant)?;
        Some(Self { revoked: tenant.lease(credential)?, principal, tenant, expiry: None, scopes: None })
    }

    /// For whoever runs the command.
    pub fn local(catalog: &Catalog, tenant: &str) -> anyhow::Result<Arc<Self>> {
        let access = Self::new(catalog, Principal { tenant: tenant.into(), subject: None }, &Credential::Local);
        access.map(Arc::new).ok_or_else(|| anyhow::anyhow!("the config has no tenant {tenant:?}"))
    }

    fn scopes_for<'a>(oauth: &'a OAuth, name: &'a str) -> impl Iterator<Item = &'a String> {
        let opens = move |patterns: &[String]| patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name));
        oauth.scopes.0.iter().filter(move |(_, patterns)| opens(patterns)).map(|(scope, _)| &scope.0)
    }

    /// Whether its scopes open this tool, prompt or resource.
    pub fn reaches(&self, name: &str) -> bool {
        self.scopes.as_ref().is_none_or(|(oauth, held)| Self::scopes_for(oauth, name).any(|scope| held.contains(scope)))
    }

    pub fn check(&self, name: &str) -> Result<(), Error> {
        let Some((oauth, held)) = self.scopes.as_ref().filter(|_| !self.reaches(name)) else { return Ok(()) };
        Err(match Self::scopes_for(oauth, name).next() {
            // With those that it has, so that the client's next token loses none.
            Some(scope) => Error::new(Error::FORBIDDEN, format!("{:?} needs the scope {scope}", excerpt(name)))
                .with_data(json!({"scope": format!("{} {scope}", held.join(" "))})),
            None => Error::invalid_params(format!("no scope opens {:?} (http.oauth.scopes)", excerpt(name))),
        })
    }

    pub async fn unless_revoked<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let revoked = || Err(Error::new(Error::UNAUTHORIZED, "the operator has revoked this access"));
        self.revoked.run_until_cancelled(work).await.unwrap_or_else(revoked)
    }

    /// Ends when a stream that was opened with this access must.
    pub async fn lapsed(&self) {
        match self.expiry.map(|expiry| expiry.duration_since(SystemTime::now()).unwrap_or_default()) {
            Some(left) => drop(tokio::time::timeout(left, self.revoked.cancelled()).await),
            None => self.revoked.cancelled().await,
        }
    }
}
