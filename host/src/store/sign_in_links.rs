//! The links that users have been given to sign in with, and word of each one's end.
//!
//! There is one open link for each purpose, however many calls ask for it.

use super::event::Event;
use super::postgres::Postgres;
use crate::random::random_id;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::broadcast;

/// A listener that is further behind than this looks at its link again.
const ENDINGS_KEPT: usize = 64;

pub struct SignInLinks {
    shared: Option<Arc<Postgres>>,
    local: Mutex<LocalLinks>,
    /// The id of each link that has been closed.
    endings: broadcast::Sender<String>,
}

/// The links of a host that has no database.
#[derive(Default)]
struct LocalLinks {
    by_id: HashMap<String, LocalLink>,
    ids_by_purpose: HashMap<String, String>,
}

struct LocalLink {
    purpose: String,
    expiry: Instant,
}

/// It hears when links are closed.
pub struct LinkEndings(broadcast::Receiver<String>);

impl SignInLinks {
    pub(super) fn new(shared: Option<Arc<Postgres>>) -> Self {
        Self { shared, local: Mutex::default(), endings: broadcast::Sender::new(ENDINGS_KEPT) }
    }

    /// Gives the id of the link for this purpose, and keeps that open for at least `life`.
    pub async fn open(&self, purpose: &str, life: Duration) -> anyhow::Result<String> {
        match &self.shared {
            Some(postgres) => postgres.open_link(&random_id(), purpose, life).await,
            None => Ok(self.local.lock().open(purpose, life, Instant::now())),
        }
    }

    /// It is `None` unless the link is open.
    pub async fn purpose_of(&self, id: &str) -> anyhow::Result<Option<String>> {
        match &self.shared {
            Some(postgres) => postgres.purpose_of_link(id).await,
            None => Ok(self.local.lock().purpose_of(id, Instant::now())),
        }
    }

    /// Ends a link, and tells the calls that wait for it on every replica.
    pub async fn close(&self, id: &str) -> anyhow::Result<()> {
        let Some(postgres) = &self.shared else {
            self.local.lock().remove(id);
            self.announce_ending(id);
            return Ok(());
        };
        postgres.delete_link(id).await?;
        self.announce_ending(id);
        postgres.publish(&Event::SignInLinkClosed(id.into()).to_text()).await
    }

    /// Tells this replica's calls that the link has been closed.
    pub fn announce_ending(&self, id: &str) {
        // It fails only if no call is waiting.
        let _ = self.endings.send(id.into());
    }

    pub fn endings(&self) -> LinkEndings {
        LinkEndings(self.endings.subscribe())
    }
}

impl LinkEndings {
    /// Waits until this link may have been closed.
    pub async fn wait_for(&mut self, id: &str) {
        while self.0.recv().await.is_ok_and(|closed| closed != id) {}
    }
}

impl LocalLinks {
    fn open(&mut self, purpose: &str, life: Duration, now: Instant) -> String {
        if let Some(id) = self.ids_by_purpose.get(purpose).cloned() {
            match self.by_id.get_mut(&id) {
                Some(link) if link.expiry > now => {
                    link.expiry = link.expiry.max(now + life);
                    return id;
                }
                _ => self.remove(&id),
            }
        }
        if self.by_id.len() == self.by_id.capacity() {
            self.by_id.retain(|_, link| link.expiry > now);
            self.ids_by_purpose.retain(|_, id| self.by_id.contains_key(id));
        }
        let id = random_id();
        self.by_id.insert(id.clone(), LocalLink { purpose: purpose.into(), expiry: now + life });
        self.ids_by_purpose.insert(purpose.into(), id.clone());
        id
    }

    fn purpose_of(&self, id: &str, now: Instant) -> Option<String> {
        let link = self.by_id.get(id)?;
        if link.expiry > now { Some(link.purpose.clone()) } else { None }
    }

    fn remove(&mut self, id: &str) {
        if let Some(link) = self.by_id.remove(id) {
            self.ids_by_purpose.remove(&link.purpose);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn a_link_lasts_from_the_last_time_that_it_was_given_and_never_comes_back() {
        let mut links = LocalLinks::default();
        let start = Instant::now();
        let id = links.open("ann", 2 * MINUTE, start);
        assert_eq!(links.open("ann", 2 * MINUTE, start + MINUTE), id);
        assert_eq!(links.purpose_of(&id, start + 2 * MINUTE).as_deref(), Some("ann"));
        assert_eq!(links.purpose_of(&id, start + 3 * MINUTE), None);
        assert_ne!(links.open("ann", 2 * MINUTE, start + 3 * MINUTE), id);
        assert_eq!(links.purpose_of(&id, start), None);
    }

    #[test]
    fn expired_links_do_not_pile_up() {
        let mut links = LocalLinks::default();
        let start = Instant::now();
        for number in 0..1000 {
            links.open(&number.to_string(), MINUTE, start + number * MINUTE);
        }
        assert!(links.by_id.len() < 10);
        assert_eq!(links.ids_by_purpose.len(), links.by_id.len());
    }
}
