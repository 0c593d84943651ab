//! The credentials that are in use for one tenant, so that a reload can end what a dropped one opened.

use crate::config::{Config, Credential};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// A tenant that nothing has used for this long is forgotten, and made again when it returns.
const IDLE: Duration = Duration::from_secs(3600);

/// One credential's hold on a tenant.
pub struct Lease {
    pub(super) credential: Credential,
    /// It is cancelled when the config drops the credential or the tenant.
    pub revoked: CancellationToken,
}

pub(super) struct Leases {
    config: Arc<Config>,
    given: Vec<Arc<Lease>>,
    last_given: Instant,
}

impl Leases {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, given: Vec::new(), last_given: Instant::now() }
    }

    /// `None` if the credential does not open the tenant.
    pub fn give(&mut self, tenant: &str, credential: &Credential) -> Option<Arc<Lease>> {
        self.last_given = Instant::now();
        if let Some(lease) = self.given.iter().find(|lease| lease.credential == *credential) {
            return Some(lease.clone());
        }
        if !self.config.honours(tenant, credential) {
            return None;
        }
        let lease = Arc::new(Lease { credential: credential.clone(), revoked: CancellationToken::new() });
        self.given.push(lease.clone());
        Some(lease)
    }

    /// Moves to a new config, and revokes the leases that it does not honour.
    pub fn follow(&mut self, tenant: &str, config: &Arc<Config>) {
        self.config = config.clone();
        for dropped in self.given.extract_if(.., |lease| !config.honours(tenant, &lease.credential)) {
            dropped.revoked.cancel();
        }
    }

    /// Whether no request, session or task holds a lease, and none has asked for one lately.
    pub fn are_idle(&self) -> bool {
        self.last_given.elapsed() > IDLE && self.given.iter().all(|lease| Arc::strong_count(lease) == 1)
    }
}
