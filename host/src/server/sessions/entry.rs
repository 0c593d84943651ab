//! One HTTP session, with what decides when it ends.

use crate::server::outlet::Outlet;
use crate::server::session::Session;
use crate::tenant::{Access, SessionPermit};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, PartialEq)]
pub enum SessionKind {
    Streamable,
    Sse,
}

pub struct SessionEntry {
    pub session: Arc<Session>,
    /// For HTTP+SSE, the stream that every response goes to.
    pub outlet: Option<Outlet>,
    /// It is cancelled when the session's stream of notices has ended.
    stream: Mutex<Option<CancellationToken>>,
    /// The access of the session's latest request. A client renews its token by using it.
    pub(super) latest_access: Mutex<Arc<Access>>,
    pub(super) last_used: Mutex<Instant>,
    /// When the database last heard that the session is in use.
    pub(super) last_extended: Mutex<Instant>,
    _permit: SessionPermit,
}

impl SessionEntry {
    pub(super) fn new(
        session: Arc<Session>,
        access: &Arc<Access>,
        outlet: Option<Outlet>,
        permit: SessionPermit,
    ) -> Arc<Self> {
        let now = Instant::now();
        Arc::new(Self {
            session,
            outlet,
            stream: Mutex::default(),
            latest_access: Mutex::new(access.clone()),
            last_used: Mutex::new(now),
            last_extended: Mutex::new(now),
            _permit: permit,
        })
    }

    pub(super) fn kind(&self) -> SessionKind {
        if self.outlet.is_some() { SessionKind::Sse } else { SessionKind::Streamable }
    }

    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    /// A token for a new stream of notices. The old one ends, since it may be dead unnoticed.
    pub(super) fn replace_stream(&self) -> CancellationToken {
        let stream = self.session.closed.child_token();
        if let Some(old) = self.stream.lock().replace(stream.clone()) {
            old.cancel();
        }
        stream
    }

    pub(in crate::server) fn end_stream(&self) {
        if let Some(stream) = self.stream.lock().take() {
            stream.cancel();
        }
    }

    pub(super) fn is_in_use(&self) -> bool {
        let is_streaming = self.stream.lock().as_ref().is_some_and(|stream| !stream.is_cancelled());
        is_streaming || self.outlet.is_some() || self.session.is_busy()
    }

    pub(super) fn has_expired(&self, timeout: Duration) -> bool {
        let is_revoked = self.latest_access.lock().revoked().is_cancelled();
        is_revoked || (self.last_used.lock().elapsed() > timeout && !self.is_in_use())
    }

    /// Ends when a stream that was opened with `access` must: once that is revoked, or the newest token has expired.
    pub async fn lapsed(&self, access: &Arc<Access>) {
        let mut current = access.clone();
        loop {
            current.lapsed().await;
            let newest = self.latest_access.lock().clone();
            if current.revoked().is_cancelled() || newest.expiry <= current.expiry {
                return;
            }
            current = newest;
        }
    }
}
