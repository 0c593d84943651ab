//! One-use tickets, which keep a confirmation from being replayed.
//!
//! What is kept is the tickets that are still good, and not those that were used. Losing any of it can therefore make
//! a call start again, and can never make one run twice. The exception is the ticket of a call that has yet to run.

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

/// Past this, a tenant's tickets that would expire first are dropped.
const MAX_FOR_TENANT: usize = 100_000;

/// Tickets sort by their expiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket {
    /// In milliseconds since 1970.
    pub(super) expiry: i64,
    pub(super) id: [u8; 16],
    #[serde(default)]
    pub(super) is_kept_once_used: bool,
}

impl Ticket {
    pub fn new(life: Duration) -> Self {
        Self { expiry: (Timestamp::now() + life).as_millisecond(), id: rand::random(), is_kept_once_used: false }
    }

    /// The ticket of a call whose plugin has yet to run. It takes no room until it is used, and to use it twice would
    /// gain no more than a new call does.
    pub fn before_first_round(life: Duration) -> Self {
        Self { is_kept_once_used: true, ..Self::new(life) }
    }

    pub fn time_left(self) -> Duration {
        Duration::from_millis((self.expiry - Timestamp::now().as_millisecond()).try_into().unwrap_or(0))
    }

    pub fn has_expired(self) -> bool {
        Timestamp::now().as_millisecond() > self.expiry
    }
}

/// The good tickets of a host that has no database.
#[derive(Default)]
pub(super) struct LocalTickets {
    by_tenant: Mutex<HashMap<String, BTreeSet<Ticket>>>,
}

impl LocalTickets {
    /// Says whether the ticket is new.
    pub fn issue(&self, tenant: &str, ticket: Ticket) -> bool {
        let mut by_tenant = self.by_tenant.lock();
        if by_tenant.len() == by_tenant.capacity() {
            by_tenant.retain(|_, tickets| tickets.last().is_some_and(|latest| !latest.has_expired()));
        }
        let tickets = by_tenant.entry(tenant.into()).or_default();
        while tickets.len() >= MAX_FOR_TENANT || tickets.first().is_some_and(|first| first.has_expired()) {
            tickets.pop_first();
        }
        tickets.insert(ticket)
    }

    pub fn redeem(&self, tenant: &str, ticket: Ticket) -> bool {
        self.by_tenant.lock().get_mut(tenant).is_some_and(|tickets| tickets.remove(&ticket))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_ticket_is_good_once_and_only_for_its_tenant() {
        let tickets = LocalTickets::default();
        let ticket = Ticket::new(HOUR);
        tickets.issue("a", ticket);
        assert!(!tickets.redeem("b", ticket));
        assert!(tickets.redeem("a", ticket));
        assert!(!tickets.redeem("a", ticket));
    }

    #[test]
    fn a_flood_pushes_out_only_its_own_tenants_tickets() {
        let tickets = LocalTickets::default();
        let early = Ticket::new(HOUR);
        tickets.issue("flooding", early);
        tickets.issue("quiet", early);
        for _ in 0..MAX_FOR_TENANT {
            tickets.issue("flooding", Ticket::new(2 * HOUR));
        }
        assert!(!tickets.redeem("flooding", early));
        assert!(tickets.redeem("quiet", early));
    }
}
