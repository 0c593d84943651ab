//! The store as a running host has it: its data, and what it shares with other replicas.

use super::data::ConfigData;
use super::event::{Event, TenantNews};
use super::outbox::Outboxes;
use super::postgres::Postgres;
use super::sign_in_links::SignInLinks;
use super::state::{DatabaseState, FirstOpening};
use super::tickets::{LocalTickets, Ticket};
use crate::tenant::Tenant;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::Error;

/// Twice what the answers of one call may be.
const MAX_EVENT: usize = 4 << 20;

/// Nothing is opened or connected to until it is needed.
pub struct Store {
    /// Plugins' storage, and stored secrets.
    pub data: Arc<ConfigData>,
    /// The database that replicas share, if the config has one.
    pub shared: Option<Arc<Postgres>>,
    pub sign_in_links: SignInLinks,
    outboxes: Option<Arc<Outboxes>>,
    local_tickets: LocalTickets,
    first_opening: FirstOpening,
}

/// The error for a client whose request needed the database. The log gets the rest.
pub fn unavailable(error: anyhow::Error) -> Error {
    tracing::debug!(cause = format!("{error:#}"), "the database failed");
    Error::new(Error::BUSY, error.to_string())
}

impl Store {
    pub fn new(data: Arc<ConfigData>) -> Self {
        let shared = data.postgres().cloned();
        let outboxes = shared.clone().map(Outboxes::new);
        let sign_in_links = SignInLinks::new(shared.clone());
        Self {
            data,
            shared,
            sign_in_links,
            outboxes,
            local_tickets: LocalTickets::default(),
            first_opening: FirstOpening::default(),
        }
    }

    /// It waits for at most `timeout`.
    pub async fn state(&self, timeout: Duration) -> DatabaseState {
        if let Some(postgres) = &self.shared
            && postgres.state() != DatabaseState::Usable
        {
            return postgres.state();
        }
        let open = async {
            if self.data.needs_settling() {
                self.data.standing().await?;
            }
            Ok(())
        };
        self.first_opening.state(timeout, open).await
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

    /// Waits a moment for the news that has yet to be sent, and closes the SQLite file.
    pub async fn close(&self) {
        self.data.close().await;
        if let Some(outboxes) = &self.outboxes {
            outboxes.flush().await;
        }
    }

    /// Makes a ticket good for one use, on any replica.
    pub async fn issue(&self, tenant: &Tenant, ticket: Ticket) -> Result<(), Error> {
        if !ticket.is_kept_once_used {
            self.keep_ticket(tenant, ticket).await?;
        }
        Ok(())
    }

    /// Uses a ticket up, and says whether it was still good.
    pub async fn redeem(&self, tenant: &Tenant, ticket: Ticket) -> Result<bool, Error> {
        if ticket.is_kept_once_used {
            return self.keep_ticket(tenant, ticket).await;
        }
        let Some(postgres) = &self.shared else { return Ok(self.local_tickets.redeem(tenant.name(), ticket)) };
        let _turn = tenant.share.query_turn().await.map_err(unavailable)?;
        postgres.take_ticket(ticket).await.map_err(unavailable)
    }

    /// Says whether the ticket is new.
    async fn keep_ticket(&self, tenant: &Tenant, ticket: Ticket) -> Result<bool, Error> {
        let Some(postgres) = &self.shared else { return Ok(self.local_tickets.issue(tenant.name(), ticket)) };
        let _turn = tenant.share.query_turn().await.map_err(unavailable)?;
        postgres.add_ticket(ticket).await.map_err(unavailable)
    }
}
