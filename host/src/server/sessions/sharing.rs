//! Keeps the replicas' copies of a session the same.

use super::entry::{SessionEntry, SessionKind};
use super::table::Sessions;
use crate::server::link::Link;
use crate::server::session::{Session, SessionEdit};
use crate::store::{Event, Postgres, unavailable};
use crate::tenant::Access;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;
use toolbay_protocol::jsonrpc::{Message, Payload};
use toolbay_protocol::{Error, request};

type EntriesById = HashMap<String, Arc<SessionEntry>>;

impl Sessions {
    /// Copies a session that began on another replica.
    pub(super) async fn adopt(
        &self,
        database: &Postgres,
        id: &str,
        access: &Arc<Access>,
        is_usable: impl Fn(&SessionEntry) -> bool,
    ) -> anyhow::Result<Option<Arc<SessionEntry>>> {
        let _turn = access.tenant.share.query_turn().await?;
        let Some(memory) = database.session(id, &access.principal).await? else { return Ok(None) };
        let session = Session::resume(id, access, &memory)?;
        let mut entry = SessionEntry::new(session, access, None, access.tenant.usage.session_permit_regardless());
        {
            let mut entries = self.entries.lock();
            // Another request may have copied it meanwhile.
            entry = entries.get(id).filter(|first| is_usable(first)).cloned().unwrap_or(entry);
            entries.insert(id.into(), entry.clone());
        }
        // A change that was relayed before the copy was in place has been missed.
        self.reread(database, [(id.into(), entry.clone())].into()).await?;
        if entry.session.closed.is_cancelled() { Ok(None) } else { Ok(Some(entry)) }
    }

    fn shared_entries(&self, is_wanted: impl Fn(&SessionEntry) -> bool) -> EntriesById {
        let entries = self.entries.lock();
        let wanted = entries.iter().filter(|(_, entry)| entry.kind() == SessionKind::Streamable && is_wanted(entry));
        wanted.map(|(id, entry)| (id.clone(), entry.clone())).collect()
    }

    async fn reread(&self, database: &Postgres, entries: EntriesById) -> anyhow::Result<()> {
        let ids: Vec<_> = entries.keys().cloned().collect();
        let stored: HashMap<_, _> = database.sessions(&ids).await?.into_iter().collect();
        for (id, entry) in entries {
            match stored.get(&id) {
                Some(memory) => entry.session.restore(memory)?,
                None => self.close(&id),
            }
        }
        Ok(())
    }

    pub(in crate::server) async fn reread_all(&self, database: &Postgres) -> anyhow::Result<()> {
        self.reread(database, self.shared_entries(|_| true)).await
    }

    /// Tells the database which sessions are in use, and drops the copies of idle ones.
    pub(in crate::server) async fn extend_all(&self, database: &Postgres) -> anyhow::Result<()> {
        let interval = self.timeout() / 8;
        let now = Instant::now();
        self.sweep();
        let due = self.shared_entries(|entry| {
            let last_extended = *entry.last_extended.lock();
            now - last_extended > interval && (*entry.last_used.lock() > last_extended || entry.is_in_use())
        });
        if due.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = due.keys().cloned().collect();
        database.extend_sessions(&ids, self.life_in_database()).await?;
        for entry in due.values() {
            *entry.last_extended.lock() = now;
        }
        Ok(())
    }

    /// Passes on the answers and cancellations in a payload that are for another replica's calls.
    pub async fn forward(&self, payload: &Payload, link: &Link) -> Result<(), Error> {
        let Some(session) = link.session.shared_as.get() else { return Ok(()) };
        for message in payload.messages() {
            let event = match message {
                Message::Response { id, outcome } if !link.session.awaits(id) => {
                    Event::Answer { session: session.clone(), id: id.clone(), outcome: outcome.clone() }
                }
                Message::Notification { method, params } => match request::cancelled(method, params) {
                    Some(id) if !link.session.is_serving(&id) => Event::Cancel { session: session.clone(), id },
                    _ => continue,
                },
                _ => continue,
            };
            link.access.tenant.usage.count_requests(1)?;
            self.app.store.publish(&link.access.tenant, event).await?;
        }
        Ok(())
    }

    /// Changes what a session remembers, for every replica.
    pub(in crate::server) async fn share_edit(&self, link: &Link, edit: SessionEdit) -> Result<(), Error> {
        let Some(database) = &self.app.store.shared else { return Ok(()) };
        let Some(id) = link.session.shared_as.get() else { return Ok(()) };
        let tenant = &link.access.tenant;
        let turn = tenant.share.query_turn().await.map_err(unavailable)?;
        let memory = database.change_session(id, |memory| edit.apply_to_saved(memory)).await.map_err(unavailable)?;
        drop(turn);
        link.session.restore(&memory).map_err(unavailable)?;
        self.app.store.publish(tenant, Event::SessionChanged { id: id.clone(), memory }).await
    }
}
