//! The sessions of older clients, bounded in number and in idle time.

use super::Site;
use super::exchange::Refusal;
use crate::server::{Outlet, Principal, Session, random_id};
use http::StatusCode;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;
use toolbay_protocol::Error;

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, Arc<Entry>>>);

pub struct Entry {
    pub session: Arc<Session>,
    /// For HTTP+SSE, the stream that every response goes to.
    pub outlet: Option<Outlet>,
    /// Cancelled when the session's stream of notices has ended.
    pub stream: Mutex<Option<CancellationToken>>,
    last_used: Mutex<Instant>,
}

impl Entry {
    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    fn has_expired(&self, timeout: Duration) -> bool {
        let streaming =
            self.outlet.is_some() || self.stream.lock().as_ref().is_some_and(|stream| !stream.is_cancelled());
        self.last_used.lock().elapsed() > timeout && !streaming && !self.session.is_busy()
    }
}

impl Site {
    /// Returns the new session's id.
    pub fn add_session(&self, session: Arc<Session>, outlet: Option<Outlet>) -> Result<String, Error> {
        let config = self.config();
        let mut all = self.sessions.0.lock();
        if all.len() >= config.http.sessions || all.len() == all.capacity() {
            all.retain(|_, entry| !entry.has_expired(config.http.session_timeout));
        }
        if all.len() >= config.http.sessions {
            return Err(Error::new(
                Error::BUSY,
                format!("the host has its limit of {} sessions (http.sessions)", config.http.sessions),
            ));
        }
        let id = random_id();
        all.insert(
            id.clone(),
            Arc::new(Entry { session, outlet, stream: Mutex::default(), last_used: Instant::now().into() }),
        );
        Ok(id)
    }

    /// Another principal's session, or the other transport's, looks like one that does not exist.
    pub fn session(&self, id: &str, principal: &Principal, is_sse: bool) -> Result<Arc<Entry>, Refusal> {
        let entry = self.sessions.0.lock().get(id).cloned();
        let entry = entry.filter(|entry| entry.session.principal == *principal && entry.outlet.is_some() == is_sse);
        let entry =
            entry.filter(|entry| !entry.has_expired(self.config().http.session_timeout)).inspect(|entry| entry.touch());
        entry.ok_or_else(|| {
            Refusal::new(StatusCode::NOT_FOUND, "there is no such session, or it has expired; initialize a new one")
        })
    }

    pub fn end_session(&self, id: &str) {
        if let Some(entry) = self.sessions.0.lock().remove(id) {
            entry.session.closed.cancel();
        }
    }
}

/// Runs a function when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
