//! What one request's credential opens, and for how long.

use super::gate::{Gate, GateRequest};
use super::instances::InstancePermit;
use super::lease::Lease;
use super::state::Tenant;
use crate::config::{Credential, OAuth, Permissions, Principal};
use serde_json::json;
use std::sync::Arc;
use std::time::SystemTime;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::{Error, excerpt};

/// Who is asking. While one exists, its tenant is not forgotten.
pub struct Access {
    pub principal: Principal,
    pub tenant: Arc<Tenant>,
    lease: Arc<Lease>,
    /// When its key or token expires. That ends only streams.
    pub expiry: Option<SystemTime>,
    /// The scopes or roles that its token has, if the config defines any.
    pub scopes: Option<(Arc<OAuth>, Permissions)>,
}

impl Access {
    /// `None` if the config does not honour the credential.
    pub fn new(tenant: &Arc<Tenant>, principal: Principal, credential: &Credential) -> Option<Self> {
        let lease = tenant.lease(credential)?;
        Some(Self { principal, tenant: tenant.clone(), lease, expiry: None, scopes: None })
    }

    /// It is cancelled when the config drops the key or the tenant. That ends streams, calls and tasks.
    pub fn revoked(&self) -> &CancellationToken {
        &self.lease.revoked
    }

    pub fn credential(&self) -> &Credential {
        &self.lease.credential
    }

    /// Whether the caller came with a key or a token. Any other is on this machine, and is taken for the operator.
    pub fn is_hosted_user(&self) -> bool {
        matches!(self.credential(), Credential::Key(..) | Credential::Token(_))
    }

    pub fn revocation() -> Error {
        Error::new(Error::UNAUTHORIZED, "the operator has revoked this access")
    }

    /// Waits until this user's instance of a stateful plugin is free.
    pub async fn instance_permit(
        &self,
        gate: &Gate,
        plugin: &str,
        request: GateRequest,
    ) -> Result<InstancePermit, Error> {
        let subject = self.principal.subject.as_ref();
        let permit = self.tenant.instance_permit(gate, plugin, subject, request).await?;
        permit.note_use_by(&self.lease);
        // A revocation from here on finds the lease, and ends the instance.
        if self.revoked().is_cancelled() { Err(Self::revocation()) } else { Ok(permit) }
    }

    /// Whether its scopes open this tool, prompt or resource.
    pub fn reaches(&self, name: &str) -> bool {
        match &self.scopes {
            Some((oauth, held)) => oauth.opens(held, name),
            None => true,
        }
    }

    /// Whether a token with other scopes would open it.
    pub fn could_reach(&self, name: &str) -> bool {
        self.scopes.as_ref().is_none_or(|(oauth, _)| oauth.scope_that_opens(name).is_some())
    }

    pub fn check(&self, name: &str) -> Result<(), Error> {
        let Some((oauth, held)) = &self.scopes else { return Ok(()) };
        if self.reaches(name) {
            return Ok(());
        }
        let Permissions::Scopes(held) = held else {
            return Err(Error::new(Error::FORBIDDEN, format!("none of the token's roles opens {:?}", excerpt(name))));
        };
        let Some(scope) = oauth.scope_that_opens(name) else {
            return Err(Error::invalid_params(format!("no scope opens {:?} (http.oauth.scopes)", excerpt(name))));
        };
        // It names the scopes that the token has too, so that the client's next token loses none.
        let mut wanted: Vec<_> = held.iter().map(|held| oauth.as_requested(held)).collect();
        let scope = oauth.as_requested(scope);
        wanted.push(scope.clone());
        let wanted = json!({"scope": wanted.join(" ")});
        Err(Error::new(Error::FORBIDDEN, format!("{:?} needs the scope {scope}", excerpt(name))).with_data(wanted))
    }

    /// Ends when a stream that was opened with this access must.
    pub async fn lapsed(&self) {
        let Some(expiry) = self.expiry else { return self.revoked().cancelled().await };
        let time_left = expiry.duration_since(SystemTime::now()).unwrap_or_default();
        let _ = tokio::time::timeout(time_left, self.revoked().cancelled()).await;
    }
}
