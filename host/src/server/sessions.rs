//! The HTTP sessions of older clients, bounded in number and in idle time.
//!
//! With a database, each replica keeps a copy of the sessions that it has seen, so that an ordinary
//! call needs no query. HTTP+SSE sessions stay with their stream.

use super::replica::{Event, unavailable};
use super::{Access, Outlet, Server, Session};
use crate::catalog::Seat;
use crate::database::Database;
use crate::random_id;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;
use toolbay_protocol::Error;

/// A tenant at its limit must not make the host look through every session at each try.
const SWEEP_GAP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Sessions {
    all: Mutex<HashMap<String, Arc<Entry>>>,
    swept: Mutex<Option<Instant>>,
}

pub struct Entry {
    pub session: Arc<Session>,
    /// For HTTP+SSE, the stream that every response goes to.
    pub outlet: Option<Outlet>,
    /// Cancelled when the session's stream of notices has ended.
    pub stream: Mutex<Option<CancellationToken>>,
    /// The last request's. A client renews its token by using it.
    access: Mutex<Arc<Access>>,
    last_used: Mutex<Instant>,
    /// When the database last heard that it is in use.
    extended: Mutex<Instant>,
    _seat: Seat,
}

impl Entry {
    fn new(session: Arc<Session>, access: &Arc<Access>, outlet: Option<Outlet>, seat: Seat) -> Arc<Self> {
        let (now, access) = (Instant::now(), access.clone().into());
        let (last_used, extended) = (now.into(), now.into());
        Arc::new(Self { session, outlet, stream: Mutex::default(), access, last_used, extended, _seat: seat })
    }

    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    fn is_in_use(&self) -> bool {
        let streaming = self.stream.lock().as_ref().is_some_and(|stream| !stream.is_cancelled());
        streaming || self.outlet.is_some() || self.session.is_busy()
    }

    fn has_expired(&self, timeout: Duration) -> bool {
        self.access.lock().revoked.is_cancelled() || (self.last_used.lock().elapsed() > timeout && !self.is_in_use())
    }

    /// Ends when a stream that was opened with `access` must: once that is revoked, or the newest token has expired.
    pub async fn lapsed(&self, access: &Arc<Access>) {
        let mut current = access.clone();
        loop {
            current.lapsed().await;
            let newest = self.access.lock().clone();
            if current.revoked.is_cancelled() || newest.expiry <= current.expiry {
                return;
            }
            current = newest;
        }
    }
}

impl Sessions {
    pub fn count(&self) -> usize {
        self.all.lock().len()
    }

    pub(super) fn get(&self, id: &str) -> Option<Arc<Entry>> {
        self.all.lock().get(id).cloned()
    }

    /// Ends a session on this replica alone.
    pub fn close(&self, id: &str) {
        if let Some(entry) = self.all.lock().remove(id) {
            entry.session.closed.cancel();
        }
    }

    fn sweep(&self, timeout: Duration) {
        let mut swept = self.swept.lock();
        if swept.is_none_or(|swept| swept.elapsed() > SWEEP_GAP) {
            self.all.lock().retain(|_, entry| !entry.has_expired(timeout));
            *swept = Some(Instant::now());
        }
    }

    fn shared(&self, wanted: impl Fn(&Entry) -> bool) -> (Vec<String>, Vec<Arc<Entry>>) {
        let all = self.all.lock();
        let shared = all.iter().filter(|(_, entry)| entry.outlet.is_none() && wanted(entry));
        shared.map(|(id, entry)| (id.clone(), entry.clone())).unzip()
    }
}

/// A session's life in the database. It covers the time until its use is next reported.
fn life(timeout: Duration) -> Duration {
    timeout + timeout / 8 + 2 * super::replica::UPKEEP
}

impl Server {
    fn session_timeout(&self) -> Duration {
        self.catalog.snapshot().config.http.session_timeout
    }

    /// A place among the tenant's sessions and listeners.
    pub(super) fn take_seat(&self, access: &Access, is_session: bool) -> Result<Seat, Error> {
        let limit = self.catalog.snapshot().config.http.sessions;
        let take = || match !is_session || self.sessions.count() < limit {
            true => access.tenant.usage.take_seat(),
            false => {
                Err(Error::new(Error::BUSY, format!("the host has its limit of {limit} sessions (http.sessions)")))
            }
        };
        take().or_else(|_| {
            self.sessions.sweep(self.session_timeout());
            take()
        })
    }

    pub async fn add_session(
        &self,
        session: &Arc<Session>,
        access: &Arc<Access>,
        outlet: Option<Outlet>,
    ) -> Result<(String, Arc<Entry>), Error> {
        let (id, seat) = (random_id(), self.take_seat(access, true)?);
        if let Some(database) = self.catalog.database.as_ref().filter(|_| outlet.is_none()) {
            let _turn = access.tenant.share().query_turn().await.map_err(unavailable)?;
            let (memory, life) = (session.save(), life(self.session_timeout()));
            database.add_session(&id, &session.principal, &memory, life).await.map_err(unavailable)?;
            session.shared_as.get_or_init(|| id.clone());
        }
        let entry = Entry::new(session.clone(), access, outlet, seat);
        let mut all = self.sessions.all.lock();
        if all.len() == all.capacity() {
            let timeout = self.session_timeout();
            all.retain(|_, entry| !entry.has_expired(timeout));
        }
        all.insert(id.clone(), entry.clone());
        Ok((id, entry))
    }

    /// Another principal's session, or the other transport's, looks like one that does not exist.
    pub async fn session(&self, id: &str, access: &Arc<Access>, is_sse: bool) -> Result<Option<Arc<Entry>>, Error> {
        let timeout = self.session_timeout();
        let is_usable = |entry: &Entry| {
            entry.session.principal == access.principal
                && Arc::ptr_eq(&entry.session.tenant, &access.tenant)
                && entry.outlet.is_some() == is_sse
                && !entry.has_expired(timeout)
        };
        let entry = match (self.sessions.get(id).filter(|entry| is_usable(entry)), &self.catalog.database) {
            (None, Some(database)) if !is_sse => {
                self.adopt(database, id, access, is_usable).await.map_err(unavailable)?
            }
            (entry, _) => entry,
        };
        Ok(entry.inspect(|entry| {
            entry.touch();
            *entry.access.lock() = access.clone();
        }))
    }

    /// Copies a session that began on another replica.
    async fn adopt(
        &self,
        database: &Database,
        id: &str,
        access: &Arc<Access>,
        is_usable: impl Fn(&Entry) -> bool,
    ) -> anyhow::Result<Option<Arc<Entry>>> {
        let _turn = access.tenant.share().query_turn().await?;
        let Some(memory) = database.session(id, &access.principal).await? else { return Ok(None) };
        let session = Session::resume(id, access, &memory)?;
        let mut entry = Entry::new(session, access, None, access.tenant.usage.take_seat_regardless());
        {
            let mut all = self.sessions.all.lock();
            entry = all.get(id).filter(|first| is_usable(first)).cloned().unwrap_or(entry);
            all.insert(id.into(), entry.clone());
        }
        // A change that was relayed before the copy was in place has been missed.
        self.reread(database, (vec![id.into()], vec![entry.clone()])).await?;
        Ok(Some(entry).filter(|entry| !entry.session.closed.is_cancelled()))
    }

    async fn reread(&self, database: &Database, (ids, entries): (Vec<String>, Vec<Arc<Entry>>)) -> anyhow::Result<()> {
        let stored: HashMap<_, _> = database.sessions(&ids).await?.into_iter().collect();
        ids.iter().zip(entries).try_for_each(|(id, entry)| match stored.get(id) {
            Some(memory) => entry.session.restore(memory),
            None => {
                self.sessions.close(id);
                Ok(())
            }
        })
    }

    pub(super) async fn reread_sessions(&self, database: &Database) -> anyhow::Result<()> {
        self.reread(database, self.sessions.shared(|_| true)).await
    }

    /// Tells the database which sessions are in use, and drops the copies of idle ones.
    pub(super) async fn extend_sessions(&self, database: &Database) -> anyhow::Result<()> {
        let (timeout, now) = (self.session_timeout(), Instant::now());
        self.sessions.sweep(timeout);
        let (ids, entries) = self.sessions.shared(|entry| {
            let extended = *entry.extended.lock();
            now - extended > timeout / 8 && (*entry.last_used.lock() > extended || entry.is_in_use())
        });
        if !ids.is_empty() {
            database.extend_sessions(&ids, life(timeout)).await?;
        }
        entries.iter().for_each(|entry| *entry.extended.lock() = now);
        Ok(())
    }

    pub async fn end_session(&self, id: &str) -> Result<(), Error> {
        if let Some(database) = &self.catalog.database {
            database.delete_session(id).await.map_err(unavailable)?;
            self.relay(&Event::SessionEnded(id.into())).await?;
        }
        self.sessions.close(id);
        Ok(())
    }

    /// A token for the session's one stream of notices. A new stream takes over, since the old may be dead unnoticed.
    pub fn take_stream(&self, entry: &Entry) -> CancellationToken {
        let stream = entry.session.closed.child_token();
        entry.stream.lock().replace(stream.clone()).inspect(|old| old.cancel());
        entry.session.shared_as.get().inspect(|id| self.relay.offer(Event::StreamTaken(id.to_string())));
        stream
    }
}
