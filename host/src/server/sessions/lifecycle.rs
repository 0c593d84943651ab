//! What a transport does with a session: begin it, find it, stream its notices and end it.

use super::entry::{SessionEntry, SessionKind};
use super::table::Sessions;
use crate::random::random_id;
use crate::server::outlet::Outlet;
use crate::server::session::Session;
use crate::store::{Event, unavailable};
use crate::tenant::Access;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::Error;

impl Sessions {
    /// Keeps the session of a Streamable HTTP client that has initialized, and gives its id.
    pub async fn add_streamable(&self, session: &Arc<Session>, access: &Arc<Access>) -> Result<String, Error> {
        let id = random_id();
        let permit = self.permit_for_session(access)?;
        if let Some(database) = &self.app.store.shared {
            let _turn = access.tenant.share.query_turn().await.map_err(unavailable)?;
            let life = self.life_in_database();
            database.add_session(&id, &session.principal, &session.save(), life).await.map_err(unavailable)?;
            session.shared_as.get_or_init(|| id.clone());
        }
        self.insert(&id, SessionEntry::new(session.clone(), access, None, permit));
        Ok(id)
    }

    /// Keeps the session of an HTTP+SSE client that has opened its stream. That counts as a request.
    pub fn add_sse(
        &self,
        session: &Arc<Session>,
        access: &Arc<Access>,
        outlet: Outlet,
    ) -> Result<(String, Arc<SessionEntry>), Error> {
        access.tenant.usage.count_requests(1)?;
        let id = random_id();
        let entry = SessionEntry::new(session.clone(), access, Some(outlet), self.permit_for_session(access)?);
        self.insert(&id, entry.clone());
        Ok((id, entry))
    }

    fn insert(&self, id: &str, entry: Arc<SessionEntry>) {
        let timeout = self.timeout();
        let mut entries = self.entries.lock();
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| !entry.has_expired(timeout));
        }
        entries.insert(id.into(), entry);
    }

    /// Another principal's session, or the other transport's, looks like one that does not exist.
    pub async fn find(
        &self,
        id: &str,
        access: &Arc<Access>,
        kind: SessionKind,
    ) -> Result<Option<Arc<SessionEntry>>, Error> {
        let timeout = self.timeout();
        let is_usable = |entry: &SessionEntry| {
            entry.session.principal == access.principal
                && Arc::ptr_eq(&entry.session.tenant, &access.tenant)
                && entry.kind() == kind
                && !entry.has_expired(timeout)
        };
        let mut found = self.get(id).filter(|entry| is_usable(entry));
        if found.is_none()
            && kind == SessionKind::Streamable
            && let Some(database) = &self.app.store.shared
        {
            found = Box::pin(self.adopt(database, id, access, is_usable)).await.map_err(unavailable)?;
        }
        if let Some(entry) = &found {
            entry.touch();
            *entry.latest_access.lock() = access.clone();
        }
        Ok(found)
    }

    /// Like `find`, for a request that has no message to be counted by.
    pub async fn count_and_find(&self, id: &str, access: &Arc<Access>) -> Result<Option<Arc<SessionEntry>>, Error> {
        access.tenant.usage.count_requests(1)?;
        self.find(id, access, SessionKind::Streamable).await
    }

    /// A token for the session's one stream of notices. It takes over from any other, on any replica.
    pub fn take_stream(&self, entry: &SessionEntry) -> CancellationToken {
        let session = &entry.session;
        if let Some(id) = session.shared_as.get() {
            self.app.store.tell_replicas(&session.principal.tenant, |news| news.streams_taken.extend([id.clone()]));
        }
        entry.replace_stream()
    }

    /// Ends a session on every replica.
    pub async fn end(&self, id: &str, access: &Access) -> Result<(), Error> {
        if let Some(database) = &self.app.store.shared {
            let turn = access.tenant.share.query_turn().await.map_err(unavailable)?;
            database.delete_session(id).await.map_err(unavailable)?;
            drop(turn);
            self.app.store.publish(&access.tenant, Event::SessionEnded(id.into())).await?;
        }
        self.close(id);
        Ok(())
    }
}
