//! Chooses between SQLite and PostgreSQL.

use super::event::{Event, TenantNews};
use super::outbox::Outboxes;
use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::state::{DatabaseState, FirstOpening};
use super::tickets::{LocalTickets, Ticket};
use crate::config::{Config, UserFolders};
use crate::tenant::Tenant;
use anyhow::Context;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::Error;
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::storage::Backend;

/// Twice what the answers of one call may be.
const MAX_EVENT: usize = 4 << 20;

/// Nothing is opened or connected to until it is needed.
pub struct Store {
    /// Plugins' storage.
    pub storage: Arc<dyn Backend>,
    /// The database that replicas share, if the config has one.
    pub shared: Option<Arc<Postgres>>,
    outboxes: Option<Arc<Outboxes>>,
    local_tickets: LocalTickets,
    local_opening: FirstOpening,
}

/// The error for a client whose request needed the database. The log gets the rest.
pub fn unavailable(error: anyhow::Error) -> Error {
    tracing::debug!(cause = format!("{error:#}"), "the database failed");
    Error::new(Error::BUSY, error.to_string())
}

impl Store {
    pub fn open(config: &Config, user_folders: &UserFolders, dialer: &Dialer) -> anyhow::Result<Self> {
        let local_tickets = LocalTickets::default();
        let local_opening = FirstOpening::default();
        let Some(database) = &config.integrations.database else {
            let storage = Arc::new(Sqlite::new(user_folders.database()));
            return Ok(Self { storage, shared: None, outboxes: None, local_tickets, local_opening });
        };
        let postgres = Postgres::new(database, dialer).context("cannot use the config's `database`")?;
        let outboxes = Some(Outboxes::new(postgres.clone()));
        Ok(Self { storage: postgres.clone(), shared: Some(postgres), outboxes, local_tickets, local_opening })
    }

    /// It waits for at most `timeout`.
    pub async fn state(&self, timeout: Duration) -> DatabaseState {
        match &self.shared {
            Some(postgres) => postgres.state(),
            // Any query will do that opens the file if there is one, and does not create it.
            None => self.local_opening.state(timeout, async { self.storage.has(String::new()).await }).await,
        }
    }

    /// Sends an event to the other replicas, if there can be any, and waits until the database has it.
    pub async fn publish(&self, tenant: &Tenant, event: Event) -> Result<(), Error> {
        let Some(postgres) = &self.shared else { return Ok(()) };
        let text = event.to_text();
        drop(event);
        if text.len() > MAX_EVENT {
            return Err(Error::invalid_params("the message is larger than the 4 MiB that can pass between replicas"));
        }
        let wait = tenant.usage.count_relay_bytes(text.len())?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        let _turn = tenant.share.query_turn().await.map_err(unavailable)?;
        postgres.publish(&text).await.map_err(unavailable)
    }

    /// Has the other replicas told soon, if there can be any. `add` adds to what the tenant has waiting.
    pub fn tell_replicas(&self, tenant: &Arc<str>, add: impl FnOnce(&mut TenantNews)) {
        if let Some(outboxes) = &self.outboxes {
            outboxes.add(tenant, add);
        }
    }

    /// Waits a moment for the news that has yet to be sent.
    pub async fn close(&self) {
        if let Some(outboxes) = &self.outboxes {
            outboxes.flush().await;
        }
    }

    /// Makes a ticket good for one use, on any replica.
    pub async fn issue(&self, tenant: &Tenant, ticket: Ticket) -> Result<(), Error> {
        let Some(postgres) = &self.shared else {
            self.local_tickets.issue(tenant.name(), ticket);
            return Ok(());
        };
        let _turn = tenant.share.query_turn().await.map_err(unavailable)?;
        postgres.add_ticket(ticket).await.map_err(unavailable)
    }

    /// Uses a ticket up, and says whether it was still good.
    pub async fn redeem(&self, tenant: &Tenant, ticket: Ticket) -> Result<bool, Error> {
        let Some(postgres) = &self.shared else { return Ok(self.local_tickets.redeem(tenant.name(), ticket)) };
        let _turn = tenant.share.query_turn().await.map_err(unavailable)?;
        postgres.take_ticket(ticket).await.map_err(unavailable)
    }
}
