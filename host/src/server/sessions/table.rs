//! The sessions that this replica has, and the limits on their number.

use super::entry::SessionEntry;
use crate::app::App;
use crate::tenant::{Access, SessionPermit};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolbay_protocol::Error;

/// How often a replica tells the database what is in use.
pub const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
/// A tenant at its limit must not make the host look through every session at each try.
const SWEEP_GAP: Duration = Duration::from_millis(100);

pub struct Sessions {
    pub(super) app: Arc<App>,
    pub(super) entries: Mutex<HashMap<String, Arc<SessionEntry>>>,
    last_sweep: Mutex<Option<Instant>>,
}

impl Sessions {
    pub(in crate::server) fn new(app: Arc<App>) -> Self {
        Self { app, entries: Mutex::default(), last_sweep: Mutex::default() }
    }

    pub(in crate::server) fn count(&self) -> usize {
        self.entries.lock().len()
    }

    pub(in crate::server) fn get(&self, id: &str) -> Option<Arc<SessionEntry>> {
        self.entries.lock().get(id).cloned()
    }

    /// Ends a session on this replica alone.
    pub fn close(&self, id: &str) {
        if let Some(entry) = self.entries.lock().remove(id) {
            entry.session.closed.cancel();
        }
    }

    pub(super) fn timeout(&self) -> Duration {
        self.app.catalog.config().http.session_timeout
    }

    /// A session's life in the database. It covers the time until the session's use is next reported.
    pub(super) fn life_in_database(&self) -> Duration {
        let timeout = self.timeout();
        timeout + timeout / 8 + 2 * UPKEEP_INTERVAL
    }

    pub(super) fn sweep(&self) {
        let timeout = self.timeout();
        let mut last_sweep = self.last_sweep.lock();
        if last_sweep.is_none_or(|last_sweep| last_sweep.elapsed() > SWEEP_GAP) {
            self.entries.lock().retain(|_, entry| !entry.has_expired(timeout));
            *last_sweep = Some(Instant::now());
        }
    }

    /// A listener counts among its tenant's sessions, and not among the host's.
    pub(in crate::server) fn permit_for_listener(&self, access: &Access) -> Result<SessionPermit, Error> {
        self.sweeping_if_full(|| access.tenant.usage.session_permit())
    }

    pub(super) fn permit_for_session(&self, access: &Access) -> Result<SessionPermit, Error> {
        let limit = self.app.catalog.config().http.sessions;
        self.sweeping_if_full(|| {
            if self.count() >= limit {
                let message = format!("the host has its limit of {limit} sessions (http.sessions)");
                return Err(Error::new(Error::BUSY, message));
            }
            access.tenant.usage.session_permit()
        })
    }

    fn sweeping_if_full(&self, take: impl Fn() -> Result<SessionPermit, Error>) -> Result<SessionPermit, Error> {
        take().or_else(|_| {
            self.sweep();
            take()
        })
    }
}
